"""Read the lines of a Gemini CLI chat file into turns, for hooks and backfill alike.

Much in the person's role is not theirs: tool results, notes, a summary, and the copies that follow a compaction. So a
prompt counts only once the model has replied to it, and a reply is told from a copy by its naming the model.
"""

# Importing pathlib would slow every hook.
# ruff: noqa: PTH118, PTH120
from __future__ import annotations

import os
import re
import zlib

from recalld.harnesses.adapters.gemini import tools, words
from recalld.harnesses.words.json_values import objects_in
from recalld.harnesses.words.said import Said

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from recalld.harnesses.words.tool_results import ToolResult

_CANCELLED = ("Request cancelled.", "User cancelled the request.")
_REWIND_PROMPTS = 500


class ChatTurn:
    """As much of a turn as the lines that were read show. Its id is that of its prompt."""

    def __init__(self, turn_id: str) -> None:
        self.id = turn_id
        self.messages: dict[str, tuple[list[Said], object]] = {}
        """With their timestamp, by the id of the line or the tool call. A line is written anew when it changes."""
        self.results: dict[str, ToolResult] = {}
        self.subagents: dict[str, None] = {}
        self.outcome: str | None = None


class ChatReader:
    """Takes a chat's lines in order. `notes` are those of the reader that took the lines before them."""

    def __init__(self, file: str, notes: dict[str, Any] | None = None, *, is_prolonged: bool = False) -> None:
        """`is_prolonged` says that another hook, and not the person, wrote any prompt in these lines."""
        notes = notes or {}
        self.turns: dict[str, ChatTurn] = {}
        self.undone: list[str] = []
        self.has_lost_context = False
        """Whether the model may have lost something that a hook gave it."""
        self._file = file
        self._is_prolonged = is_prolonged
        self._waiting: dict[str, Any] | None = None
        self._turn_id: str | None = notes.get("turn")
        self._checksums: list[int] = notes.get("checksums", [])
        self._is_running: bool = notes.get("running", False)
        self._prompts: dict[str, bool] = dict(notes.get("prompts", {}))
        """The lines that a rewind can go back to, each with whether it began a turn."""

    def notes(self) -> dict[str, Any]:
        prompts = dict(list(self._prompts.items())[-_REWIND_PROMPTS:])
        return {"turn": self._turn_id, "checksums": self._checksums, "running": self._is_running, "prompts": prompts}

    def read(self, line: dict[str, Any]) -> None:
        match line:
            case {"$rewindTo": str(target)}:
                self._rewind(target)
            case {"$patch": {"removeIds": [_, *_]}} | {"$set": {"sessionId": _}}:  # A resume or a compaction sets it.
                self.has_lost_context, self._is_running = True, False
            case {"type": "user", "id": str()}:
                self._hold(line)
            case {"type": "gemini", "id": str(), "model": str()}:
                self._accept_waiting()
                self._reply(line)
            case {"type": "gemini"}:
                self._waiting = None
            case {"type": "error"}:
                self._stop("error", "error")
            case {"type": "info", "content": str(text)} if text in _CANCELLED:
                self._stop("aborted", "interrupted")

    def _turn(self) -> ChatTurn:
        """Where the reading began in mid-turn, what is left of that turn is dropped."""
        if self._turn_id is None:
            return ChatTurn("")
        return self.turns.setdefault(self._turn_id, ChatTurn(self._turn_id))

    def _hold(self, line: dict[str, Any]) -> None:
        self._waiting = line
        if words.request_in(line.get("content")):
            self._prompts.setdefault(line["id"], False)

    def _accept_waiting(self) -> bool:
        """Gives whether the line that waited for a reply has begun a turn."""
        line, self._waiting = self._waiting, None
        if line is None:
            return False
        content, shown = line.get("content"), line.get("displayContent") or line.get("content")
        sent, request = words.request_in(content), words.request_in(shown)
        if words.holds_tool_results(content) or words.holds_tool_results(shown):
            self._say(line["id"], words.hint_in(sent), line)
            return False
        checksums = [zlib.crc32(text.encode(errors="replace")) for text in (request, sent)]
        if not (sent or request):
            return False
        self._is_running = True
        if self._prolongs(request, sent, checksums):
            return False
        if self._turn_id in self.turns:
            self._turn().outcome = self._turn().outcome or "interrupted"
        self._turn_id, self._checksums, self._prompts[line["id"]] = line["id"], checksums, True
        self._say(line["id"], words.prompt_words(request, self._file), line)
        return True

    def _prolongs(self, request: str, sent: str, checksums: list[int]) -> bool:
        """A hook's reason to go on is sent as a prompt, and is shown as the turn's own prompt once more."""
        shows_the_last = request != sent and checksums[:1] == self._checksums[:1] and checksums != self._checksums
        is_nudge = self._turn_id is not None and words.is_nudge(request, self._file)
        return self._is_prolonged or shows_the_last or is_nudge

    def _say(self, key: str, said: list[Said], source: dict[str, Any]) -> None:
        if said:
            self._turn().messages[key] = said, source.get("timestamp")

    def _reply(self, line: dict[str, Any]) -> None:
        turn, calls = self._turn(), objects_in(line.get("toolCalls"))
        answer = "" if calls else words.text_of(line.get("content")).strip()
        turn.messages.pop(line["id"], None)  # It was first written without its calls.
        self._say(line["id"], [Said("assistant", answer)] if answer else [], line)
        turn.outcome, self._is_running = "completed" if answer else None, not answer
        for call in calls:
            if call.get("status") == "success":
                self._finish_call(turn, call, line)

    def _finish_call(self, turn: ChatTurn, call: dict[str, Any], line: dict[str, Any]) -> None:
        key, ended = str(call.get("id")), call if call.get("timestamp") else line
        self._say(key, tools.words_of(call), ended)
        if result := tools.work_of(call):
            result.times = [line.get("timestamp"), ended.get("timestamp")]
            turn.results[key] = result
        if isinstance(subagent := call.get("agentId"), str):
            turn.subagents[subagent] = None

    def _stop(self, before_a_reply: str, after_one: str) -> None:
        if self._accept_waiting():
            self._turn().outcome = before_a_reply
        elif self._is_running:
            self._turn().outcome = self._turn().outcome or after_one

    def _rewind(self, target: str) -> None:
        """Gemini CLI also rewinds by itself, to drop a turn that was stopped. That takes nothing back."""
        is_own_turn, self._is_running = self._is_running and target == self._turn_id, False
        self.has_lost_context = True
        if target in self._prompts and not is_own_turn:
            lines = list(self._prompts)
            self.undone += [line for line in lines[lines.index(target) :] if self._prompts.pop(line)]
            self._checksums = []


def subagent_file(chat_file: str, session: str, subagent: str) -> str:
    folder, name = (re.sub(r"[^a-zA-Z0-9_-]", "_", part) for part in (session, subagent))
    return os.path.join(os.path.dirname(chat_file), folder, f"{name}.jsonl")


def report_of(reader: ChatReader) -> ChatTurn | None:
    """A subagent's chat as one turn: all its work, and the last that it said. An agent wrote its prompts."""
    if not reader.turns:
        return None
    whole = ChatTurn(next(iter(reader.turns)))
    for turn in reader.turns.values():
        whole.results |= turn.results
        for key, (said, timestamp) in turn.messages.items():
            if said[-1].role == "assistant":
                whole.messages = {key: (said, timestamp)}
    whole.outcome = "completed" if whole.messages else None
    return whole
