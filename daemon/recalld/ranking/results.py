"""Rank a query's candidates: score them, judge what is worth injecting, and put current values first."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from recalld.ranking.candidates import Candidates, Flags, Scores
from recalld.ranking.injection import injection_odds
from recalld.ranking.scorer import SCORER, Scorer
from recalld.ranking.scoring import Rerank, Scored, best_first, signal_of
from recalld.ranking.threads import Replacement, Threads

_A_STEP, _KEEPING_THEIR_ORDER = 0.1, 0.01


@dataclass(frozen=True)
class Ranked:
    """One candidate, by its position, with what a `Match` says of it."""

    position: int
    score: float
    relevance: float
    signals: dict[str, float]
    earlier: bool


def rank(
    found: Candidates,
    scorer: Scorer = SCORER,
    rerank: Rerank | None = None,
    may_replace: Callable[[Replacement], bool] | None = None,
) -> list[Ranked]:
    """The best first, up to the query's limit. `may_replace` can overrule a replacement."""
    if not found.eligible.any():
        return []
    scored = Scored(found, scorer["rank"], rerank)
    links = [] if _asks_what_held_then(scored, scorer) else Threads(scored, scorer["replaces"]).replacements()
    odds = injection_odds(scored, scorer["inject"])
    scores, odds, earlier = _current_first(scored, odds, list(filter(may_replace, links)))
    best = best_first(scores, scored.shown)[: found.query.limit]
    names = [*map(signal_of, scored.parts), "current"]
    firsts = [at for at, name in enumerate(names) if not at or name != names[at - 1]]
    signals = np.add.reduceat(np.array([*scored.parts.values(), scores - scored.scores])[:, best], firsts)
    names = [names[at] for at in firsts]
    return [
        Ranked(
            at,
            float(scores[at]),
            (1 + math.tanh(odds[at] / 2)) / 2,
            dict(zip(names, parts, strict=True)),
            bool(earlier[at]),
        )
        for at, parts in zip(best.tolist(), signals.T.round(3).tolist(), strict=True)
    ]


def _asks_what_held_then(scored: Scored, scorer: Scorer) -> bool:
    asked, today = scored.found.parsed, scored.found.query.as_of.date()
    if not any(period.last < today for period in asked.periods):
        return False
    best = best_first(scored.scores, scored.shown)[:1]
    return asked.looks_back or bool((scored.close.dated[best] > scorer["replaces"].bars["near_a_date"]).any())


def _current_first(scored: Scored, odds: Scores, links: list[Replacement]) -> tuple[Scores, Scores, Flags]:
    """Scores and odds once each newer turn has taken the standing of the older, and which memories are outdated."""
    found, scores, odds = scored.found, scored.scores.copy(), odds.copy()
    turns, speakers, earlier = found.rows["turn"], found.rows["speaker"], np.zeros(len(found), np.bool_)
    for link in links:
        older, newer = (scored.fitting & (turns == turns[at]) for at in (link.older, link.newer))
        if turns[link.older] == turns[link.newer]:  # The person put it right before the turn had ended.
            older[link.newer :] = newer[: link.newer] = False
        if not older.any():  # What it corrects is not among the results.
            continue
        newer &= ~found.is_form("filler") & ~found.is_form("bulk") & (speakers == speakers[link.newer])
        newer &= ~found.rows["pasted"]
        just_ahead = scores[older].max() + _A_STEP + (scores[newer] - scores[link.newer]) * _KEEPING_THEIR_ORDER
        scores[newer] = np.maximum(scores[newer], just_ahead)
        heirs = newer & (np.isfinite(odds) | link.stated)
        odds[heirs] = np.maximum(odds[heirs], odds[older].max())
        if link.outdates:
            earlier |= older
            if not scored.shown[link.newer]:  # The session has the new value in view, and needs no old one.
                odds[older] = -np.inf
    return scores, odds, earlier
