"""Claude Code: hooks, and the MCP server for its tools."""

import os
from pathlib import Path

from recalld import textfile
from recalld.harnesses.install.edits import FileEdit
from recalld.harnesses.install.hooked_target import HookedTarget
from recalld.harnesses.install.json_settings import JsonSettings, json_edit, parsed, part
from recalld.harnesses.install.target import mcp_server
from recalld.health import Finding

_EVENTS = ("SessionStart", "UserPromptSubmit", "Stop", "StopFailure", "Interrupt", "SubagentStop", "SessionEnd")


class ClaudeCodeInstaller(HookedTarget):
    """The installer for Claude Code."""

    hooks_name = "settings.json"
    needed_events = _EVENTS
    afterwards = "Restart Claude Code. It asks before the model first uses a memory tool; recall needs no tool."

    def edits(self) -> list[FileEdit]:
        state = (self.folder if os.environ.get(self.harness.folder_variable) else Path.home()) / ".claude.json"
        return [self.hooks(), json_edit(state, _add, _remove)]

    def concerns(self) -> list[Finding]:
        if textfile.load(file := self.hooks_file, parsed).get("disableAllHooks"):
            return [Finding("hooks_off", "Claude Code runs no hooks.", f"Remove `disableAllHooks` from {file}.")]
        return super().concerns()


def _add(settings: JsonSettings) -> None:
    servers = settings["mcpServers"] = part(settings, "mcpServers", {})
    server = part(servers, "recalld", {})
    servers["recalld"] = server | {"type": "stdio"} | mcp_server(part(server, "env", {}))


def _remove(settings: JsonSettings) -> None:
    if part(settings, "mcpServers", {}).pop("recalld", None) and not settings["mcpServers"]:
        del settings["mcpServers"]
