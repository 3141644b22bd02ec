"""Rank a query's candidates: score them, judge what is worth injecting, and put current values first."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from recalld.memory.types import Unhelpful
from recalld.ranking.candidates import Candidates, Flags, Positions, Scores
from recalld.ranking.current import Current, current_first, sides_of
from recalld.ranking.injection import judge
from recalld.ranking.later_values import Replacement
from recalld.ranking.scorer import SCORER, Scorer
from recalld.ranking.scoring import Rerank, Scored, best_first, signal_of

_EXPLAINED = 5
_STEP = 0.001


@dataclass(frozen=True)
class Ranked:
    """One candidate, by its position, with what a `Match` says of it."""

    position: int
    score: float
    relevance: float
    signals: dict[str, float]
    reasons: dict[str, float]
    earlier: bool
    unhelpful: Unhelpful | None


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
    judged = judge(scored, scorer)
    limit = found.query.limit
    if found.query.for_block and judged.odds.max() < 0:  # Nothing will be given, and a few matches explain why.
        limit = min(limit, _EXPLAINED)
        current = Current(scored.scores, np.zeros(len(found), np.bool_), [])
    else:
        current = current_first(scored, scorer, may_replace)
    odds = _inherited(scored, judged.odds, current.links)
    odds[list(judged.unhelpful)] = -np.inf
    variety = scorer["rank"].parts(_repetition(found, current.scores, scored.shown))
    scores = current.scores + sum(variety.values())
    lifts = {"file": _lift(scores, scored.shown, judged.of_named_files)} if len(judged.of_named_files) else {}
    scores += sum(lifts.values())
    best = best_first(scores, scored.shown)[:limit]
    signals = by_signal({**scored.parts, "current": current.scores - scored.scores, **variety, **lifts}, best)
    return [
        Ranked(at, float(scores[at]), relevance_of(odds[at]), parts, reasons, bool(current.earlier[at]), unhelpful)
        for at, parts, reasons, unhelpful in zip(
            best.tolist(), signals, by_signal(judged.reasons, best), map(judged.unhelpful.get, best), strict=True
        )
    ]


def relevance_of(odds: float) -> float:
    return (1 + math.tanh(odds / 2)) / 2


def by_signal(parts: Mapping[str, Scores], best: Positions) -> list[dict[str, float]]:
    """The parts of one signal must be neighbours."""
    names = [*map(signal_of, parts)]
    firsts = [at for at, name in enumerate(names) if not at or name != names[at - 1]]
    summed = np.add.reduceat(np.array([values[best] for values in parts.values()], np.float64), firsts)
    return [dict(zip([names[at] for at in firsts], row, strict=True)) for row in summed.T.round(3).tolist()]


def _lift(scores: Scores, shown: Flags, lifted: Positions) -> Scores:
    """What brings these to just behind the best, in their own order."""
    lift = np.zeros(len(scores))
    behind = scores[shown].max() - _STEP * np.arange(1, len(lifted) + 1)
    lift[lifted] = np.maximum(behind - scores[lifted], 0)
    return lift


def _repetition(found: Candidates, scores: Scores, shown: Flags) -> dict[str, Flags]:
    """Which have a better passage of their message, or of their turn, ahead. One long answer would fill the list."""
    order = best_first(scores, shown)

    def behind(column: str) -> Flags:
        flags = shown.copy()
        flags[order[np.unique(found.rows[column][order], return_index=True)[1]]] = False
        return flags

    return {"variety.same_message": behind("message"), "variety.same_turn": behind("turn")}


def _inherited(scored: Scored, odds: Scores, links: list[Replacement]) -> Scores:
    """The odds of injection once each newer turn has taken those of the older."""
    odds = odds.copy()
    for link in links:
        older, newer = sides_of(link, scored)
        heirs = newer & (np.isfinite(odds) | link.stated)
        odds[heirs] = np.maximum(odds[heirs], odds[older].max())
        if link.outdates and not scored.shown[link.newer]:  # The session has the new value in view.
            odds[older] = -np.inf
    return odds
