"""The edits and commands that a transcript shows, and what of them may be kept for their turn."""

# Importing pathlib would slow every hook.
# ruff: noqa: PTH117, PTH118
from __future__ import annotations

import os

from recalld.harnesses.words.tool_use import ToolUse

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence

    from recalld.client.exclusions import Exclusions


class ToolResult:
    """An edit of `files` that took effect, or a `command` that has ended."""

    __slots__ = ("command", "files", "folder", "ok", "times")

    def __init__(self, folder: object, files: Sequence[object] = (), command: str = "", ok: bool = True) -> None:
        self.folder = folder if isinstance(folder, str) else ""
        """Where it ran. It may be relative to the session's folder."""
        self.files = files
        self.command = command
        self.ok = ok
        self.times: Sequence[object] = ()
        """When it began and when it ended, each as a transcript's timestamp or in seconds since the epoch."""


def tool_use_of(results: Iterable[ToolResult], session_folder: str | None, exclusions: Exclusions) -> ToolUse:
    """A turn can outlast a pause, and a call can name a folder of its own, so each result is judged by itself."""
    tool_use, base = ToolUse(), os.path.normpath(session_folder) if session_folder else ""
    is_ignored: dict[str, bool] = {}
    for result in results:
        folder = os.path.normpath(os.path.join(base, result.folder)) if result.folder else base
        if folder not in is_ignored:
            is_ignored[folder] = "\0" in folder or exclusions.ignores(folder)
        if is_ignored[folder] or any(_was_paused(time, exclusions) for time in result.times):
            continue
        for file in result.files:
            tool_use.edited(file, folder)
        if command := result.command.strip():
            tool_use.ran(_as_run_from(base, folder, command), result.ok)
    return tool_use


def _as_run_from(base: str, folder: str, command: str) -> str:
    if folder == base or not os.path.isabs(base) or command.startswith("cd /"):
        return command
    from recalld.harnesses.words.command_folder import in_folder  # Few calls need it.

    return in_folder(command, folder, base)


def _was_paused(timestamp: object, exclusions: Exclusions) -> bool:
    from datetime import datetime  # Few calls need it.

    try:
        epoch = timestamp if isinstance(timestamp, float) else datetime.fromisoformat(str(timestamp)).timestamp()
        return exclusions.paused_at(epoch)
    except (ValueError, OverflowError, OSError):
        return False
