"""Mask the text in a database, and the notes that were written through it: the home's, or a backup's."""

import shutil
import sqlite3
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from recalld.backends.embedded.local_store import LocalStore
from recalld.capture.refusals import redact_payload
from recalld.capture.stored_masks import redact_passages, redact_strings
from recalld.client import layout
from recalld.client.redaction import redact
from recalld.durable import sync
from recalld.errors import StorageError
from recalld.memory import projects
from recalld.memory.types import origin_of
from recalld.notes import files, history
from recalld.notes.note import masked_text
from recalld.rules import hearing
from recalld.rules import table as rules
from recalld.store import counters
from recalld.store.database import DATABASE_FILE, Connection, Connections, DatabaseDamaged, rewrite_column
from recalld.upkeep import backups

# The free text outside the local store.
_COLUMNS: dict[str, dict[str, Callable[[str], str]]] = {
    "journal": {"text": redact, "speaker": redact},
    "turns": {"outcome": redact},
    "history": {"reason": redact, "old_text": redact},
    "note_history": {"key": redact},
    "refusals": {"reason": redact, "payload": redact_payload},
    "operations": {"payload": redact_strings, "error": redact},
    "nightly_runs": {"report": redact_strings},
    "injections": {"entry": redact_strings},
    "given": {"text": redact},
}
_WORK_COLUMNS = (("commands", "command"), ("edits", "path"), ("edits", "name"), ("turns", "branch"))


def mask_rows(db: Connection, between: Callable[[], None] = lambda: None) -> bool:
    """True if a memory changed. `between` is called before each message."""
    local = LocalStore(db)
    changes: dict[int, str] = {}
    changed = []
    for message in local.messages(across_gaps=True):
        between()
        if (texts := redact_passages(before := [row["text"] for row in message])) != before:
            changed.append((message[0]["document"], "".join(before), "".join(texts)))
        changes |= {row["id"]: text for row, text in zip(message, texts, strict=True) if text != row["text"]}
    local.mask(changes)
    if changes:  # An excerpt can hold a secret without the label or the tag that tells it for one.
        db.execute("DELETE FROM injections")
        db.execute("DELETE FROM given WHERE text IS NOT NULL")
    for table, columns in _COLUMNS.items():
        for column, mask in columns.items():
            rewrite_column(db, table, column, mask)
    if db.execute("SELECT 1 FROM sqlite_schema WHERE name = 'rules'").fetchone():  # An older backup has none.
        _mask_rules(db, changed)
    if db.execute("SELECT 1 FROM sqlite_schema WHERE name = 'commands'").fetchone():
        for table, column in _WORK_COLUMNS:
            rewrite_column(db, table, column, redact)
    versions = db.execute("SELECT id, key, text FROM note_history").fetchall()
    cleaned = [(clean, row) for row, key, text in versions if (clean := masked_text(key, text)) != text]
    db.executemany("UPDATE OR REPLACE note_history SET text = ? WHERE id = ?", cleaned)
    return bool(changes)


def _mask_rules(db: Connection, changed: Sequence[tuple[str, str, str]]) -> None:
    """Given the document, text and masked text of each message that changed.

    A quotation can hold a secret without the label that tells it for one. It goes, and its message is heard again.
    """
    for document, before, after in changed:
        quoted = (rule for rule in rules.from_origins(db, [origin_of(document)]) if rule.is_quoted_from(before))
        rules.delete(db, [rule for rule in quoted if not replace(rule, quote=redact(rule.quote)).is_quoted_from(after)])
        counters.put(db, hearing.MARK, 0)
    for column in ("quote", "edited"):
        rewrite_column(db, "rules", column, redact)


def mask_notes(db: Connection, folder: Path) -> None:
    """Only notes with recalld's stamp. What a person typed or corrected by hand stays as it is."""
    for tier in projects.tiers(db):
        path = files.file_of(folder, tier.label)
        try:
            before = files.read_text(path) or ""
            document = files.parse_file(path, before)
        except files.BadFile:  # No note of it is given, and `status` names it.
            continue
        for note in document.notes:
            clean = replace(note, text=note.masked.text)
            is_corrected = note.author == "model" and history.is_a_persons(db, tier, note)
            if clean != note and note.keyed and note.date and not is_corrected:
                document = files.parse_file(path, document.with_note(clean))
                if note.author == "model":
                    history.record_author(db, tier, clean)
        if document.text != before and not files.replace(path, before, document.text):
            raise StorageError(f"{path} changed while its secrets were being masked.")


def mask_backup(home: Path, backup: Path, between: Callable[[], None]) -> bool:
    """Blocks. A copy is changed and then takes its place, so a kill harms nothing. False if it cannot be read.

    It keeps its format, so that the release that made it can still restore it.
    """
    file = backup / DATABASE_FILE
    with backups.scratch(home) as scratch:
        try:
            draft = Path(shutil.copyfile(file, scratch / DATABASE_FILE))
            if _mask_draft(draft, backup / layout.NOTES, between):
                shutil.copystat(file, draft)  # Its time says when the backup was made.
                sync(draft)
                draft.replace(file)
                sync(backup)
        except (DatabaseDamaged, sqlite3.DatabaseError, PermissionError):
            return False
        except FileNotFoundError:  # A newer backup has pushed it out.
            pass
    return True


def _mask_draft(draft: Path, notes: Path, between: Callable[[], None]) -> bool:
    """True if it changed."""
    with closing(Connections(draft, "journal_mode = MEMORY", "foreign_keys = ON")) as connections:
        with connections.transaction() as db:
            mask_rows(db, between)
            mask_notes(db, notes)
        if changed := bool(db.total_changes):
            with connections.translated_errors():
                db.execute("VACUUM")
        return changed
