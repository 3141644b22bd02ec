"""What a hook call of Copilot amounts to.

A hook is given no answer, and a prompt only with its template and with no sign of who wrote it. So all that is
captured comes from the session's log.
"""

from __future__ import annotations

import contextlib
import os
import time

from recalld.client import layout
from recalld.client.exclusions import Exclusions
from recalld.harnesses.adapters.copilot import HARNESS, words
from recalld.harnesses.adapters.copilot.log import LogReader
from recalld.harnesses.live.events import Heard, end, logged, undone, worked
from recalld.harnesses.live.transcript import TAIL_BYTES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from recalld.harnesses.adapters.copilot.log import LoggedTurn
    from recalld.harnesses.live.transcript import Transcript

# Copilot writes its log 0.1 s late.
_WRITE_SECONDS = 0.7
_POLL_SECONDS = 0.01
# More than this cannot be read in time, and is left to a backfill.
_UNREAD_BYTES = 64 << 20
_UNDOABLE_TURNS = 500
_LOSSES = ("session.compaction_complete", "session.truncation", "session.context_cleared")


def log_of(session: object) -> str:
    """A prompt's hook is not told."""
    home = layout.named_by(HARNESS.folder_variable, HARNESS.usual_folder)
    return os.path.join(home, "session-state", str(session), "events.jsonl")


def heard(call: dict[str, Any], transcript: Transcript) -> Heard:
    is_prompt = call["hook_event_name"] == "UserPromptSubmit"
    query = words.query(call.get("prompt") or "") if is_prompt else ""
    if call.get("agent_id"):  # Its lines are in its parent's log, and are read with those.
        return Heard([], query)
    follower = _Follower(call, transcript)
    if not is_prompt:
        follower.await_own_line()
    events = follower.catch_up()
    if call["hook_event_name"] == "SessionEnd":
        events.append({"type": "session/end"})
    # Escape takes a prompt out of the log before any hook has seen it there, and its memories go with it.
    was_taken_back = bool(query and transcript.notes.get("awaits_prompt"))
    if query:
        transcript.notes["awaits_prompt"] = True
    return Heard(events, query, has_lost_context=follower.has_lost_context or was_taken_back)


