"""Copilot CLI: a file of hooks, and the MCP server for its tools."""

import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from recalld.client import layout
from recalld.harnesses.adapters.copilot import EVENTS, PROMPT_EVENT
from recalld.harnesses.install import commented_json
from recalld.harnesses.install.edits import FileEdit
from recalld.harnesses.install.json_settings import (
    JsonSettings,
    add_mcp_server,
    commented_edit,
    json_edit,
    part,
    remove_mcp_server,
)
from recalld.harnesses.install.target import HarnessTarget, program
from recalld.health import Finding

# In seconds. The hook keeps to shorter deadlines of its own.
_TIMEOUTS = {PROMPT_EVENT: 12}
_USUAL_TIMEOUT = 5
# That tool looks for the person's words, which are otherwise captured only when the turn ends.
_MATCHERS = {"preToolUse": {"matcher": "recalld-memory_retain"}}
_HOOKS_OFF = r'"disableAllHooks"\s*:\s*true'
_SERVER_OFF = r'"disabledMcpServers"\s*:\s*\[[^\]]*"recalld"'


class CopilotInstaller(HarnessTarget):
    """The installer for Copilot CLI."""

    afterwards = "Restart Copilot. It may ask before the model uses a memory tool; recall needs no tool."

    @property
    def _hooks_file(self) -> Path:
        return self.folder / "hooks" / "recalld.json"

    def edits(self, *, installing: bool = False) -> list[FileEdit]:
        hooks = replace(json_edit(self._hooks_file, _add_hooks, dict.clear), ours=True)
        add_server = partial(add_mcp_server, type="stdio")
        return [hooks, commented_edit(self.folder / "mcp-config.json", add_server, remove_mcp_server)]

    def concerns(self) -> list[Finding]:
        return [*self._switched_off(), *self._rivals()]

    def _switched_off(self) -> Iterator[Finding]:
        own, settings = self._hooks_file, self.folder / "settings.json"
        if _has(own, _HOOKS_OFF):
            yield Finding("hooks_off", "Copilot skips recalld's hooks.", f"Remove `disableAllHooks` from {own}.")
        elif _has(settings, _HOOKS_OFF):  # Its manual says that this stops them, but 1.0.102 still runs them.
            remedy = f"Remove `disableAllHooks` from {settings}."
            yield Finding("hooks_off", "Copilot may skip recalld's hooks.", remedy, problem=False)
        if _has(settings, _SERVER_OFF):
            remedy = "Run `copilot mcp enable recalld`."
            yield Finding("tools_off", "Copilot offers no memory tools.", remedy, problem=False)

    def _rivals(self) -> Iterator[Finding]:
        for file in (*sorted(self._hooks_file.parent.glob("*.json")), self.folder / "settings.json"):
            if file != self._hooks_file and _has(file, rf'"{PROMPT_EVENT}"\s*:\s*\[\s*\{{'):
                message = f"{file} also has a `{PROMPT_EVENT}` hook, and Copilot takes only one hook's change."
                remedy = "If it changes the prompt, move it to `userPromptSubmitted`."
                yield Finding("hook_rival", message, remedy, problem=False)


def _has(file: Path, pattern: str) -> bool:
    with suppress(OSError):
        return bool(re.search(pattern, commented_json.blanked(file.read_text("utf-8", "replace"))))
    return False


def _add_hooks(settings: JsonSettings) -> None:
    """Whatever else the user set on a hook stays."""
    settings["version"] = 1
    hooks = settings["hooks"] = part(settings, "hooks", {})
    for event in EVENTS:
        command = shlex.join([program("recalld-hook"), "copilot", "--home", layout.home(), "--event", event])
        usual = {"type": "command", "bash": command, "timeoutSec": _TIMEOUTS.get(event, _USUAL_TIMEOUT)}
        there = next((hook for hook in part(hooks, event, []) if isinstance(hook, dict)), {})
        hooks[event] = [usual | _MATCHERS.get(event, {}) | there | {"bash": command}]
