"""How the words of one reading of a question meet a workspace's passages."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from recalld.kb.question import Concept
from recalld.language.rarity import rarity
from recalld.language.terms import index_terms, query_terms
from recalld.search.keywords import Search
from recalld.search.lookup import positions_of
from recalld.search.synonyms import WEIGHT, Variant

_LATER_TERM_WEIGHT = 0.7
_SCORED = 500  # Passages behind so many count as 0, which saves a second search.

Held = NDArray[np.bool_]
"""A row for each passage, and a column for each of the question's concepts."""
Shares = NDArray[np.float64]


class WordMatch:
    """A reading, weighed by how rare each of its concepts is in the workspace."""

    def __init__(self, search: Search, concepts: Sequence[Concept], variants: Sequence[Variant]) -> None:
        self._search = search
        self.terms = [tuple(filter(search.frequency, one.terms)) for one in concepts]
        """For each concept, those of its terms that the workspace has."""
        self.words = np.array([one.weight for one in concepts])
        holders = [min(sum(map(search.frequency, terms)), search.size) for terms in self.terms]
        self.rarities = self.words * [rarity(count, search.size) for count in holders]
        weights: dict[str, float] = {}
        self._variants = []
        for variant in variants:
            asked, offered = query_terms(variant.asked), query_terms(variant.phrase)
            if offered and (columns := [at for at, one in enumerate(concepts) if one.terms[0] in asked]):
                self._variants.append((variant.phrase, columns, list(offered)))
                weights |= {term: WEIGHT * weight * search.rarity(term) for term, weight in offered.items()}
        for terms, weight in zip(self.terms, self.rarities.tolist(), strict=True):
            weights |= {term: weight * (_LATER_TERM_WEIGHT if at else 1) for at, term in enumerate(terms)}
        total = self.rarities.sum() or 1
        self.weights = {term: weight / total for term, weight in weights.items()}
        """For BM25, such that an average passage that holds each word once scores 1."""
        self._beginnings = {term[: max(2, len(term) - 2)] for term in self.weights}

    @cached_property
    def best(self) -> tuple[NDArray[np.int64], NDArray[np.float32]]:
        """The ids of passages and their scores, best first."""
        return self._search.best(self.weights, _SCORED)

    def known(self) -> float:
        """The share of the words that the workspace has anywhere."""
        had = np.array(list(map(bool, self.terms)), np.bool_)
        for _, columns, offered in self._variants:
            had[columns] |= all(map(self._search.frequency, offered))
        return float(share(had, self.words))

    def scores(self, ids: NDArray[np.int64]) -> Shares:
        scores = np.zeros(len(ids))
        matched, bm25 = self.best
        at, scored = positions_of(ids, matched)
        scores[at] = bm25[scored]
        return scores

    def held(self, ids: NDArray[np.int64]) -> tuple[Held, Held, list[list[str]]]:
        """Which concepts each passage holds, the same with synonyms standing in, and those synonyms."""
        terms = list(self.weights)
        present = dict(zip(terms, self._search.presence(terms, ids).T, strict=True))
        own = np.zeros((len(ids), len(self.terms)), np.bool_)
        for column, some in enumerate(self.terms):
            for term in some:
                own[:, column] |= present[term]
        widened = own.copy()
        stand_ins: list[list[str]] = [[] for _ in ids]
        for phrase, columns, offered in self._variants:
            serves = np.all([present[term] for term in offered], axis=0) & ~own[:, columns].all(axis=1)
            widened[np.ix_(serves, columns)] = True
            for row in np.flatnonzero(serves):
                stand_ins[row].append(phrase)
        return own, widened, stand_ins

    def share_in(self, place: str) -> float:
        """The share of the question, by rarity, that is in a path or a heading."""
        if not any(map(place.lower().__contains__, self._beginnings)):  # Most hold none, and stemming is slow.
            return 0
        return min(sum(self.weights.get(term, 0) for term in dict.fromkeys(index_terms(place))), 1)


def share(held: Held, weights: Shares) -> Shares:
    shares: Shares = held @ weights / (weights.sum() or 1)
    return shares
