"""What the readers give."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path

from recalld.harnesses.words.said import Said
from recalld.harnesses.words.tool_use import ToolUse
from recalld.memory.types import Role


@dataclass(frozen=True)
class HistoryMessage:
    """A message from a harness's history."""

    id: str | None
    """None where the harness has no lasting id."""
    role: Role
    text: str
    time: datetime
    pasted: bool = False


@dataclass
class Turn:
    """A turn from a harness's history."""

    session: str
    cwd: str | None
    parent: str | None = None
    messages: list[HistoryMessage] = field(default_factory=list)
    outcome: str | None = None
    """None if the history does not show its end. `ABORTED`, `INTERRUPTED` and `UNDONE` are in `capture.turns`."""
    id: str | None = None
    """The `turn` under which live capture publishes it, where the history shows that."""
    misread: list[HistoryMessage] = field(default_factory=list)
    """What 0.1.0 stored as the person's, live or by backfill, and should not have stored in that form."""
    visited: set[str | None] = field(default_factory=set)
    """The folders that it was in, and the one that its session was launched in."""
    branch: str | None = None
    tool_use: ToolUse = field(default_factory=ToolUse)

    @property
    def first(self) -> HistoryMessage:
        return (self.messages or self.misread)[0]

    def add(self, message: HistoryMessage | None) -> None:
        if message and message.text.strip():
            self.messages.append(message)

    def hear(self, line: str | None, said: Sequence[Said], time: datetime, earlier: Iterable[str] = ()) -> None:
        """Add the messages of one line. `line` is its id, and `earlier` is what 0.1.0 made of it."""
        for number, one in enumerate(said):
            own_id = f"{line}+{number}" if line and number else line
            self.add(HistoryMessage(own_id, one.role, one.text, time, one.pasted))
        typed = [one.text.split() for one in said if one.role == "user" and not one.pasted]
        wrong = (text for text in dict.fromkeys(earlier) if text.strip() and text.split() not in typed)
        self.misread += [HistoryMessage(line, "user", text, time) for text in wrong]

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
    unknown: Counter[str] = field(default_factory=Counter)
    """By harness and kind, such as `codex: event_msg/x`, the lines that a reader does not know and passed over."""


class UnreadableHistory(OSError):
    """A history that cannot be read at all. The message gives the cause."""


@dataclass(frozen=True)
class SessionFile:
    """One session's history."""

    file: Path
    turns: Iterator[Turn]
    """Nothing is read until they are asked for."""
