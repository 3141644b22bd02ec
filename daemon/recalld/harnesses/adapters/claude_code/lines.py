"""What the lines of a Claude Code transcript hold, by the marks on them and by the lines before."""

from __future__ import annotations

import zlib

from recalld.harnesses.adapters.claude_code.replies import (
    blocks_in,
    interruption_in,
    reminded_prompts,
    reply_words,
    text_in,
)
from recalld.harnesses.adapters.claude_code.rewinds import ClaudeRewinds
from recalld.harnesses.adapters.claude_code.words import is_command, plan_words, prompt_words

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator, Sequence
    from typing import Any, Literal

    from recalld.harnesses.words.said import Said

MACHINE_SOURCES = ("system", "loop_wakeup", "schedule_wakeup", "poll_event")
PERSON_SOURCES = (None, "user", "sdk", "typed", "queued", "suggestion_accepted")
_MACHINE_TURNS = ("scheduled", "task_notification", "system", "peer")
_MACHINE_ORIGINS = "peer task-notification coordinator observer observer-activity auto-continuation plugin".split()
_REMEMBERED = 100


class ClaudeEntry:
    """Something that a transcript's line shows. One line can show several things, or nothing.

    | `kind` | Is |
    | prompt | The start of a turn. It has no `said` if a machine made it |
    | queued | A prompt that was typed while the agent worked, and reached it within that turn |
    | reply | A tool's result, with what the person said beside it |
    | aside | Any other text under the role `user`, which the harness wrote |
    | work | The agent's text or tool call |
    | stop | An interruption |
    | undone | A rewind of the turn whose prompt's line has the id in `text` |
    | unknown | A mark that is not known, named in `text`. Its line gives no words |
    """

    __slots__ = ("kind", "line", "said", "text")

    def __init__(
        self,
        kind: Literal["prompt", "queued", "reply", "aside", "work", "stop", "undone", "unknown"],
        line: dict[str, Any],
        text: str = "",
        said: Sequence[Said] = (),
    ) -> None:
        self.kind = kind
        self.line = line
        self.text = text
        self.said = said


def checksum(text: str) -> str:
    """Differences in white space do not count."""
    return f"{zlib.crc32(' '.join(text.split()).encode(errors='replace')):08x}"


class ClaudeLines:
    """Reads a transcript's lines in order. `notes` lets a later reader go on from there, and holds no conversation."""

    def __init__(self, notes: dict[str, Any] | None = None) -> None:
        notes = notes or {}
        self.rewinds = ClaudeRewinds()
        vars(self.rewinds).update(notes.get("rewinds", {}))
        self.prompt_id: object = notes.get("prompt_id")
        self._questions: list[str] = notes.get("questions", [])
        self._queue = _ClaudeQueue(notes.get("waiting", 0), notes.get("delivered", {}))
        self._command: object = None

    def notes(self) -> dict[str, Any]:
        queue = {"waiting": len(self._queue.waiting), "delivered": self._queue.delivered}
        return {"rewinds": vars(self.rewinds), "prompt_id": self.prompt_id, "questions": self._questions} | queue

    def entries(self, lines: Iterable[dict[str, Any]]) -> Iterator[ClaudeEntry]:
        for line in lines:
            entries = self._read(line)
            prompt = next((entry for entry in entries if entry.kind == "prompt"), None)
            if prompt:
                yield from self._queue.released()
                self._queue.start_turn(prompt.text)
                self.prompt_id = line.get("promptId")
            yield from entries
            by_person = bool(prompt and (prompt.said or prompt.text.startswith("<bash-input>")))
            for uuid in self.rewinds.undone_by(line, bool(prompt), by_person):
                yield ClaudeEntry("undone", line, uuid)
        yield from self._queue.released()

    def _read(self, line: dict[str, Any]) -> list[ClaudeEntry]:
        match line:
            case {"isCompactSummary": True} | {"isApiErrorMessage": True} | {"message": {"model": "<synthetic>"}}:
                return []
            case {"type": "assistant", "message": {"content": content}}:
                calls = blocks_in(content, "tool_use")
                asked = [str(call.get("id")) for call in calls if call.get("name") == "AskUserQuestion"]
                self._questions = [*self._questions, *asked][-_REMEMBERED:]
                return [ClaudeEntry("work", line)] if calls or text_in(content) else []
            case {"type": "user", "message": {"content": content}}:
                return self._read_user(line, text_in(content), bool(blocks_in(content, "tool_result")))
            case {"attachment": {"type": "queued_command", "prompt": prompt} as marks}:
                entries = _judged("queued", line, text_in(prompt), marks)
                return entries if self._queue.attached(text_in(prompt)) else []
            case {"type": "queue-operation"}:
                self._queue.apply(line)
        return []

    def _read_user(self, line: dict[str, Any], text: str, has_results: bool) -> list[ClaudeEntry]:
        if has_results or line.get("isMeta") or not prompt_words(text):
            for prompt in reminded_prompts(line):
                self._queue.hold("reminder", line, prompt)
        stops = [ClaudeEntry("stop", line)] if (mark := interruption_in(text)) else []
        if has_results:
            return [ClaudeEntry("reply", line, said=reply_words(line, self._questions)), *stops]
        if stops and not (text := text.removeprefix(mark).strip()):
            return stops
        entries = _judged("prompt", line, text, line)
        if not self._starts_turn(entries[-1]):
            return [*stops, ClaudeEntry("aside", line, text)]
        self._command = line.get("uuid") if is_command(text) else None
        return stops + entries

    def _starts_turn(self, entry: ClaudeEntry) -> bool:
        line = entry.line
        if line.get("promptSource") or line.get("origin"):
            return True
        if line.get("isMeta") or line.get("turnCompanion"):
            return line.get("turnOrigin") in _MACHINE_TURNS
        if self._command and line.get("parentUuid") == self._command and isinstance(line["message"]["content"], list):
            return False  # The command's fixed text.
        if entry.said:
            return True
        is_same_turn = self.prompt_id and line.get("promptId") == self.prompt_id  # Such as a command's output.
        return not (is_same_turn or reminded_prompts(line))


