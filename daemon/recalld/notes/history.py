"""What the database knows about notes: their earlier text, and who really wrote them."""

import hashlib
import time
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Literal

from pydantic import BaseModel

from recalld.memory.fields import now
from recalld.memory.types import Project
from recalld.notes.note import Note, NoteAuthor, identity, start_of
from recalld.store.database import Connection

NoteChange = Literal["replaced", "forgotten"]


class NoteVersion(BaseModel):
    """An earlier text of a note."""

    key: str
    text: str
    author: NoteAuthor
    date: str | None
    change: NoteChange
    time: str
    """When it stopped holding."""


def ended(note: Note, change: NoteChange) -> NoteVersion:
    note = note.masked
    at = now().isoformat()
    return NoteVersion(key=note.key, text=note.text, author=note.author, date=note.date, change=change, time=at)


def add(db: Connection, tier: Project, versions: Iterable[NoteVersion]) -> list[int]:
    """The rows that were new."""
    insert = (
        "INSERT OR IGNORE INTO note_history (project, key, text, author, date, change, time) "
        "VALUES (:project, :key, :text, :author, :date, :change, :time) RETURNING id"
    )
    return [row[0] for version in versions for row in db.execute(insert, {"project": tier.id, **dict(version)})]


def remove(db: Connection, rows: Iterable[int]) -> None:
    db.executemany("DELETE FROM note_history WHERE id = ?", [(row,) for row in rows])


def versions(db: Connection, tier: Project, key: str | None = None) -> dict[int, NoteVersion]:
    """By row, the newest first."""
    rows = db.execute("SELECT * FROM note_history WHERE project = ? ORDER BY julianday(time) DESC, id DESC", (tier.id,))
    return {row["id"]: NoteVersion(**row) for row in rows if key is None or identity(row["key"]) == identity(key)}


def record_author(db: Connection, tier: Project, note: Note) -> None:
    """It works on an older format too."""
    row = (tier.id, _digest(note.identity), _digest(note.text))
    db.execute("INSERT OR REPLACE INTO model_notes (project, key_digest, text_digest) VALUES (?, ?, ?)", row)


def record_writing(db: Connection, tier: Project, note: Note) -> None:
    """A model has just written it."""
    row = (tier.id, _digest(note.identity), _digest(note.text), time.time())
    db.execute("INSERT OR REPLACE INTO model_notes VALUES (?, ?, ?, ?)", row)


def written_by_a_model(db: Connection, tier: Project, note: Note) -> datetime | None:
    """None if a person has corrected it. Where only the day is known, its start; where not even that, long ago."""
    if is_a_persons(db, tier, note):
        return None
    select = "SELECT written FROM model_notes WHERE project = ? AND key_digest = ? AND written"
    if row := db.execute(select, (tier.id, _digest(note.identity))).fetchone():
        return datetime.fromtimestamp(row[0], UTC)
    return start_of(note.date) or datetime.fromtimestamp(0, UTC)


def is_a_persons(db: Connection, tier: Project, note: Note) -> bool:
    """People who correct an agent's note seldom change its stamp."""
    select = "SELECT 1 FROM model_notes WHERE project = ? AND key_digest = ? AND text_digest != ?"
    corrected = db.execute(select, (tier.id, _digest(note.identity), _digest(note.text))).fetchone()
    return note.author == "human" or bool(corrected)


def was_imported(db: Connection, tier: Project, text: str) -> bool:
    select = "SELECT 1 FROM note_imports WHERE project = ? AND digest = ?"
    return bool(db.execute(select, (tier.id, _digest(text))).fetchone())


def record_import(db: Connection, tier: Project, text: str) -> None:
    db.execute("INSERT OR IGNORE INTO note_imports VALUES (?, ?)", (tier.id, _digest(text)))


def move(db: Connection, source: Project, target: Project) -> None:
    for table in ("note_history", "model_notes", "note_imports"):
        db.execute(f"UPDATE OR IGNORE {table} SET project = ? WHERE project = ?", (target.id, source.id))
        db.execute(f"DELETE FROM {table} WHERE project = ?", (source.id,))


def known_folders(db: Connection) -> list[str]:
    return [row[0] for row in db.execute("SELECT path FROM folders UNION SELECT place FROM checkouts")]


def _digest(text: str) -> bytes:
    return hashlib.blake2b(text.encode(), digest_size=16).digest()
