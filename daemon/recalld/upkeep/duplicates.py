"""Find memories that say nearly the same, without comparing all pairs.

Each text gets a few MinHash keys, and only texts that share a key are compared. Two texts right at the
threshold share one in more than 99.9% of cases, and closer ones more often still. One more key is a hash of the
text's letters and digits, so the same text is always found.

A text's sketch is a row: a hash of the memory, a hash of its letters and digits, then its MinHash keys. The sketches
of the texts that a search found distinct are saved, so that the next looks only at what is new.
"""

import asyncio
import contextlib
import hashlib
import math
import re
import unicodedata
import zlib
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from recalld.durable import replacing
from recalld.language import word_lists
from recalld.language.acknowledgements import is_acknowledgement
from recalld.language.terms import VERSION as TERMS_VERSION
from recalld.language.terms import index_terms
from recalld.language.wording import figures, negations, plain_form
from recalld.memory.facts import Facts, Selection, StoredMemory

BandKeys = NDArray[np.uint64]
RowFlags = NDArray[np.bool_]

# Raise this when keys or the rules of comparison change.
_VERSION = f"5.{TERMS_VERSION}.{word_lists.VERSION}"
_WORTH_SAVING = 500
_KEYS = 18
_COLUMNS = _KEYS + 2
_CHANCE_PER_KEY = 0.35
_MOST_HASHES_PER_KEY = 16
# Under one key, a text is compared with at most this many others, which keeps the work linear.
_KEEPERS_PER_KEY = 8
_NO_LETTERS = re.compile(r"\W+")
_MIXERS = np.random.default_rng(0).integers(0, 2**63, (_MOST_HASHES_PER_KEY, _KEYS, 1), np.uint64) * 2 + 1


@dataclass(frozen=True)
class Duplicate:
    """A memory that resembles the one that its group keeps."""

    record: StoredMemory
    similarity: float
    same: bool = False
    """Their plain forms are equal. Otherwise they may say different things, however high the similarity."""


@dataclass
class Group:
    """Memories that say nearly the same."""

    keep: StoredMemory
    """The newest."""
    duplicates: list[Duplicate] = field(default_factory=list)


async def near_duplicates(
    facts: Facts, selection: Selection, threshold: float, between: Callable[[], None], saved: Path | None = None
) -> list[Group]:
    """The largest groups first. Texts are held in memory only if they share a key."""
    known = await asyncio.to_thread(_load_sketches, saved)
    ids: list[str] = []
    parts = []
    async for batch in facts.scan(selection):
        records = [record for record in batch if not record.half_of_exchange]
        ids += [record.id for record in records]
        parts.append(await asyncio.to_thread(_sketches, records, known, threshold, between))
    if not ids:
        return []
    rows, new = np.concatenate([rows for rows, _ in parts]), np.concatenate([new for _, new in parts])
    shared = await asyncio.to_thread(_shared_keys, ids, rows[:, 1:], new)
    groups = await asyncio.to_thread(_groups, await _fetch(facts, selection, ids, shared), shared, threshold, between)
    duplicates = {one.record.id for group in groups for one in group.duplicates}
    await asyncio.to_thread(_save_sketches, saved, rows[[memory not in duplicates for memory in ids]])
    return groups


def _load_sketches(file: Path | None) -> BandKeys:
    """The file is derived, and is made anew if it is missing or damaged."""
    with contextlib.suppress(OSError, ValueError, EOFError):
        if file and (rows := np.load(file)).shape[1:] == (_COLUMNS,):
            return np.asarray(rows, np.uint64)
    return np.zeros((0, _COLUMNS), np.uint64)


def _save_sketches(file: Path | None, rows: BandKeys) -> None:
    if file and len(rows) >= _WORTH_SAVING:
        with contextlib.suppress(OSError):  # Without it, the next search merely takes longer.
            file.parent.mkdir(parents=True, exist_ok=True)
            with replacing(file) as stream:
                np.save(stream, rows[np.argsort(rows[:, 0])])


def _sketches(
    records: Sequence[StoredMemory], known: BandKeys, threshold: float, between: Callable[[], None]
) -> tuple[BandKeys, RowFlags]:
    """A row for each record, and which of them are new."""
    rows = np.zeros((len(records), _COLUMNS), np.uint64)
    rows[:, 0] = [_hash(f"{_VERSION} {threshold} {record.id} {_origin(record)} {record.text}") for record in records]
    new = np.ones(len(records), np.bool_)
    if len(known):
        nearest = known[np.searchsorted(known[:-1, 0], rows[:, 0])]
        new = nearest[:, 0] != rows[:, 0]
        rows[~new] = nearest[~new]
    rows[new, 1:] = _keys([records[at] for at in np.flatnonzero(new).tolist()], threshold, between)
    return rows, new


