"""OpenCode's databases, which are opened read-only and may be in use."""

# Importing pathlib would slow every hook.
# ruff: noqa: PTH100, PTH111, PTH113, PTH118, PTH208
from __future__ import annotations

import os
import sqlite3
from contextlib import suppress

from recalld.harnesses.read_only_sqlite import connected
from recalld.harnesses.words.json_values import parsed

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence
    from typing import Any

FILE_VARIABLE = "OPENCODE_DB"
_LAST_MILLISECOND = 10**14
_NAME_CHARS = 500
_SESSIONS = "SELECT id, parent_id, directory, time_created, time_updated, revert, permission FROM session"
_NO_QUESTIONS = {"permission": "question", "pattern": "*", "action": "deny"}


def data_folder() -> str:
    base = os.environ.get("XDG_DATA_HOME") or os.path.expanduser("~/.local/share")
    return os.path.abspath(os.path.join(base, "opencode"))


def files_in(folder: str) -> list[str]:
    """A build from a channel other than the released one has a database of its own."""
    names = [chosen] if (chosen := os.environ.get(FILE_VARIABLE)) else []
    if not chosen:
        with suppress(FileNotFoundError):
            names = [name for name in os.listdir(folder) if name.startswith("opencode") and name.endswith(".db")]
    files = (os.path.join(folder, name) for name in sorted(names, reverse=True))
    return [file for file in files if os.path.isfile(file)]


def is_time(value: object) -> bool:
    """Whether it is a plausible count of milliseconds since the epoch."""
    return isinstance(value, int) and 0 < value < _LAST_MILLISECOND


def _is_name(value: object) -> bool:
    return isinstance(value, str) and 0 < len(value.strip()) <= len(value) <= _NAME_CHARS


class StoredSession:
    """A row of the `session` table."""

    def __init__(self, row: sqlite3.Row) -> None:
        self.id, self.parent, self.folder = row["id"], row["parent_id"], row["directory"]
        self.created, self.updated = row["time_created"], row["time_updated"]
        self.undone_from: str | None = None
        """The first message that /undo hides. /redo can bring it back until the next prompt deletes it."""
        if isinstance(revert := parsed(row["revert"]), dict) and not revert.get("partID"):
            self.undone_from = str(revert.get("messageID"))
        rules = parsed(row["permission"])
        self.is_headless = isinstance(rules, list) and _NO_QUESTIONS in rules
        """`opencode run` began it."""

    def is_whole(self) -> bool:
        has_names = _is_name(self.id) and _is_name(self.parent or self.id) and isinstance(self.folder, str)
        return has_names and is_time(self.created) and is_time(self.updated)


class StoredMessage:
    """A row of the `message` table. Its `info`, or one of its `parts`, is None where the JSON is damaged."""

    def __init__(self, name: str, time: int, info: Any, parts: list[Any]) -> None:
        self.id, self.time, self.info, self.parts = name, time, info, parts

    def is_whole(self) -> bool:
        return _is_name(self.id) and is_time(self.time) and isinstance(self.info, dict)


class Database:
    """Each reading has a connection of its own, so that none stays open while the daemon is waited for."""

    def __init__(self, file: str, seconds: float) -> None:
        self.file = file
        self._seconds = seconds

    def sessions(self) -> list[StoredSession]:
        return [*map(StoredSession, self._select(f"{_SESSIONS} ORDER BY time_created"))]

    def session(self, name: str) -> StoredSession | None:
        return next(map(StoredSession, self._select(f"{_SESSIONS} WHERE id = ?", name)), None)

    def messages(self, session: str, since: int) -> Iterator[StoredMessage]:
        """In order, and one at a time, since they hold every tool's output."""
        query = "SELECT id, time_created, data FROM message WHERE session_id = ? AND time_created >= ? ORDER BY 2, 1"
        with connected(self.file, self._seconds) as db:
            for name, time, info in db.execute(query, (session, since)):
                parts = db.execute("SELECT data FROM part WHERE message_id = ? ORDER BY id", (name,))
                yield StoredMessage(name, time, parsed(info), [parsed(part) for (part,) in parts])

    def times_of(self, messages: Sequence[str]) -> dict[str, int]:
        """For those that are still there."""
        query = f"SELECT id, time_created FROM message WHERE id IN ({', '.join('?' * len(messages))})"
        return {row["id"]: row["time_created"] for row in self._select(query, *messages)} if messages else {}

    def _select(self, query: str, *parameters: object) -> list[sqlite3.Row]:
        with connected(self.file, self._seconds) as db:
            return db.execute(query, parameters).fetchall()
