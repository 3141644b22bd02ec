"""Group a session's stored messages into turns, for live capture and a backfill alike."""

from __future__ import annotations

from recalld.harnesses.adapters.opencode import tools, words
from recalld.harnesses.adapters.opencode.database import is_time
from recalld.harnesses.words.json_values import objects_in
from recalld.harnesses.words.said import Said

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from typing import Any

    from recalld.harnesses.adapters.opencode.database import StoredMessage
    from recalld.harnesses.adapters.opencode.words import Part
    from recalld.harnesses.words.tool_results import ToolResult

_SHELL = "The following tool was executed by the user"
_GOES_ON = (None, "tool-calls", "unknown")


class StoredTurn:
    """A user's message, and the model's replies to it and to what OpenCode sent to carry it on."""

    def __init__(self, name: str, time: int, prompt: list[Said] | None) -> None:
        self.id, self.time, self.last_time = name, time, time
        self.prompt = prompt
        """None if OpenCode began the turn by itself."""
        self.replies: list[tuple[int, Said]] = []
        """Dialogues and then the answer, each with its time."""
        self.results: list[ToolResult] = []
        self.folder: str | None = None
        self.outcome: str | None = None
        self.has_steps = self.has_begun = self.is_in_step = False

    def take_step(self, time: int, info: dict[str, Any], parts: list[Part]) -> None:
        """One of the model's messages."""
        calls, text = [part for part in parts if part.get("type") == "tool"], "\n\n".join(words.texts_of(parts))
        for call in calls:
            self.replies += [(tools.times_of(call, time)[1], said) for said in words.dialogue(call)]
            self.results += filter(None, [tools.result_of(call, time)])
        match info:
            case {"path": {"cwd": str(folder)}}:
                self.folder = self.folder or folder
        completed = info["time"].get("completed") if isinstance(info.get("time"), dict) else None
        self.last_time, self.has_steps, self.is_in_step = time, True, not is_time(completed)
        self.has_begun = self.has_begun or bool(calls or text)
        self.outcome = None if self.is_in_step else self._outcome(info, calls)
        if completed and self.outcome == "completed" and text:
            self.replies.append((completed, Said("assistant", text.strip())))

    def _outcome(self, info: dict[str, Any], calls: list[Part]) -> str | None:
        match info.get("error"):
            case {"name": "MessageAbortedError"}:
                return "interrupted" if self.has_begun else "aborted"
            case {}:
                return "error"
        if any(map(words.stops_the_turn, calls)):
            return "interrupted"
        return None if info.get("finish") in _GOES_ON or any(map(_awaits_reply, calls)) else "completed"


def turns_in(messages: Iterable[StoredMessage], read: Callable[[list[Part]], list[Said]]) -> list[StoredTurn]:
    """`read` gives the person's words in a prompt. What is damaged is passed over."""
    grouping = _Grouping(read)
    for message in messages:
        if message.is_whole():
            grouping.take(message, objects_in(message.parts))
    _end_overtaken(grouping.turns)
    return grouping.turns


class _Grouping:
    def __init__(self, read: Callable[[list[Part]], list[Said]]) -> None:
        self.turns: list[StoredTurn] = []
        self._read = read
        self._by_message: dict[str, StoredTurn] = {}
        self._prompts: set[str] = set()
        self._has_overflowed = False

    def take(self, message: StoredMessage, parts: list[Part]) -> None:
        """The reply to a compaction or to a `!` command finds no turn."""
        info = message.info
        if info.get("role") == "user":
            self._take_users(message, parts)
        elif info.get("role") == "assistant" and (turn := self._by_message.get(str(info.get("parentID")))):
            turn.take_step(message.time, info, parts)

    def _take_users(self, message: StoredMessage, parts: list[Part]) -> None:
        if compactions := [part for part in parts if part.get("type") == "compaction"]:
            self._has_overflowed = bool(compactions[0].get("overflow"))
            return
        if any(part.get("synthetic") and part.get("text") == _SHELL for part in parts):
            return
        is_prompt = words.is_prompt(parts) and not self._is_sent_again(parts)
        self._has_overflowed = False
        if is_prompt or not self.turns or self.turns[-1].outcome:
            self.turns.append(StoredTurn(message.id, message.time, self._read(parts) if is_prompt else None))
        self._by_message[message.id] = self.turns[-1]

    def _is_sent_again(self, parts: list[Part]) -> bool:
        """When a request was too large, OpenCode compacts and copies the prompt, with a note for each image."""
        text = "\n".join(text for text in words.texts_of(parts) if not text.startswith("[Attached "))
        is_copy = self._has_overflowed and text in self._prompts
        self._prompts.add(text)
        return is_copy


def _end_overtaken(turns: list[StoredTurn]) -> None:
    """The model turns to a queued prompt at its next step, and never comes back to the one before."""
    is_overtaken = False
    for turn in reversed(turns):
        if is_overtaken and not turn.outcome:
            turn.outcome = "interrupted" if turn.is_in_step else "completed"
        is_overtaken = is_overtaken or turn.has_steps


def _awaits_reply(call: Part) -> bool:
    """Some providers say `stop` after a call, and OpenCode goes on unless the provider ran the tool itself."""
    return not (isinstance(noted := call.get("metadata"), dict) and noted.get("providerExecuted"))
