"""Claude Code: hooks, and the MCP server for its tools."""

import os
import sys
from pathlib import Path

from recalld import textfile
from recalld.harnesses.adapters.claude_code.managed import HookBan, ManagedSettings
from recalld.harnesses.harness import Harness
from recalld.harnesses.install.edits import FileEdit
from recalld.harnesses.install.hooked_target import HookedTarget
from recalld.harnesses.install.json_settings import mcp_edit, parsed
from recalld.health import Finding

_EVENTS = ("SessionStart", "UserPromptSubmit", "Stop", "StopFailure", "Interrupt", "SubagentStop", "SessionEnd")
# With these two, memory is given and turns are kept.
_ESSENTIAL_EVENTS = {"UserPromptSubmit", "Stop"}


class ClaudeCodeInstaller(HookedTarget):
    """The installer for Claude Code."""

    hooks_name = "settings.json"
    needed_events = _EVENTS
    afterwards = "Restart Claude Code. It asks before the model first uses a memory tool; recall needs no tool."

    def __init__(self, harness: Harness, *, root: Path = Path("/"), platform: str = sys.platform) -> None:
        """Managed settings are looked for below `root`."""
        super().__init__(harness)
        self._root, self._platform = root, platform

    def edits(self, *, installing: bool = False) -> list[FileEdit]:
        return [self.hooks(installing=installing), mcp_edit(state_file(self.harness), type="stdio")]

    def concerns(self) -> list[Finding]:
        managed = ManagedSettings(self.folder, root=self._root, platform=self._platform)
        unreadable = [_unreadable(file, cause) for file, cause in managed.unreadable.items()]
        return [*(self._silenced(managed) or super().concerns()), *unreadable]

    def _silenced(self, managed: ManagedSettings) -> list[Finding]:
        is_managed = managed.hooked_events() >= _ESSENTIAL_EVENTS
        found = [self._banned(ban) for ban in managed.hook_bans() if not (is_managed and ban.spares_managed_hooks)]
        is_overridden = is_managed or managed.value("disableAllHooks") is False
        if not is_overridden and textfile.load(file := self.hooks_file, parsed).get("disableAllHooks"):
            found.append(Finding("hooks_off", "Claude Code runs no hooks.", f"Remove `disableAllHooks` from {file}."))
        return found

    def _banned(self, ban: HookBan) -> Finding:
        message = (
            f"Claude Code does not run recalld's hooks: your organisation sets `{ban.key}` in {ban.file}. "
            "Its sessions are given no memory, and are not captured."
        )
        copying = f"to copy recalld's hooks from {self.hooks_file} into this machine's managed settings, or "
        remedy = (
            f"Ask your administrator {copying if ban.spares_managed_hooks else ''}to lift that setting. "
            f"Until then, `recalld backfill {self.name}` takes in its past sessions."
        )
        return Finding("hooks_managed", message, remedy)


def state_file(harness: Harness) -> Path:
    """It holds the MCP servers, and the folders that Claude Code has been used in."""
    return (harness.folder() if os.environ.get(harness.folder_variable) else Path.home()) / ".claude.json"


def _unreadable(file: Path, cause: str) -> Finding:
    message = f"Claude Code's managed settings in {file} cannot be read ({cause}), so they may forbid recalld's hooks."
    remedy = "Ask your administrator to check the file. `/hooks` in Claude Code shows which hooks run."
    return Finding("managed_settings_unreadable", message, remedy, problem=False)
