"""Gemini CLI: hooks, and the MCP server for its tools, both in a settings file that may have comments."""

import os
import sys
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from recalld import textfile
from recalld.client import kept_out
from recalld.harnesses.install import commented_json
from recalld.harnesses.install.edits import FileEdit
from recalld.harnesses.install.json_settings import (
    HookEntry,
    JsonSettings,
    add_hooks,
    add_mcp_server,
    commented_edit,
    own_hooks,
    parsed,
    part,
    remove_hooks,
    remove_mcp_server,
)
from recalld.harnesses.install.target import HarnessTarget
from recalld.health import Finding

_NAME = "recalld"
_FIELDS = {"name": _NAME}
# Timeouts are in milliseconds. No `PreCompress` is needed: it runs before every request, and the chat file tells more.
_HOOKS = {
    "BeforeAgent": HookEntry(_FIELDS | {"timeout": 12_000}),
    "BeforeTool": HookEntry(_FIELDS | {"timeout": 5_000}, matcher="^mcp_recalld_memory_retain$"),
    "AfterAgent": HookEntry(_FIELDS | {"timeout": 5_000}),
    "SessionEnd": HookEntry(_FIELDS | {"timeout": 5_000}),
}
_SYSTEM_FOLDER = "/Library/Application Support/GeminiCli" if sys.platform == "darwin" else "/etc/gemini-cli"


class _Switches(NamedTuple):
    """What one settings file says of hooks and MCP servers."""

    file: Path
    runs_hooks: object
    disabled_hooks: list[Any]
    bars_server: bool
    own_names: list[str]
    """Those by which recalld's hooks in this file can be disabled."""


class GeminiInstaller(HarnessTarget):
    """The installer for Gemini CLI."""

    afterwards = "Restart Gemini CLI. It runs hooks and MCP servers only in folders that you have told it to trust."

    def edits(self, *, installing: bool = False) -> list[FileEdit]:
        return [commented_edit(self.folder / "settings.json", partial(_add, self.name), _remove)]

    def concerns(self) -> list[Finding]:
        layers = [textfile.load(file, partial(_switches, file)) for file in self._settings_files()]
        names = [name for layer in layers for name in layer.own_names]
        decisive = next((layer for layer in layers if layer.runs_hooks is not None), None)
        if decisive and not decisive.runs_hooks:
            remedy = f"Remove `hooksConfig.enabled` from {decisive.file}."
            return [Finding("hooks_off", "Gemini CLI runs no hooks.", remedy)]
        if file := next((one.file for one in layers if any(name in one.disabled_hooks for name in names)), None):
            remedy = f"Take them out of `hooksConfig.disabled` in {file}."
            return [Finding("hooks_off", "Gemini CLI skips recalld's hooks.", remedy)]
        if file := next((layer.file for layer in layers if layer.bars_server), None):
            remedy = f"Allow `{_NAME}` under `mcp` in {file}."
            return [Finding("tools_off", "Gemini CLI does not start recalld's MCP server.", remedy, problem=False)]
        return []

    def _settings_files(self) -> list[Path]:
        """The one that prevails comes first."""
        system = Path(os.environ.get("GEMINI_CLI_SYSTEM_SETTINGS_PATH") or f"{_SYSTEM_FOLDER}/settings.json")
        defaults = Path(os.environ.get("GEMINI_CLI_SYSTEM_DEFAULTS_PATH") or system.parent / "system-defaults.json")
        return [system, self.folder / "settings.json", defaults]


def _switches(file: Path, text: str) -> _Switches:
    settings = parsed(commented_json.blanked(text))
    hooks, servers = part(settings, "hooksConfig", {}), part(settings, "mcp", {})
    is_barred = _NAME in part(servers, "excluded", []) or _NAME not in (part(servers, "allowed", []) or [_NAME])
    names = [handler.get("name") or handler["command"] for handler in _own_handlers(settings)]
    return _Switches(file, hooks.get("enabled"), part(hooks, "disabled", []), is_barred, names)


def _add(harness: str, settings: JsonSettings) -> None:
    add_hooks(harness, _HOOKS, settings)
    add_mcp_server(settings)
    if os.environ.get("GITHUB_SHA") or os.environ.get("SURFACE") == "Github":
        _pass_variable_on(settings)


def _pass_variable_on(settings: JsonSettings) -> None:
    """In GitHub Actions, Gemini CLI passes on only the variables that its settings name.

    Elsewhere this would harm, since Gemini CLI writes the expanded value back when it saves its settings.
    """
    for entry in (*_own_handlers(settings), settings["mcpServers"][_NAME]):
        entry["env"] = part(entry, "env", {}) | {kept_out.VARIABLE: f"${{{kept_out.VARIABLE}:-}}"}


def _own_handlers(settings: JsonSettings) -> list[JsonSettings]:
    return [settings["hooks"][event][group]["hooks"][position] for event, group, position in own_hooks(settings)]


def _remove(settings: JsonSettings) -> None:
    remove_hooks(settings)
    remove_mcp_server(settings)
