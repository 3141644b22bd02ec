"""Mask a backup in its own format, so that the release that made it can still restore it."""

import shutil
import sqlite3
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from recalld.client import layout
from recalld.durable import sync
from recalld.remasking.rows import mask_notes, mask_rows
from recalld.store.database import DATABASE_FILE, Connections, DatabaseDamaged
from recalld.upkeep import backups


def mask_backup(home: Path, backup: Path, between: Callable[[], None]) -> bool:
    """Blocks. A copy is changed and then takes its place, so a kill harms nothing. False if it cannot be read."""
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
