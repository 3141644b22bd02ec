"""What the `replaces` head reads in the wording of two texts."""

import math
from collections.abc import Collection, Set

from recalld.language.change import STATED, Wording, without_change_words
from recalld.language.rarity import rarity
from recalld.language.subjects import swaps_qualifier
from recalld.ranking.query import TermCounts
from recalld.ranking.scorer import Head


def shared_terms(old: Set[str], new: Set[str], counts: TermCounts) -> float:
    """The share of their terms that two texts have in common, where a term that others hold too counts for less."""
    shared = sum(rarity(holders - 1, counts.size) for holders in map(counts.frequency, old & new))
    return shared / rarity(1, counts.size) / math.sqrt(max(len(old), 1) * max(len(new), 1))


def wording_features(old: Wording, new: Wording, shared: float, has_vectors: bool) -> dict[str, float]:
    return {
        "shared_terms": shared,
        "shared_terms_without_vectors": 0 if has_vectors else shared,  # They stand for the resemblance too.
        "speaks_of_change": new.says_changed,
        "states_a_change": new.change == STATED,
        "was_a_change": old.says_changed,
        "measures_anew": new.measures_anew(old),
        "sets_a_figure": bool(old.figures) and new.sets_a_figure,
        "mere_remark": bool(old.measures) and not (new.figures or new.says_changed),
    }


def is_parallel(old: Wording, new: Wording, shared: float, subject: Collection[str], head: Head) -> bool:
    """Whether `new` is the same sentence about something other than the subject."""
    same_pattern = new.follows_pattern(old)
    if (same_pattern or shared > head.bars["same_sentence"]) and not new.says_changed:
        return True
    if same_pattern and (old.numbers_changed - new.terms).intersection(subject):
        return True
    return shared > head.bars["like_sentence"] and swaps_qualifier(old.text, without_change_words(new.lowered), subject)
