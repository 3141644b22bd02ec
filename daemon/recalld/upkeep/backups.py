"""Verified copies of the database and the notes, under `backups/` in the home."""

import shutil
import sqlite3
import threading
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

from recalld.client import places
from recalld.durable import sync
from recalld.errors import TryLater
from recalld.store.database import DATABASE_FILE

BACKUP_FOLDER = "backups"
KEPT = 7
_STAMP = "%Y%m%dT%H%M%S.%fZ"
_PARTIAL = "partial"
_ONE_AT_A_TIME = threading.Lock()  # The thread of a cancelled run goes on to its end.
_UNFINISHED_NOTES = shutil.ignore_patterns(".writing-*")


def create(home: Path, *, rotate: bool = True) -> Path:
    """Blocks. A backup gets its name only once it is whole and checked, and only then do old ones go."""
    with _ONE_AT_A_TIME:
        return _create(home, rotate)


def replace_all(home: Path) -> None:
    """Blocks. Leaves one new backup, and no other copy of the database or the notes. Other files there stay."""
    with _ONE_AT_A_TIME:
        fresh = _create(home, rotate=False)
        for folder in fresh.parent.iterdir():
            is_copy = any(folder.glob(f"{DATABASE_FILE}*")) or folder.match("*[0-9]T[0-9]*Z")
            if folder != fresh and is_copy and not folder.is_symlink():
                shutil.rmtree(folder)
        sync(fresh.parent)


def existing(home: Path) -> list[Path]:
    """The oldest first."""
    return sorted(file.parent for file in (home / BACKUP_FOLDER).glob(f"[0-9]*T*Z/{DATABASE_FILE}"))


def _create(home: Path, rotate: bool) -> Path:
    folder = home / BACKUP_FOLDER
    partial = folder / _PARTIAL
    try:
        shutil.rmtree(partial, ignore_errors=True)
        folder.mkdir(mode=0o700, exist_ok=True)
        partial.mkdir(mode=0o700)
        _copy_database(home / DATABASE_FILE, partial / DATABASE_FILE)
        if (home / places.NOTES).is_dir():
            shutil.copytree(
                home / places.NOTES, partial / places.NOTES, ignore=_UNFINISHED_NOTES, ignore_dangling_symlinks=True
            )
        for path in (*partial.rglob("*"), partial):
            sync(path)
        backup = partial.rename(folder / datetime.now(UTC).strftime(_STAMP))
        sync(folder)
        for old in [other for other in existing(home) if other != backup][: 1 - KEPT] if rotate else ():
            shutil.rmtree(old)
    except (OSError, sqlite3.Error) as error:
        shutil.rmtree(partial, ignore_errors=True)
        raise TryLater(f"No backup could be made in {folder}: {error}.", code="backup_failed") from None
    return backup


def _copy_database(source: Path, target: Path) -> None:
    with closing(sqlite3.connect(f"{source.as_uri()}?mode=ro", uri=True)) as original:
        original.execute("VACUUM INTO ?", (str(target),))
    target.chmod(0o600)
    with closing(sqlite3.connect(target)) as copy:
        if (verdict := copy.execute("PRAGMA integrity_check(1)").fetchone()[0]) != "ok":
            raise sqlite3.DatabaseError(f"the copy fails its check ({verdict})")
