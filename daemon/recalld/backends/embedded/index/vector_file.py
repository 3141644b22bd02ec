"""The memories' vectors on disk, so that a restart embeds nothing. The file is derived and can be deleted."""

import json
import sqlite3
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple, TypeVar

from recalld.errors import StorageError
from recalld.search.keywords import IndexDamaged
from recalld.store.database import AMONG, Connection, Connections, DatabaseDamaged

T = TypeVar("T")

_FORMAT = 1
_FIRST_SCHEMA = """
    CREATE TABLE progress (made_from TEXT NOT NULL, mark INTEGER NOT NULL);
    CREATE TABLE vectors (
        memory INTEGER PRIMARY KEY,
        project INTEGER NOT NULL,
        revision INTEGER NOT NULL,
        digest BLOB NOT NULL,
        whole BLOB NOT NULL
    );
    CREATE INDEX vectors_by_project ON vectors (project, revision);
"""
# A file of the first schema is upgraded, since making its vectors again can take an hour.
_UPGRADE = f"""
    BEGIN;
    DROP TABLE IF EXISTS sentences;
    ALTER TABLE vectors RENAME revision TO serial;  -- Counts writes, which do not follow the order of revisions.
    ALTER TABLE progress ADD serial INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE progress ADD waiting INTEGER NOT NULL DEFAULT 0;
    UPDATE progress SET serial = mark;
    CREATE INDEX vectors_by_digest ON vectors (digest);
    CREATE TABLE waiting (
        memory INTEGER PRIMARY KEY,
        project INTEGER NOT NULL,
        epoch REAL NOT NULL,
        since INTEGER NOT NULL  -- the mark when it began to wait
    );
    CREATE INDEX waiting_by_project ON waiting (project, epoch);
    CREATE INDEX waiting_by_epoch ON waiting (epoch);
    CREATE INDEX waiting_by_since ON waiting (since);
    CREATE TRIGGER wait_began AFTER INSERT ON waiting BEGIN UPDATE progress SET waiting = waiting + 1; END;
    CREATE TRIGGER wait_ended AFTER DELETE ON waiting BEGIN UPDATE progress SET waiting = waiting - 1; END;
    PRAGMA user_version = {_FORMAT};
    COMMIT;
"""
_PROGRESS = "SELECT mark, coalesce((SELECT min(since) FROM waiting), mark), waiting, serial FROM progress"
_PRAGMAS = ("journal_mode = WAL", "synchronous = NORMAL", "secure_delete = ON")


class VectorsDamaged(IndexDamaged):
    """Damage to the vector file."""


class Progress(NamedTuple):
    """How far the vector file has come."""

    mark: int = 0
    """Each memory that changed up to this revision has its vector, or waits for it."""
    embedded: int = 0
    """None that changed up to this revision still waits."""
    waiting: int = 0
    serial: int = 0
    """That of the last vector written."""


class MemoryVector(NamedTuple):
    """A memory's embedding, and the digest of the wording that it was made from."""

    memory: int
    project: int
    digest: bytes
    embedding: bytes


