"""Verified copies of the database and the notes, under `backups/` in the home."""

import shutil
import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path

from recalld.client import layout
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
    with scratch(home) as partial:
        _copy_database(home / DATABASE_FILE, partial / DATABASE_FILE)
        if (home / layout.NOTES).is_dir():
            shutil.copytree(
                home / layout.NOTES, partial / layout.NOTES, ignore=_UNFINISHED_NOTES, ignore_dangling_symlinks=True
            )
        for path in (*partial.rglob("*"), partial):
            sync(path)
        backup = partial.rename(partial.with_name(datetime.now(UTC).strftime(_STAMP)))
        sync(backup.parent)
        for old in [other for other in existing(home) if other != backup][: 1 - KEPT] if rotate else ():
            shutil.rmtree(old)
    return backup


def replace(home: Path, outdated: Sequence[Path]) -> None:
    """Blocks. One new backup takes the place of some copies."""
    create(home, rotate=False)
    with scratch(home) as partial:
        for copy in filter(Path.exists, outdated):
            shutil.rmtree(copy.rename(partial))  # A kill leaves no half of a backup under its name.
        sync(partial.parent)


def existing(home: Path) -> list[Path]:
    """The oldest first."""
    return sorted(file.parent for file in (home / BACKUP_FOLDER).glob(f"[0-9]*T*Z/{DATABASE_FILE}"))


def is_later(backup: Path, time: float) -> bool:
    """By its name, since masking rewrites its files."""
    return backup.name > datetime.fromtimestamp(time, UTC).strftime(_STAMP)


def copies(home: Path) -> list[Path]:
    """The backups, and any other folder beside them that holds a copy of the database or the notes."""
    return [
        folder
        for folder in sorted((home / BACKUP_FOLDER).glob("*/"))
        if folder.name != _PARTIAL
        and not folder.is_symlink()
        and (any(folder.glob(f"{DATABASE_FILE}*")) or folder.match("*[0-9]T[0-9]*Z"))
    ]


@contextmanager
def scratch(home: Path) -> Iterator[Path]:
    """An empty folder beside the backups, which do not change while it is held. It clears what a kill left there."""
    partial = home / BACKUP_FOLDER / _PARTIAL
    with _ONE_AT_A_TIME:
        try:
            shutil.rmtree(partial, ignore_errors=True)
            partial.parent.mkdir(mode=0o700, exist_ok=True)
            partial.mkdir(mode=0o700)
            yield partial
        except (OSError, sqlite3.Error) as error:
            message = f"No backup could be made or read in {partial.parent}: {error}."
            raise TryLater(message, code="backup_failed") from None
        finally:
            shutil.rmtree(partial, ignore_errors=True)


def _copy_database(source: Path, target: Path) -> None:
    with closing(sqlite3.connect(f"{source.as_uri()}?mode=ro", uri=True)) as original:
        original.execute("VACUUM INTO ?", (str(target),))
    target.chmod(0o600)
    with closing(sqlite3.connect(target)) as copy:
        if (verdict := copy.execute("PRAGMA integrity_check(1)").fetchone()[0]) != "ok":
            raise sqlite3.DatabaseError(f"the copy fails its check ({verdict})")
