"""Claude Code: hooks, the MCP server, and its transcripts."""

from __future__ import annotations

import os

from recalld.harnesses.harness import HookedHarness

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from pathlib import Path
    from typing import Any

    from recalld.harnesses.history.records import Damage, SessionFile
    from recalld.harnesses.install.target import HarnessTarget
    from recalld.harnesses.live.events import Heard
    from recalld.harnesses.live.transcript import Transcript
    from recalld.harnesses.memory_files import MemoryFile, PassedOver


class ClaudeCode(HookedHarness):
    """The description of Claude Code."""

    name = "claude-code"
    program = "claude"
    folder_variable, usual_folder = "CLAUDE_CONFIG_DIR", "~/.claude"

    def installer(self) -> HarnessTarget:
        from recalld.harnesses.adapters.claude_code.install import ClaudeCodeInstaller

        return ClaudeCodeInstaller(self)

    def history(self, folder: Path, damage: Damage) -> list[SessionFile]:
        from recalld.harnesses.adapters.claude_code.history import sources

        return sources(folder, damage)

    def memory_files(self) -> Iterator[MemoryFile | PassedOver]:
        from recalld.harnesses.adapters.claude_code.install import state_file
        from recalld.harnesses.adapters.claude_code.memory import memory_files

        return memory_files(self.folder(), state_file(self))

    def heard(self, call: dict[str, Any], transcript: Transcript) -> Heard:
        from recalld.harnesses.adapters.claude_code.live import heard

        return heard(call, transcript)

    def launched_in(self) -> str | None:
        return os.environ.get("CLAUDE_PROJECT_DIR")


HARNESS = ClaudeCode()
