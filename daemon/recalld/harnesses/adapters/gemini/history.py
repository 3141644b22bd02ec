"""Gemini CLI: a chat file for each session under tmp/PROJECT/chats, and one for each subagent a folder further down."""

import hashlib
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import BaseModel, TypeAdapter

from recalld.capture.turns import UNDONE
from recalld.client import layout
from recalld.client.exclusions import Exclusions
from recalld.harnesses.adapters.gemini.chat import ChatReader, ChatTurn, report_of
from recalld.harnesses.history.fields import HistoryId, HistoryTime
from recalld.harnesses.history.lines import files_under, records
from recalld.harnesses.history.records import Damage, SessionFile, Turn, UnreadableHistory
from recalld.harnesses.words.json_values import parsed
from recalld.harnesses.words.tool_results import tool_use_of

_TYPES = ("user", "gemini", "info", "warning", "error")
_CHANGES = ("$set", "$patch", "$rewindTo")
_TIME: TypeAdapter[HistoryTime] = TypeAdapter(HistoryTime)


class _Header(BaseModel):
    sessionId: HistoryId
    kind: str | None = None


class _Call(BaseModel):
    id: HistoryId
    timestamp: HistoryTime | None = None


class _Message(BaseModel):
    id: HistoryId
    timestamp: HistoryTime
    content: str | list[Any] | None = None
    toolCalls: list[_Call] | None = None


def sources(folder: Path, damage: Damage) -> list[SessionFile]:
    """Older versions wrote one JSON value. Resuming such a session copies it to a file of lines."""
    projects, exclusions = _projects(folder), Exclusions(layout.home())
    found = []
    for file in files_under(folder / "tmp", 3, "*.json*", damage):
        project, *below = file.relative_to(folder / "tmp").parts
        is_current = file.suffix == ".jsonl" or (file.suffix == ".json" and not file.with_suffix(".jsonl").exists())
        if is_current and below[:1] == ["chats"]:
            cwd = _marked_root(folder / "tmp" / project) or projects.get(project)
            found.append(SessionFile(file, _turns(file, cwd, damage, exclusions)))
    return found


def _projects(folder: Path) -> dict[str, str]:
    """Each project's folder by its name under tmp, which in older versions was a hash."""
    with suppress(OSError):
        match parsed((folder / "projects.json").read_bytes()):
            case {"projects": dict(names)}:
                hashed = {hashlib.sha256(root.encode(errors="replace")).hexdigest(): root for root in names}
                return hashed | {str(name): root for root, name in names.items()}
    return {}


def _marked_root(project: Path) -> str | None:
    with suppress(OSError, ValueError):
        return (project / ".project_root").read_text("utf-8").strip()
    return None


def _checked(damage: Damage, line: dict[str, Any]) -> dict[str, Any]:
    if line.get("type") in _TYPES:
        _Message.model_validate(line)
    elif "sessionId" in line:
        _Header.model_validate(line)
    elif line.keys().isdisjoint(_CHANGES):
        damage.unknown[f"gemini: {line.get('type') or next(iter(line), None)!s:.80}"] += 1
    return line


def _lines(file: Path, damage: Damage) -> Iterator[dict[str, Any]]:
    if file.suffix == ".jsonl":
        yield from records(file, damage, partial(_checked, damage))
        return
    if not (isinstance(whole := parsed(file.read_bytes()), dict) and isinstance(whole.get("messages"), list)):
        raise UnreadableHistory("it is not the JSON of a chat")
    for line in (whole, *whole["messages"]):
        try:
            yield _checked(damage, dict(line))
        except (ValueError, TypeError):
            damage.lines[file] += 1


def _turns(file: Path, cwd: str | None, damage: Damage, exclusions: Exclusions) -> Iterator[Turn]:
    lines, reader = _lines(file, damage), ChatReader(str(file))
    if (header := next(lines, None)) is None:
        return
    if not isinstance(session := header.get("sessionId"), str):
        raise UnreadableHistory("its first line, which names the session, is damaged")
    for line in lines:
        reader.read(line)
    parent = file.parent.name if header.get("kind") == "subagent" else None
    undone = set(reader.undone)
    for read in filter(None, [report_of(reader)]) if parent else reader.turns.values():
        turn = Turn(session, cwd, parent, outcome=UNDONE if read.id in undone else read.outcome, id=read.id)
        yield _filled(turn, read, exclusions)


def _filled(turn: Turn, read: ChatTurn, exclusions: Exclusions) -> Turn:
    for key, (said, timestamp) in read.messages.items():
        turn.hear(key, said, _TIME.validate_python(timestamp))
    turn.tool_use = tool_use_of(read.results.values(), turn.cwd, exclusions)
    return turn
