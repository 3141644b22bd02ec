"""Tell whether a passage is worded as a rule, a decision or a warning, which lifts it in a search."""

from collections.abc import Iterable

from recalld.language import terms, word_lists
from recalld.language.message_kinds import awaits_answer, is_bulk
from recalld.language.passages import sentences
from recalld.language.rule_markers import markers_in
from recalld.ranking.scorer import SCORER

_HEAD = SCORER["rule_wording"]
_TELLING = [name for name in _HEAD.weights if name not in ("narrative", "pointing")]  # A plain fact has these two.
READING_VERSION = word_lists.version_of(4, terms.VERSION, word_lists.VERSION, _HEAD)
"""Stored text is read again when this changes. Raise the number when code changes a text's form."""


def is_passing(text: str) -> bool:
    """Whether its markers of progress or of the moment outweigh those of a rule."""
    return bool(_HEAD.score(dict.fromkeys(markers_in(text.lower(), _TELLING), 1)) < 0)


def is_decision(text: str) -> bool:
    return bool(markers_in(text.lower(), ["choice"]))


def rules_among(texts: Iterable[str]) -> set[str]:
    """Those with a sentence that is worded as a rule. Apart from `form_of`, being too slow for a transaction."""
    rules = set()
    for text in texts:
        stated = () if is_bulk(text) else (one for one in sentences(text.lower()) if not awaits_answer(one))
        if any(_HEAD.score(dict.fromkeys(markers_in(sentence), 1)) >= _HEAD.bars["rule"] for sentence in stated):
            rules.add(text)
    return rules
