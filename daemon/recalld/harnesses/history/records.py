"""What the readers give."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path

from recalld.memory.types import Role


@dataclass(frozen=True)
class HistoryMessage:
    """A message from a harness's history."""

    id: str | None
    """None where the harness has no lasting id."""
    role: Role
    text: str
    time: datetime


@dataclass
class Turn:
    """A turn from a harness's history."""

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
        """For a subagent, whose task was written by an agent."""
        return replace(self, messages=[message for message in self.messages if message.role == "assistant"])


@dataclass
class Damage:
    """A tally of what could not be read."""

    lines: Counter[Path] = field(default_factory=Counter)
    """By file, how many lines, rows or compressed frames were skipped."""
    unreadable: dict[Path, str] = field(default_factory=dict)
    """The files and folders that could not be read, each with the cause."""


class UnreadableHistory(OSError):
    """A history that cannot be read at all. The message gives the cause."""


@dataclass(frozen=True)
class SessionFile:
    """One session's history."""

    file: Path
    turns: Iterator[Turn]
    """Nothing is read until they are asked for."""
