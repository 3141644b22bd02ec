"""What a call from the plugin amounts to. A prompt comes with the call, and the rest is read from the database.

The transcript's `read_to` is a time. Its notes have `open`, the turns that have yet to end, each with its time, and
`ended`, the latest of the others.
"""

from __future__ import annotations

import sqlite3
from contextlib import suppress

from recalld.client.exclusions import Exclusions
from recalld.harnesses.adapters.opencode import words
from recalld.harnesses.adapters.opencode.database import Database, data_folder, files_in
from recalld.harnesses.adapters.opencode.tools import local_time
from recalld.harnesses.adapters.opencode.turns import turns_in
from recalld.harnesses.live.events import Heard, end, message, numbered, prompted_in_parts, undone, worked
from recalld.harnesses.words.said import query_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from recalld.harnesses.adapters.opencode.database import StoredSession
    from recalld.harnesses.adapters.opencode.turns import StoredTurn
    from recalld.harnesses.live.transcript import Transcript

_LOCK_SECONDS = 0.3
_UNDOABLE_TURNS = 200


def with_session(payload: dict[str, Any]) -> dict[str, Any]:
    """The call, and under `stored` its session and the database that has it. Only that shows a subagent."""
    for file in files_in(data_folder()):
        database = Database(file, _LOCK_SECONDS)
        with suppress(sqlite3.Error):
            if session := database.session(str(payload.get("session_id"))):
                subagent = {"session_id": session.parent, "agent_id": session.id} if session.parent else {}
                return payload | subagent | {"stored": (database, session)}
    return payload | {"stored": None}


def heard(call: dict[str, Any], transcript: Transcript) -> Heard:
    event = call["hook_event_name"]
    if not call["stored"]:
        if event == "SessionEnd":  # It has been deleted.
            return Heard([{"type": "session/end"}])
        raise ValueError(f"OpenCode's database in {data_folder()} cannot be read, or lacks this session.")
    database, session = call["stored"]
    follower = _Follower(database, session, transcript, call.get("cwd"))
    match event:
        case "UserPromptSubmit":
            return follower.prompt(call["turn_id"], call["time"], call["parts"])
        case "SessionStart":
            follower.note_compaction()
        case "Stop" | "SessionEnd":
            is_leaving = event == "SessionEnd"
            events = follower.ended_turns(is_leaving) + follower.undone_turns(is_leaving)
            return Heard(events + ([{"type": "session/end"}] if is_leaving or call.get("agent_id") else []))
    return Heard([])


class _Follower:
    """Follows one session from its first prompt that the plugin saw. Earlier turns are left to a backfill."""

    def __init__(self, database: Database, session: StoredSession, transcript: Transcript, cwd: str | None) -> None:
        self._database, self._session, self._transcript, self._cwd = database, session, transcript, cwd
        self._open: dict[str, int] = transcript.notes.setdefault("open", {})
        self._ended: list[str] = transcript.notes.setdefault("ended", [])
        transcript.path = database.file

    def prompt(self, turn: str, time: int, parts: list[dict[str, Any]]) -> Heard:
        """It is not in the database yet."""
        if not words.is_prompt(parts):
            return Heard([])
        self._open[turn] = time
        self._transcript.read_to = self._transcript.read_to or time
        said = [] if self._session.parent else words.prompt_words(parts, self._session.is_headless)
        events = [*self.undone_turns(is_leaving=False), *prompted_in_parts(said)]
        # A task is not the person's, but the subagent that works on it still needs memory.
        query = query_of(said) or "\n\n".join(words.texts_of(parts))
        return Heard(events, query, has_lost_context=bool(query and self._transcript.notes.pop("compacted", False)))

    def note_compaction(self) -> None:
        """The block that follows a compaction is not stored in the session, so the next prompt needs its own."""
        self._transcript.notes["compacted"] = True

    def ended_turns(self, is_leaving: bool) -> list[dict[str, Any]]:
        """The rest of each turn that is over. On leaving, all are."""
        if not self._transcript.read_to:
            return []
        since = min([self._transcript.read_to, *self._open.values()])
        turns = turns_in(self._database.messages(self._session.id, since), lambda _: [])
        events = []
        for turn in turns:
            if turn.id not in self._ended and (turn.id in self._open or turn.prompt is None):
                self._open[turn.id] = turn.time
                events += self._close(turn) if turn.outcome or is_leaving else []
            self._transcript.read_to = max(self._transcript.read_to, turn.last_time + 1)
        self._end_missing(turns)
        return events

    def undone_turns(self, is_leaving: bool) -> list[dict[str, Any]]:
        """A withdrawal is final, so one that /redo could still reverse waits for the person to leave."""
        hidden_from = self._session.undone_from if is_leaving else None
        times = self._database.times_of([*self._ended, *filter(None, [hidden_from])])
        limit = times.get(hidden_from or "", float("inf"))
        gone = [turn for turn in self._ended if times.get(turn, limit) >= limit]
        self._ended[:] = [turn for turn in self._ended if turn not in gone]
        return [*map(undone, gone)]

    def _close(self, turn: StoredTurn) -> list[dict[str, Any]]:
        self._mark_ended(turn.id)
        replies = numbered([message(said) | {"time": local_time(time).isoformat()} for time, said in turn.replies])
        events = worked(turn.results, self._cwd, Exclusions(self._transcript.home)) + replies
        if turn.outcome and (events or turn.prompt is not None):
            events.append(end(turn.outcome))
        return [event | {"turn": turn.id} for event in events]

    def _end_missing(self, turns: list[StoredTurn]) -> None:
        """A prompt is stored only after its call. If it is missing once a later turn has ended, it was taken back."""
        latest = max((turn.time for turn in turns if turn.outcome), default=0)
        for name in [name for name, time in self._open.items() if time < latest]:
            self._mark_ended(name)

    def _mark_ended(self, turn: str) -> None:
        del self._open[turn]
        self._ended[:] = [*self._ended, turn][-_UNDOABLE_TURNS:]