def _judged(
    kind: Literal["prompt", "queued"], line: dict[str, Any], text: str, marks: dict[str, Any]
) -> list[ClaudeEntry]:
    origin = marks["origin"].get("kind") if isinstance(marks.get("origin"), dict) else marks.get("origin")
    source = marks.get("promptSource")
    if isinstance(plan := marks.get("planContent"), str):
        said = plan_words(text, plan)
    elif origin == "channel":  # A chat is flagged as the harness's text, whoever writes in it.
        said = prompt_words(text) if text.startswith("<channel ") else []
    elif origin in _MACHINE_ORIGINS or source in MACHINE_SOURCES or _is_flagged(marks):
        said = []
    elif origin == "human" or (origin is None and source in PERSON_SOURCES):
        said = prompt_words(text, is_typed=source == "typed")
    else:
        unknown = f"promptSource/{source}" if origin is None else f"origin/{origin}"
        return [ClaudeEntry("unknown", line, unknown), ClaudeEntry(kind, line)]
    return [ClaudeEntry(kind, line, text, said)]


def _is_flagged(marks: dict[str, Any]) -> bool:
    flagged = any(marks.get(flag) for flag in ("isMeta", "hostSaysNotTyped", "hookText", "isVisibleInTranscriptOnly"))
    return flagged or marks.get("turnOrigin") in _MACHINE_TURNS or marks.get("commandMode", "prompt") != "prompt"


class _ClaudeQueue:
    """The prompts typed in mid-turn. A version records each in up to three ways, in any order.

    An attachment says who wrote it, and has a lasting id. So the other records are held back until the turn is over.
    """

    def __init__(self, waiting: int, delivered: dict[str, dict[str, int]]) -> None:
        self.waiting: list[tuple[dict[str, Any], str]] = [({}, "")] * waiting
        self.delivered = delivered
        """By checksum, how often each kind of record has shown a prompt in this turn."""
        self._held: dict[str, list[ClaudeEntry]] = {}
        self._was_dequeued = False

    def apply(self, line: dict[str, Any]) -> None:
        text = text_in(line.get("content"))
        match line.get("operation"):
            case "enqueue":
                self.waiting = [*self.waiting[-_REMEMBERED:], (line, text)]
            case "dequeue":  # It becomes a turn of its own.
                self._take("")
                self._was_dequeued = True
            case "popAll":  # The person took them back to edit them.
                self.waiting = []
            case "popOne":
                self._take(text)
            case "remove":
                enqueued, waited = self._take(text)
                if "reason" not in line and (text or waited):  # A version that gives reasons writes attachments.
                    self.hold("remove", enqueued or line, text or waited)

    def hold(self, record: str, line: dict[str, Any], text: str) -> None:
        if self._is_new(record, text):
            dated = {"timestamp": line.get("timestamp")}
            self._held.setdefault(checksum(text), []).append(ClaudeEntry("queued", dated, text, prompt_words(text)))

    def attached(self, text: str) -> bool:
        """False if another record of this prompt has been released already."""
        if self._is_new("attachment", text):
            return True
        return bool((held := self._held.get(checksum(text))) and held.pop())

    def released(self) -> list[ClaudeEntry]:
        held, self._held = self._held, {}
        return [entry for entries in held.values() for entry in entries]

    def start_turn(self, prompt: str) -> None:
        """A prompt that did not wait shows that the queue was empty, whatever an ended process left in it."""
        self.waiting = [one for one in self.waiting if self._was_dequeued and one[1] != prompt]
        self.delivered, self._was_dequeued = {}, False

    def _take(self, text: str) -> tuple[dict[str, Any], str]:
        """Older versions do not say which one left, and take the oldest."""
        at = next((at for at, (_, waited) in enumerate(self.waiting) if not text or waited in (text, "")), None)
        return ({}, "") if at is None else self.waiting.pop(at)

    def _is_new(self, record: str, text: str) -> bool:
        counts = self.delivered.setdefault(checksum(text), {})
        most = max(counts.values(), default=0)
        counts[record] = counts.get(record, 0) + 1
        return counts[record] > most
