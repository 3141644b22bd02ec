"""Decide the forms of stored memories again, in the background, once the reading of text has changed."""

import asyncio
from collections.abc import Callable, Sequence
from sqlite3 import Row

from recalld.backends.embedded import forms, repeats, table
from recalld.backends.embedded.forms import PreparedPassage
from recalld.backends.embedded.index.lanes import backlog_findings
from recalld.health import Finding
from recalld.ranking.rule_wording import READING_VERSION
from recalld.search.priority import Priority
from recalld.store import counters
from recalld.store.database import Connection, Database, execute, persistently

_VERSION = "marks.reading"
_NEXT = "marks.next_to_read"  # An id, or 0 once all are read.
_ROWS_AT_ONCE = 200
# In the order of their ids, since a form depends on those before it.
_FACTS = "SELECT * FROM memories WHERE id >= ? AND type != 'observation' ORDER BY id LIMIT ?"


class Rereader:
    """The task that reads old memories again. Its marks are in the database, so they hold after a kill or a restore."""

    def __init__(self, db: Database, priority: Priority, changed: Callable[[], None]) -> None:
        self._db = db
        self._priority = priority
        self._changed = changed
        self.done = asyncio.Event()

    async def run(self) -> None:
        while await persistently(self._advance):
            self._changed()
        self.done.set()

    async def findings(self) -> list[Finding]:
        first = await self._db.read(counters.value, _NEXT)
        return backlog_findings(await self._db.read(table.latest_id) - first if first else 0, "a new reading")

    async def _advance(self) -> bool:
        """True if there may be more to do."""
        if await self._db.read(counters.value, _VERSION) != READING_VERSION:
            await self._db.write(_begin)
        if first := await self._db.read(counters.value, _NEXT):
            rows = await self._db.read(execute, _FACTS, first, _ROWS_AT_ONCE)
            await self._db.write(_save, await asyncio.to_thread(self._prepare, rows))
        return bool(first)

    def _prepare(self, rows: Sequence[Row]) -> dict[int, PreparedPassage]:
        prepared = {}
        for row in rows:
            self._priority.give_way()
            prepared[row["id"]] = PreparedPassage.of_row(row, row["text"])
        return prepared


def _begin(db: Connection) -> None:
    counters.put(db, _VERSION, READING_VERSION)
    counters.put(db, _NEXT, min(table.latest_id(db), 1))


def _save(db: Connection, prepared: dict[int, PreparedPassage]) -> None:
    """The rows are fetched again, since some may have been erased or corrected meanwhile. Fingerprints stay."""
    touched = []
    for memory, row in sorted(table.by_ids(db, prepared).items()):
        passage = prepared[memory] if prepared[memory].text == row["text"] else PreparedPassage.of_row(row, row["text"])
        corrections = "SELECT 1 FROM history WHERE project = ? AND memory = ? AND action = 'correct'"
        corrected = bool(db.execute(corrections, (row["project"], row["uid"])).fetchone())
        form, previous, _question = forms.decide_again(db, passage, row, corrected=corrected)
        if (form, previous) != (row["form"], row["previous"]):
            db.execute("UPDATE memories SET form = ?, previous = ? WHERE id = ?", (form, previous, memory))
            touched += [memory, previous, row["previous"]]  # Whether a question is a repeat depends on its reply.
    repeats.regroup(db, table.by_ids(db, filter(None, touched)).values())
    counters.put(db, _NEXT, max(prepared, default=-1) + 1)
