"""The edits and commands in a Codex rollout.

A paginated rollout has an item for each, even for one that a script of the model's ran. An older one has the model's
calls and their outputs, and perhaps an event for each patch.
"""

# Importing pathlib would slow every hook.
# ruff: noqa: PTH118, PTH119
from __future__ import annotations

import os
import re

from recalld.harnesses.words.json_values import parsed
from recalld.harnesses.words.tool_results import ToolResult

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_SHELLS = ("bash", "sh", "zsh", "dash", "ksh", "fish")
_SHELL_TOOLS = ("exec_command", "shell", "shell_command", "container.exec")
_PATCH_COMMAND = r"""\s*(?:cd\s+("[^"]+"|'[^']+'|\S+)\s*&&\s*)?apply_?patch\s"""
_PATCHED_FILE = r"(?m)^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.*\S)"
_EXIT_CODE = r"(?m)^(?:Exit code:|Process exited with code) (-?\d+)$"
_RUNNING = r"(?m)^Process running with session ID (\d+)$"


def has_items(header: object) -> bool:
    """Given a `session_meta` payload."""
    return isinstance(header, dict) and header.get("history_mode") == "paginated"


class CodexTools:
    """Reads the lines of one turn in order."""

    def __init__(self, is_itemised: bool) -> None:
        self._is_itemised = is_itemised
        self._waiting: dict[str, tuple[ToolResult, list[int]]] = {}
        """By the id of a call, or the number of a process that outlasted its call."""
        self._polls: dict[str, tuple[str, int]] = {}
        """By the id of a call of `write_stdin`, its process and its place."""

    @property
    def marks(self) -> tuple[bytes, ...]:
        """A line with a result holds one of these."""
        return (
            (b'"CommandExecution"', b'"FileChange"') if self._is_itemised else (b'_call_output"', b'"patch_apply_end"')
        )

    def places(self) -> list[int]:
        """Those of the lines that a later reader must be given again, to know the calls that have no result yet."""
        polls = [place for _, place in self._polls.values()]
        return sorted({*polls, *(place for _, places in self._waiting.values() for place in places)})

    def read(self, line: dict[str, Any], turn: str | None, place: int = 0) -> list[ToolResult]:
        payload, result = line["payload"], None
        call = str(payload.get("call_id"))
        match payload:
            case {"turn_id": str(own)} if turn and own != turn:  # A process can outlast the turn that started it.
                pass
            case {"item": {"type": "FileChange"} as patch} | ({"type": "patch_apply_end"} as patch):
                self._waiting.pop(call, None)
                result = _patched(patch)
            case {"item": {"type": "CommandExecution"} as item} if self._is_itemised:
                result = _executed(item, payload.get("started_at_ms"))
            case _ if self._is_itemised:
                pass
            case {"type": "function_call_output" | "custom_tool_call_output", "output": str(output)}:
                result = self._answered(call, output, place)
            case {"name": "write_stdin", "arguments": arguments} if isinstance(asked := parsed(arguments), dict):
                self._polls[call] = str(asked.get("session_id")), place
            case _ if expected := _expected_of(payload):
                expected.times = [line.get("timestamp")]
                self._waiting[call] = expected, [place]
        if not result:
            return []
        result.times = [*result.times, line.get("timestamp")]
        return [result]

    def _answered(self, call: str, output: str, place: int) -> ToolResult | None:
        poll = self._polls.pop(call, None)
        if not (waiting := self._waiting.pop(poll[0] if poll else call, None)):
            return None
        result, places = waiting
        code, process = _state_in(output)
        if code is None:
            if poll:
                self._waiting[poll[0]] = waiting
            elif process:
                self._waiting[process] = result, [*places, place]
            return None
        result.ok = code == 0
        return result if result.ok or result.command else None


def _patched(patch: dict[str, Any]) -> ToolResult | None:
    is_applied = patch.get("status") == "completed" or patch.get("success") is True
    if not (is_applied and isinstance(changes := patch.get("changes"), dict)):
        return None
    moves = [change.get("move_path") for change in changes.values() if isinstance(change, dict)]
    return ToolResult(None, [*sorted(changes), *sorted(path for path in moves if isinstance(path, str))])


def _executed(item: dict[str, Any], started_ms: object) -> ToolResult | None:
    """What the person ran with `!` is not the agent's work, and a negative code is that of a process that was ended."""
    code, folder = item.get("exit_code"), item.get("cwd")
    is_own = item.get("source") not in ("user_shell", "unified_exec_interaction")
    if not (is_own and item.get("status") in ("completed", "failed") and isinstance(code, int) and code >= 0):
        return None
    if isinstance(folder, str) and folder.startswith("file://"):
        folder = _unquoted(folder.removeprefix("file://"))
    result = _of_command(item.get("command"), folder)
    if not result or (code and not result.command):
        return None
    result.ok, result.times = code == 0, [started_ms / 1000] if isinstance(started_ms, int) else []
    return result


def _expected_of(call: dict[str, Any]) -> ToolResult | None:
    match call:
        case {"type": "local_shell_call", "action": dict(action)}:
            return _of_command(action.get("command"), action.get("working_directory"))
        case {"name": "apply_patch", "input": str(patch)}:
            return ToolResult(None, re.findall(_PATCHED_FILE, patch))
        case {"name": name, "arguments": text} if name in (*_SHELL_TOOLS, "apply_patch"):
            match parsed(text):
                case {"input": str(patch)} if name == "apply_patch":
                    return ToolResult(None, re.findall(_PATCHED_FILE, patch))
                case dict(arguments):
                    return _of_command(arguments.get("cmd") or arguments.get("command"), arguments.get("workdir"))
    return None


def _of_command(command: object, folder: object) -> ToolResult | None:
    match command:
        case str():
            pass
        case [str(shell), "-c" | "-lc", str(script)] if os.path.basename(shell) in _SHELLS:
            command = script
        case ["apply_patch" | "applypatch", str(patch)]:
            return ToolResult(folder, re.findall(_PATCHED_FILE, patch))
        case [_, *_]:
            import shlex  # Few calls need it.

            command = shlex.join(map(str, command))
        case _:
            return None
    if "*** Begin Patch" in command and (patching := re.match(_PATCH_COMMAND, command)):
        within = (patching[1] or "").strip("'\"")
        return ToolResult(folder, [os.path.join(within, path) for path in re.findall(_PATCHED_FILE, command)])
    return ToolResult(folder, command=command)


def _state_in(output: str) -> tuple[int | None, str | None]:
    """The exit code, or else the number of the process that goes on. A call that was refused has neither."""
    match parsed(output) if output.startswith("{") else None:
        case {"metadata": {"exit_code": int(code)}}:
            return code, None
    heading, has_run, _ = output.partition("Output:\n")  # What follows is the command's own, and could say anything.
    exited, running = (re.search(pattern, heading) if has_run else None for pattern in (_EXIT_CODE, _RUNNING))
    return int(exited[1]) if exited else None, running[1] if running else None


def _unquoted(path: str) -> str:
    if "%" not in path:
        return path
    from urllib.parse import unquote  # Few calls need it.

    return unquote(path)
