"""What ranking needs to know about one project's memories, held as arrays. Text stays in the database."""

import threading
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, get_args

import numpy as np
from cachetools import LRUCache
from numpy.typing import NDArray

from recalld.backends.embedded.index.vector_file import VectorFile
from recalld.language.message_kinds import Form
from recalld.memory.types import MemoryType
from recalld.search.encoder import DIMENSIONS, Floats
from recalld.search.lookup import places
from recalld.search.vectors import Quantised, restore, unpack
from recalld.store.database import Connection, Database

TYPES = {name: code for code, name in enumerate(get_args(MemoryType))}
FORMS = {name: code for code, name in enumerate(get_args(Form))}
COLUMNS = np.dtype(
    [
        ("id", np.int64),
        ("active", np.bool_),
        ("epoch", np.float64),
        ("day", np.int32),  # The date where it was said, as an ordinal.
        ("bytes", np.int32),
        ("previous", np.int64),
        ("asks", np.bool_),  # It holds a question somewhere.
        ("wide", np.bool_),  # Much of it is in a script of several bytes a character, such as Chinese.
        ("type", np.int8),
        ("form", np.int8),
        ("session", np.int64),  # This and the next two are hashes of names, and 0 where there is none.
        ("speaker", np.int64),
        ("turn", np.int64),
        ("following", np.int64),
        ("embedded", np.bool_),
    ],
    align=True,
)
Rows = NDArray[np.void]
WIDE_BYTES = 1.2

_NOTHING = tuple(np.zeros(1, COLUMNS).item())
_ROWS_AT_ONCE = 5000
_ROWS_IN_MEMORY = 250_000
_CHANGED = f"""
    SELECT number, memory, state = 'active', epoch, julianday(substr(time, 1, 10)) - 1721424.5,
        length(CAST(text AS BLOB)), coalesce(previous, 0), instr(text, '?') OR instr(text, '？'),
        length(CAST(text AS BLOB)) > {WIDE_BYTES} * length(text), type, form, session, speaker, coalesce(turn, document)
    FROM revisions LEFT JOIN memories ON id = memory AND memories.project = revisions.project
    WHERE revisions.project = ? AND number > ? ORDER BY number
"""


@dataclass(frozen=True)
class Shelf:
    project: int
    rows: Rows
    """In ascending order of id."""
    ids: NDArray[np.int64]
    kinds: NDArray[np.uint8]
    """0 for a memory that is not active, else 1 more than the code of its type."""
    vectors: Quantised
    fact_count: int
    observation_count: int
    vector_sum: Floats
    vector_count: int
    speakers: frozenset[str]

    def places(self, ids: NDArray[np.int64]) -> NDArray[np.intp]:
        """Where those of the ids that are on this shelf stand."""
        return places(self.ids, ids)[0]

    def collections(self, types: Collection[MemoryType]) -> dict[int, int]:
        """The parts of the keyword index to search for these types, with their sizes."""
        facts = {collection_of(self.project, "world"): self.fact_count}
        observations = {collection_of(self.project, "observation"): self.observation_count}
        return facts | observations if "observation" in types else facts


def collection_of(project: int, kind: MemoryType) -> int:
    """Observations repeat their facts' words. Indexed with them, they would make just those words seem common."""
    return -project - 1 if kind == "observation" else project


def code_of(name: str | None) -> int:
    return hash(name) if name else 0


