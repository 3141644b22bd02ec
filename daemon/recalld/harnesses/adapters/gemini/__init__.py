"""Gemini CLI: hooks, the MCP server, and its chat files."""

from __future__ import annotations

from recalld.harnesses.harness import HookedHarness

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pathlib import Path
    from typing import Any

    from recalld.harnesses.history.records import Damage, SessionFile
    from recalld.harnesses.install.target import HarnessTarget
    from recalld.harnesses.live.events import Heard
    from recalld.harnesses.live.transcript import Transcript

_EVENTS = {"BeforeAgent": "UserPromptSubmit", "BeforeTool": "PreToolUse", "AfterAgent": "Stop"}


class Gemini(HookedHarness):
    """The description of Gemini CLI."""

    name = program = "gemini"
    folder_variable, usual_folder = "GEMINI_CLI_HOME", "~"

    def folder(self) -> Path:
        """Its variable stands for the user's home, and not for the folder itself."""
        return super().folder() / ".gemini"

    def installer(self) -> HarnessTarget:
        from recalld.harnesses.adapters.gemini.install import GeminiInstaller

        return GeminiInstaller(self)

    def history(self, folder: Path, damage: Damage) -> list[SessionFile]:
        from recalld.harnesses.adapters.gemini.history import sources

        return sources(folder, damage)

    def call(self, payload: dict[str, Any], event: str | None) -> dict[str, Any]:
        name = payload.get("hook_event_name")
        return payload | {"hook_event_name": _EVENTS.get(str(name), name)}

    def heard(self, call: dict[str, Any], transcript: Transcript) -> Heard:
        from recalld.harnesses.adapters.gemini.live import heard

        return heard(call, transcript)

    def output(self, call: dict[str, Any], block: str, notice: str | None) -> dict[str, Any]:
        return super().output(call | {"hook_event_name": "BeforeAgent"}, block, notice)


HARNESS = Gemini()
