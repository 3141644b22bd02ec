"""Stop the daemon once its home or its database has been deleted or swapped."""

import contextlib
import os
import threading
import time
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import NoReturn

import structlog

from recalld.client import layout
from recalld.client.limits import MIB
from recalld.errors import StorageError
from recalld.store.database import Database
from recalld.store.open_files import Displaced, OpenFile, OpenFiles
from recalld.upkeep.backups import BACKUP_FOLDER

log = structlog.get_logger()

_LOOK_SECONDS = 0.5
_MOST_LOOKS = 20
_SET_ASIDE = "unmatched-log-%Y%m%dT%H%M%S.%fZ"
_REMEDY = (
    "recalld has stopped, and new turns wait in the spool. Put the files that you want in place, then start it again. "
    "Next time, run `recalld stop` first."
)


@contextlib.contextmanager
def stopping_if_displaced(db: Database) -> Iterator[None]:
    """Ends the process as a kill would. An orderly stop would write by path, into whatever is there now."""
    files = db.files
    assert files, "the database is open"
    over = threading.Event()
    looking = threading.Lock()

    def look() -> None:
        with contextlib.suppress(StorageError):  # Writes report a home that is out of reach.
            try:
                files.verify()
            except Displaced as error:
                _stop(db, files, error)

    def watch() -> None:
        while True:
            files.displaced.wait(_LOOK_SECONDS)
            with looking:
                if over.is_set():
                    return
                look()

    files.hold(db.file.with_name(layout.LOCK))  # Without it, a second daemon could start.
    threading.Thread(target=watch, name="displacement", daemon=True).start()
    try:
        yield
    finally:
        with looking:
            over.set()
            look()


def _stop(db: Database, files: OpenFiles, error: Displaced) -> NoReturn:
    message = str(error)
    try:
        if aside := _secure_log(db, files):
            message += f" The write-ahead log did not belong to the database beside it, and is now {aside}."
    except (OSError, StorageError):
        message += " The write-ahead log may not belong to the database beside it. Run `recalld doctor`."
    finally:
        log.error("home_displaced", message=f"{message} {_REMEDY}")
        os._exit(error.exit_status)


def _secure_log(db: Database, files: OpenFiles) -> Path | None:
    """The log holds the latest commits, and would damage any other database. Gives where one was set aside.

    A database and a log that moved together are left alone, since they may be being copied.
    """
    database, wal = files.database, files.log
    _wait_while_empty(database.path)
    if files.overwritten():
        _wait_for_quiet(database, wal)  # It may come with its own log.
    if wal in (overwritten := files.overwritten()):
        return None
    if database in overwritten:
        return None if wal.change() or files.has_same_header() else _set_aside(db, wal.path)
    if not database.change():
        return _set_aside(db, wal.path) if wal.change() and db.empty_log() and wal.path.exists() else None
    if not wal.change():
        return None if _has_copy_in_its_place(database) or db.empty_log() else _set_aside(db, wal.path)
    if os.fstat(database.descriptor).st_nlink and not os.fstat(wal.descriptor).st_nlink:
        db.empty_log()
    return None


def _wait_while_empty(file: Path) -> None:
    """A copy begins as an empty file, and only its first bytes tell which database it will be."""
    with contextlib.suppress(FileNotFoundError, NotADirectoryError):
        for _ in range(_MOST_LOOKS):
            if file.stat().st_size:
                return
            time.sleep(_LOOK_SECONDS)


def _wait_for_quiet(*files: OpenFile) -> None:
    seen = None
    for _ in range(_MOST_LOOKS):
        if seen == (seen := [os.fstat(file.descriptor).st_mtime_ns for file in files]):
            return
        time.sleep(_LOOK_SECONDS)


def _has_copy_in_its_place(file: OpenFile) -> bool:
    """A copy needs the log as much as the original did. It may still be growing."""
    try:
        with file.path.open("rb") as other:
            while chunk := other.read(MIB):
                if chunk != file.read(len(chunk), other.tell() - len(chunk)):
                    return False
            return other.tell() > 0
    except FileNotFoundError:
        return False


def _set_aside(db: Database, file: Path) -> Path:
    """Among the backups, where an erasure finds it."""
    folder = db.file.parent / BACKUP_FOLDER / datetime.now(UTC).strftime(_SET_ASIDE)
    folder.parent.mkdir(mode=0o700, exist_ok=True)
    folder.mkdir(mode=0o700)
    return file.rename(folder / file.name)
