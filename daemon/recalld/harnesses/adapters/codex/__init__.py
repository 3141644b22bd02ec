"""Codex: hooks, the MCP server, and its rollouts."""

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


class Codex(HookedHarness):
    """The description of Codex."""

    name = program = "codex"
    folder_variable, usual_folder = "CODEX_HOME", "~/.codex"

    def installer(self) -> HarnessTarget:
        from recalld.harnesses.adapters.codex.install import CodexInstaller

        return CodexInstaller(self)

    def history(self, folder: Path, damage: Damage) -> list[SessionFile]:
        from recalld.harnesses.adapters.codex.history import sources

        return sources(folder, damage)

    def heard(self, call: dict[str, Any], transcript: Transcript) -> Heard:
        from recalld.harnesses.adapters.codex.live import heard

        return heard(call, transcript)


HARNESS = Codex()
