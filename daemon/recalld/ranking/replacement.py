"""What the `replaces` head reads in the wording of two texts."""

import math
from collections.abc import Collection, Set

from recalld.language.change import STATED, Wording
from recalld.language.exchanges import Exchange
from recalld.language.rarity import rarity
from recalld.ranking.query import TermCounts
from recalld.ranking.scorer import Head


def shared_terms(old: Set[str], new: Set[str], counts: TermCounts) -> float:
    """The share of their terms that two texts have in common, where a term that others hold too counts for less."""
    shared = sum(rarity(holders - 1, counts.size) for holders in map(counts.frequency, old & new))
    return shared / rarity(1, counts.size) / math.sqrt(max(len(old), 1) * max(len(new), 1))


def wording_features(old: Exchange, new: Exchange, shared: float, has_vectors: bool, soon: float) -> dict[str, float]:
    """`soon` is near 1 if the new turn comes just after the old one in a session."""
    # Telling what is asserted from what is asked is slow, and matters only for a change or a figure.
    fact, claim = old.whole, new.claim if new.whole.says_changed or new.whole.figures else new.whole
    return {
        "shared_terms": shared,
        "shared_terms_without_vectors": 0 if has_vectors else shared,  # They stand for the resemblance too.
        "speaks_of_change": claim.says_changed,
        "states_a_change": claim.change == STATED,
        "person_speaks_of_change": claim.says_changed and new.typed_claim.says_changed,
        "objects_soon": soon and soon * new.objects,
        "was_a_change": fact.says_changed,
        "measures_anew": claim.measures_anew(fact),
        "sets_a_figure": bool(fact.figures) and claim.sets_a_figure,
        "mere_remark": bool(fact.measures) and not (claim.figures or claim.says_changed),
    }


def is_parallel(old: Wording, new: Wording, shared: float, subject: Collection[str], head: Head) -> bool:
    """Whether `new` is the same sentence about something other than the subject."""
    same_pattern = new.follows_pattern(old)
    if (same_pattern or shared > head.bars["same_sentence"]) and not new.says_changed:
        return True
    return same_pattern and not (old.numbers_changed - new.terms).isdisjoint(subject)
