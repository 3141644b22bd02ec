"""OpenCode: sessions, messages and parts in SQLite, with their content as JSON."""

import sqlite3
import time
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path

from recalld.capture.past_turns import RUNNING
from recalld.capture.turns import UNDONE, UNENDED_AFTER_SECONDS
from recalld.client import layout
from recalld.client.exclusions import Exclusions
from recalld.harnesses.adapters.opencode.commands import Commands
from recalld.harnesses.adapters.opencode.database import Database, StoredMessage, StoredSession, files_in, is_time
from recalld.harnesses.adapters.opencode.tools import local_time
from recalld.harnesses.adapters.opencode.turns import StoredTurn, turns_in
from recalld.harnesses.adapters.opencode.words import prompt_words
from recalld.harnesses.history.records import Damage, SessionFile, Turn, UnreadableHistory
from recalld.harnesses.words.json_values import objects_in
from recalld.harnesses.words.tool_results import tool_use_of

_LOCK_SECONDS = 5
_PARTS = "text reasoning file agent subtask tool step-start step-finish snapshot patch retry compaction".split()


def sources(folder: Path, settings: Path, damage: Damage) -> list[SessionFile]:
    """`settings` is the folder that has the person's own commands."""
    return [source for file in files_in(str(folder)) for source in _Reader(Path(file), settings, damage).sources()]


class _Reader:
    """Reads one database, a session at a time."""

    def __init__(self, file: Path, settings: Path, damage: Damage) -> None:
        self._file, self._damage = file, damage
        self._database = Database(str(file), _LOCK_SECONDS)
        self._exclusions = Exclusions(layout.home())
        self._commands = cache(partial(Commands, settings))

    def sources(self) -> list[SessionFile]:
        try:
            sessions = self._database.sessions()
        except sqlite3.Error as error:
            self._damage.unreadable[self._file] = str(error)
            return []
        whole = [session for session in sessions if session.is_whole()]
        self._count_damaged(len(sessions) - len(whole))
        return [SessionFile(self._file, self._turns(session)) for session in whole]

    def _turns(self, session: StoredSession) -> Iterator[Turn]:
        expanded_from = self._commands(session.folder).expanded_from
        read = partial(prompt_words, is_headless=session.is_headless, expanded_from=expanded_from)
        try:
            # What a fork copied keeps its time, which is before the fork's own.
            turns = turns_in(map(self._checked, self._database.messages(session.id, session.created)), read)
            hidden = self._database.times_of([session.undone_from] if session.undone_from else [])
        except sqlite3.Error as error:
            raise UnreadableHistory(str(error)) from None
        # A withdrawal is final, and the person may yet use /redo.
        if_hidden = RUNNING if abs(time.time() - session.updated / 1000) < UNENDED_AFTER_SECONDS else UNDONE
        for stored in turns:
            is_hidden = any(is_time(start) and stored.time >= start for start in hidden.values())
            yield self._turn(session, stored, if_hidden if is_hidden else stored.outcome)

    def _turn(self, session: StoredSession, stored: StoredTurn, outcome: str | None) -> Turn:
        turn = Turn(session.id, stored.folder or session.folder, session.parent, outcome=outcome, id=stored.id)
        if stored.prompt and not session.parent:
            turn.hear(stored.id, stored.prompt, local_time(stored.time))
        for number, (said_at, said) in enumerate(stored.replies):
            turn.hear(f"{stored.id}.{number}", [said], local_time(said_at))
        turn.tool_use = tool_use_of(stored.results, turn.cwd, self._exclusions)
        return turn

    def _checked(self, message: StoredMessage) -> StoredMessage:
        """Counts what the grouping will pass over."""
        parts = objects_in(message.parts)
        self._count_damaged(len(message.parts) - len(parts) + (not message.is_whole()))
        unknown = [part.get("type") for part in parts if part.get("type") not in _PARTS]
        if message.is_whole() and message.info.get("role") not in ("user", "assistant"):
            unknown.append(message.info.get("role"))
        self._damage.unknown.update(f"opencode: {kind!s:.80}" for kind in unknown)
        return message

    def _count_damaged(self, rows: int) -> None:
        if rows:
            self._damage.lines[self._file] += rows
