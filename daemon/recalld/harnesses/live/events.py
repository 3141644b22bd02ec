"""The events that hooks publish. `Session.publish` adds the session, and the call's turn unless one is given."""

from __future__ import annotations

import zlib

from recalld.harnesses.words.said import Said
from recalld.harnesses.words.tool_results import tool_use_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence
    from typing import Any

    from recalld.client.exclusions import Exclusions
    from recalld.harnesses.words.tool_results import ToolResult


class Heard:
    """What one hook call amounts to. `prompt` is what memory is searched for.

    Without one nothing is injected, unless the call `starts_subagent`, which is given what stands. An agent that
    `has_lost_context` may be given again what it had.
    """

    def __init__(
        self,
        events: list[dict[str, Any]],
        prompt: str = "",
        starts_subagent: bool = False,
        has_lost_context: bool = False,
    ) -> None:
        self.events = events
        self.prompt = prompt
        self.starts_subagent = starts_subagent
        self.has_lost_context = has_lost_context


def prompted(said: Sequence[Said]) -> list[dict[str, Any]]:
    """A prompt that the harness made is only counted."""
    made = message(Said("user", "")) | {"synthetic": True}
    return [_start(), *([*map(message, said)] or [made])]


def prompted_in_parts(said: Sequence[Said]) -> list[dict[str, Any]]:
    """For a prompt that can have the same text twice."""
    start, *messages = prompted(said)
    return [start, *(numbered(messages) if len(messages) > 1 else messages)]


def logged(lines: Iterable[tuple[str, str | None, Sequence[Said]]]) -> list[dict[str, Any]]:
    """A turn's start, and its words from a history. Each line is given as its id, its time and what it says."""
    events = [_start()]
    for line, time, said in lines:
        events += [message(one) | {"id": f"{line}.{number}", "time": time} for number, one in enumerate(said)]
    return events


def completed(answer: str | None) -> list[dict[str, Any]]:
    return [*([message(Said("assistant", answer))] if answer else []), end("completed")]


def message(said: Said) -> dict[str, Any]:
    """The text is part of the id, since a turn can be steered by more prompts, or prolonged by another hook."""
    checksum = zlib.crc32(said.text.encode(errors="replace"))
    event: dict[str, Any] = {"type": "message", "id": f"{said.role}.{checksum:08x}", "role": said.role}
    return event | {"text": said.text} | ({"pasted": True} if said.pasted else {})


def worked(results: Sequence[ToolResult], folder: str | None, exclusions: Exclusions) -> list[dict[str, Any]]:
    """A message without text. The time is part of the id, since a turn can do the same work again."""
    if not (fields := tool_use_of(results, folder, exclusions).fields()):
        return []
    time = local_time_of(results[-1].times[-1])
    checksum = zlib.crc32(ascii([time, fields]).encode())
    return [message(Said("assistant", "")) | {"id": f"work.{checksum:08x}", "time": time} | fields]


def withdrawn(said: Said) -> dict[str, Any]:
    """Takes back a message of the turn."""
    event = message(said)
    return event | {"id": f"{event['id']}.undone", "undone": True}


def numbered(messages: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Two questions can get the same answer, so the text alone makes no id."""
    return [one | {"id": f"{one['id']}.{number}"} for number, one in enumerate(messages)]


def end(reason: str) -> dict[str, Any]:
    return {"type": "turn/end", "id": reason, "reason": reason}


def undone(turn: str) -> dict[str, Any]:
    """Withdraws an earlier turn of the session."""
    return end("aborted") | {"id": "undone", "turn": turn, "undone": True}


def local_time_of(timestamp: object) -> str | None:
    """A transcript's time in this machine's zone. None unless the daemon would take it."""
    from datetime import datetime  # Few calls need it.

    try:
        written = datetime.fromisoformat(str(timestamp)).astimezone()
    except (ValueError, OverflowError, OSError):
        return None
    return written.isoformat() if 1970 < written.year < 9000 else None


def _start() -> dict[str, Any]:
    return {"type": "turn/start", "id": "start"}
