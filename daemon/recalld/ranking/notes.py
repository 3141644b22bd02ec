"""Score notes for a query, and find those that say the same. Each note is given as its set of terms."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from recalld.language.rarity import rarity
from recalld.ranking.candidates import Flags
from recalld.ranking.scorer import SCORER, Features
from recalld.search.encoder import Floats

HEAD = SCORER["rank.notes"]
_RELEVANCE = SCORER["relevance.notes"]
_MOST_PAIRS = 50

_Terms = Mapping[str, float]


def features(own: _Terms, synonyms: _Terms, notes: Sequence[frozenset[str]], meanings: Floats) -> Features:
    """`meanings` is each note's closeness to the query. All are 0 for a note that has nothing to do with it."""
    wanted = frozenset([*own, *synonyms])
    shared = [wanted & terms for terms in notes]
    holders = Counter(term for held in shared for term in held)
    rarities = {term: rarity(holders[term], len(notes)) for term in wanted}
    whole = sum(weight * rarities[term] for term, weight in own.items()) or 1

    def shares(weights: _Terms) -> Floats:
        by_terms = dict.fromkeys(shared, 0.0)
        for held in by_terms:
            found = [term for term in weights if term in held]
            if sum(weights[term] for term in found) >= HEAD.bars["fewest_words"]:  # A stray Han character is no match.
                by_terms[held] = sum(weights[term] * rarities[term] for term in found) / whole
        return np.array([by_terms[held] for held in shared], np.float32)

    return {"keywords": shares(own), "synonyms": shares(synonyms), "meaning": np.maximum(meanings, 0)}


def relevances(found: Features, meanings: Floats, has_vector: Flags) -> Floats:
    """From 0 to 1, as a memory's."""
    odds = _RELEVANCE.score(
        relevance_features(np.minimum(found["keywords"] + found["synonyms"], 1), meanings, has_vector)
    )
    chances: Floats = (1 + np.tanh(odds / 2)) / 2
    return chances


def relevance_features(share: Floats, meanings: Floats, has_vector: Flags) -> Features:
    """A note has no turn and no crowd to stand out from, so it is judged by its text alone."""
    return {
        "prior": 1,
        "keywords": share * has_vector,
        "meaning": meanings * has_vector,
        "no_vector": ~has_vector,
        "keywords_alone": share * ~has_vector,
    }


def repeats(notes: Sequence[frozenset[str]], vectors: Floats, same: float, firsts: int) -> list[tuple[int, int]]:
    """The most alike pairs that hold one of the first few notes. At the cosine `same`, a pair needs no shared term."""
    sizes = np.array([len(terms) for terms in notes])
    holders = defaultdict(list)
    for at, terms in enumerate(notes):
        for term in terms:
            holders[term].append(at)
    rows = {term: np.array(found) for term, found in holders.items()}
    best: list[tuple[float, int, int]] = []
    for at in range(firsts):
        shared = np.bincount(np.concatenate([rows[term] for term in notes[at]]), minlength=len(notes))
        overlap, cosines = shared / (sizes + sizes[at] - shared), np.vecdot(vectors, vectors[at])
        alike = np.flatnonzero((overlap >= HEAD.bars["same_terms"]) | (cosines >= same))
        found = [(-float(overlap[other] + cosines[other]), at, int(other)) for other in alike[alike > at]]
        best = heapq.nsmallest(_MOST_PAIRS, best + found)
    return [(first, second) for _, first, second in best]
