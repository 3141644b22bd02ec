"""What was done to each fact, and why."""

import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from datetime import datetime
from sqlite3 import Row
from typing import Literal

from pydantic import BaseModel

from recalld.memory.authors import unrecorded_author
from recalld.memory.corrections import standing_corrections
from recalld.memory.facts import NewText, StoredMemory
from recalld.memory.types import Author, MemoryType, Project, Role
from recalld.store.database import Connection, execute, grouped

Deed = Literal["retract", "restore", "correct", "supersede", "prune", "move"]

# Reasons that are read again. An export carries them, so they stay as they are.
CHOSEN = "chosen by id"
WRONGLY_PRUNED = "it differs from the fact that it was pruned for"

_UNREVIEWED = "action = 'prune' AND id NOT IN reviewed_prunes"


@dataclass(frozen=True)
class FactChange:
    """A change that is about to be made to a fact."""

    memory: str
    action: Deed
    reason: str
    old_text: str | None = None
    replaced_by: str | None = None
    run: int | None = None
    author: Author | None = None
    old_author: Author | None = None
    old_pasted: bool = False


@dataclass(frozen=True)
class Prune:
    """A prune whose two texts have yet to be compared."""

    entry: int
    memory: str
    keeper: str | None
    keepers_text: str | None
    """What the keeper said then, if it has been corrected since."""
    stands: bool
    """Nobody chose it, and the fact has not been pruned again."""
    noted: bool
    """The history already says that the fact is restored."""


class HistoryEntry(BaseModel):
    """A change that was made to a fact."""

    action: Deed
    reason: str
    time: datetime
    old_text: str | None
    replaced_by: str | None
    run: int | None
    """The nightly run that did it."""
    author: Author | None
    """Who wrote the new text of a `correct` or a `supersede`, if that was recorded."""
    old_author: Author | None
    """This and `old_pasted` are of `old_text`."""
    old_pasted: bool


def add(db: Connection, tier: Project, changes: Sequence[FactChange]) -> list[int]:
    insert = (
        "INSERT INTO history (project, memory, action, reason, time, old_text, replaced_by, run, "
        "author, old_author, old_pasted) VALUES (:project, :memory, :action, :reason, :time, :old_text, :replaced_by, "
        ":run, :author, :old_author, :old_pasted) RETURNING id"
    )
    values = [asdict(change) | {"project": tier.id, "time": time.time()} for change in changes]
    entries = [db.execute(insert, row).fetchall()[0]["id"] for row in values]
    mark_reviewed(db, [entry for entry, change in zip(entries, changes, strict=True) if change.action == "prune"])
    return entries


def remove(db: Connection, entries: Sequence[int]) -> None:
    db.executemany("DELETE FROM history WHERE id = ?", [(entry,) for entry in entries])


def of(db: Connection, tier: Project, memory: str) -> list[HistoryEntry]:
    return [HistoryEntry.model_validate(dict(row)) for row in rows(db, tier, memory)]


def text_before_correction(db: Connection, fact: StoredMemory) -> NewText | None:
    standing = standing_corrections(rows(db, fact.project, fact.id))
    return text_before(standing[-1], fact.type, fact.role, corrected=len(standing) > 1) if standing else None


def text_before(correction: Row, kind: MemoryType, role: Role | None, *, corrected: bool) -> NewText | None:
    """None if it has been erased. `corrected` says that it was itself a correction."""
    author = correction["old_author"] or unrecorded_author(kind, role, corrected)
    return NewText(correction["old_text"], author, bool(correction["old_pasted"])) if correction["old_text"] else None


def restored(db: Connection, tier: Project) -> set[str]:
    """The facts that the user has asked to have back."""
    query = "SELECT memory FROM history WHERE project = ? AND action = 'restore' AND reason != ?"
    return {row[0] for row in db.execute(query, (tier.id, WRONGLY_PRUNED))}


def awaits_review(db: Connection) -> bool:
    return bool(db.execute(f"SELECT 1 FROM history WHERE {_UNREVIEWED}").fetchone())


def unreviewed(db: Connection, tier: Project) -> list[Prune]:
    later = "FROM history WHERE project = prune.project AND memory = prune.memory AND id > prune.id"
    found = db.execute(
        "SELECT id, memory, replaced_by, (SELECT old_text FROM history WHERE project = prune.project "
        "AND memory = prune.replaced_by AND action = 'correct' AND time > prune.time ORDER BY id LIMIT 1), "
        f"instr(reason, :chosen) != 1 AND NOT EXISTS (SELECT 1 {later} AND action = 'prune'), "
        f"EXISTS (SELECT 1 {later} AND reason = :wrong) "
        f"FROM history AS prune WHERE project = :tier AND {_UNREVIEWED} ORDER BY id",
        {"tier": tier.id, "chosen": CHOSEN, "wrong": WRONGLY_PRUNED},
    )
    return [Prune(*row) for row in found]


def mark_reviewed(db: Connection, entries: Sequence[int]) -> None:
    db.executemany(
        "INSERT OR IGNORE INTO reviewed_prunes SELECT id FROM history WHERE id = ?", [(entry,) for entry in entries]
    )


def pruned_by(db: Connection, run: int) -> dict[int, list[str]]:
    """By project, the facts that a nightly run pruned."""
    return grouped(db, "SELECT DISTINCT project, memory FROM history WHERE run = ?", run)


def rows(db: Connection, tier: Project, memory: str) -> list[Row]:
    return execute(db, "SELECT * FROM history WHERE project = ? AND memory = ? ORDER BY id", tier.id, memory)