class _Stock:
    """A shelf's growing arrays. Queries keep using the view that they were given while more is added."""

    def __init__(self, project: int, generation: int) -> None:
        self.project = project
        self.generation = generation
        self.lock = threading.Lock()
        self.size = 0
        self._rows: Rows = np.zeros(0, COLUMNS)
        self._ids = np.zeros(0, np.int64)
        self._vectors = np.zeros((0, DIMENSIONS), np.int8)
        self._kinds = np.zeros(0, np.uint8)
        self._counts = (0, 0)
        self._vector_sum = np.zeros(DIMENSIONS, np.float32)
        self._vector_count = 0
        self._speakers: frozenset[str] = frozenset()
        self._mark = 0
        self._vector_mark = 0

    def view(self) -> Shelf:
        size = self.size
        arrays = self._rows[:size], self._ids[:size], self._kinds[:size], self._vectors[:size]
        return Shelf(self.project, *arrays, *self._counts, self._vector_sum, self._vector_count, self._speakers)

    def catch_up(self, db: Connection) -> None:
        cursor = db.execute(_CHANGED, (self.project, self._mark))
        touched = []
        while changed := cursor.fetchmany(_ROWS_AT_ONCE):
            rows = np.array([_columns(*row[1:]) for row in changed], COLUMNS)
            self._put(rows)
            touched.append(rows["id"])
            self._speakers |= {row["speaker"] for row in changed if row["speaker"]}
            self._mark = changed[-1]["number"]
        if touched:
            self._link(np.concatenate(touched))
            stocked = self._rows[: self.size]
            self._kinds = ((stocked["type"] + 1) * stocked["active"]).astype(np.uint8)
            observations = int(np.count_nonzero(self._kinds == TYPES["observation"] + 1))
            self._counts = int(np.count_nonzero(self._kinds)) - observations, observations

    def catch_up_vectors(self, file: VectorFile) -> None:
        through = min(self._mark, file.mark)
        while self._vector_mark < through:
            found = file.wholes(self.project, self._vector_mark, through, _ROWS_AT_ONCE)
            at, present = places(self._ids[: self.size], np.array([row["memory"] for row in found], np.int64))
            self._vectors[at] = unpack(b"".join([row["whole"] for row in found]))[present]
            first = at[~self._rows["embedded"][at] & (self._rows["type"][at] != TYPES["observation"])]
            self._vector_sum = self._vector_sum + restore(self._vectors[first]).sum(axis=0)
            self._vector_count += len(first)
            self._rows["embedded"][at] = True
            self._vector_mark = found[-1]["revision"] if len(found) == _ROWS_AT_ONCE else through

    def _put(self, rows: Rows) -> None:
        at, present = places(self._ids[: self.size], rows["id"])
        for kept in ("following", "embedded"):
            rows[kept][present] = self._rows[kept][at]
        self._rows[at] = rows[present]
        new = rows[~present & (rows["bytes"] > 0)]
        new = new[np.argsort(new["id"])]
        if not len(new):
            return
        size, in_order = self.size + len(new), not self.size or new["id"][0] > self._ids[self.size - 1]
        if size > len(self._rows) or not in_order:
            self._rearrange(new["id"], max(size * 3 // 2, 64))
        at = np.arange(self.size, size) if in_order else np.searchsorted(self._ids[:size], new["id"])
        self._rows[at], self._ids[at] = new, new["id"]
        self.size = size

    def _rearrange(self, new_ids: NDArray[np.int64], capacity: int) -> None:
        """Move to larger arrays, with a gap at the place of each new id."""
        old = self.view()
        merged = np.sort(np.concatenate([old.ids, new_ids]))
        at = np.searchsorted(merged, old.ids)
        self._rows, self._ids = np.zeros(capacity, COLUMNS), np.zeros(capacity, np.int64)
        self._vectors = np.zeros((capacity, DIMENSIONS), np.int8)
        self._rows[at], self._vectors[at], self._ids[: len(merged)] = old.rows, old.vectors, merged

    def _link(self, ids: NDArray[np.int64]) -> None:
        shelf = self.view()
        rows = shelf.rows[shelf.places(np.sort(ids)[::-1])]
        at, present = places(shelf.ids, rows["previous"])
        rows = rows[present]
        # Of two that follow one memory the earlier wins, unless the later is a reply to it.
        for winners in (shelf.rows["following"][at] == 0, rows["form"] == FORMS["reply"]):
            shelf.rows["following"][at[winners]] = rows["id"][winners]


def _columns(memory: int, *values: Any) -> tuple[Any, ...]:
    *plain, kind, form, session, speaker, turn = values
    if kind is None:  # Deleted, or moved to another project.
        return (memory, *_NOTHING[1:])
    return memory, *plain, TYPES[kind], FORMS[form], code_of(session), code_of(speaker), code_of(turn), 0, False


class Shelves:
    """Loads a project's shelf on first use, and lets the least used go."""

    def __init__(self, db: Database, vectors: VectorFile) -> None:
        self._db = db
        self._vectors = vectors
        self._lock = threading.Lock()
        self._stocks: LRUCache[int, _Stock] = LRUCache(
            _ROWS_IN_MEMORY, lambda stock: min(stock.size + 100, _ROWS_IN_MEMORY * 9 // 10)
        )

    def current(self, project: int, with_vectors: bool = True) -> Shelf:
        """Blocks while it reads what has changed."""
        with self._lock:
            stock = self._stocks.get(project)
            if stock is None or stock.generation != self._vectors.generation:
                stock = _Stock(project, self._vectors.generation)
            self._stocks[project] = stock
        with stock.lock:
            self._db.read_here(stock.catch_up)
            if with_vectors:
                stock.catch_up_vectors(self._vectors)
            return stock.view()
