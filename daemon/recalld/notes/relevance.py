"""How notes bear on a query, and which notes say the same. Keywords answer at once, and vectors follow."""

import asyncio
import heapq
import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from cachetools import LRUCache

from recalld.language.terms import index_terms, query_terms
from recalld.notes.note import Note
from recalld.search.encoder import DIMENSIONS, Encoder, Floats
from recalld.search.models import GRANITE, MINILM
from recalld.search.semantic import Semantic
from recalld.search.synonyms import Synonyms

# For each encoder, the cosines at which a note starts to bear on a query, and to repeat another note.
_RELATED = {GRANITE.identity: 0.62, MINILM.identity: 0.35}
_SAME = {GRANITE.identity: 0.86, MINILM.identity: 0.85}
_SAME_TERMS = 0.8
_LEAST_TERM_WEIGHT = 0.5
_CACHED_NOTES = 10_000
_EMBEDDED_AT_ONCE = 16
_MOST_PAIRS = 50


@dataclass(frozen=True)
class Bearing:
    score: float
    """0 for a note that has nothing to do with the query."""
    by_synonym: bool = False
    """Nothing but a synonym links them."""


@lru_cache(_CACHED_NOTES)
def _terms(text: str) -> frozenset[str]:
    return frozenset(index_terms(text))


def _cosines(vectors: Floats, other: Floats) -> Floats:
    products: Floats = np.einsum("ij,j", vectors, other)  # Unlike `@`, it wakes no pool of threads.
    return products


class Relevance:
    """`patience` is how many seconds a caller waits for missing vectors. They are made in any case."""

    def __init__(self, semantic: Semantic, synonyms: Synonyms) -> None:
        self._semantic = semantic
        self._synonyms = synonyms
        self._vectors: LRUCache[str, Floats] = LRUCache(_CACHED_NOTES)
        self._wanted: dict[str, None] = {}
        self._embedding: asyncio.Task[None] | None = None

    async def bearings(self, query: str, notes: Sequence[Note], patience: float) -> list[Bearing]:
        vectors = await self._vectors_of(notes, patience)
        return await asyncio.to_thread(self._bearings, query, notes, vectors)

    async def repeats_of(self, note: Note, others: Sequence[Note], patience: float) -> list[Note]:
        notes = [note, *others]
        pairs = await asyncio.to_thread(self._pairs, notes, await self._vectors_of(notes, patience), 1)
        return [other for _, other in pairs]

    async def pairs(self, notes: Sequence[Note], patience: float) -> list[tuple[Note, Note]]:
        return await asyncio.to_thread(self._pairs, notes, await self._vectors_of(notes, patience), len(notes))

    def clear(self) -> None:
        self._vectors.clear()
        self._wanted.clear()
        _terms.cache_clear()

    def _bearings(self, query: str, notes: Sequence[Note], vectors: Floats) -> list[Bearing]:
        with self._semantic.priority.foreground():
            own, extra = query_terms(query), self._synonyms.extra_terms(query)
            wanted = frozenset(own | extra)
            terms = [wanted & _terms(f"{note.under} {note.wording}") for note in notes]
            counts = Counter(term for held in terms for term in held)
            rarity = {term: math.log(1 + len(notes) / (counts[term] or 1)) for term in wanted}
            whole = sum(weight * rarity[term] for term, weight in own.items()) or 1
            meanings = self._meanings(query, vectors)

        def share(weights: Mapping[str, float], held: frozenset[str]) -> float:
            found = weights.keys() & held
            if sum(weights[term] for term in found) < _LEAST_TERM_WEIGHT:  # One stray Han character is no match.
                return 0
            return sum(weights[term] * rarity[term] for term in found) / whole

        shares = {held: (share(own, held), share(extra, held)) for held in set(terms)}
        bearings = []
        for held, meaning in zip(terms, meanings.tolist(), strict=True):
            direct, indirect = shares[held][0] + meaning, shares[held][1]
            bearings.append(Bearing(direct + indirect, bool(indirect and not direct)))
        return bearings

    def _meanings(self, query: str, vectors: Floats) -> Floats:
        if not ((encoder := self._semantic.encoder) and query and vectors.any()):
            return np.zeros(len(vectors), np.float32)
        floor = _RELATED[encoder.model.identity]
        meanings: Floats = np.maximum(_cosines(vectors, encoder.encode([query])[0]) - floor, 0) / (1 - floor)
        return meanings

    def _pairs(self, notes: Sequence[Note], vectors: Floats, firsts: int) -> list[tuple[Note, Note]]:
        """The most alike pairs that hold one of the first few notes."""
        terms = [_terms(note.text) or frozenset([note.text]) for note in notes]
        sizes = np.array([len(held) for held in terms])
        holders = defaultdict(list)
        for at, held in enumerate(terms):
            for term in held:
                holders[term].append(at)
        places = {term: np.array(found) for term, found in holders.items()}
        best: list[tuple[float, int, int]] = []
        for at in range(firsts):
            shared = np.bincount(np.concatenate([places[term] for term in terms[at]]), minlength=len(notes))
            overlap = shared / (sizes + sizes[at] - shared)
            cosines = _cosines(vectors, vectors[at])
            alike = np.flatnonzero((overlap >= _SAME_TERMS) | (cosines >= _SAME[self._semantic.model.identity]))
            found = [(-float(overlap[other] + cosines[other]), at, int(other)) for other in alike[alike > at]]
            best = heapq.nsmallest(_MOST_PAIRS, best + found)
        return [(notes[first], notes[second]) for _, first, second in best]

    async def _vectors_of(self, notes: Sequence[Note], patience: float) -> Floats:
        """A row for each note, of zeros where there is no vector yet."""
        self._wanted.update((note.text, None) for note in notes if note.text not in self._vectors)
        if not (encoder := self._semantic.encoder):
            self._wanted.clear()
        elif self._wanted:
            if self._embedding is None or self._embedding.done():
                self._embedding = asyncio.create_task(self._embed(encoder), name="note-vectors")
            if patience:
                await asyncio.wait([self._embedding], timeout=patience)
        absent = np.zeros(DIMENSIONS, np.float32)
        return np.array([self._vectors.get(note.text, absent) for note in notes], np.float32).reshape(-1, DIMENSIONS)

    async def _embed(self, encoder: Encoder) -> None:
        while texts := list(self._wanted)[-_EMBEDDED_AT_ONCE:]:
            vectors = await asyncio.to_thread(encoder.encode, texts, self._semantic.priority.give_way)
            for text, vector in zip(texts, vectors, strict=True):
                self._vectors[text] = vector
                self._wanted.pop(text, None)
