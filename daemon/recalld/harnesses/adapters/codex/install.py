"""Codex: hooks, and the MCP server for its tools. Trusting the hooks is left to the user, as Codex intends."""

import json
import re
from difflib import SequenceMatcher
from functools import partial
from typing import Any

import tomlkit
from pydantic.alias_generators import to_snake
from tomlkit.items import InlineTable

from recalld import textfile
from recalld.client import kept_out
from recalld.harnesses.install.edits import FileEdit
from recalld.harnesses.install.hooked_target import HookedTarget
from recalld.harnesses.install.json_settings import own_hooks, parsed, part
from recalld.harnesses.install.target import mcp_server
from recalld.health import Finding

_EVENTS = ("SessionStart", "UserPromptSubmit", "Stop", "Interrupt", "SubagentStop", "SessionEnd")
_SERVERS = "mcp_servers"
_TRUST = "Start Codex, type /hooks, and trust recalld's hooks."
# Codex gives an MCP server only those variables of its own that this key names.
_PASSED = "env_vars"
_WITHHELD = Finding(
    "variable_withheld",
    f"The memory tools stay on in a session with {kept_out.VARIABLE}=false.",
    "Run `recalld install codex`.",
    problem=False,
)


class CodexInstaller(HookedTarget):
    """The installer for Codex."""

    hooks_name = "hooks.json"
    needed_events = _EVENTS
    afterwards = "Restart Codex. It must be told to trust a hook whenever the hook is new or has changed."

    def edits(self, *, installing: bool = False) -> list[FileEdit]:
        add = partial(_add, passes_variable=installing or not self._withholds_variable())
        return [self.hooks(installing=installing), FileEdit(self.folder / "config.toml", add, _remove)]

    def _withholds_variable(self) -> bool:
        server = textfile.load(self.folder / "config.toml", lambda text: _server_in(tomlkit.parse(text)))
        return bool(server) and kept_out.VARIABLE not in server.get(_PASSED, ())

    def concerns(self) -> list[Finding]:
        own = textfile.load(hooks := self.hooks_file, lambda text: own_hooks(parsed(text)))
        config = textfile.load(file := self.folder / "config.toml", tomlkit.parse).unwrap()
        with textfile.reading(file):
            features, states = part(config, "features", {}), part(part(config, "hooks", {}), "state", {})
            trusted = {
                key
                for key in states
                if part(states, key, {}).get("trusted_hash") and states[key].get("enabled") is not False
            }
        if features.get("hooks", features.get("codex_hooks")) is False:
            return [Finding("hooks_off", "Codex runs no hooks.", f"Set `hooks = true` under [features] in {file}.")]
        names = (hooks, self.folder.resolve() / hooks.name)
        if all(any(f"{name}:{to_snake(event)}:{i}:{j}" in trusted for name in names) for event, i, j in own):
            return super().concerns() + [_WITHHELD] * self._withholds_variable()
        return [Finding("hooks_untrusted", "Codex skips recalld's hooks until you trust them.", _TRUST)]


def _server_in(config: tomlkit.TOMLDocument) -> dict[str, Any]:
    return part(part(config, _SERVERS, {}), "recalld", {})


def _add(text: str, *, passes_variable: bool) -> str:
    servers = part(config := tomlkit.parse(text), _SERVERS, {})
    server = _server_in(config)
    wanted = mcp_server(part(server, "env", {}))
    if passes_variable and kept_out.VARIABLE not in (passed := part(server, _PASSED, [])):
        wanted[_PASSED] = [*passed, kept_out.VARIABLE]
    if not (stale := {key: value for key, value in wanted.items() if server.get(key) != value}):
        return text
    if "recalld" in servers or isinstance(servers, InlineTable):
        servers.setdefault("recalld", tomlkit.inline_table()).update(stale)
    else:  # At the end, and not between the next table and that table's comment.
        config.append(_SERVERS, {"recalld": wanted})
    return _written(config, text)


def _remove(text: str) -> str:
    removed = part(config := tomlkit.parse(text), _SERVERS, {}).pop("recalld", None)
    return text if removed is None else _written(config, text)


def _written(config: tomlkit.TOMLDocument, before: str) -> str:
    """Comments are put back, since those above the next table belong to ours in tomlkit's eyes."""
    old, new, text = before.splitlines(keepends=True), tomlkit.dumps(config).splitlines(keepends=True), ""
    for change, i, j, start, end in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        comments = [line for line in old[i:j] if change != "equal" and re.match(r"\s*#.*\n", line)]
        text += "".join([*new[start:end], *comments])
    readings: tuple[object, ...] = ({_SERVERS: {}} | tomlkit.parse(text).unwrap(), config.unwrap())
    if len({json.dumps(one, sort_keys=True, default=str) for one in readings}) > 1:  # As text, even nan equals nan.
        raise ValueError("its layout is too intricate to edit safely; write [mcp_servers.recalld] as a table")
    return text
