"""Look at a database that no daemon has open: is it there, sound, and backed up before its format changes?"""

import sqlite3
from contextlib import closing
from pathlib import Path

from recalld.errors import SetupError, TryLater
from recalld.store.database import DATABASE_FILE, DatabaseDamaged
from recalld.store.migrate import FORMAT_VERSION
from recalld.upkeep import backups
from recalld.upkeep.backups import BACKUP_FOLDER

STAGING = "restoring"


def format_of(file: Path) -> int:
    """As its header has it, which can lag behind its write-ahead log. 0 if it is no database."""
    with file.open("rb") as stream:
        header = stream.read(64)
    return int.from_bytes(header[60:]) if header.startswith(b"SQLite format 3\0") else 0


def refuse_lost_database(home: Path) -> None:
    """An empty one would look healthy, and its nightly backups would push the real ones out."""
    if (file := home / DATABASE_FILE).exists():
        return
    if (home / BACKUP_FOLDER / STAGING).exists():
        message = "A restore was cut short. Run `recalld backup restore NAME` again, with the same backup's name."
        raise SetupError(message, code="restore_unfinished")
    if backups.existing(home) or file.is_symlink():
        raise DatabaseDamaged(file, "it is missing, though this home has been in use")


def back_up_before_migration(home: Path) -> None:
    file = home / DATABASE_FILE
    if not (file.exists() and 0 < format_of(file) < FORMAT_VERSION):
        return
    try:
        backups.create(home)
    except TryLater as error:
        if fault := fault_of(file):
            raise DatabaseDamaged(file, fault) from None
        raise SetupError(f"{error} The database is upgraded only after a backup, and was not changed.") from None


def require_sound(home: Path) -> None:
    """Raises what would keep the daemon from starting. It reads the whole file."""
    refuse_lost_database(home)
    if (file := home / DATABASE_FILE).exists() and (fault := fault_of(file)):
        raise DatabaseDamaged(file, fault)


def fault_of(file: Path) -> str | None:
    if not format_of(file):
        return "it is not a database of recalld's"
    try:
        with closing(sqlite3.connect(f"{file.absolute().as_uri()}?mode=ro", uri=True)) as db:
            verdict = db.execute("PRAGMA integrity_check(1)").fetchone()[0]
    except sqlite3.DatabaseError as error:
        return str(error)
    return None if verdict == "ok" else str(verdict.splitlines()[-1])
