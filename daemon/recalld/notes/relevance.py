"""Supply notes to the ranking, with their terms and vectors. Keywords answer at once, and vectors follow."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from cachetools import LRUCache

from recalld.language.terms import index_terms, query_terms
from recalld.notes.note import Note
from recalld.ranking.notes import HEAD, features, relevances, repeats
from recalld.search.encoder import DIMENSIONS, Encoder, Floats
from recalld.search.semantic import Semantic
from recalld.search.synonyms import Synonyms
from recalld.search.vectors import closeness

_CACHED_NOTES = 10_000
_EMBEDDED_AT_ONCE = 16


@dataclass(frozen=True)
class Bearing:
    """A note's score for a query, which is 0 if they have nothing to do with each other."""

    score: float
    by_synonym: bool = False
    """Nothing but a synonym links them."""
    relevance: float = 0
    """From 0 to 1, and comparable with a memory's."""


@lru_cache(_CACHED_NOTES)
def _terms(text: str) -> frozenset[str]:
    return frozenset(index_terms(text))


class Relevance:
    """A comparer of notes. `patience` is how many seconds a caller waits for vectors, which are made in any case."""

    def __init__(self, semantic: Semantic, synonyms: Synonyms) -> None:
        self._semantic = semantic
        self._synonyms = synonyms
        self._vectors: LRUCache[str, Floats] = LRUCache(_CACHED_NOTES)
        self._wanted: dict[str, None] = {}
        self._embedding: asyncio.Task[None] | None = None

    async def bearings(
        self, query: str, notes: Sequence[Note], patience: float, *, by_meaning: bool = True
    ) -> list[Bearing]:
        vectors = await self._vectors_of(notes, patience) if by_meaning else np.zeros((len(notes), 1), np.float32)
        return await asyncio.to_thread(self._bearings, query, notes, vectors)

    async def pairs(self, notes: Sequence[Note], patience: float, firsts: int) -> list[tuple[Note, Note]]:
        """Each of the first notes, with each later one that repeats it."""
        return await asyncio.to_thread(self._pairs, notes, await self._vectors_of(notes, patience), firsts)

    def clear(self) -> None:
        self._vectors.clear()
        self._wanted.clear()
        _terms.cache_clear()

    def _bearings(self, query: str, notes: Sequence[Note], vectors: Floats) -> list[Bearing]:
        with self._semantic.priority.foreground():
            meanings = np.zeros(len(notes), np.float32)
            if (encoder := self._semantic.encoder) and query and vectors.any():
                cosines = np.vecdot(vectors, encoder.encode([query])[0])  # Unlike `@`, it wakes no pool of threads.
                meanings = closeness(cosines, encoder.pretrained.related_cosine)
            terms = [_terms(f"{note.under} {note.wording}") for note in notes]
            found = features(query_terms(query), self._synonyms.extra_terms(query), terms, meanings)
        by_synonym = (found["synonyms"] > 0) & (found["keywords"] + found["meaning"] == 0)
        chances = relevances(found, meanings, np.count_nonzero(vectors, axis=1) > 0)
        return list(map(Bearing, HEAD.score(found).tolist(), by_synonym.tolist(), chances.tolist()))

    def _pairs(self, notes: Sequence[Note], vectors: Floats, firsts: int) -> list[tuple[Note, Note]]:
        terms = [_terms(note.text) or frozenset([note.text]) for note in notes]
        found = repeats(terms, vectors, self._semantic.pretrained.repeat_cosine, firsts)
        return [(notes[first], notes[second]) for first, second in found]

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
