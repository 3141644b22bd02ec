"""Hermes Agent's database, which is opened read-only and may be in use. It uses the standard library alone."""

import sqlite3
from contextlib import suppress
from pathlib import Path
from typing import Any

from recalld.harnesses.adapters.hermes.words import HermesTurn, row_of, turns_in
from recalld.harnesses.read_only_sqlite import connected

FILE = "state.db"
_LIVE_SECONDS = 0.2


def select(file: Path, query: str, *parameters: object, seconds: float = 5) -> list[dict[str, Any]]:
    """A connection for each query, so that no lock is held while the daemon is waited for."""
    with connected(str(file.absolute()), seconds) as db:
        return [dict(row) for row in db.execute(query, parameters)]


class HermesState:
    """What the provider looks up because Hermes does not tell it. A database that cannot be read shows nothing."""

    def __init__(self, home: str | None) -> None:
        self._file = Path(home, FILE) if home else None

    def last_row(self) -> int | None:
        rows = self._select("SELECT coalesce(max(id), 0) AS id FROM messages")
        return rows[0]["id"] if rows else None

    def first_turn(self, session: str, after: int | None, until: int | None) -> HermesTurn | None:
        """Among the rows that were written between two readings of `last_row`."""
        query = "SELECT * FROM messages WHERE +session_id = ? AND id > ? AND id <= coalesce(?, id) ORDER BY id"
        with suppress(ValueError):
            return next(iter(turns_in(map(row_of, self._select(query, session, after, until)))), None)
        return None

    def undone_prompts(self, session: str) -> set[int]:
        query = "SELECT id FROM messages WHERE session_id = ? AND active = 0 AND NOT compacted AND role = 'user'"
        return {row["id"] for row in self._select(query, session)}

    def ancestors(self, session: str) -> list[str]:
        """The sessions that it comes from, by compression, branching or delegation."""
        query = """
            WITH RECURSIVE line(id) AS (SELECT ? UNION SELECT parent_session_id FROM sessions JOIN line USING (id))
            SELECT id FROM line WHERE id != ?
        """
        return [row["id"] for row in self._select(query, session, session)]

    def _select(self, query: str, *parameters: object) -> list[dict[str, Any]]:
        with suppress(sqlite3.Error):
            return select(self._file, query, *parameters, seconds=_LIVE_SECONDS) if self._file else []
        return []
