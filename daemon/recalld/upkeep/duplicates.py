"""Find memories that say nearly the same, without comparing all pairs.

Each text gets a few MinHash keys, and only texts that share a key are compared. Two texts right at the
threshold share one in more than 99.9% of cases, and closer ones more often still.
"""

import asyncio
import contextlib
import hashlib
import math
import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from recalld.memory import wording
from recalld.memory.facts import Facts, Record, Selection
from recalld.memory.prompts import is_acknowledgement
from recalld.search.terms import VERSION as TERMS_VERSION
from recalld.search.terms import index_terms, query_terms

Keys = NDArray[np.uint64]
Flags = NDArray[np.bool_]

# Raise this when keys or the rules of comparison change.
_VERSION = f"1.{TERMS_VERSION}"
_WORTH_SAVING = 500
_KEYS = 18
_CHANCE_PER_KEY = 0.35
_MOST_HASHES_PER_KEY = 16
# Under one key, a text is compared with at most this many others, which keeps the work linear.
_KEEPERS_PER_KEY = 8
_MIXERS = np.random.default_rng(0).integers(0, 2**63, (_MOST_HASHES_PER_KEY, _KEYS, 1), np.uint64) * 2 + 1


@dataclass
class Group:
    keep: Record
    """The newest."""
    duplicates: list[tuple[Record, float]] = field(default_factory=list)
    """Each with its similarity to the one that is kept."""


class Sketches:
    """The keys of the texts that the last search found distinct, so that the next looks only at what is new.

    A row is a hash of one memory, then its keys. The file is derived, and is made anew if it is missing or damaged.
    """

    def __init__(self, file: Path | None, threshold: float) -> None:
        self._file = file
        self._threshold = threshold
        self._rows = np.zeros((0, _KEYS + 1), np.uint64)

    def load(self) -> None:
        if self._file:
            with contextlib.suppress(OSError, ValueError, EOFError):
                self._rows = np.load(self._file).astype(np.uint64, copy=False).reshape(-1, _KEYS + 1)

    def save(self, rows: Keys) -> None:
        if self._file and len(rows) >= _WORTH_SAVING:
            with contextlib.suppress(OSError):  # Without it, the next search merely takes longer.
                self._file.parent.mkdir(parents=True, exist_ok=True)
                with (partial := self._file.with_suffix(".partial")).open("wb") as file:
                    np.save(file, rows[np.argsort(rows[:, 0])])
                partial.replace(self._file)

    def of(self, records: Sequence[Record], between: Callable[[], None]) -> tuple[Keys, Flags]:
        """A row for each record, and which of them are new."""
        rows = np.zeros((len(records), _KEYS + 1), np.uint64)
        rows[:, 0] = [self._identity(record) for record in records]
        new = np.ones(len(records), np.bool_)
        if len(self._rows):
            nearest = self._rows[np.searchsorted(self._rows[:-1, 0], rows[:, 0])]
            new = nearest[:, 0] != rows[:, 0]
            rows[~new] = nearest[~new]
        rows[new, 1:] = _keys([records[at] for at in np.flatnonzero(new).tolist()], self._threshold, between)
        return rows, new

    def _identity(self, record: Record) -> int:
        described = f"{_VERSION} {self._threshold} {record.id} {record.text}"
        return int.from_bytes(hashlib.blake2b(described.encode(), digest_size=8).digest())


async def near_duplicates(
    facts: Facts, selection: Selection, threshold: float, between: Callable[[], None], saved: Path | None = None
) -> list[Group]:
    """The largest groups first. Texts are held in memory only if they share a key."""
    sketches = Sketches(saved, threshold)
    await asyncio.to_thread(sketches.load)
    ids: list[str] = []
    parts = []
    async for batch in facts.scan(selection):
        records = [record for record in batch if not record.half_of_exchange]
        ids += [record.id for record in records]
        parts.append(await asyncio.to_thread(sketches.of, records, between))
    if not ids:
        return []
    rows, new = np.concatenate([rows for rows, _ in parts]), np.concatenate([new for _, new in parts])
    shared = await asyncio.to_thread(_shared_keys, ids, rows[:, 1:], new)
    groups = await asyncio.to_thread(_groups, await _fetch(facts, selection, ids, shared), shared, threshold, between)
    duplicates = {record.id for group in groups for record, _ in group.duplicates}
    await asyncio.to_thread(sketches.save, rows[[memory not in duplicates for memory in ids]])
    return groups


