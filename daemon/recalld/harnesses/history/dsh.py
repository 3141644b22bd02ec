"""DeepSeek Harness: one log of events for each session. The rules are those of the plugin."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from recalld.harnesses.history.fields import Blocks, HistoryId, HistoryTime, text_of
from recalld.harnesses.history.lines import files_under, records
from recalld.harnesses.history.records import Damage, HistoryMessage, SessionFile, Turn, UnreadableHistory

_LOG = re.compile(r"session(?:\.v(\d{1,6}))?\.jsonl(?:\.zstd)?")
_EVENTS = ("turn/start", "user/message", "assistant/message", "turn/end", "session/end-seed")
_NARRATION_BYTES = 300


class _Header(BaseModel):
    id: HistoryId
    createdAt: HistoryTime | None = None
    cwd: str | None = None
    isSeeded: bool = False
    origin: str | None = None
    parentSession: HistoryId | None = None


class _Kind(BaseModel):
    kind: HistoryId


class _Body(BaseModel):
    content: Blocks = []
    source: _Kind | None = None


class _Data(_Body):
    turn: int | None = None
    message: _Body = _Body()
    reason: _Kind | None = None
    interrupted: Any = None
    inherited: Any = None


class _Event(BaseModel):
    type: str
    seq: int
    time: HistoryTime
    data: _Data = _Data()
    surfaceOp: Any = "append"


def sources(home: Path, damage: Damage) -> list[SessionFile]:
    """A log that was migrated to a newer format leaves the older one beside it."""
    logs = [
        (int(name[1] or 0), file)
        for file in files_under(home / "sessions", 2, "session*", damage)
        if (name := _LOG.fullmatch(file.name))
    ]
    newest = {file.parent: file for _, file in sorted(logs)}
    return [SessionFile(file, _turns(file, damage)) for file in newest.values()]


def _parse(line: dict[str, Any]) -> _Header | _Event | None:
    if line.get("type") in _EVENTS:
        return _Event.model_validate(line)
    return _Header.model_validate(line) if "seq" not in line and "id" in line else None


def _turns(file: Path, damage: Damage) -> Iterator[Turn]:
    lines = records(file, damage, _parse)
    if (header := next(lines, None)) is None:
        return
    if not isinstance(header, _Header):
        raise UnreadableHistory("its first line, which names the session and its folder, is damaged")
    inherited = _last_inherited(file, header) if header.isSeeded else -1
    subagent = header.origin == "subagent"
    fresh = partial(Turn, header.id, header.cwd, header.parentSession if subagent else None)
    turn, number = fresh(), None
    for event in lines:
        if isinstance(event, _Header) or event.seq <= inherited:
            continue
        if event.data.turn is not None:  # The number tells turns apart even where a start or an end is lost.
            if number not in (None, event.data.turn):
                yield turn
                turn = fresh()
            number = event.data.turn
        turn.add(_message(event, subagent))
        if event.type == "turn/end":
            turn.outcome = event.data.reason.kind if event.data.reason else "completed"
            yield turn
            turn, number = fresh(), None
    yield turn


def _last_inherited(file: Path, header: _Header) -> int:
    """A fork's log opens with a copy of its parent's."""
    last = -1
    for event in records(file, Damage(), _parse):
        if isinstance(event, _Event) and (event.data.inherited or (header.createdAt and event.time < header.createdAt)):
            last = event.seq
    return last


def _message(event: _Event, subagent: bool) -> HistoryMessage | None:
    data = event.data
    if event.surfaceOp != "append":
        return None
    if event.type == "user/message" and data.source and data.source.kind == "user" and not subagent:
        return HistoryMessage(str(event.seq), "user", text_of(data.content), event.time)
    if event.type == "assistant/message" and not data.interrupted:
        text = text_of(data.message.content)
        calls_tool = any(block.type == "tool-call" for block in data.message.content)
        if not calls_tool or len(text.encode(errors="replace")) >= _NARRATION_BYTES:
            return HistoryMessage(str(event.seq), "assistant", text, event.time)
    return None
