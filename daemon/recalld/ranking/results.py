"""Rank a query's candidates: score them, judge what is worth injecting, and put current values first."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from recalld.ranking.candidates import Candidates, Scores
from recalld.ranking.current import current_first, sides_of
from recalld.ranking.injection import injection_odds
from recalld.ranking.later_values import Replacement
from recalld.ranking.scorer import SCORER, Scorer
from recalld.ranking.scoring import Rerank, Scored, best_first, signal_of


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
    current = current_first(scored, scorer, may_replace)
    scores, earlier = current.scores, current.earlier
    odds = _inherited(scored, injection_odds(scored, scorer["inject"]), current.links)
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