class VectorFile:
    """The SQLite file that holds the vectors, and the queue of memories that wait for one."""

    def __init__(self, file: Path, made_from: str) -> None:
        """A file that is damaged, or was made from another store or by another encoder, starts again empty."""
        self._made_from = made_from
        self._connections = Connections(file, *_PRAGMAS)
        self._retired: list[Connections] = []
        self._replacing = threading.Lock()
        self.generation = 0
        """Rises when the file is emptied, so that copies in memory are dropped."""
        self.progress = Progress()
        try:
            self._open()
        except IndexDamaged:
            self.clear()

    @property
    def mark(self) -> int:
        return self.progress.mark

    def is_gone(self) -> bool:
        """A deleted file goes on taking writes, which the next start would not find."""
        return not self._connections.file.exists()

    def clear(self) -> None:
        with self._replacing:
            file = self._connections.file
            file.parent.mkdir(exist_ok=True)
            for suffix in ("-wal", "-shm", ""):
                file.with_name(file.name + suffix).unlink(missing_ok=True)
            fresh = Connections(file, *_PRAGMAS)
            with fresh.translated_errors():
                fresh.own().executescript(_FIRST_SCHEMA + _UPGRADE)
                fresh.own().execute("INSERT INTO progress (made_from, mark) VALUES (?, 0)", (self._made_from,))
            self._retired.append(self._connections)  # A query may still be reading through one of them.
            self._connections, self.progress = fresh, Progress()
            self.generation += 1

    def close(self) -> None:
        for connections in (*self._retired, self._connections):
            connections.close()

    def follow(self, changes: Sequence[sqlite3.Row]) -> None:
        """Drop the deleted memories and queue the others. A vector serves, in its new project, until it is replaced."""
        present = [change for change in changes if change["project"] is not None]
        with self._writing() as db:
            _drop(db, AMONG, [change["memory"] for change in changes if change["project"] is None])
            db.executemany(
                "INSERT INTO waiting VALUES (?, ?, ?, ?) "
                "ON CONFLICT (memory) DO UPDATE SET project = excluded.project, epoch = excluded.epoch",
                [(change["memory"], change["project"], change["epoch"], self.mark) for change in present],
            )
            db.executemany(
                "UPDATE vectors SET project = ?, serial = ? WHERE memory = ?",
                [(change["project"], serial, change["memory"]) for serial, change in self._numbered(db, present)],
            )
            db.execute("UPDATE progress SET mark = ?", (changes[-1]["number"],))

    def newest_waiting(self, limit: int, project: int | None = None) -> list[int]:
        where = "" if project is None else "WHERE project = :project"
        query = f"SELECT memory FROM waiting {where} ORDER BY epoch DESC, memory DESC LIMIT :limit"
        with self._transaction() as db:
            return [row[0] for row in db.execute(query, {"project": project, "limit": limit})]

    def next_waiting_project(self, after: int) -> int:
        """After the last comes the first again. Some memory must be waiting."""
        later, first = "SELECT min(project) FROM waiting WHERE project > ?", "SELECT min(project) FROM waiting"
        with self._transaction() as db:
            return int(db.execute(f"SELECT coalesce(({later}), ({first}), 0)", (after,)).fetchone()[0])

    def put(self, memories: Sequence[int], vectors: Sequence[MemoryVector]) -> None:
        """End the wait of these memories. Those that are still there have their vectors given."""
        with self._writing() as db:
            _drop(db, AMONG, memories)
            for serial, (memory, project, digest, embedding) in self._numbered(db, vectors):
                db.execute("INSERT INTO vectors VALUES (?, ?, ?, ?, ?)", (memory, project, serial, digest, embedding))

    def keep_only(self, memories: Sequence[int]) -> None:
        """The others leave the write-ahead log too."""
        with self._writing() as db:
            _drop(db, f"NOT {AMONG}", memories)
        if db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
            raise StorageError(f"{self._connections.file} is being read by another program. Close that.")

    def embeddings(self, digests: Iterable[bytes]) -> dict[bytes, bytes]:
        """Those that some memory has already."""
        query = "SELECT whole FROM vectors WHERE digest = ? LIMIT 1"
        with self._transaction() as db:
            return {digest: whole for digest in digests for (whole,) in db.execute(query, (digest,))}

    def wholes(self, project: int, after: int, through: int, limit: int) -> list[sqlite3.Row]:
        """The vectors within a range of serials."""
        with self._transaction() as db:
            return db.execute(
                "SELECT serial, memory, whole FROM vectors "
                "WHERE project = ? AND serial > ? AND serial <= ? ORDER BY serial LIMIT ?",
                (project, after, through, limit),
            ).fetchall()

    def _open(self) -> None:
        with self._transaction() as db:
            if not db.execute("SELECT 1 FROM progress WHERE made_from = ?", (self._made_from,)).fetchone():
                raise VectorsDamaged("The vector file does not match its record.")
            if db.execute("PRAGMA user_version").fetchone()[0] != _FORMAT:
                db.executescript(_UPGRADE)
            self.progress = Progress(*db.execute(_PROGRESS).fetchone())

    def _numbered(self, db: Connection, items: Sequence[T]) -> Iterator[tuple[int, T]]:
        """Each with a new serial."""
        db.execute("UPDATE progress SET serial = serial + ?", (len(items),))
        return enumerate(items, self.progress.serial + 1)

    @contextmanager
    def _writing(self) -> Iterator[Connection]:
        with self._transaction() as db:
            yield db
            progress = Progress(*db.execute(_PROGRESS).fetchone())
        self.progress = progress

    @contextmanager
    def _transaction(self) -> Iterator[Connection]:
        try:
            with self._replacing, self._connections.translated_errors():  # A thread's first query opens the file.
                (connections := self._connections).own()
            with connections.transaction() as db:
                yield db
        except (DatabaseDamaged, sqlite3.DatabaseError) as error:
            raise VectorsDamaged(f"{self._connections.file} is damaged.") from error


def _drop(db: Connection, condition: str, memories: Sequence[int]) -> None:
    for table in ("vectors", "waiting"):
        db.execute(f"DELETE FROM {table} WHERE memory {condition}", (json.dumps(memories),))
