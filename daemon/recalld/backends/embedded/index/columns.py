"""What ranking needs to know about one project's memories, held as arrays. Text stays in the database."""

import threading
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
from cachetools import LRUCache
from numpy.typing import NDArray

from recalld.backends.embedded.index.vector_file import VectorFile
from recalld.language.message_kinds import awaits_answer
from recalld.language.terms import is_cjk
from recalld.memory.types import MemoryType
from recalld.ranking.candidates import COLUMNS, FORMS, TYPES, Positions, Rows, code_of
from recalld.search.encoder import DIMENSIONS, Floats
from recalld.search.lookup import positions_of
from recalld.search.vectors import Quantised, restore, unpack
from recalld.store.database import Connection, Database

_NOTHING = tuple(np.zeros(1, COLUMNS).item())
_ROWS_AT_ONCE = 5000
_ROWS_IN_MEMORY = 250_000
_CHANGED = """
    SELECT number, memory, state = 'active', epoch, julianday(substr(time, 1, 10)) - 1721424.5, coalesce(previous, 0),
        text, type, form, session, speaker, coalesce(turn, document), author = 'agent', pasted,
        memory - passage, role IS 'user'
    FROM revisions LEFT JOIN memories ON id = memory AND memories.project = revisions.project
    WHERE revisions.project = ? AND number > ? ORDER BY number
"""


@dataclass(frozen=True)
class ProjectColumns:
    """One project's memories as arrays, as they were at one moment."""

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

    def positions(self, ids: NDArray[np.int64]) -> Positions:
        """Where those of the ids that are here stand."""
        return positions_of(self.ids, ids)[0]

    def collections(self, types: Collection[MemoryType]) -> dict[int, int]:
        """The parts of the keyword index to search for these types, with their sizes."""
        facts = {collection_of(self.project, "world"): self.fact_count}
        observations = {collection_of(self.project, "observation"): self.observation_count}
        return facts | observations if "observation" in types else facts


def collection_of(project: int, kind: MemoryType) -> int:
    """Observations repeat their facts' words. Indexed with them, they would make just those words seem common."""
    return -project - 1 if kind == "observation" else project


class _GrowingColumns:
    """One project's arrays. Queries keep using the view that they were given while more is added."""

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

    def view(self) -> ProjectColumns:
        size = self.size
        arrays = self._rows[:size], self._ids[:size], self._kinds[:size], self._vectors[:size]
        return ProjectColumns(
            self.project, *arrays, *self._counts, self._vector_sum, self._vector_count, self._speakers
        )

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
            rows = self._rows[: self.size]
            self._kinds = ((rows["type"] + 1) * rows["active"]).astype(np.uint8)
            observations = int(np.count_nonzero(self._kinds == TYPES["observation"] + 1))
            self._counts = int(np.count_nonzero(self._kinds)) - observations, observations

    def catch_up_vectors(self, file: VectorFile, through: int) -> None:
        while self._vector_mark < through:
            found = file.wholes(self.project, self._vector_mark, through, _ROWS_AT_ONCE)
            at, present = positions_of(self._ids[: self.size], np.array([row["memory"] for row in found], np.int64))
            self._vectors[at] = unpack(b"".join([row["whole"] for row in found]))[present]
            first = at[~self._rows["has_vector"][at] & (self._rows["type"][at] != TYPES["observation"])]
            self._vector_sum = self._vector_sum + restore(self._vectors[first]).sum(axis=0)
            self._vector_count += len(first)
            self._rows["has_vector"][at] = True
            self._vector_mark = found[-1]["serial"] if len(found) == _ROWS_AT_ONCE else through

    def _put(self, rows: Rows) -> None:
        at, present = positions_of(self._ids[: self.size], rows["id"])
        self._unlink(self._rows[at][self._rows["previous"][at] != rows["previous"][present]])
        for kept in ("following", "has_vector"):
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

    def _unlink(self, rows: Rows) -> None:
        """These no longer follow what they did."""
        at, present = positions_of(self._ids[: self.size], rows["previous"])
        self._rows["following"][at[self._rows["following"][at] == rows["id"][present]]] = 0

    def _rearrange(self, new_ids: NDArray[np.int64], capacity: int) -> None:
        """Move to larger arrays, with a gap for each new id."""
        old = self.view()
        merged = np.sort(np.concatenate([old.ids, new_ids]))
        at = np.searchsorted(merged, old.ids)
        self._rows, self._ids = np.zeros(capacity, COLUMNS), np.zeros(capacity, np.int64)
        self._vectors = np.zeros((capacity, DIMENSIONS), np.int8)
        self._rows[at], self._vectors[at], self._ids[: len(merged)] = old.rows, old.vectors, merged

    def _link(self, ids: NDArray[np.int64]) -> None:
        view = self.view()
        rows = view.rows[view.positions(np.sort(ids)[::-1])]
        at, present = positions_of(view.ids, rows["previous"])
        rows = rows[present]
        # Of two that follow one memory the earlier wins, unless the later is a reply to it.
        for winners in (view.rows["following"][at] == 0, rows["form"] == FORMS["reply"]):
            view.rows["following"][at[winners]] = rows["id"][winners]


def _columns(memory: int, *values: Any) -> tuple[Any, ...]:
    *plain, text, kind, form, session, speaker, turn, by_agent, pasted, message, is_prompt = values
    if kind is None:  # Deleted, or moved to another project.
        return (memory, *_NOTHING[1:])
    traits = len(text.encode()), awaits_answer(text), is_cjk(text), by_agent, pasted, TYPES[kind], FORMS[form]
    return memory, *plain, *traits, code_of(session), code_of(speaker), code_of(turn), message, is_prompt, 0, False


class ColumnCache:
    """The columns of the projects in use. It loads each on first use, and lets the least used go."""

    def __init__(self, db: Database, vectors: VectorFile) -> None:
        self._db = db
        self._vectors = vectors
        self._lock = threading.Lock()
        self._projects: LRUCache[int, _GrowingColumns] = LRUCache(
            _ROWS_IN_MEMORY, lambda columns: min(columns.size + 100, _ROWS_IN_MEMORY * 9 // 10)
        )

    def current(self, project: int, with_vectors: bool = True) -> ProjectColumns:
        """Blocks while it reads what has changed."""
        with self._lock:
            columns = self._projects.get(project)
            if columns is None or columns.generation != self._vectors.generation:
                columns = _GrowingColumns(project, self._vectors.generation)
            self._projects[project] = columns
        with columns.lock:
            serial = self._vectors.progress.serial  # Read first, so that no vector comes before its memory's row.
            self._db.read_here(columns.catch_up)
            if with_vectors:
                columns.catch_up_vectors(self._vectors, serial)
            return columns.view()
