"""Tell the words of a subject from those that prompts use in any project, which no one store's counts can."""

from collections.abc import Mapping

from recalld.ranking.scorer import Scorer


def telling(amounts: Mapping[str, float], scorer: Scorer) -> dict[str, float]:
    """Each term's amount, less the share of projects whose prompts use it."""
    common = scorer["common_terms"].weights
    return {term: amount * (1 - common.get(term, 0)) for term, amount in amounts.items()}
