"""The `replaces` head's view of two texts' wording. Recall and consolidation each add what else they know."""

import math
from collections.abc import Collection

from recalld.language.change import CHANGE, Wording
from recalld.language.rarity import rarity
from recalld.language.subjects import swaps_qualifier
from recalld.ranking.query import TermCounts
from recalld.ranking.scorer import Head


def wording_features(old: Wording, new: Wording, counts: TermCounts) -> dict[str, float]:
    # The pair's own second holder does not make a term common.
    shared = sum(rarity(counts.frequency(term) - 1, counts.size) for term in old.terms & new.terms)
    return {
        "shared_terms": shared / rarity(1, counts.size) / math.sqrt(max(len(old.terms), 1) * max(len(new.terms), 1)),
        "says_changed": new.says_changed,
        "was_a_change": old.says_changed,
        "measures_anew": new.measures_anew(old),
        "sets_a_figure": bool(old.figures) and new.sets_a_figure,
        "mere_remark": bool(old.measures) and not (new.figures or new.says_changed),
    }


def is_parallel(old: Wording, new: Wording, shared_terms: float, subject: Collection[str], head: Head) -> bool:
    """Whether `new` is the same sentence about something other than the subject."""
    same_pattern = new.follows_pattern(old)
    if (same_pattern or shared_terms > head.bars["same_sentence"]) and not new.says_changed:
        return True
    if same_pattern and (old.numbers_changed - new.terms).intersection(subject):
        return True
    return shared_terms > head.bars["like_sentence"] and swaps_qualifier(
        old.text, CHANGE.sub(",", new.lowered), subject
    )
