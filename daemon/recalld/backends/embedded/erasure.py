"""Erase rows of `memories` and clear the indexes of them. The rows stay in the home when a server takes over."""

import asyncio
import json
from collections.abc import Iterable, Iterator, Sequence
from sqlite3 import Row

from recalld.backends.embedded import repeats
from recalld.backends.embedded.index.lanes import Lane
from recalld.memory.erasure import RemoteDocument, Sought
from recalld.memory.types import Project
from recalld.store import counters
from recalld.store.database import Connection


class EmbeddedErasure:
    def __init__(self, *lanes: Lane) -> None:
        self._lanes = lanes
        self.turn = asyncio.Lock()

    async def find(self, sought: Sought) -> list[RemoteDocument]:
        return []

    async def remove(self, documents: Sequence[tuple[str, str]]) -> None:
        """It has nothing outside the home."""

    async def scrub(self) -> None:
        for lane in self._lanes:
            await lane.scrub()

    async def move(self, source: Project, target: Project) -> None:
        """Its rows know a project by its id."""


def messages(db: Connection, after: int) -> Iterator[list[Row]]:
    """Every memory in any state, grouped with the passages of its message that adjoin it."""
    message: list[Row] = []
    columns = "memories.id, uid, project, label, session, event, time, speaker, passage, text"
    labelled = f"SELECT {columns} FROM memories JOIN projects ON projects.id = project"
    for row in db.execute(f"{labelled} WHERE memories.id > ? ORDER BY memories.id", (after,)):
        if message and not (row["passage"] and row["id"] == message[-1]["id"] + 1):
            yield message
            message = []
        message.append(row)
    if message:
        yield message


def latest_id(db: Connection) -> int:
    return int(db.execute("SELECT coalesce(max(id), 0) FROM memories").fetchone()[0])


def has_session(db: Connection, session: str) -> bool:
    return bool(db.execute("SELECT 1 FROM memories WHERE session = ?", (session,)).fetchone())


def exact_repeats(db: Connection, uids: Sequence[str]) -> list[str]:
    """One of them would come into view in an erased memory's place."""
    rows = db.execute(
        "SELECT uid FROM memories WHERE (project, fingerprint) IN "
        "(SELECT project, fingerprint FROM memories WHERE uid IN (SELECT value FROM json_each(?)))",
        (json.dumps(list(uids)),),
    )
    return [uid for (uid,) in rows]


def delete(db: Connection, ids: Iterable[int]) -> None:
    """Triggers remove what was derived from them."""
    rows = db.execute(
        "DELETE FROM memories WHERE id IN (SELECT value FROM json_each(?)) "
        "RETURNING project, fingerprint, session IS NOT NULL AND passage = 0 AS counted",
        (json.dumps(list(ids)),),
    ).fetchall()
    repeats.regroup(db, rows)
    stored = counters.value(db, counters.STORED_MESSAGES)
    counters.add(db, counters.STORED_MESSAGES, -min(stored, sum(row["counted"] for row in rows)))
