"""How likely a memory is to help with a prompt. A score only orders; this can also say that nothing fits."""

import math
from collections.abc import Mapping

import numpy as np

from recalld.backends.embedded.evidence import beside
from recalld.backends.embedded.index.candidates import NOWHERE, Flags
from recalld.backends.embedded.index.columns import TYPES
from recalld.backends.embedded.signals import Case, Scores
from recalld.ranking.chores import are_both_chores

_AMPLE_FIT = 2.5
_COMPANIONS = 5
_COMPANION_SCORE_GAP = 2.5
_COMPANION_LIFT = 3.0
_FAR_BEHIND = 7.5
_SURE = 6.0
_CHORE_WEIGHT = 100
_MOST_FOR_A_CHORE = 2.5


def odds(case: Case, scores: Scores, parts: Mapping[str, Scores], shown: Flags, store_size: int) -> Scores:
    """Log-odds, above 0 for what is worth injecting. `parts` are those of the scores."""
    previous = case.pool.previous
    circumstances = parts.get("dates", np.zeros(1)) + parts.get("speaker", 0)
    own = scores - circumstances + _for_the_subject(case, circumstances) - _needed(store_size)
    as_a_chore = _CHORE_WEIGHT * case.likeness_to_chores
    own -= min(as_a_chore, _MOST_FOR_A_CHORE)
    own[_same_chores(case)] = -np.inf
    replies = case.is_form("reply") & (previous != NOWHERE)
    own[replies] = np.maximum(own, own[previous])[replies]
    own[case.is_form("filler")] = -np.inf
    best = np.flatnonzero(shown)[np.argsort(-scores[shown])[:_COMPANIONS]]
    bulk = case.is_form("bulk")
    bulk[best[:1]] = False  # A log or a listing is worth its room only as the very best match.
    own[bulk] = -np.inf
    # Once the subject is known to be in memory, its best matches need less proof, and the far weaker ones more.
    if len(best) and (surest := own[best].max()) > 0:
        own[best[scores[best] > scores[best[0]] - _COMPANION_SCORE_GAP]] += max(_COMPANION_LIFT - as_a_chore, 0)
        own -= np.clip(surest - _FAR_BEHIND, 0, _SURE)
    judged: Scores = own
    return judged


def _for_the_subject(case: Case, circumstances: Scores) -> Scores:
    """Who said a thing, and when, picks among what fits. It makes nothing fit, unless only a date was asked for."""
    evidence, asked = case.evidence, case.reading
    fit = np.where(case.pool.rows["embedded"], 9 * evidence.turn_meaning, 5 * evidence.turn_words + 1.0)
    if asked.about_dates_alone:
        fit = np.maximum(fit, _AMPLE_FIT * evidence.dated)
    on_subject = np.clip(np.maximum(fit, 5 * evidence.turn_words) / _AMPLE_FIT, 0, 1) ** 2
    familiar = min(float(asked.shares.sum()), 1)  # A prompt full of words never heard is about something new.
    return np.asarray(fit + 3 * familiar + on_subject * (circumstances + 4 * evidence.dated))


def _same_chores(case: Case) -> Flags:
    """That "commit this" was said and done before is no help. How this project commits may be."""
    asked = case.past_chores * (case.pool.rows["type"] == TYPES["world"])
    likeness = np.maximum(case.past_chores, beside(asked, case.pool.partner))
    same: Flags = are_both_chores(likeness, case.likeness_to_chores) & ~case.is_form("rule")
    return same


def _needed(store_size: int) -> float:
    """The more memories there are, the closer the best of them comes by chance."""
    return 4.5 + math.log(store_size + 20)
