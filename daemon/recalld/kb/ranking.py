"""Gather a workspace's candidates for a query, by keywords and by meaning, and cite those that rank best."""

from collections.abc import Sequence
from dataclasses import asdict

import numpy as np
from numpy.typing import NDArray

from recalld.kb.index import Index
from recalld.kb.reports import CitedPassage
from recalld.language.terms import is_cjk, query_terms
from recalld.ranking import workspace
from recalld.ranking.scorer import Features
from recalld.ranking.workspace import ordered
from recalld.search.encoder import Floats
from recalld.search.lookup import positions_of
from recalld.search.synonyms import WEIGHT, Variant
from recalld.search.vectors import cosines

_CANDIDATES = 60
_NEIGHBOURS = 3


class PassageRanking:
    """The candidates for one query. Its arrays have a row for each, best first."""

    def __init__(
        self, index: Index, query: str, variants: Sequence[Variant], vector: Floats | None, usual_cosine: float
    ) -> None:
        self._index = index
        self._query = query
        self._by_meaning = vector is not None
        self._keywords = index.keywords()
        own = query_terms(query)
        self._variants = [(one, query_terms(one.asked), query_terms(one.phrase)) for one in variants]
        extra = {term: WEIGHT * weight for _, _, terms in self._variants for term, weight in terms.items()}
        self._own = list(own)
        self._words = np.array(list(own.values()))
        self._weights = {term: weight * self._keywords.rarity(term) for term, weight in (extra | own).items()}
        self._rarities = np.array([self._weights[term] for term in own])
        ids, keywords, meaning = self._candidates(vector, usual_cosine)
        self._passages = index.store.passages(ids.tolist())
        scores = workspace.RANK.score(workspace.passage_features(keywords, meaning, self._translated(ids)))
        order = np.argsort(-scores, kind="stable")
        self.ids, self._scores, self._meaning = ids[order], scores[order], meaning[order]

    def strength(self) -> tuple[Features, float]:
        """The features of the search as a whole, and its exactness."""
        around = [self._index.store.neighbours(id, _NEIGHBOURS) for id in self.ids[: workspace.TOP].tolist()]
        ids = np.unique(np.concatenate(around))
        held = self._held(ids)[1]
        nearby = np.array([held[np.searchsorted(ids, group)].any(axis=0) for group in around])
        paths = [self._passages[id].path for id in self.ids.tolist()]
        cover, translated = _share(nearby, self._words).max(), self._translated(self.ids[:1])[0]
        features = workspace.search_features(paths, self._scores, self._meaning, cover, translated)
        return features, _share(held, self._rarities).max()

    def cited(self, limit: int) -> list[CitedPassage]:
        """None at all if they match too weakly."""
        if not (len(self.ids) and workspace.is_found(*self.strength())):
            return []
        by_id = np.argsort(self.ids)
        own, widened, stand_ins = self._held(self.ids[by_id])
        passages = [self._passages[id] for id in self.ids[by_id].tolist()]
        # Holding more of the query's words counts for more than repeating a few.
        breadth = (_share(own, self._rarities) + _share(widened, self._rarities)) / 2
        scores = self._scores[by_id] + workspace.RANK.score({"breadth": breadth})
        self_reliant = _share(own, self._words) > 0.5
        chosen = ordered(self._query, [passage.path for passage in passages], scores.tolist())[:limit]
        return [
            CitedPassage(
                **asdict(passages[at]), score=round(score, 3), via_synonyms=[] if self_reliant[at] else stand_ins[at]
            )
            for at, score in chosen
        ]

    def _candidates(self, vector: Floats | None, usual_cosine: float) -> tuple[NDArray[np.int64], Floats, Floats]:
        """Ids, keyword scores and closeness. A score of 1 is that of an average passage that holds each word once."""
        matched, bm25 = self._keywords.best(self._weights, 4 * _CANDIDATES)
        embedded, closeness = matched[:0], np.zeros(0, np.float32)
        if vector is not None:
            embedded, matrix = self._index.vectors()
            closeness = workspace.meanings(cosines(vector, matrix), usual_cosine)
        nearest = embedded[np.argsort(-closeness)[:_CANDIDATES]]
        ids = np.union1d(matched[:_CANDIDATES], nearest)
        by_words = dict(zip(matched.tolist(), (bm25 / (self._rarities.sum() or 1)).tolist(), strict=True))
        words = np.array([by_words.get(id, 0) for id in ids.tolist()], np.float32)
        meaning = workspace.guessed_meanings(words)
        at, known = positions_of(ids, embedded)
        meaning[at] = closeness[known]
        return ids, words, meaning

    def _translated(self, ids: NDArray[np.int64]) -> NDArray[np.bool_]:
        """Which passages are in another script than the query, and were compared with it by meaning."""
        chinese, unembedded = is_cjk(self._query), self._index.unembedded
        other = [id not in unembedded and is_cjk(self._passages[id].text) != chinese for id in ids.tolist()]
        return np.array(other, np.bool_) & self._by_meaning

    def _held(self, ids: NDArray[np.int64]) -> tuple[NDArray[np.bool_], NDArray[np.bool_], list[list[str]]]:
        """Which of the query's terms each passage holds, the same with synonyms standing in, and those synonyms."""
        terms = list(self._weights)
        present = dict(zip(terms, self._keywords.presence(terms, ids).T, strict=True))
        own = np.array([present[term] for term in self._own], np.bool_).reshape(-1, len(ids)).T
        widened = own.copy()
        stand_ins: list[list[str]] = [[] for _ in ids]
        for variant, asked, offered in self._variants:
            if offered:
                columns = [self._own.index(term) for term in asked]
                serves = np.all([present[term] for term in offered], axis=0) & ~own[:, columns].all(axis=1)
                widened[np.ix_(serves, columns)] = True
                for row in np.flatnonzero(serves):
                    stand_ins[row].append(variant.phrase)
        return own, widened, stand_ins


def _share(held: NDArray[np.bool_], weights: NDArray[np.float64]) -> NDArray[np.float64]:
    shares: NDArray[np.float64] = held @ weights / (weights.sum() or 1)
    return shares
