"""What the readers give."""

import os
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, StringConstraints

from recalld.memory.types import Role


def _local(time: datetime) -> datetime:
    """Harnesses write UTC or a bare number, but an evening's work should be remembered as an evening's."""
    return time.astimezone() if not time.utcoffset() else time


def _as_blocks(content: Any) -> Any:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content or []


class ContentBlock(BaseModel):
    type: str = ""
    text: str = ""


def _plausible(time: datetime) -> datetime:
    if not 1970 <= time.year < 9000:
        raise ValueError("not a plausible time")
    return time


Blocks = Annotated[list[ContentBlock], BeforeValidator(_as_blocks)]
HistoryId = Annotated[str, StringConstraints(pattern=r"[^\s\x1c-\x1f]", max_length=500)]
HistoryTime = Annotated[datetime, AfterValidator(_plausible), AfterValidator(_local)]


@dataclass(frozen=True)
class HistoryMessage:
    id: str | None
    """None where the harness has no lasting id."""
    role: Role
    text: str
    time: datetime


@dataclass
class Turn:
    session: str
    cwd: str | None
    parent: str | None = None
    messages: list[HistoryMessage] = field(default_factory=list)
    outcome: str | None = None
    """None if the history does not show its end."""
    visited: set[str | None] = field(default_factory=set)
    """The folders that it was in, and the one that its session was launched in."""

    def add(self, message: HistoryMessage | None) -> None:
        if message and message.text.strip():
            self.messages.append(message)

    def answers_only(self) -> "Turn":
        """For a subagent, whose task was written by a model."""
        return replace(self, messages=[message for message in self.messages if message.role == "assistant"])


@dataclass
class Damage:
    lines: Counter[Path] = field(default_factory=Counter)
    """By file, how many lines, rows or compressed frames were skipped."""
    unreadable: dict[Path, str] = field(default_factory=dict)
    """The files and folders that could not be read, each with the cause."""


class UnreadableHistory(Exception):
    """The message gives the cause."""


@dataclass(frozen=True)
class SessionFile:
    """One session's history."""

    file: Path
    turns: Callable[[], Iterator[Turn]]


def text_of(blocks: list[ContentBlock]) -> str:
    return "\n\n".join(block.text for block in blocks if block.type == "text").strip()


def files_under(folder: Path, depth: int, pattern: str, damage: Damage) -> list[Path]:
    """The matching files at most `depth` folders down. A glob would hide a folder that it cannot read."""

    def note(error: OSError) -> None:
        if not isinstance(error, FileNotFoundError):
            damage.unreadable[Path(error.filename)] = error.strerror or str(error)

    found = []
    for parent, folders, names in os.walk(folder, onerror=note, followlinks=True):
        if len(Path(parent).relative_to(folder).parts) == depth:
            folders.clear()
        found += [file for name in names if (file := Path(parent, name)).match(pattern) and file.is_file()]
    return sorted(found)
