"""A workspace's files, passages and vectors, in SQLite. All of it can be made again from the files."""

import hashlib
import json
import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from recalld.kb.cutting import Passage
from recalld.kb.file_kinds import FileKind
from recalld.kb.survey import FileVersion
from recalld.store.database import AMONG, first_column

STORE_FILE = "passages.db"
# Raise this when the tables or the cutting of passages change, so that indexes are rebuilt.
_VERSION = 2
_SCHEMA = f"""
    BEGIN;
    CREATE TABLE facts (name TEXT PRIMARY KEY, value);
    CREATE TABLE files (path TEXT PRIMARY KEY, stamp TEXT NOT NULL, digest BLOB NOT NULL, skipped TEXT);
    CREATE TABLE passages (
        id INTEGER PRIMARY KEY AUTOINCREMENT, key BLOB NOT NULL,
        path TEXT NOT NULL, kind TEXT, start_line INTEGER, end_line INTEGER,
        heading TEXT, names TEXT, gist TEXT, text TEXT
    );
    CREATE INDEX passages_by_path ON passages (path);
    CREATE INDEX passages_by_key ON passages (key);
    -- Keyed by what was embedded, so a passage that has only moved keeps its vector.
    CREATE TABLE vectors (key BLOB PRIMARY KEY, vector BLOB NOT NULL);
    PRAGMA user_version = {_VERSION};
    COMMIT;
"""
_COLUMNS = ", ".join(Passage._fields)


def key_of(passage: Passage) -> bytes:
    return hashlib.sha256(passage.gist.encode()).digest()[:16]


class Store:
    """A workspace's database. One that is damaged, or of another version, raises sqlite3.DatabaseError."""

    def __init__(self, folder: Path, *, read_only: bool = False) -> None:
        file = folder / STORE_FILE
        new = not read_only and not file.exists()
        self._db = sqlite3.connect(f"{file.as_uri()}?mode={'ro' if read_only else 'rwc'}", uri=True)
        self.commit, self.close = self._db.commit, self._db.close
        try:
            if new:
                self._db.executescript(_SCHEMA)
            if self._db.execute("PRAGMA user_version").fetchone() != (_VERSION,):
                raise sqlite3.DatabaseError("made by another version")
        except sqlite3.Error:
            self.close()
            raise

    def facts(self) -> dict[str, str | int]:
        return dict(self._db.execute("SELECT name, value FROM facts"))

    def note(self, **facts: str | int) -> None:
        self._db.executemany("REPLACE INTO facts VALUES (?, ?)", facts.items())

    def files(self) -> dict[str, FileVersion]:
        rows = self._db.execute("SELECT path, stamp, digest, skipped FROM files")
        return {path: FileVersion(tuple(json.loads(stamp)) or None, *rest) for path, stamp, *rest in rows}

    def record(self, versions: Mapping[str, FileVersion | None]) -> None:
        for path, version in versions.items():
            if version:
                row = (path, json.dumps(version.stamp or ()), version.digest, version.skipped)
                self._db.execute("REPLACE INTO files VALUES (?, ?, ?, ?)", row)
            else:
                self._db.execute("DELETE FROM files WHERE path = ?", (path,))

    def remove_passages(self, path: str) -> list[int]:
        return first_column(self._db, "DELETE FROM passages WHERE path = ? RETURNING id", path)

    def add_passage(self, passage: Passage) -> int:
        statement = f"INSERT INTO passages (key, {_COLUMNS}) VALUES (?{', ?' * len(passage)})"
        return self._db.execute(statement, (key_of(passage), *passage)).lastrowid or 0

    def passages(self, ids: Sequence[int]) -> dict[int, Passage]:
        rows = self._db.execute(f"SELECT id, {_COLUMNS} FROM passages WHERE id {AMONG}", (json.dumps(ids),))
        return {id: Passage(*rest) for id, *rest in rows}

    def embedded(self) -> int:
        return int(self._db.execute("SELECT count(*) FROM passages JOIN vectors USING (key)").fetchone()[0])

    def passage_counts(self) -> dict[str, int]:
        return dict(self._db.execute("SELECT path, count(*) FROM passages GROUP BY path"))

    def vectors(self, after: int) -> Iterator[tuple[int, FileKind, bytes | None]]:
        """Each later passage, with its file's kind and its vector if it has one."""
        query = "SELECT id, kind, vector FROM passages LEFT JOIN vectors USING (key) WHERE id > ?"
        return self._db.execute(query, (after,))

    def add_vectors(self, vectors: Iterable[tuple[bytes, bytes]]) -> dict[int, bytes]:
        """Takes keys with their vectors. Gives the vectors by the ids of all the passages that they serve."""
        served: dict[int, bytes] = {}
        for key, vector in vectors:
            self._db.execute("REPLACE INTO vectors VALUES (?, ?)", (key, vector))
            served |= {id: vector for (id,) in self._db.execute("SELECT id FROM passages WHERE key = ?", (key,))}
        return served

    def drop_vectors(self, *, used_too: bool) -> None:
        self._db.execute("DELETE FROM vectors WHERE ? OR key NOT IN (SELECT key FROM passages)", (used_too,))