class _Follower:
    """One hook call's reading of the log.

    Its notes are `last`, the offset and id of the last line read; `open`, the offset and folder of the first turn
    that has not ended, which is read again; `turns`, the key and subagent of each that a rewind could take; and
    `awaits_prompt`, until the log shows a prompt that memory was searched for.
    """

    def __init__(self, call: dict[str, Any], transcript: Transcript) -> None:
        self._call = call
        self._path: str = call["transcript_path"]
        self._transcript = transcript
        self._notes = transcript.notes
        self._exclusions = Exclusions(transcript.home)
        self.has_lost_context = False

    def await_own_line(self) -> None:
        """Copilot logs each hook call with its input, after all that came before it."""
        if not (self._transcript.path or os.path.exists(self._path)):  # The session has had no prompt.
            return
        own, deadline = str(self._call.get("timestamp", "")).encode(), time.monotonic() + _WRITE_SECONDS
        while own not in _tail(self._path, TAIL_BYTES) and time.monotonic() < deadline:
            time.sleep(_POLL_SECONDS)

    def catch_up(self) -> list[dict[str, Any]]:
        """The events of the lines that were written since the last call."""
        events = []
        if self._transcript.path != self._path or _size(self._path) - self._start()[0] > _UNREAD_BYTES:
            self._begin()
        elif self._was_rewritten():
            events = self._rewound()
            self._begin()
        return events + self._read()

    def _start(self) -> tuple[int, str | None]:
        offset, folder = self._notes.get("open") or (self._transcript.read_to, self._notes.get("folder"))
        return offset, folder

    def _begin(self) -> None:
        """At the end of the log, or at the prompt of a turn that is just ending. The rest is left to a backfill."""
        self._transcript.skip_to_end(self._path)
        self._notes.update(last=None, open=None, folder=self._call.get("cwd"))
        if self._call["hook_event_name"] == "Stop":
            tail = _tail(self._path, TAIL_BYTES, self._transcript.read_to)
            if (prompt := tail.rfind(b'"user.message"')) >= 0:
                self._transcript.read_to -= len(tail) - tail.rfind(b"\n", 0, prompt) - 1

    def _was_rewritten(self) -> bool:
        """A rewind writes the log again without its last turns, and leaves no other sign."""
        if not self._notes.get("last"):
            return False
        offset, key = self._notes["last"]
        return all(line.get("id") != key for line, _ in self._transcript.lines_at([offset]))

    def _rewound(self) -> list[dict[str, Any]]:
        """A log that is gone withdraws nothing: its session was only deleted."""
        log, turns, events = _tail(self._path, _size(self._path)), self._notes.get("turns", []), []
        while log and turns and turns[-1][0].encode() not in log:
            key, agent = turns.pop()
            events.append(undone(key) | self._session_of(agent))
        return events

    def _read(self) -> list[dict[str, Any]]:
        transcript, published = self._transcript, self._transcript.read_to
        transcript.read_to, folder = self._start()
        reader, starts, events = LogReader(folder), dict[str, int](), list["dict[str, Any]"]()
        for line in transcript.new_lines():
            with contextlib.suppress(ValueError):  # A backfill reports a damaged line.
                ended = reader.read(line)
                if turn := reader.open.get(line.get("agentId")):
                    starts.setdefault(turn.key, transcript.line_start)
                if transcript.read_to > published:
                    self._note(line, turn)
                    events += [event for one in ended for event in self._events_of(one, has_ended=True)]
        first = next(iter(reader.open.values()), None)
        self._notes["open"] = first and [starts.get(first.key, published), first.folders[0]]
        self._notes["folder"] = reader.folder
        if running := reader.open.get(None):
            events += self._events_of(running, has_ended=self._call["hook_event_name"] == "SessionEnd")
        return events

    def _note(self, line: dict[str, Any], turn: LoggedTurn | None) -> None:
        notes = self._notes
        notes["last"] = [self._transcript.line_start, line["id"]]
        if turn and turn.key == line["id"]:
            notes["turns"] = [*notes.get("turns", [])[-_UNDOABLE_TURNS:], [turn.key, turn.agent]]
        if not line.get("agentId"):
            notes["awaits_prompt"] = notes.get("awaits_prompt") and line["type"] != "user.message"
            self.has_lost_context |= line["type"] in _LOSSES and line["data"].get("success") is not False

    def _events_of(self, turn: LoggedTurn, *, has_ended: bool) -> list[dict[str, Any]]:
        """The words of a turn that goes on are sent again with its end, under the same ids."""
        events = logged(turn.messages)
        if has_ended:
            events += worked(turn.tools.results, turn.folders[0], self._exclusions)
            events += [end(turn.outcome)] if turn.outcome else []
            events += [{"type": "session/end"}] if turn.agent else []
        ignored = (folder for folder in turn.folders[1:] if folder and self._exclusions.ignores(folder))
        common = {"turn": turn.key, "cwd": next(ignored, turn.folders[0])} | self._session_of(turn.agent)
        return [event | common for event in events] if len(events) > 1 else []

    def _session_of(self, agent: str | None) -> dict[str, Any]:
        return {"session": agent, "parent": self._call["session_id"]} if agent else {}


def _size(path: str) -> int:
    with contextlib.suppress(OSError):
        return os.path.getsize(path)
    return 0


def _tail(path: str, count: int, before: int | None = None) -> bytes:
    with contextlib.suppress(OSError), open(path, "rb") as stream:
        stop = stream.seek(0, os.SEEK_END) if before is None else before
        return stream.read(stop - stream.seek(max(stop - count, 0)))
    return b""
