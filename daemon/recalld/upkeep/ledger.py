"""Show, retry and delete background work: the daemon's own, and a server's."""

import time
from datetime import datetime
from sqlite3 import Row

from recalld.errors import Forbidden, NotFound, RecalldError
from recalld.memory.types import Project
from recalld.memory.work import RemoteWork, Work, WorkState
from recalld.store.database import Connection, Database, execute

_UNFINISHED: tuple[WorkState, ...] = ("pending", "running", "failed")
_UNKNOWN = "There is no such operation here. List the operations to see their ids."
# Work for the whole store shows in every tier.
_IN_TIER = "(project IS NULL OR project = coalesce(?, project))"


class Ledger:
    """The list of background work. A tier of None means the daemon's work for every project."""

    def __init__(self, db: Database, remote: RemoteWork | None) -> None:
        self._db = db
        self._remote = remote

    async def all(self, tier: Project | None, state: WorkState | None, limit: int) -> list[Work]:
        query = f"SELECT * FROM operations WHERE {_IN_TIER} AND state = coalesce(?, state) ORDER BY id DESC LIMIT ?"
        own = map(_work, await self._db.read(execute, query, tier and tier.id, state, limit))
        remote = await self._remote.all(tier, state, limit) if tier and self._remote else []
        return sorted([*own, *remote], key=lambda work: work.created, reverse=True)[:limit]

    async def unfinished(self, tier: Project, limit: int) -> list[Work]:
        return [work for state in _UNFINISHED for work in await self.all(tier, state, limit)]

    async def retry(self, tier: Project | None, work: str) -> None:
        remote = self._remote
        if not (await self._db.write(_retry, tier, work) or (tier and remote and await remote.retry(tier, work))):
            raise NotFound(_UNKNOWN)

    async def delete(self, tier: Project | None, work: str) -> None:
        remote = self._remote
        if not (await self._db.write(_delete, tier, work) or (tier and remote and await remote.delete(tier, work))):
            raise NotFound(_UNKNOWN)


def tally(db: Connection, tier: Project) -> dict[str, int]:
    """Unfinished work, by state."""
    query = f"SELECT state, count(*) FROM operations WHERE state != 'done' AND {_IN_TIER} GROUP BY state"
    return dict.fromkeys(_UNFINISHED, 0) | dict(db.execute(query, (tier.id,)).fetchall())


def by_id(db: Connection, operation: int) -> Work | None:
    row = db.execute("SELECT * FROM operations WHERE id = ?", (operation,)).fetchone()
    return _work(row) if row else None


def local_time(epoch: float | None) -> datetime | None:
    return datetime.fromtimestamp(epoch).astimezone() if epoch else None


def _work(row: Row) -> Work:
    return Work(
        id=row["uid"],
        kind=row["kind"],
        state=row["state"],
        attempts=row["attempts"],
        created=datetime.fromtimestamp(row["created"]).astimezone(),
        updated=local_time(row["finished"] or row["claimed"]),
        next_attempt=None if row["state"] == "running" else local_time(row["due"]),
        error=row["error"],
    )


def _row(db: Connection, tier: Project | None, work: str) -> Row | None:
    rows = execute(db, f"SELECT * FROM operations WHERE uid = ? AND {_IN_TIER}", work, tier and tier.id)
    return rows[0] if rows else None


def _retry(db: Connection, tier: Project | None, work: str) -> bool:
    if not (row := _row(db, tier, work)):
        return False
    if row["state"] in ("running", "done"):
        raise RecalldError(f"It is {row['state']}, so there is nothing to retry.", code="not_retryable", status=409)
    db.execute("UPDATE operations SET state = 'pending', attempts = 0, due = ? WHERE id = ?", (time.time(), row["id"]))
    return True


def _delete(db: Connection, tier: Project | None, work: str) -> bool:
    if not (row := _row(db, tier, work)):
        return False
    if db.execute("SELECT 1 FROM journal WHERE operation = ?", (row["id"],)).fetchone():
        message = (
            "It holds turns that are not retained yet, and deleting it would lose them. Mend its error and retry it."
        )
        raise RecalldError(message, code="holds_unretained_turns", status=409)
    if tier and row["project"] is None and row["state"] != "done":
        message = "It is work for every project. Only `recalld operations delete ID --all` cancels that."
        raise Forbidden(message, code="spans_projects")
    db.execute("DELETE FROM operations WHERE id = ?", (row["id"],))
    return True
