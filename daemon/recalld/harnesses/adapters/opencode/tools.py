"""The files and commands in OpenCode's tool calls."""

from __future__ import annotations

from datetime import datetime

from recalld.harnesses.adapters.opencode.database import is_time
from recalld.harnesses.words.json_values import objects_in
from recalld.harnesses.words.tool_results import ToolResult

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_TIMED_OUT = "<shell_metadata>\nshell tool terminated command after exceeding timeout"


def local_time(milliseconds: int) -> datetime:
    return datetime.fromtimestamp(milliseconds / 1000).astimezone()


def times_of(tool: dict[str, Any], otherwise: int) -> tuple[int, int]:
    """When the call began, and when it ended."""
    match tool:
        case {"state": {"time": {"start": start, "end": end}}} if is_time(start) and is_time(end):
            return start, end
    return otherwise, otherwise


def result_of(tool: dict[str, Any], otherwise: int) -> ToolResult | None:
    """None unless it is an edit that took effect, or a command that ran to its end or out of time."""
    match tool:
        case {"tool": name, "state": {"status": "completed", "input": {**given}, "metadata": {**noted}} as state}:
            if result := _result(name, given, noted, state.get("output")):
                result.times = [local_time(time).isoformat() for time in times_of(tool, otherwise)]
                return result
    return None


def _result(name: object, given: dict[Any, Any], noted: dict[Any, Any], output: object) -> ToolResult | None:
    match name, given, noted:
        case "bash", {"command": str(command)}, {"exit": code} if code is not None or _TIMED_OUT in str(output):
            return ToolResult(given.get("workdir"), command=command, ok=code == 0)
        case "edit" | "multiedit" | "write", {"filePath": file}, _:
            return ToolResult(None, [file])
        case "apply_patch", _, {"files": [*changes]}:
            changes = objects_in(changes)
            return ToolResult(None, [change.get(key) for change in changes for key in ("filePath", "movePath")])
    return None
