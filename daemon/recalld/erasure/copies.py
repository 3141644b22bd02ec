"""Find the backups that hold something forgotten. Every call blocks."""

import shutil
import sqlite3
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from recalld.backends.embedded.local_store import LocalStore
from recalld.client import layout
from recalld.erasure.leftovers import file_holds, notes_reached
from recalld.erasure.sweep import Sweep
from recalld.errors import SetupError
from recalld.notes.owners import OWNERS_FILE
from recalld.store.database import DATABASE_FILE, Connection, Connections
from recalld.store.migrate import migrate
from recalld.store.tombstones import Tombstone
from recalld.upkeep import backups

# These say that the scratch copy could not be used, and nothing about the backup.
_PASSING_FAULTS = {sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN}


def holding(home: Path, tombstones: Sequence[Tombstone]) -> list[Path]:
    if not (home / backups.BACKUP_FOLDER).exists():
        return []
    with backups.scratch(home) as scratch:
        return [copy for copy in backups.copies(home) if any(_holds(copy, one, scratch) for one in tombstones)]


def made_too_soon(home: Path, finished: Sequence[Tombstone]) -> list[Path]:
    """The backups of a restored database that were made before the erasures had been through it, and hold some text."""
    if not (finished and backups.existing(home)):
        return []
    with backups.scratch(home) as scratch:
        return [
            backup
            for backup in backups.existing(home)
            if any(_holds(backup, one, scratch) for one in _missed(backup, finished))
        ]


def _missed(backup: Path, finished: Sequence[Tombstone]) -> list[Tombstone]:
    """An erasure has looked through the backups that are older than it."""
    uri = f"{(backup / DATABASE_FILE).absolute().as_uri()}?immutable=1"
    try:
        with closing(sqlite3.connect(uri, uri=True)) as db:
            known = {salt for (salt,) in db.execute("SELECT tombstone FROM erasures")}
    except sqlite3.DatabaseError:  # It was sound when it was made, so nothing points to it.
        return []
    return [one for one in finished if one.salt not in known and backups.is_later(backup, one.time)]


def _holds(copy: Path, tombstone: Tombstone, scratch: Path) -> bool:
    others = {file for file in copy.rglob("*") if file.is_file() and file.name != OWNERS_FILE}
    try:
        if _would_change(copy, tombstone, scratch):
            return True
        others.discard(copy / DATABASE_FILE)
    except (sqlite3.DatabaseError, SetupError) as error:
        if getattr(error, "sqlite_errorcode", 0) & 0xFF in _PASSING_FAULTS:
            raise
        if tombstone.marks:  # Nobody can say that a damaged copy lacks what the home had.
            return True
    return tombstone.by_text and any(file_holds(file, tombstone) for file in others)


def _would_change(copy: Path, tombstone: Tombstone, scratch: Path) -> bool:
    """The erasure is tried on a scratch copy, so that the same code decides as in the home."""
    for leftover in scratch.iterdir():
        leftover.unlink()
    for file in copy.glob(f"{DATABASE_FILE}*"):
        shutil.copyfile(file, scratch / file.name)
    with closing(Connections(scratch / DATABASE_FILE, "synchronous = OFF")) as connections:
        db = connections.own()
        db.execute("SELECT store FROM identity")  # SQLite takes a missing or empty file for a new database.
        migrate(db, copy / DATABASE_FILE)
        taken, searched = notes_reached(db, tombstone, copy / layout.NOTES)
        return bool(taken) or any(file_holds(file, tombstone) for file in searched) or _has_rows(db, tombstone)


def _has_rows(db: Connection, tombstone: Tombstone) -> bool:
    sweep, local = Sweep(db, tombstone), LocalStore(db)
    if any(sweep.stored()) or sweep.is_quoted():
        return True
    changes = db.total_changes
    sweep.apply(searched_through=local.latest_id())
    return db.total_changes != changes
