"""The daemon's one database: a single writer thread, and readers that never wait for it."""

import asyncio
import os
import sqlite3
import threading
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar, TypeVarTuple

from recalld.errors import SetupError, StorageError
from recalld.health import Finding
from recalld.store.migrate import create, migrate
from recalld.store.open_files import OpenFiles
from recalld.store.tombstones import Tombstones

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")
Connection = sqlite3.Connection

DATABASE_FILE = "recalld.db"
AMONG = "IN (SELECT value FROM json_each(?))"  # Its parameter is a JSON array, of any length.
_OLDEST_SQLITE = (3, 35)  # It brought RETURNING.
_WRITER_PRAGMAS = (
    "synchronous = FULL",
    "fullfsync = ON",  # On macOS a plain sync stops at the drive's cache.
    "journal_size_limit = 16777216",
    "foreign_keys = ON",
    "secure_delete = ON",
)
_PASSING_FAULTS = {
    sqlite3.SQLITE_BUSY,
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_LOCKED,
    sqlite3.SQLITE_PROTOCOL,
    sqlite3.SQLITE_READONLY,
}
_DAMAGE = {sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB}
_DAMAGE_POLL_SECONDS = 2
_CHECKPOINT_ATTEMPTS = 5
_VERIFIED_SECONDS = 0.02  # The reads of one query share one look at the files.
_REMEDY = "Free some disk space, or close the program that holds the file; recalld carries on by itself."


class DatabaseDamaged(SetupError):
    """Damage to a database, which only a restore mends."""

    code = "database_damaged"
    exit_status = os.EX_DATAERR

    def __init__(self, file: Path, cause: object) -> None:
        super().__init__(
            f"{file} is damaged: {cause}. It was left as it is. To put a backup in its place, run "
            "`recalld backup restore --keep-notes`, which takes the newest that `recalld backup list` shows. "
            f"To start afresh instead, move {file.name}* and backups/ out of the folder."
        )


class Connections:
    """One connection to a file for each thread that asks."""

    def __init__(self, file: Path, *pragmas: str) -> None:
        self.file = file
        self.damage: DatabaseDamaged | None = None
        self._pragmas = pragmas
        self._local = threading.local()
        self._opened: list[Connection] = []

    @contextmanager
    def transaction(self, begin: str = "BEGIN") -> Iterator[Connection]:
        with self.translated_errors():
            connection = self.own()
            connection.execute(begin)
            with connection:
                yield connection

    def is_open(self) -> bool:
        """For this thread."""
        return hasattr(self._local, "connection")

    def own(self) -> Connection:
        if (connection := getattr(self._local, "connection", None)) is None:
            connection = sqlite3.connect(self.file, timeout=2, isolation_level=None, check_same_thread=False)
            self._opened.append(connection)
            connection.row_factory = sqlite3.Row
            for pragma in self._pragmas:
                connection.execute(f"PRAGMA {pragma}")
            self._local.connection = connection
        return connection

    @contextmanager
    def translated_errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            if code in _PASSING_FAULTS:
                raise StorageError(f"{self.file} is not usable now: {error}. {_REMEDY}") from error
            if code in _DAMAGE:
                self.damage = DatabaseDamaged(self.file, error)
                raise self.damage from error
            raise

    def close(self) -> None:
        while self._opened:
            self._opened.pop().close()


