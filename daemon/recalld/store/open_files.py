"""Tell whether the files that the daemon has open are still the ones in its home.

SQLite goes on writing to a file that was deleted or replaced, where no later start would look.
"""

import os
import threading
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from recalld.errors import StorageError

Displacement = Literal["deleted or moved", "replaced", "overwritten"]

_DATABASE_HEADER_BYTES = 100
_LOG_HEADER_BYTES = 32
_INDEX_HEADER_BYTES = 136


class Displaced(StorageError):
    """A lasting fault: the home or a file of the database is no longer the one that the daemon opened."""


class OpenFile:
    """A file or folder that is held open, so that no other can be given its inode."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.descriptor = os.open(path, os.O_RDONLY)
        self._opened = path.stat()

    def change(self) -> Displacement | None:
        try:
            return None if os.path.samestat(self.path.stat(), self._opened) else "replaced"
        except (FileNotFoundError, NotADirectoryError):
            return "deleted or moved"

    def size(self) -> int:
        return os.fstat(self.descriptor).st_size

    def read(self, size: int, offset: int = 0) -> bytes:
        return os.pread(self.descriptor, size, offset)


@dataclass(frozen=True)
class _Progress:
    """What SQLite's index of the log, the -shm file, says of checkpoints. Every SQLite on the file keeps it true."""

    salt: bytes
    copied_frames: bytes
    attempted_frames: bytes
    log_is_empty: bool

    @classmethod
    def of(cls, index: OpenFile) -> "_Progress":
        header = index.read(_INDEX_HEADER_BYTES)
        return cls(header[32:40], header[96:100], header[128:132], not any(header[16:20]))


@dataclass(frozen=True)
class _Contents:
    progress: _Progress
    database: tuple[int, bytes]
    log_size: int
    log_header: bytes


class OpenFiles:
    """The home and the database's files. Any thread may call `verify`.

    Close it after the connections: closing any descriptor of a file drops the process's locks on that file.
    """

    def __init__(self, file: Path) -> None:
        real = file.resolve()  # SQLite keeps the log beside a link's target.
        self.database, self.log, self._index = (OpenFile(Path(f"{real}{end}")) for end in ("", "-wal", "-shm"))
        self._held = [OpenFile(file.parent), self.database, self.log, self._index]
        if file.is_symlink():
            self.hold(file)
        self.displaced = threading.Event()
        self._cause: str | None = None
        self._looking = threading.Lock()
        self._contents = self._read_contents()

    def hold(self, path: Path) -> None:
        self._held.append(OpenFile(path))

    def verify(self) -> None:
        """Raises Displaced from the first change on, even if the files come back."""
        with self._looking:
            try:
                self._cause = self._cause or self._find_change()
            except OSError as error:
                raise StorageError(f"{error.filename} cannot be reached: {error.strerror}.") from None
        if self._cause:
            self.displaced.set()
            raise Displaced(f"{self._cause} while recalld was running.")

    def close(self) -> None:
        while self._held:
            os.close(self._held.pop().descriptor)

    def overwritten(self) -> list[OpenFile]:
        """Those that something other than SQLite has written since they were last found sound."""
        return self._overwritten(self._read_contents())

    def has_same_header(self) -> bool:
        """True also of an unfinished copy of the database, written over it."""
        return self.database.read(_DATABASE_HEADER_BYTES) == self._contents.database[1]

    def _find_change(self) -> str | None:
        overwritten = self._overwritten(now := self._read_contents())
        for file in self._held:
            if change := "overwritten" if file in overwritten else file.change():
                return f"{file.path} was {change}"
        self._contents = now
        return None

    def _overwritten(self, now: _Contents) -> list[OpenFile]:
        """Between checkpoints, SQLite leaves the database's file alone, and only appends to the log."""
        before, progress = self._contents, self._contents.progress
        database_differs = now.database != before.database
        log_differs = now.log_size < before.log_size or now.log_header != before.log_header
        if not (database_differs or log_differs) or _Progress.of(self._index) != progress:
            return []
        found = {
            self.database: database_differs and progress.copied_frames == progress.attempted_frames,
            self.log: log_differs and not progress.log_is_empty,
        }
        return [file for file, overwritten in found.items() if overwritten]

    def _read_contents(self) -> _Contents:
        return _Contents(
            _Progress.of(self._index),
            (self.database.size(), self.database.read(_DATABASE_HEADER_BYTES)),
            self.log.size(),
            self.log.read(_LOG_HEADER_BYTES),
        )
