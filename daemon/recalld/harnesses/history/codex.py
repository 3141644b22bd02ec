"""Codex: one rollout file for each session. Older ones do not mark where turns start and end."""

from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path
from typing import Any

from pydantic import AliasPath, BaseModel, Field

from recalld.harnesses.history.earlier_reading import earlier_text
from recalld.harnesses.history.fields import Blocks, HistoryId, HistoryTime
from recalld.harnesses.history.lines import COMPRESSED, files_under, records
from recalld.harnesses.history.records import Damage, HistoryMessage, SessionFile, Turn
from recalld.memory.types import Role

_STARTS = ("task_started", "turn_started")
_ENDS = {"task_complete": "completed", "turn_complete": "completed", "turn_aborted": "aborted"}
_CALLS = ("function_call", "custom_tool_call", "local_shell_call")
_KINDS = ("message", *_STARTS, *_ENDS, *_CALLS)
_ATTACHED = ("<image", "</image>", "<skill>")
_UUID_CHARS = 36


class _Provenance(BaseModel):
    content_item_kinds: list[str] | None = None


class _Payload(BaseModel):
    type: str = ""
    cwd: str | None = None
    turn_id: HistoryId | None = None
    role: str | None = None
    phase: str | None = None
    content: Blocks = []
    provenance: _Provenance | None = Field(None, alias="internal_chat_message_metadata_passthrough")


class _Line(BaseModel):
    type: str
    timestamp: HistoryTime
    payload: _Payload


class _Header(BaseModel):
    id: HistoryId
    cwd: str | None = None
    subagent: Any = Field(None, validation_alias=AliasPath("source", "subagent"))
    parent: HistoryId | None = Field(
        None, validation_alias=AliasPath("source", "subagent", "thread_spawn", "parent_thread_id")
    )


def sources(home: Path, damage: Damage) -> list[SessionFile]:
    """Their names put them oldest first, so a fork comes after the session that it copies."""
    files = [
        file
        for folder in ("sessions", "archived_sessions")
        for file in files_under(home / folder, 3, "rollout-*.jsonl*", damage)
        if file.suffix in (".jsonl", *COMPRESSED)
    ]
    return [SessionFile(file, _turns(file, damage)) for file in sorted(files, key=lambda file: file.name)]


def _parse(line: dict[str, Any]) -> _Header | _Line | None:
    match line:
        case {"type": "session_meta"}:
            return _Header.model_validate(line.get("payload"))
        case {"type": "response_item" | "event_msg", "payload": {"type": kind}} if kind not in _KINDS:
            return None
        case {"type": "response_item" | "event_msg" | "turn_context" | "message"}:
            return _Line.model_validate(line)
    return None


def _turns(file: Path, damage: Damage) -> Iterator[Turn]:
    rollout = None
    for line in records(file, damage, _parse):
        if isinstance(line, _Line):
            rollout = rollout or _Rollout(file.name.partition(".jsonl")[0][-_UUID_CHARS:], None)
            yield from rollout.read(line)
        elif rollout is None:  # A later header is the parent's, copied by a fork.
            if line.subagent and not line.parent:  # One of Codex's own, such as the one that compacts.
                return
            rollout = _Rollout(line.id, line.cwd, line.parent)
    if rollout:
        yield rollout.close(None)


class _Rollout:
    def __init__(self, session: str, cwd: str | None, parent: str | None = None) -> None:
        self._turn = Turn(session, cwd, parent)
        self._turn_id: str | None = None
        self._marked = False
        self._answer: HistoryMessage | None = None

    def read(self, line: _Line) -> Iterator[Turn]:
        payload = line.payload
        if payload.type in _STARTS:
            yield self.close(None)
            self._turn_id, self._marked = payload.turn_id, True
        elif payload.type in _ENDS:
            yield self.close(_ENDS[payload.type])
        elif payload.type in _CALLS:
            self._answer = None
        elif line.type == "turn_context":
            if self._answer and not self._marked:
                yield self.close(None)
            if self._turn.messages:
                self._turn.visited.add(self._turn.cwd)
            self._turn.cwd = payload.cwd or self._turn.cwd
        elif payload.role == "user" and (text := _typed(payload)):
            if not self._marked:
                yield self.close(None)
            self._turn.add(self._answer)
            self._answer = None
            self._turn.add(self._message("user", text, line))
        elif payload.role == "assistant" and payload.phase != "commentary":
            self._answer = self._message("assistant", "".join(block.text for block in payload.content), line)

    def close(self, outcome: str | None) -> Turn:
        turn = self._turn
        turn.add(self._answer)
        turn.outcome = outcome or ("completed" if self._answer else None)
        self._turn = Turn(turn.session, turn.cwd, turn.parent)
        self._turn_id, self._marked, self._answer = None, False, None
        return turn.answers_only() if turn.parent else turn

    def _message(self, role: Role, text: str, line: _Line) -> HistoryMessage:
        return HistoryMessage(
            self._turn_id and f"{self._turn_id}.{len(self._turn.messages)}", role, text, line.timestamp
        )


def _typed(payload: _Payload) -> str:
    """Newer versions say where each block came from; in older ones only its wrapping tells."""
    kinds = (payload.provenance and payload.provenance.content_item_kinds) or []
    texts = (
        earlier_text(block.text)
        for block, kind in zip_longest(payload.content, kinds[: len(payload.content)])
        if (kind in (None, "unknown") or kind.startswith("user.")) and not block.text.startswith(_ATTACHED)
    )
    return "\n".join(filter(None, texts))
