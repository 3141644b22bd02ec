"""The edits and commands in Copilot's log."""

from __future__ import annotations

import re

from recalld.harnesses.words.json_values import objects_in
from recalld.harnesses.words.tool_results import ToolResult

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# Copilot ends a command's output with one of these. What comes before is the command's own, and could say anything.
_EXITED = r"<(?:shellId: \S+ completed|exited) with exit code (\d+)>\s*\Z"
_RUNNING = r"<command [^<>]*?shellId: ([^\s>]+)[^<>]*>\s*\Z"
_ENDING_CHARS = 1000


class CopilotTools:
    """Pairs one turn's tool calls with their results."""

    def __init__(self) -> None:
        self.results: list[ToolResult] = []
        self._calls: dict[str, tuple[object, dict[str, Any], object]] = {}
        self._running: dict[str, ToolResult] = {}
        """By the id of their shell."""

    def started(self, call: dict[str, Any], time: object) -> None:
        if isinstance(arguments := call.get("arguments"), dict):
            self._calls[str(call.get("toolCallId"))] = call.get("toolName"), arguments, time

    def completed(self, outcome: dict[str, Any], folder: str | None, time: object) -> None:
        """Every command starts in the session's folder: a `cd` does not last."""
        tool, arguments, started = self._calls.pop(str(outcome.get("toolCallId")), (None, {}, None))
        result = ToolResult(folder, _edited(tool, arguments, outcome))
        result.times = [started, time]
        if result.files:
            self.results.append(result)
        elif tool == "read_bash":
            self.exited(arguments.get("shellId"), _exit_code(outcome), time)
        elif tool == "bash" and isinstance(command := arguments.get("command"), str):
            result.command = command
            if (code := _exit_code(outcome)) is not None:
                result.ok = code == 0
                self.results.append(result)
            elif running := re.search(_RUNNING, _ending(outcome)):
                self._running[running[1]] = result

    def exited(self, shell: object, code: object, time: object) -> None:
        """For a command that went on in the background."""
        if isinstance(code, int) and (result := self._running.pop(str(shell), None)):
            result.ok, result.times = code == 0, [*result.times, time]
            self.results.append(result)


def _edited(tool: object, arguments: dict[str, Any], outcome: dict[str, Any]) -> list[object]:
    if isinstance(edits := outcome.get("fileEdits"), list):
        return [edit.get("path") for edit in objects_in(edits)]
    # `fileEdits` is recent, and marked as experimental.
    return [arguments.get("path")] if tool in ("create", "edit") and outcome.get("success") else []


def _exit_code(outcome: dict[str, Any]) -> int | None:
    match outcome:
        case {"shellExecution": {"exitCode": int(code)}}:
            return code
    return int(exited[1]) if (exited := re.search(_EXITED, _ending(outcome))) else None


def _ending(outcome: dict[str, Any]) -> str:
    match outcome:
        case {"result": {"content": str(output)}}:
            return output[-_ENDING_CHARS:]
    return ""
