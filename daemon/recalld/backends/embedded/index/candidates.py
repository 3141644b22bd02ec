"""The few hundred memories that are worth scoring for a query, with their neighbours in conversation."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from recalld.backends.embedded.index.columns import FORMS, TYPES, Rows, Shelf
from recalld.backends.embedded.reading import ParsedQuery
from recalld.memory.types import Query
from recalld.search.encoder import DIMENSIONS, Floats, unit
from recalld.search.keywords import Search
from recalld.search.lookup import places
from recalld.search.vectors import Quantised, cosines, restore

Flags = NDArray[np.bool_]
Places = NDArray[np.intp]

NOWHERE = -1
_SEEDS = 20
_SEEDS_TO_RERANK = 40
_THREAD_SEEDS = 8
_THREAD_CANDIDATES = 256
_SMALL_SHELF = 150
_DAYS_TOLD_LATER = 7
_NEAR, _OUTER = 1, 2


@dataclass(frozen=True)
class Leads:
    """What can be known before the query's meaning is."""

    shelves: Sequence[Shelf]
    search: Search
    reading: ParsedQuery
    by_words: NDArray[np.int64]
    """The ids of the best matches by keywords."""
    centre: Floats


@dataclass(frozen=True)
class Pool:
    rows: Rows
    eligible: Flags
    """The rest are here only to inform their neighbours."""
    previous: Places
    following: Places
    partner: Places
    """The neighbour in the same turn."""
    held: Flags
    """Which of the query's terms each one holds."""
    vectors: Floats
    """Unit vectors from the store's centre, and zeros where there is none yet."""
    stored: Quantised

    def __len__(self) -> int:
        return len(self.rows)


def best_by_words(query: Query, reading: ParsedQuery, search: Search) -> NDArray[np.int64]:
    return search.best(dict(zip(reading.terms, reading.shares.tolist(), strict=True)), _seed_count(query))[0]


def gather(query: Query, leads: Leads, direction: Floats | None) -> Pool:
    """`direction` is the query's meaning, as a unit vector from the store's centre."""
    rows, eligible, stored = [], [], []
    for shelf in [shelf for shelf in leads.shelves if len(shelf.ids)] or leads.shelves:
        allowed = _of_types(query).take(shelf.kinds)
        seeds = _seeds(shelf, allowed, leads, direction, _seed_count(query))
        beside_seeds = _neighbours(shelf, seeds)
        steps = np.zeros(len(allowed), np.uint8)
        steps[_neighbours(shelf, beside_seeds)] = _OUTER
        steps[beside_seeds] = steps[seeds] = _NEAR
        around = (steps > 0).nonzero()[0]
        around = around[shelf.kinds[around] > 0]
        rows.append(shelf.rows.take(around))  # For records, far quicker than indexing.
        eligible.append(allowed[around] & ((steps[around] == _NEAR) | (rows[-1]["form"] == FORMS["reply"])))
        stored.append(shelf.vectors.take(around, axis=0))
    pooled = rows[0] if len(rows) == 1 else np.concatenate(rows)
    order = np.argsort(pooled["id"])
    pooled = pooled.take(order)
    ids = np.ascontiguousarray(pooled["id"])
    if direction is None:
        pooled["embedded"] = False
    previous, following = (_places_or_nowhere(ids, pooled[side]) for side in ("previous", "following"))
    same_turn = [(side != NOWHERE) & (pooled["turn"][side] == pooled["turn"]) for side in (previous, following)]
    vectors = np.concatenate(stored)[order]
    return Pool(
        rows=pooled,
        eligible=np.concatenate(eligible)[order],
        previous=previous,
        following=following,
        partner=np.where(same_turn[0], previous, np.where(same_turn[1], following, NOWHERE)),
        held=leads.search.presence(leads.reading.terms, ids),
        vectors=_centred(vectors, pooled, leads.centre),
        stored=vectors,
    )


def _seed_count(query: Query) -> int:
    return max(_SEEDS_TO_RERANK if query.budget == "high" else _SEEDS, query.limit * 2)


def _of_types(query: Query) -> Flags:
    """Indexed by a shelf's `kinds`."""
    return np.array([False, *(name in query.types for name in TYPES)])


def _seeds(shelf: Shelf, allowed: Flags, leads: Leads, direction: Floats | None, wanted: int) -> Places:
    if np.count_nonzero(allowed) <= _SMALL_SHELF:
        return np.flatnonzero(allowed)
    by_words = shelf.places(leads.by_words)
    seeds = [by_words]
    closeness = np.zeros(len(allowed), np.float32) if direction is None else cosines(direction, shelf.vectors)
    closeness[~allowed] = -np.inf
    if direction is not None:
        close = _top(closeness, max(wanted, _THREAD_CANDIDATES))
        seeds.append(close[:wanted])
        best = np.concatenate([by_words[:1], close[:1]])
        seeds.append(_later_and_alike(shelf, best, close, closeness, leads.centre))
    for period in leads.reading.periods[:3]:
        days = shelf.rows["day"]
        within = np.flatnonzero(
            (days >= period.first.toordinal()) & (days <= period.last.toordinal() + _DAYS_TOLD_LATER)
        )
        seeds.append(within[_top(closeness[within], wanted // 2)])
    return np.concatenate(seeds)


def _later_and_alike(shelf: Shelf, best: Places, close: Places, closeness: Floats, centre: Floats) -> Places:
    """An update may share little with the query and much with what it replaces."""
    later = close[close > best.min()]
    thread = unit(restore(shelf.vectors[best]).mean(axis=0) - centre)
    fit = cosines(thread, shelf.vectors.take(later, axis=0)) + closeness[later]
    return np.asarray(later[_top(fit, _THREAD_SEEDS)], np.intp)


def _top(values: Floats, count: int) -> Places:
    top = values.argpartition(-count)[-count:] if len(values) > count else np.arange(len(values))
    return np.asarray(top[(-values[top]).argsort()])


def _neighbours(shelf: Shelf, at: Places) -> Places:
    rows = shelf.rows.take(at)
    return shelf.places(np.concatenate([rows["previous"], rows["following"]]))


def _places_or_nowhere(ids: NDArray[np.int64], wanted: NDArray[np.int64]) -> Places:
    found = np.full(len(wanted), NOWHERE)
    at, present = places(ids, wanted)
    found[present] = at
    return found


def _centred(stored: Quantised, rows: Rows, centre: Floats) -> Floats:
    """One more row than the pool has, of zeros, so that NOWHERE indexes nothing."""
    vectors = np.zeros((len(rows) + 1, DIMENSIONS), np.float32)
    np.subtract(restore(stored), centre, out=vectors[:-1])
    vectors[:-1][~rows["embedded"] | (rows["form"] == FORMS["filler"])] = 0
    return unit(vectors)
