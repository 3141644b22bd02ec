"""How closely each memory of a pool fits the query: alone, with its turn, and with its surroundings."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from recalld.backends.embedded.index.candidates import NOWHERE, Places, Pool
from recalld.backends.embedded.index.vector_file import VectorFile
from recalld.backends.embedded.reading import ParsedQuery
from recalld.search.encoder import Floats
from recalld.search.vectors import restore, unpack

_SENTENCES_OF = 24
_DAYS_TO_FADE = 7


@dataclass(frozen=True)
class Evidence:
    """Words are the share of the query that is covered. Meanings are cosines from the store's centre."""

    words: Floats
    turn_words: Floats
    nearby_words: Floats
    meaning: Floats
    sentence_meaning: Floats
    turn_meaning: Floats
    nearby_meaning: Floats
    dated: Floats
    """1 inside a period that the query names, and fading outside it."""


def weigh(pool: Pool, reading: ParsedQuery, direction: Floats | None, centre: Floats, vectors: VectorFile) -> Evidence:
    near = pool.held | beside(pool.held, pool.previous) | beside(pool.held, pool.following)
    wide = near | beside(near, pool.previous) | beside(near, pool.following)
    in_turn = pool.held | beside(pool.held, pool.partner)
    words, turn_words, near_words, wide_words = np.minimum(
        reading.covered_by(np.array([pool.held, in_turn, near, wide])), np.float32(1)
    )
    direction = np.zeros_like(centre) if direction is None else direction
    meaning = pool.vectors[:-1] @ direction
    return Evidence(
        words=words,
        turn_words=turn_words,
        nearby_words=(near_words + wide_words) / np.float32(2),
        meaning=meaning,
        sentence_meaning=_best_sentences(pool, meaning, direction, centre, vectors),
        turn_meaning=_cosines(_together(pool, pool.partner), direction),
        nearby_meaning=_cosines(_together(pool, pool.previous, pool.following), direction),
        dated=_dated(pool, reading),
    )


def beside(values: NDArray[Any], neighbours: Places) -> NDArray[Any]:
    """Each one's neighbour's value, and zero where it has none."""
    taken = values[neighbours]
    taken[neighbours == NOWHERE] = 0
    return taken


def _together(pool: Pool, side: Places, *more: Places) -> Floats:
    summed = pool.vectors.take(side, axis=0)
    summed += pool.vectors[:-1]
    for other in more:
        summed += pool.vectors.take(other, axis=0)
    return summed


def _cosines(vectors: Floats, direction: Floats) -> Floats:
    cosines: Floats = vectors @ direction / np.sqrt(np.vecdot(vectors, vectors) + 1e-9)
    return cosines


def _best_sentences(pool: Pool, meaning: Floats, direction: Floats, centre: Floats, vectors: VectorFile) -> Floats:
    """The one sentence that matters in a long passage is drowned in the vector of the whole."""
    best = meaning.copy()
    closest = np.argsort(-meaning)[: min(_SENTENCES_OF, np.count_nonzero(meaning > 0))]
    at = dict(zip(pool.rows["id"][closest].tolist(), closest.tolist(), strict=True))
    if found := vectors.sentences(at) if at else []:
        owners = [at[memory] for memory, stored in found for _ in range(len(stored) // len(centre))]
        sentences = restore(unpack(b"".join([stored for _, stored in found])))
        np.maximum.at(best, owners, _cosines(sentences - centre, direction))
    return best


def _dated(pool: Pool, reading: ParsedQuery) -> Floats:
    dated = np.zeros(len(pool), np.float32)
    for period in reading.periods:
        # Things are often told a few days after they happen, and seldom before.
        days_off = np.maximum(
            (period.first.toordinal() - pool.rows["day"]) * 3, pool.rows["day"] - period.last.toordinal()
        )
        dated = np.maximum(
            dated, np.where(days_off <= 0, 1, np.exp(-np.abs(days_off) / _DAYS_TO_FADE) / 2), dtype=np.float32
        )
    return dated
