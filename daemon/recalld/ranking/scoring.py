"""Give each candidate its score, by the `rank` head."""

from collections.abc import Callable

import numpy as np

from recalld.ranking.candidates import Candidates, Flags, Positions, Scores, code_of
from recalld.ranking.closeness import Closeness, tied_to_the_query
from recalld.ranking.features import rank_features
from recalld.ranking.scorer import Head
from recalld.search.encoder import Floats

Rerank = Callable[[list[int]], Floats]
"""For the candidates at these positions, the reranker's log-odds that they answer the query."""

_RERANKED = 30


class Scored:
    """Candidates with their scores, before any is put ahead of what it replaces."""

    def __init__(self, found: Candidates, head: Head, rerank: Rerank | None = None) -> None:
        self.found = found
        self.close = Closeness(found)
        self.fitting = tied_to_the_query(found, self.close)
        self.shown = self.fitting & ~_in_view(found)
        """Those that fit, and that the asking session does not have before it."""
        self.parts = head.parts(rank_features(found, self.close))
        self.scores: Scores = sum(self.parts.values(), np.zeros(len(found)))
        if rerank and len(best := best_first(self.scores, self.shown)[:_RERANKED]):
            judged, above_the_worst = rerank(best.tolist()), np.zeros(len(found))
            above_the_worst[best] = judged - judged.min()
            self.parts |= head.parts({"reranker.odds": above_the_worst})
            self.scores += self.parts["reranker.odds"]


def best_first(scores: Scores, among: Flags) -> Positions:
    positions = np.flatnonzero(among)[::-1]  # Of equals, the newer first.
    return positions[np.argsort(-scores[positions], kind="stable")]


def _in_view(found: Candidates) -> Flags:
    if found.query.own_session is None:
        return np.zeros(len(found), np.bool_)
    session, since = found.query.own_session
    in_view: Flags = (found.rows["session"] == code_of(session)) & (found.rows["epoch"] >= since)
    return in_view