async def _fetch(facts: Facts, selection: Selection, ids: Sequence[str], wanted: Collection[str]) -> list[Record]:
    """A few are asked for by id. For more, a second scan is quicker."""
    if selection.tier and len(wanted) <= len(ids) // 10:
        found = {record.id: record for record in await facts.get(selection.tier, list(wanted))}
        return [found[memory] for memory in wanted if memory in found and found[memory].state == "active"]
    return [record async for batch in facts.scan(selection) for record in batch if record.id in wanted]


def _terms(record: Record) -> frozenset[str]:
    return frozenset(() if is_acknowledgement(record.text) else index_terms(record.text))


def _keys(records: Sequence[Record], threshold: float, between: Callable[[], None]) -> Keys:
    starts, salts = [], []
    hashes: list[int] = []
    for record in records:
        between()
        starts.append(len(hashes))
        hashes += map(zlib.crc32, map(str.encode, _terms(record) or [record.id]))  # No terms, no duplicates.
        salts.append(zlib.crc32(repr(_must_match(record)).encode()))
    keys = np.tile(np.array(salts, np.uint64), (_KEYS, 1)) + np.arange(_KEYS, dtype=np.uint64)[:, None]
    values = np.array(hashes, np.uint64) * _MIXERS[0, 0]
    values ^= values >> np.uint64(29)
    per_key = int(math.log(_CHANCE_PER_KEY) / math.log(min(threshold, 0.99)))
    for mixers in _MIXERS[:per_key] if records else ():
        keys = keys * mixers + np.minimum.reduceat(values * mixers, starts, axis=1)
    return keys.T


def _must_match(record: Record) -> object:
    asks = record.text.rstrip().endswith(("?", "？"))
    return record.type, record.speaker, asks, wording.figures(record.text), wording.negations(record.text)


def _shared_keys(ids: Sequence[str], keys: Keys, new: Flags) -> dict[str, Keys]:
    """By id, the keys that a text shares with another, where at least one of the two is new."""
    is_shared = np.zeros(keys.shape, np.bool_)
    for column in range(_KEYS):
        _, places, counts = np.unique(keys[:, column], return_inverse=True, return_counts=True)
        is_shared[:, column] = (counts[places] > 1) & (np.bincount(places, new)[places] > 0)
    return {ids[row]: keys[row, is_shared[row]] for row in np.flatnonzero(is_shared.any(axis=1)).tolist()}


def _groups(
    records: list[Record], shared: dict[str, Keys], threshold: float, between: Callable[[], None]
) -> list[Group]:
    """A duplicate is close to the text that is kept, so no chain of small differences adds up."""
    keepers: list[tuple[Group, frozenset[str]]] = []
    by_key: defaultdict[int, list[int]] = defaultdict(list)
    records.sort(key=lambda record: record.time)
    for record in reversed(records):
        between()
        terms, keys = _terms(record), shared[record.id].tolist()
        for place in sorted({place for key in keys for place in by_key[key][-_KEEPERS_PER_KEY:]}):
            group, kept_terms = keepers[place]
            common = len(terms & kept_terms)
            similarity = common / (len(terms) + len(kept_terms) - common)
            if similarity >= threshold and _agree(group.keep, record):
                group.duplicates.append((record, similarity))
                break
        else:
            for key in keys if terms else ():
                by_key[key].append(len(keepers))
            keepers.append((Group(record), terms))
    return sorted((group for group, _ in keepers if group.duplicates), key=lambda group: -len(group.duplicates))


def _agree(one: Record, other: Record) -> bool:
    return _must_match(one) == _must_match(other) and not (
        wording.differ_in_detail(one.text, other.text) or _exchanged(one.text, other.text)
    )


def _exchanged(one: str, other: str) -> bool:
    """A phrase may move, but "A calls B" is not "B calls A": there two have changed places around a third."""
    first, second = _single_words(one), _single_words(other)
    places = {word: place for place, word in enumerate(filter(set(first).__contains__, second))}
    order = [places[word] for word in first if word in places]
    # One move leaves at most three seams, and two neighbours that swap are one move.
    return sum(after != before + 1 for before, after in pairwise([-1, *order, len(order)])) > 3


def _single_words(text: str) -> list[str]:
    """In order, those that occur once."""
    counts = Counter(index_terms(text))
    return [term for term, weight in query_terms(text).items() if weight == 1 and counts[term] == 1]
