"""Pair Claude Code's calls of its editing and shell tools with their results."""

from __future__ import annotations

import re

from recalld.harnesses.adapters.claude_code.replies import blocks_in, text_in
from recalld.harnesses.words.tool_results import ToolResult

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

    from recalld.harnesses.adapters.claude_code.lines import ClaudeEntry

_PATH_ARGUMENTS = {"Edit": "file_path", "MultiEdit": "file_path", "Write": "file_path", "NotebookEdit": "notebook_path"}
# A subagent's lines have no `toolUseResult`, so the text must tell as well.
_IN_BACKGROUND = ("Command running in background", "Command did not complete within", "Command was manually background")
# `grep` and `diff` can exit with 1 and be no error to Claude Code. That shows neither success nor failure.
_UNDECIDED = ("interrupted", "returnCodeInterpretation")
_NOTIFICATION = r"(?s)<task-notification>.{0,200}?<tool-use-id>([^<]+)<.{0,5000}?<status>(\w+)<"


class ClaudeTools:
    """Reads a transcript's entries in order. A call counts only if its result comes within its turn."""

    def __init__(self) -> None:
        self._waiting: dict[str, tuple[ToolResult, int]] = {}
        self._unanswered: dict[str, ToolResult] = {}
        """The waiting calls that have not gone into the background."""

    def places(self) -> list[int]:
        """Those of the lines that a later reader must be given again, to know the calls that have no result yet."""
        return sorted({place for _, place in self._waiting.values()})

    def resume(self, entries: Iterable[tuple[ClaudeEntry, int]]) -> None:
        """Take the lines at an earlier reader's `places`."""
        for entry, place in entries:
            self.read(entry, place)
        self._unanswered.clear()

    def read(self, entry: ClaudeEntry, place: int = 0) -> list[ToolResult]:
        match entry.kind:
            case "prompt":
                self._waiting, self._unanswered = {}, {}
            case "work":
                for call in blocks_in(entry.line["message"]["content"], "tool_use"):
                    if expected := _expected_of(call, entry.line.get("cwd")):
                        expected.times = [entry.line.get("timestamp")]
                        self._waiting[str(call.get("id"))] = expected, place
                        self._unanswered[str(call.get("id"))] = expected
            case "reply" if self._waiting:
                return self._replied(entry.line)
            case "queued" if self._waiting and (told := re.match(_NOTIFICATION, entry.text)):
                return self._ended(told[1], {"completed": True, "failed": False}.get(told[2]), entry.line)
        return []

    def _replied(self, line: dict[str, Any]) -> list[ToolResult]:
        results = []
        details = line["toolUseResult"] if isinstance(line.get("toolUseResult"), dict) else {}
        for block in blocks_in(line["message"]["content"], "tool_result"):
            if (call := str(block.get("tool_use_id"))) not in self._waiting:
                continue
            self._unanswered.pop(call, None)
            text = text_in(block.get("content"))
            if not self._waiting[call][0].command:
                results += self._ended(call, None if block.get("is_error") or details.get("error") else True, line)
            elif block.get("is_error"):  # Without an exit code it was refused.
                has_failed = text.startswith("Exit code ") and "[Request interrupted by user" not in text
                results += self._ended(call, False if has_failed else None, line)
            elif not (details.get("backgroundTaskId") or text.startswith(_IN_BACKGROUND)):
                results += self._ended(call, None if any(map(details.get, _UNDECIDED)) else True, line)
        if isinstance(folder := line.get("cwd"), str):  # A message's calls run one by one, each where the last ended.
            for later in self._unanswered.values():
                later.folder = folder
        return results

    def _ended(self, call: str, ok: bool | None, line: dict[str, Any]) -> list[ToolResult]:
        if not (waiting := self._waiting.pop(call, None)) or ok is None:
            return []
        result = waiting[0]
        result.ok, result.times = ok, [*result.times, line.get("timestamp")]
        return [result]


def _expected_of(call: dict[str, Any], folder: object) -> ToolResult | None:
    match call:
        case {"name": "Bash", "input": {"command": str(command)}} if command:
            return ToolResult(folder, command=command)
        case {"name": str(name), "input": dict(arguments)} if name in _PATH_ARGUMENTS:
            return ToolResult(folder, [arguments.get(_PATH_ARGUMENTS[name])])
    return None
