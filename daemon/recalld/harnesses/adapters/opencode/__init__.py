"""OpenCode: a plugin that runs the hook and adds the MCP server, and its SQLite database."""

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


class OpenCode(HookedHarness):
    """The description of OpenCode."""

    name = program = "opencode"
    folder_variable, usual_folder = "XDG_CONFIG_HOME", "~/.config"

    def folder(self) -> Path:
        """OPENCODE_CONFIG_DIR adds a folder to this one, whose plugins are still loaded."""
        return super().folder() / "opencode"

    def installer(self) -> HarnessTarget:
        from recalld.harnesses.adapters.opencode.install import OpenCodeInstaller

        return OpenCodeInstaller(self)

    def history_folder(self) -> Path:
        from pathlib import Path

        from recalld.harnesses.adapters.opencode.database import data_folder

        return Path(data_folder())

    def history(self, folder: Path, damage: Damage) -> list[SessionFile]:
        from recalld.harnesses.adapters.opencode.history import sources

        return sources(folder, self.folder(), damage)

    def call(self, payload: dict[str, Any], event: str | None) -> dict[str, Any]:
        from recalld.harnesses.adapters.opencode.live import with_session

        return with_session(payload)

    def heard(self, call: dict[str, Any], transcript: Transcript) -> Heard:
        from recalld.harnesses.adapters.opencode.live import heard

        return heard(call, transcript)

    def output(self, call: dict[str, Any], block: str, notice: str | None) -> dict[str, Any]:
        return {name: text for name, text in (("block", block), ("notice", notice)) if text}


HARNESS = OpenCode()
