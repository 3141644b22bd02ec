"""Rank a workspace's passages by keywords and meaning together."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass

import numpy as np
from numpy.typing import NDArray

from recalld.kb.evidence import SearchSigns
from recalld.kb.index import Index
from recalld.kb.ordering import ordered
from recalld.kb.reports import CitedPassage
from recalld.language.terms import is_cjk, query_terms
from recalld.search.encoder import Floats
from recalld.search.models import GRANITE, MINILM
from recalld.search.synonyms import WEIGHT, Variant
from recalld.search.vectors import cosines

_CANDIDATES = 60
_MEANING_WEIGHT = 0.9
# Holding more of the query's words counts for more than repeating a few.
_BREADTH_WEIGHT = 0.5
# Across scripts there are no shared words, so closeness beyond the usual stands in for them.
_TRANSLATED_FLOOR = 0.15
_TOP = 3
_NEIGHBOURS = 3
_RIVALS = 5
# A workspace of a few files has no background to contrast with, so an ordinary one is assumed.
_ORDINARY_RIVAL = 0.15
_ORDINARY_PASSAGES = 5
_ORDINARY_COSINE = {GRANITE.identity: 0.55, MINILM.identity: 0.15}


@dataclass(frozen=True)
class WorkspaceQuery:
    text: str
    variants: Sequence[Variant]
    vector: Floats | None
    encoder: str
    """The identity of the model behind the vectors."""


def best_passages(index: Index, question: WorkspaceQuery, limit: int) -> list[CitedPassage]:
    """None at all if the evidence is too weak."""
    ranking = PassageRanking(index, question)
    return ranking.cited(limit) if len(ranking.ids) and ranking.evidence().suffices else []


class PassageRanking:
    """Its arrays have a row for each candidate, best first."""

    def __init__(self, index: Index, question: WorkspaceQuery) -> None:
        self._index = index
        self._question = question
        self._keywords = index.keywords()
        own = query_terms(question.text)
        self._variants = [(one, query_terms(one.asked), query_terms(one.phrase)) for one in question.variants]
        extra = {term: WEIGHT * weight for _, _, terms in self._variants for term, weight in terms.items()}
        self._own = list(own)
        self._words = np.array(list(own.values()))
        self._weights = {term: weight * self._keywords.rarity(term) for term, weight in (extra | own).items()}
        self._rarities = np.array([self._weights[term] for term in own])
        ids, words, closeness = self._candidates()
        self._passages = index.store.passages(ids.tolist())
        translated = self._translated(ids)
        words = np.where(translated, np.maximum(words, closeness - _TRANSLATED_FLOOR), words)
        scores = words + _MEANING_WEIGHT * closeness
        order = np.argsort(-scores, kind="stable")
        self.ids, self._scores, self._closeness = ids[order], scores[order], closeness[order]

    def evidence(self) -> SearchSigns:
        top = self.ids[:_TOP].tolist()
        around = [self._index.store.neighbours(id, _NEIGHBOURS) for id in top]
        ids = np.unique(np.concatenate(around))
        held = self._held(ids)[1]
        nearby = np.array([held[np.searchsorted(ids, group)].any(axis=0) for group in around])
        return SearchSigns(
            lead=self._lead(),
            cover=_share(nearby, self._words).max(),
            closeness=self._closeness[:_TOP].max(),
            exactness=_share(held, self._rarities).max(),
            translated=self._translated(self.ids[:1])[0],
        )

    def cited(self, limit: int) -> list[CitedPassage]:
        by_id = np.argsort(self.ids)
        own, widened, stand_ins = self._held(self.ids[by_id])
        passages = [self._passages[id] for id in self.ids[by_id].tolist()]
        scores = (
            self._scores[by_id] + _BREADTH_WEIGHT * (_share(own, self._rarities) + _share(widened, self._rarities)) / 2
        )
        self_reliant = _share(own, self._words) > 0.5
        chosen = ordered(self._question.text, [passage.path for passage in passages], scores.tolist())[:limit]
        return [
            CitedPassage(
                **asdict(passages[at]), score=round(score, 3), via_synonyms=[] if self_reliant[at] else stand_ins[at]
            )
            for at, score in chosen
        ]

    def _candidates(self) -> tuple[NDArray[np.int64], Floats, Floats]:
        """Ids, keyword scores and closeness. A score of 1 is that of an average passage that holds each word once."""
        matched, bm25 = self._keywords.best(self._weights, 4 * _CANDIDATES)
        embedded, closeness = self._closeness_of_all()
        nearest = embedded[np.argsort(-closeness)[:_CANDIDATES]]
        ids = np.union1d(matched[:_CANDIDATES], nearest)
        by_words = dict(zip(matched.tolist(), (bm25 / (self._rarities.sum() or 1)).tolist(), strict=True))
        words = np.array([by_words.get(id, 0) for id in ids.tolist()], np.float32)
        meaning = _guessed_closeness(words)
        known = np.isin(embedded, ids)
        meaning[np.searchsorted(ids, embedded[known])] = closeness[known]
        return ids, words, meaning

    def _translated(self, ids: NDArray[np.int64]) -> NDArray[np.bool_]:
        """Which passages are in another script than the query, and were compared with it by meaning."""
        chinese, unembedded = is_cjk(self._question.text), self._index.unembedded
        other = [id not in unembedded and is_cjk(self._passages[id].text) != chinese for id in ids.tolist()]
        return np.array(other, np.bool_) & (self._question.vector is not None)

    def _closeness_of_all(self) -> tuple[NDArray[np.int64], Floats]:
        ids, matrix = self._index.vectors()
        if self._question.vector is None:
            return ids[:0], np.zeros(0, np.float32)
        found = cosines(self._question.vector, matrix)
        assumed = _ORDINARY_PASSAGES * _ORDINARY_COSINE[self._question.encoder]
        average = (found.sum() + assumed) / (len(found) + _ORDINARY_PASSAGES)
        return ids, (found - average) / (1 - average)

    def _lead(self) -> float:
        by_file: dict[str, float] = {}
        for id, score in zip(self.ids.tolist(), self._scores.tolist(), strict=True):
            by_file.setdefault(self._passages[id].path, score)
        best, *rivals = by_file.values()
        rivals += [min(best, *rivals, _ORDINARY_RIVAL)] * _RIVALS
        return best - sum(rivals[:_RIVALS]) / _RIVALS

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


def _guessed_closeness(words: Floats) -> Floats:
    """For a passage without a vector, what is usual at its keyword score."""
    guess: Floats = np.minimum(0.1 + 0.55 * words, 0.65).astype(np.float32)
    return guess
