"""What was done to each fact, and why."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from pydantic import BaseModel

from recalld.memory.records import Project
from recalld.store.database import Connection

Deed = Literal["retract", "restore", "correct", "supersede", "prune", "move"]


@dataclass(frozen=True)
class Change:
    memory: str
    action: Deed
    reason: str
    old_text: str | None = None
    replaced_by: str | None = None
    run: int | None = None


class Entry(BaseModel):
    action: Deed
    reason: str
    time: datetime
    old_text: str | None
    replaced_by: str | None
    run: int | None
    """The nightly run that did it."""


def add(db: Connection, tier: Project, changes: Sequence[Change]) -> list[int]:
    insert = (
        "INSERT INTO history (project, memory, action, reason, time, old_text, replaced_by, run) "
        "VALUES (?, ?, ?, ?, ?, ?, ?, ?) RETURNING id"
    )
    rows = [(tier.id, c.memory, c.action, c.reason, time.time(), c.old_text, c.replaced_by, c.run) for c in changes]
    return [db.execute(insert, row).fetchall()[0]["id"] for row in rows]


def remove(db: Connection, entries: Sequence[int]) -> None:
    db.executemany("DELETE FROM history WHERE id = ?", [(entry,) for entry in entries])


def of(db: Connection, tier: Project, memory: str) -> list[Entry]:
    rows = db.execute("SELECT * FROM history WHERE project = ? AND memory = ? ORDER BY id", (tier.id, memory))
    return [Entry.model_validate(dict(row)) for row in rows]


def restored(db: Connection, tier: Project) -> set[str]:
    """The facts that the user has asked to have back."""
    return {
        row[0] for row in db.execute("SELECT memory FROM history WHERE project = ? AND action = 'restore'", (tier.id,))
    }


def pruned_by(db: Connection, run: int) -> dict[int, list[str]]:
    """By project, the facts that a nightly run pruned."""
    found: dict[int, list[str]] = {}
    for project, memory in db.execute("SELECT DISTINCT project, memory FROM history WHERE run = ?", (run,)):
        found.setdefault(project, []).append(memory)
    return found
