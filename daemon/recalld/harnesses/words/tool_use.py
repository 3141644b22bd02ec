"""What a turn's tool calls come to: the files that it edited and the commands that it ran."""

# Importing pathlib would slow every hook.
# ruff: noqa: PTH118
from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class ToolUse:
    """The edits that took effect, and the commands whose result is known, in order."""

    __slots__ = ("commands", "files")

    def __init__(self) -> None:
        self.files: list[str] = []
        self.commands: list[dict[str, Any]] = []

    def __bool__(self) -> bool:
        return bool(self.files or self.commands)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ToolUse) and self.fields() == other.fields()

    def edited(self, path: object, cwd: str | None) -> None:
        """The daemon knows the checkout, and makes the path relative to that."""
        if isinstance(path, str) and path:
            self.files.append(os.path.normpath(os.path.join(cwd or "", path)))

    def ran(self, command: object, ok: bool) -> None:
        if isinstance(command, str) and command.strip():
            self.commands.append({"command": command, "ok": ok})

    def fields(self) -> dict[str, Any]:
        """As an assistant's message carries them."""
        both = {"files": list(dict.fromkeys(self.files)), "commands": self.commands}
        return {name: value for name, value in both.items() if value}