class Database:
    """The daemon's database. `read` and `write` run a function in one transaction, off the event loop."""

    def __init__(self, file: Path) -> None:
        self.file = file
        self.files: OpenFiles | None = None
        self.identity = ""
        """Tells this database from any other. Its backups have the same."""
        self.tombstones = Tombstones(file.parent)
        self._writer = Connections(file, *_WRITER_PRAGMAS)
        self._readers = Connections(file, "query_only = ON")
        self._write_thread = ThreadPoolExecutor(1, "database-writer")
        self._read_threads = ThreadPoolExecutor(3, "database-reader")
        self._write_failure: StorageError | None = None
        self._verified_until = 0.0

    async def open(self) -> None:
        if sqlite3.sqlite_version_info < _OLDEST_SQLITE:
            raise SetupError(f"This Python has SQLite {sqlite3.sqlite_version}. Use one with 3.35 or later.")

        def prepare() -> None:
            self.tombstones.load()
            with self._writer.translated_errors():
                if not self.file.exists():
                    if Path(f"{self.file}-wal").exists():
                        raise DatabaseDamaged(self.file, "it is gone, but its write-ahead log is not")
                    create(self.file)
                # SQLite takes a truncated file for a new database, and deletes its log.
                if not self.file.stat().st_size or not self._writer.own().execute("PRAGMA user_version").fetchone()[0]:
                    raise DatabaseDamaged(self.file, "it holds none of recalld's tables")
                migrate(self._writer.own(), self.file)
                (self.identity,) = self._writer.own().execute("SELECT store FROM identity").fetchall()[0]
                # After a kill, the log looks like one in mid-checkpoint, which would hide an overwrite.
                self._writer.own().execute("PRAGMA wal_checkpoint(PASSIVE)").fetchone()
            self.files = OpenFiles(self.file)

        await asyncio.wrap_future(self._write_thread.submit(prepare))

    async def stop_on_damage(self) -> None:
        """Check the file once, then raise as soon as any query meets damage. More writes would add to it."""
        await persistently(lambda: self.read(self._check))
        while not (damage := self._writer.damage or self._readers.damage):  # noqa: ASYNC110 (threads set it)
            await asyncio.sleep(_DAMAGE_POLL_SECONDS)
        raise damage

    def _check(self, connection: Connection) -> None:
        if (verdict := connection.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
            raise DatabaseDamaged(self.file, verdict.splitlines()[-1])

    def close(self) -> None:
        self._write_thread.shutdown(cancel_futures=True)
        self._read_threads.shutdown(cancel_futures=True)
        self._readers.close()
        self._writer.close()
        if self.files:
            self.files.close()
            self.files = None

    def verify_files(self) -> None:
        """Blocks. Raises Displaced if the home or the database has been deleted or swapped since `open`."""
        if self.files:
            self.files.verify()

    async def write(self, work: Callable[[Connection, *Arguments], T], *arguments: *Arguments) -> T:
        """Returns after the commit. On StorageError nothing was committed, or only to files that were displaced."""

        def commit() -> T:
            try:
                self.verify_files()
                with self._writer.transaction("BEGIN IMMEDIATE") as connection:
                    changes = connection.total_changes
                    result = work(connection, *arguments)
                self.verify_files()
            except StorageError as error:
                self._write_failure = error
                raise
            if connection.total_changes != changes:  # An empty transaction succeeds on a full disk too.
                self._write_failure = None
            return result

        return await asyncio.wrap_future(self._write_thread.submit(commit))

    async def scrub(self) -> None:
        """Rewrite the file and empty its log, so that no free space holds a deleted row."""

        def rewrite() -> None:
            self.verify_files()
            with self._writer.translated_errors():
                self._writer.own().execute("VACUUM")

        await asyncio.wrap_future(self._write_thread.submit(rewrite))
        for _ in range(_CHECKPOINT_ATTEMPTS):
            if await asyncio.to_thread(self.empty_log):
                return
        raise StorageError(f"{self.file} is being read, so its log cannot be emptied. Close what holds the file.")

    def empty_log(self) -> bool:
        """Blocks. Move the log's commits into the database's file. False if a reader is in the way."""

        def checkpoint() -> bool:
            with self._writer.translated_errors():
                return not self._writer.own().execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]

        return self._write_thread.submit(checkpoint).result()

    async def read(self, work: Callable[[Connection, *Arguments], T], *arguments: *Arguments) -> T:
        return await asyncio.wrap_future(self._read_threads.submit(lambda: self.read_here(work, *arguments)))

    def read_here(self, work: Callable[[Connection, *Arguments], T], *arguments: *Arguments) -> T:
        """As `read`, for code that is already on a worker thread."""
        # A thread's first read opens the file by its path. Every write looks for itself, before and after.
        if (now := time.monotonic()) > self._verified_until or not self._readers.is_open():
            self.verify_files()
            self._verified_until = now + _VERIFIED_SECONDS
        with self._readers.transaction() as connection:
            return work(connection, *arguments)

    async def findings(self) -> list[Finding]:
        if self._write_failure is None:
            return []
        return [Finding("storage_unavailable", str(self._write_failure).removesuffix(f" {_REMEDY}"), _REMEDY)]


def execute(db: Connection, statement: str, *parameters: object) -> list[sqlite3.Row]:
    """For a `read` or `write` of one statement. Gives all its rows."""
    return db.execute(statement, parameters).fetchall()


def first_column(db: Connection, query: str, *parameters: object) -> list[Any]:
    return [row[0] for row in db.execute(query, parameters)]


def grouped(db: Connection, query: str, *parameters: object) -> defaultdict[Any, list[Any]]:
    """The second column's values, by the first's."""
    groups = defaultdict(list)
    for key, value in db.execute(query, parameters):
        groups[key].append(value)
    return groups


def rewrite_column(db: Connection, table: str, column: str, rewrite: Callable[[str], str]) -> None:
    """Two rows may become equal under a unique key, and then one of them is enough."""
    texts = db.execute(f"SELECT DISTINCT {column} FROM {table} WHERE {column} IS NOT NULL")
    if changed := {text: new for (text,) in texts if (new := rewrite(text)) != text}:
        db.create_function("changed", 1, changed.get)
        db.execute(f"UPDATE OR REPLACE {table} SET {column} = changed({column}) WHERE changed({column}) IS NOT NULL")
        db.create_function("changed", 1, None)


async def persistently(attempt: Callable[[], Awaitable[T]]) -> T:
    """Repeat an attempt for as long as the disk is full or the database locked."""
    while True:
        try:
            return await attempt()
        except StorageError:
            await asyncio.sleep(1)


class Rehearsal:
    """Access to a database in which every write is undone once it has given its result."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self.read = db.read

    async def write(self, work: Callable[[Connection, *Arguments], T], *arguments: *Arguments) -> T:
        def undone(connection: Connection) -> T:
            result = work(connection, *arguments)
            connection.rollback()
            return result

        return await self._db.write(undone)
