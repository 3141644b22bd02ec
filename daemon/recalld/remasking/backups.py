"""Mask a backup in its own format, so that the release that made it can still restore it."""

import shutil
import sqlite3
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from recalld.client import places
from recalld.durable import sync
from recalld.remasking.rows import mask_notes, mask_rows
from recalld.store.database import DATABASE_FILE, Connections, DatabaseDamaged

_DRAFT = ".masking"


def mask_backup(backup: Path, between: Callable[[], None]) -> bool:
    """Blocks. A copy is changed and then takes its place, so a kill harms nothing. False if it cannot be read."""
    draft = backup.with_name(_DRAFT)
    try:
        shutil.copyfile(backup / DATABASE_FILE, draft)
        if _mask_draft(draft, backup / places.NOTES, between):
            sync(draft)
            draft.replace(backup / DATABASE_FILE)
            sync(backup)
    except (DatabaseDamaged, sqlite3.DatabaseError, PermissionError):
        return False
    except FileNotFoundError:  # A newer backup has pushed it out.
        pass
    finally:
        draft.unlink(missing_ok=True)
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
