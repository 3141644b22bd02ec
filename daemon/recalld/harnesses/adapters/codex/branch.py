"""The branch of a Codex turn. A rollout names only the one that its session started on."""

import re
from collections.abc import Iterable
from typing import Any

from recalld.harnesses.words.tool_results import ToolResult

_SWITCH = re.compile(r"(?:^|[;&|\n])\s*(?:git (checkout|switch)|gh pr checkout)\b([^;&|\n]*)")
_CREATES = re.compile(r"-q?[bBcC]")
_NAME = re.compile(r"\w[\w./-]*")


def branch_in(header: dict[str, Any]) -> str | None:
    match header:
        case {"git": {"branch": str(branch)}}:
            return branch
    return None


def branch_after(branch: str | None, results: Iterable[ToolResult]) -> str | None:
    """None once a command may have gone to a branch that it does not plainly name."""
    for result in results:
        for verb, arguments in _SWITCH.findall(result.command):
            words = arguments.split()
            if "--" in words or words == ["."]:  # It restores files.
                continue
            names = [word for word in words if not word.startswith("-")]
            is_plain = any(map(_CREATES.fullmatch, words)) or (verb == "switch" and words == names)
            branch = names[0] if result.ok and is_plain and names and _NAME.fullmatch(names[0]) else None
    return branch
