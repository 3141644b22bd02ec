"""The `inject` head: how likely a memory is to help with a prompt. A score only orders; this can say that none fits."""

import math

import numpy as np

from recalld.ranking.candidates import NOWHERE, TYPES, Candidates, Scores, beside
from recalld.ranking.chores import are_both_chores
from recalld.ranking.scorer import Features, Head
from recalld.ranking.scoring import Scored

_COMPANIONS = 5


def inject_features(scored: Scored, head: Head) -> Features:
    found, close, bars = scored.found, scored.close, head.bars
    day_asked_for = close.dated * found.parsed.about_dates_alone
    # Who said a thing, and when, picks among what fits. It makes nothing fit, unless only a date was asked for.
    circumstances = scored.parts["dates.named"] + scored.parts["speaker.named"]
    fit = np.maximum(close.turn_meaning / bars["ample_meaning"], close.turn_words / bars["ample_words"])
    on_subject = np.minimum(np.maximum(fit, day_asked_for), 1) ** 2
    # The more memories there are, the closer the best of them comes by chance.
    by_chance = bars["chance"] * math.log(found.counts.size + bars["unseen_memories"])
    return {
        "score": scored.scores - (1 - on_subject) * circumstances - by_chance,
        "dated": on_subject * close.dated,
        "turn_meaning": np.maximum(close.turn_meaning, day_asked_for * bars["ample_meaning"]),
        "words_without_vector": close.turn_words * ~found.has_vector,
        "without_vector": ~found.has_vector,
        "familiar": min(float(found.parsed.shares.sum()), 1),  # A prompt of words never heard is about something new.
        "chore": min((found.meanings.chore if found.meanings else 0) / bars["wholly_a_chore"], 1),
        "prior": 1,
    }


def injection_odds(scored: Scored, head: Head) -> Scores:
    """Log-odds: above 0 for what is worth injecting, and minus infinity for what never is."""
    found, scores, bars, features = scored.found, scored.scores, head.bars, inject_features(scored, head)
    odds: Scores = head.score(features)
    _rule_out_the_same_chores(found, odds)
    replies = found.is_form("reply") & (found.previous != NOWHERE)
    odds[replies] = np.maximum(odds, odds[found.previous])[replies]
    odds[found.is_form("filler")] = -np.inf
    best = np.flatnonzero(scored.shown)[np.argsort(-scores[scored.shown])[:_COMPANIONS]]
    bulk = found.is_form("bulk")
    bulk[best[:1]] = False  # A log or a listing is worth its room only as the very best match.
    odds[bulk] = -np.inf
    # Once the subject is known to be in memory, its best matches need less proof, and the far weaker ones more.
    if len(best) and (surest := odds[best].max()) > 0:
        lift = bars["companion_lift"] * (1 - features["chore"])
        odds[best[scores[best] > scores[best[0]] - bars["companion_score_gap"]]] += lift
        odds -= min(max(surest - bars["far_behind"], 0), bars["sure"])
    return odds


def _rule_out_the_same_chores(found: Candidates, odds: Scores) -> None:
    """Earlier runs of a chore and their answers are no help. The project's rule for it may be."""
    if found.meanings and (past := found.meanings.past_chores) is not None:
        likeness = np.maximum(past, beside(past * (found.rows["type"] == TYPES["world"]), found.partner))
        odds[are_both_chores(likeness, found.meanings.chore) & ~found.is_form("rule")] = -np.inf
