"""The memories' vectors on disk, so that a restart embeds nothing. The file is derived and can be deleted."""

import json
import sqlite3
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from recalld.errors import StorageError
from recalld.search.keywords import IndexDamaged
from recalld.search.vectors import Embedding
from recalld.store.database import AMONG, Connection, Connections, DatabaseDamaged

_SCHEMA = """
    CREATE TABLE progress (made_from TEXT NOT NULL, mark INTEGER NOT NULL);
    CREATE TABLE vectors (
        memory INTEGER PRIMARY KEY,
        project INTEGER NOT NULL,
        revision INTEGER NOT NULL,
        digest BLOB NOT NULL,
        whole BLOB NOT NULL
    );
    CREATE INDEX vectors_by_project ON vectors (project, revision);
    CREATE TABLE sentences (memory INTEGER PRIMARY KEY REFERENCES vectors ON DELETE CASCADE, vectors BLOB NOT NULL);
"""
_PRAGMAS = ("journal_mode = WAL", "synchronous = NORMAL", "foreign_keys = ON", "secure_delete = ON")


class VectorsDamaged(IndexDamaged):
    """Damage to the vector file."""


class VectorFile:
    """The SQLite file that holds the vectors."""

    def __init__(self, file: Path, made_from: str) -> None:
        """A file that is damaged, or was made from another store or by another encoder, starts again empty."""
        self._made_from = made_from
        self._connections = Connections(file, *_PRAGMAS)
        self._retired: list[Connections] = []
        self._replacing = threading.Lock()
        self.generation = 0
        """Rises when the file is emptied, so that copies in memory are dropped."""
        try:
            with self._transaction() as db:
                row = db.execute("SELECT mark FROM progress WHERE made_from = ?", (made_from,)).fetchone()
        except IndexDamaged:
            row = None
        self.mark: int = row[0] if row else 0
        if row is None:
            self.clear()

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
                fresh.own().executescript(_SCHEMA).execute("INSERT INTO progress VALUES (?, 0)", (self._made_from,))
            self._retired.append(self._connections)  # A query may still be reading through one of them.
            self._connections, self.mark = fresh, 0
            self.generation += 1

    def close(self) -> None:
        for connections in (*self._retired, self._connections):
            connections.close()

    def update(self, changes: Sequence[sqlite3.Row], embedded: Mapping[int, tuple[bytes, Embedding]]) -> None:
        """Follow these revisions. Each memory that is still there has the digest of its text, and its embedding."""
        latest, mark = {change["memory"]: change for change in changes}, changes[-1]["number"]
        with self._transaction() as db:
            db.execute(f"DELETE FROM vectors WHERE memory {AMONG}", (json.dumps(list(latest)),))
            for memory, (digest, embedding) in embedded.items():
                row = (memory, latest[memory]["project"], latest[memory]["number"], digest, embedding.whole)
                db.execute("INSERT INTO vectors VALUES (?, ?, ?, ?, ?)", row)
                if embedding.sentences:
                    db.execute("INSERT INTO sentences VALUES (?, ?)", (memory, embedding.sentences))
            db.execute("UPDATE progress SET mark = ?", (mark,))
        self.mark = mark

    def keep_only(self, memories: Sequence[int]) -> None:
        """The others leave the write-ahead log too."""
        with self._transaction() as db:
            db.execute(f"DELETE FROM vectors WHERE memory NOT {AMONG}", (json.dumps(memories),))
        if db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
            raise StorageError(f"{self._connections.file} is being read by another program. Close that.")

    def embeddings(self, memories: Iterable[int]) -> dict[bytes, Embedding]:
        """What these memories have now, by the digest of their text."""
        with self._transaction() as db:
            rows = db.execute(
                "SELECT digest, whole, sentences.vectors FROM vectors LEFT JOIN sentences USING (memory) "
                f"WHERE memory {AMONG}",
                (json.dumps(list(memories)),),
            )
            return {digest: Embedding(whole, sentences or b"") for digest, whole, sentences in rows}

    def wholes(self, project: int, after: int, through: int, limit: int) -> list[sqlite3.Row]:
        with self._transaction() as db:
            return db.execute(
                "SELECT revision, memory, whole FROM vectors "
                "WHERE project = ? AND revision > ? AND revision <= ? ORDER BY revision LIMIT ?",
                (project, after, through, limit),
            ).fetchall()

    def sentences(self, memories: Iterable[int]) -> list[sqlite3.Row]:
        with self._transaction() as db:
            query = f"SELECT memory, vectors FROM sentences WHERE memory {AMONG}"
            return db.execute(query, (json.dumps(list(memories)),)).fetchall()

    @contextmanager
    def _transaction(self) -> Iterator[Connection]:
        try:
            with self._replacing, self._connections.translated_errors():  # A thread's first query opens the file.
                (connections := self._connections).own()
            with connections.transaction() as db:
                yield db
        except (DatabaseDamaged, sqlite3.DatabaseError) as error:
            raise VectorsDamaged(f"{self._connections.file} is damaged.") from error
