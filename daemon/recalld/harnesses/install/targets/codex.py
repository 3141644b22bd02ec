"""Codex: hooks, and the MCP server for its tools. Trusting the hooks is left to the user, as Codex intends."""

import contextlib
import re
import tomllib

import tomlkit

from recalld.harnesses.install.edits import FileEdit, reading, text_of
from recalld.harnesses.install.json_settings import hooks_edit, own_hooks, parsed, part
from recalld.harnesses.install.target import HarnessTarget, mcp_server
from recalld.health import Finding

_EVENTS = ("SessionStart", "UserPromptSubmit", "Stop", "Interrupt", "SubagentStop", "SessionEnd")
_SERVERS = "mcp_servers"
_TRUST = "Start Codex, type /hooks, and trust recalld's hooks."


class Codex(HarnessTarget):
    name = program = "codex"
    folder_variable = "CODEX_HOME"
    default_folder = "~/.codex"
    afterwards = "Restart Codex. It must be told to trust a hook whenever the hook is new or has changed."

    def edits(self) -> list[FileEdit]:
        hooks = hooks_edit(self.folder / "hooks.json", self.name, _EVENTS)
        return [hooks, FileEdit(self.folder / "config.toml", _add, _remove)]

    def concerns(self) -> list[Finding]:
        with reading(hooks := self.folder / "hooks.json"):
            own = own_hooks(parsed(text_of(hooks)))
        with reading(file := self.folder / "config.toml"):
            config = tomllib.loads(text_of(file))
            features, states = part(config, "features", {}), part(part(config, "hooks", {}), "state", {})
            trusted = {
                key
                for key in states
                if part(states, key, {}).get("trusted_hash") and states[key].get("enabled") is not False
            }
        if features.get("hooks", features.get("codex_hooks")) is False:
            return [Finding("hooks_off", "Codex runs no hooks.", f"Set `hooks = true` under [features] in {file}.")]
        names = (hooks, self.folder.resolve() / hooks.name)
        if all(any(f"{name}:{_snake(event)}:{i}:{j}" in trusted for name in names) for event, i, j in own):
            return []
        return [Finding("hooks_untrusted", "Codex skips recalld's hooks until you trust them.", _TRUST)]


def _snake(event: str) -> str:
    return re.sub(r"(?<=.)(?=[A-Z])", "_", event).lower()


def _add(text: str) -> str:
    server = part(part(tomllib.loads(text), _SERVERS, {}), "recalld", {})
    wanted = mcp_server(part(server, "env", {}))
    if not (stale := {key: value for key, value in wanted.items() if server.get(key) != value}):
        return text
    if not server:  # At the end, since tomlkit would put it between the next table and that table's comment.
        table = tomlkit.dumps({_SERVERS: {"recalld": wanted}})
        with contextlib.suppress(ValueError):  # An inline table cannot be added to in this way.
            tomllib.loads(appended := text.removesuffix("\n") + f"\n\n{table}" if text else table)
            return appended
    config = tomlkit.parse(text)
    config.get(_SERVERS, {}).setdefault("recalld", tomlkit.inline_table()).update(stale)
    tomllib.loads(edited := tomlkit.dumps(config))  # Codex does not start on a file that it cannot read.
    return edited


def _remove(text: str) -> str:
    """By lines where it can, since the comments above the next table belong to ours in tomlkit's eyes."""
    expected = tomllib.loads(text)
    if part(expected, _SERVERS, {}).pop("recalld", None) is None:
        return text
    cut = re.sub(r"(?m)^\[mcp_servers\.recalld(?:\.[^\]\n]*)?\].*\n?(?:(?:(?:#.*)?\n)*[^\[#\n].*\n?)*\n?", "", text)
    if {_SERVERS: {}} | tomllib.loads(cut) == expected:
        return cut
    config = tomlkit.parse(text)
    config.get(_SERVERS, {}).pop("recalld")
    return tomlkit.dumps(config)


TARGET = Codex()
