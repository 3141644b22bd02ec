"""Durable rows of background work, with their attempts and last error."""

import json
import time
import uuid
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from recalld.store.database import Connection, execute

ATTEMPTS_BEFORE_FAILED = 8
LONGEST_BACKOFF_SECONDS = 300
_DONE_KEPT = 1000
_UNFINISHED = "state != 'done' AND kind IN (SELECT value FROM json_each(:kinds))"
# A due time further off than any backoff means that the clock was set back.
_DUE = f"(due <= :now OR due > :now + {LONGEST_BACKOFF_SECONDS})"


@dataclass(frozen=True)
class Operation:
    """A stored piece of background work, as its handler gets it."""

    id: int
    uid: str
    kind: str
    project: int | None
    payload: dict[str, Any]
    attempts: int


@dataclass(frozen=True)
class OperationBacklog:
    """A tally of unfinished operations."""

    count: int
    failed: int
    oldest: float | None
    error: str | None


def add(db: Connection, kind: str, project: int | None = None, payload: Mapping[str, Any] | None = None) -> int:
    now = time.time()
    insert = "INSERT INTO operations (uid, kind, project, payload, created, due) VALUES (?, ?, ?, ?, ?, ?) RETURNING id"
    return int(execute(db, insert, str(uuid.uuid4()), kind, project, json.dumps(payload or {}), now, now)[0]["id"])


def add_unless_waiting(db: Connection, kind: str) -> int:
    """Queue work for the whole store, or bring forward the same work that is already queued."""
    rows = db.execute(
        "UPDATE operations SET due = ? WHERE state != 'done' AND state != 'running' AND kind = ? "
        "AND project IS NULL RETURNING id",
        (time.time(), kind),
    ).fetchall()
    return int(rows[0]["id"]) if rows else add(db, kind)


def due(db: Connection, kinds: Collection[str], limit: int) -> list[Operation]:
    """The next operations of one kind. One that has failed before runs alone, so it drags no other down."""
    rows = db.execute(
        f"SELECT * FROM operations WHERE {_UNFINISHED} AND state != 'running' AND {_DUE} ORDER BY id LIMIT :limit",
        {"kinds": json.dumps(list(kinds)), "now": time.time(), "limit": limit},
    ).fetchall()
    batch: list[Operation] = []
    for row in rows:
        if batch and (row["kind"] != batch[0].kind or row["attempts"] or batch[0].attempts > 1):
            break
        payload = json.loads(row["payload"])
        batch.append(Operation(row["id"], row["uid"], row["kind"], row["project"], payload, row["attempts"] + 1))
    return batch


def due_or_running(db: Connection, kinds: Collection[str]) -> bool:
    row = db.execute(
        f"SELECT 1 FROM operations WHERE {_UNFINISHED} AND (state = 'running' OR {_DUE}) LIMIT 1",
        {"kinds": json.dumps(list(kinds)), "now": time.time()},
    ).fetchone()
    return row is not None


def claim(db: Connection, kinds: Collection[str], limit: int) -> list[Operation]:
    batch = due(db, kinds, limit)
    db.executemany(
        "UPDATE operations SET state = 'running', attempts = ?, claimed = ? WHERE id = ?",
        [(operation.attempts, time.time(), operation.id) for operation in batch],
    )
    return batch


def finish(db: Connection, batch: Sequence[Operation]) -> None:
    db.executemany(
        "UPDATE operations SET state = 'done', finished = ?, due = NULL, error = NULL WHERE id = ?",
        [(time.time(), operation.id) for operation in batch],
    )


def fail(db: Connection, batch: Sequence[Operation], error: str, keep_trying: bool) -> None:
    for operation in batch:
        failed = operation.attempts >= ATTEMPTS_BEFORE_FAILED
        backoff = min(2 ** min(operation.attempts - 1, 10), LONGEST_BACKOFF_SECONDS)
        next_attempt = None if failed and not keep_trying else time.time() + backoff
        db.execute(
            "UPDATE operations SET state = ?, due = ?, error = ? WHERE id = ?",
            ("failed" if failed else "pending", next_attempt, error, operation.id),
        )


def hasten(db: Connection, kinds: Collection[str]) -> None:
    """Make waiting and failed work due now."""
    db.execute(
        f"UPDATE operations SET due = :now WHERE {_UNFINISHED} AND state != 'running' AND attempts > 0",
        {"kinds": json.dumps(list(kinds)), "now": time.time()},
    )


def requeue_claimed(db: Connection, longer_than: float, error: str) -> int:
    """Take back work whose worker died or hangs. Work that keeps doing so shows as failed."""
    return db.execute(
        "UPDATE operations SET state = iif(attempts >= :most, 'failed', 'pending'), due = :now, error = :error "
        "WHERE state != 'done' AND state = 'running' AND abs(:now - claimed) >= :seconds",
        {"most": ATTEMPTS_BEFORE_FAILED, "now": time.time(), "error": error, "seconds": longer_than},
    ).rowcount


def trim(db: Connection) -> None:
    old = f"SELECT id FROM operations WHERE state = 'done' ORDER BY id DESC LIMIT -1 OFFSET {_DONE_KEPT}"
    db.execute(f"DELETE FROM operations WHERE id IN ({old})")


def latest_id(db: Connection) -> int:
    return int(db.execute("SELECT coalesce(max(id), 0) FROM operations").fetchone()[0])


def backlog(db: Connection, kinds: Collection[str], first: int = 0, last: int = 2**62) -> OperationBacklog:
    """Unfinished work of these kinds, within a range of ids."""
    row = db.execute(
        "SELECT count(*), count(*) FILTER (WHERE state = 'failed' OR attempts > :most), min(created), max(error) "
        f"FROM operations WHERE {_UNFINISHED} AND id BETWEEN :first AND :last",
        {"kinds": json.dumps(list(kinds)), "first": first, "last": last, "most": ATTEMPTS_BEFORE_FAILED},
    ).fetchone()
    return OperationBacklog(*row)
