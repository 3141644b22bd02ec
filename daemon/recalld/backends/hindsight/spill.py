"""Gather a bank's rows by document. The server lists them by time, and a bank need not fit in memory."""

import json
import sqlite3
from collections.abc import Iterable, Iterator

from recalld.backends.hindsight.client import Json
from recalld.errors import StorageError

_BY_AGE = "SELECT document FROM rows GROUP BY document ORDER BY min(time), max(rowid) DESC"


class DocumentSpill:
    """A temporary table of a bank's rows. Every method can block."""

    def __init__(self) -> None:
        # Without a name, SQLite uses a private file that is gone when it is closed.
        self._db = sqlite3.connect("", check_same_thread=False)
        self._db.execute("CREATE TABLE rows (document TEXT, id TEXT, time TEXT, row TEXT, UNIQUE (document, id))")

    def add(self, rows: Iterable[tuple[str, Json]]) -> None:
        """Each with its document. One that a shifting page has listed twice is kept once."""
        values = ((document, row["id"], row.get("mentioned_at"), json.dumps(row)) for document, row in rows)
        try:
            self._db.executemany("INSERT OR REPLACE INTO rows VALUES (?, ?, ?, ?)", values)
        except sqlite3.OperationalError as error:
            raise StorageError(f"The temporary folder cannot hold a copy of the bank: {error}.") from None

    def documents(self) -> Iterator[tuple[str, list[Json]]]:
        """The oldest first."""
        for (document,) in self._db.execute(_BY_AGE):
            rows = self._db.execute("SELECT row FROM rows WHERE document = ?", (document,))
            yield document, [json.loads(row) for (row,) in rows]

    def close(self) -> None:
        self._db.close()