async def _fetch(facts: Facts, selection: Selection, ids: Sequence[str], wanted: Collection[str]) -> list[StoredMemory]:
    """A few are asked for by id. For more, a second scan is quicker."""
    if selection.tier and len(wanted) <= len(ids) // 10:
        found = {record.id: record for record in await facts.get(selection.tier, list(wanted))}
        return [found[memory] for memory in wanted if memory in found and found[memory].state == "active"]
    return [record async for batch in facts.scan(selection) for record in batch if record.id in wanted]


def _hash(text: str) -> int:
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest())


def sameness(record: StoredMemory) -> object:
    """Equal for records with the same text. An acknowledgement means what it answers, so is the same as no other."""
    if is_acknowledgement(record.text):
        return record.id
    return _origin(record), plain_form(record.text), plain_form(record.question or "")


def _letters(record: StoredMemory) -> str:
    """Equal wherever `sameness` is, and far quicker to make."""
    if is_acknowledgement(record.text):
        return record.id
    text = unicodedata.normalize("NFC", f"{record.text} {record.question or ''}").casefold()
    return f"{_origin(record)} {_NO_LETTERS.sub('', text)}"


def _origin(record: StoredMemory) -> object:
    """One author's fact never gives way to another's. Observations are compared only for the audit."""
    return record.type if record.type == "observation" else (record.type, record.speaker, record.author, record.pasted)


def _terms(record: StoredMemory) -> frozenset[str]:
    return frozenset(() if is_acknowledgement(record.text) else index_terms(record.text))


def _keys(records: Sequence[StoredMemory], threshold: float, between: Callable[[], None]) -> BandKeys:
    starts, salts, texts = [], [], []
    hashes: list[int] = []
    for record in records:
        between()
        texts.append(_hash(_letters(record)))
        starts.append(len(hashes))
        hashes += map(zlib.crc32, map(str.encode, _terms(record) or [record.id]))  # No terms, no duplicates.
        salts.append(zlib.crc32(repr(_must_match(record)).encode()))
    keys = np.tile(np.array(salts, np.uint64), (_KEYS, 1)) + np.arange(_KEYS, dtype=np.uint64)[:, None]
    values = np.array(hashes, np.uint64) * _MIXERS[0, 0]
    values ^= values >> np.uint64(29)
    per_key = int(math.log(_CHANCE_PER_KEY) / math.log(min(threshold, 0.99)))
    for mixers in _MIXERS[:per_key] if records else ():
        keys = keys * mixers + np.minimum.reduceat(values * mixers, starts, axis=1)
    return np.vstack([np.array(texts, np.uint64), keys]).T


def _must_match(record: StoredMemory) -> object:
    asks = record.text.rstrip().endswith(("?", "？"))
    return _origin(record), asks, figures(record.text), negations(record.text)


def _shared_keys(ids: Sequence[str], keys: BandKeys, new: RowFlags) -> dict[str, BandKeys]:
    """By id, the keys that a text shares with another, where at least one of the two is new."""
    is_shared = np.zeros(keys.shape, np.bool_)
    for column in range(keys.shape[1]):
        _, which, counts = np.unique(keys[:, column], return_inverse=True, return_counts=True)
        is_shared[:, column] = (counts[which] > 1) & (np.bincount(which, new)[which] > 0)
    return {ids[row]: keys[row, is_shared[row]] for row in np.flatnonzero(is_shared.any(axis=1)).tolist()}


def _groups(
    records: list[StoredMemory], shared: dict[str, BandKeys], threshold: float, between: Callable[[], None]
) -> list[Group]:
    """The newest of those with the same text stands for them all in the search for less alike ones."""
    by_text: dict[object, Group] = {}
    records.sort(key=lambda record: record.time)
    for record in reversed(records):
        between()
        if (group := by_text.setdefault(sameness(record), Group(record))).keep is not record:
            group.duplicates.append(Duplicate(record, 1, same=True))
    alike = _alike([group.keep for group in by_text.values()], shared, threshold, between)
    for group in by_text.values():
        group.duplicates += alike.get(group.keep.id, ())
    return sorted((group for group in by_text.values() if group.duplicates), key=lambda group: -len(group.duplicates))


def _alike(
    records: Sequence[StoredMemory], shared: dict[str, BandKeys], threshold: float, between: Callable[[], None]
) -> dict[str, list[Duplicate]]:
    """By the id of the newest. A duplicate is close to that one, so no chain of small differences adds up."""
    found: dict[str, list[Duplicate]] = {}
    keepers: list[tuple[StoredMemory, frozenset[str]]] = []
    by_key: defaultdict[int, list[int]] = defaultdict(list)
    for record in records:
        between()
        terms, keys = _terms(record), shared[record.id].tolist()
        for at in sorted({at for key in keys for at in by_key[key][-_KEEPERS_PER_KEY:]}):
            keep, kept_terms = keepers[at]
            common = len(terms & kept_terms)
            similarity = common / (len(terms) + len(kept_terms) - common)
            if similarity >= threshold and _must_match(keep) == _must_match(record):
                found.setdefault(keep.id, []).append(Duplicate(record, similarity))
                break
        else:
            for key in keys if terms else ():
                by_key[key].append(len(keepers))
            keepers.append((record, terms))
    return found
