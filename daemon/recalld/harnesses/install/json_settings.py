"""Edit JSON settings, and the hooks that several harnesses keep in them in Claude Code's shape."""

import json
import re
import shlex
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from recalld import edited_json
from recalld.client import layout
from recalld.harnesses.install import commented_json
from recalld.harnesses.install.edits import FileEdit
from recalld.harnesses.install.target import mcp_server, program

JsonSettings = dict[str, Any]
T = TypeVar("T", JsonSettings, list[Any])

# In seconds. The hook keeps to shorter deadlines of its own, and Codex allows no more than 3 at a session's end.
_TIMEOUTS = {"UserPromptSubmit": 12, "SessionEnd": 3, "Interrupt": 3}
_USUAL_TIMEOUT = 5


class HookEntry(NamedTuple):
    """How recalld's hook is listed for one event."""

    fields: dict[str, Any]
    """Beside its type and command, such as a timeout in the harness's own unit."""
    matcher: str | None = None


def json_edit(path: Path, add: Callable[[JsonSettings], None], remove: Callable[[JsonSettings], None]) -> FileEdit:
    return FileEdit(path, partial(_changed, add), partial(_changed, remove))


def commented_edit(path: Path, add: Callable[[JsonSettings], None], remove: Callable[[JsonSettings], None]) -> FileEdit:
    """For a harness that allows comments in its JSON. They stay."""
    return FileEdit(path, partial(_changed_in_place, add), partial(_changed_in_place, remove))


def parsed(text: str) -> JsonSettings:
    settings = edited_json.loads(text) if text.strip() else {}
    if not isinstance(settings, dict):
        raise ValueError("it does not hold a JSON object")
    return settings


def part(parent: Mapping[str, Any], key: str, empty: T) -> T:
    """The object or list under a key, or else `empty`."""
    value = empty if parent.get(key) is None else parent[key]
    if not isinstance(value, type(empty)):
        raise ValueError(f"`{key}` is not {'a list' if isinstance(empty, list) else 'a mapping'}")
    return value


def mcp_edit(path: Path, **fields: Any) -> FileEdit:
    """recalld's entry under `mcpServers`, with any `fields` that the harness needs. What the user set on it stays."""
    return json_edit(path, partial(add_mcp_server, **fields), remove_mcp_server)


def add_mcp_server(settings: JsonSettings, **fields: Any) -> None:
    servers = settings["mcpServers"] = part(settings, "mcpServers", {})
    server = part(servers, "recalld", {})
    servers["recalld"] = server | fields | mcp_server(part(server, "env", {}))


def remove_mcp_server(settings: JsonSettings) -> None:
    if part(settings, "mcpServers", {}).pop("recalld", None) and not settings["mcpServers"]:
        del settings["mcpServers"]


def hooks_edit(path: Path, harness: str, events: tuple[str, ...]) -> FileEdit:
    """For a harness that has Claude Code's events."""
    entries = {event: _usual_entry(event) for event in events}
    return json_edit(path, partial(add_hooks, harness, entries), remove_hooks)


def _usual_entry(event: str) -> HookEntry:
    return HookEntry({"timeout": _TIMEOUTS.get(event, _USUAL_TIMEOUT)}, "compact" if event == "SessionStart" else None)


def own_hooks(settings: JsonSettings) -> list[tuple[str, int, int]]:
    """The event, group and position of each of recalld's hooks."""
    hooks = part(settings, "hooks", {})
    return [
        (event, number, position)
        for event in hooks
        if not isinstance(hooks[event], bool)  # Gemini CLI once kept its switches among the events.
        for number, group in enumerate(part(hooks, event, []))
        if isinstance(group, dict)
        for position, handler in enumerate(part(group, "hooks", []))
        if isinstance(handler, dict) and _runs_the_hook(str(handler.get("command")))
    ]


def _changed(change: Callable[[JsonSettings], None], text: str) -> str:
    change(settings := parsed(text))
    if settings == parsed(text):
        return text
    return json.dumps(settings, indent=_indent_of(text), ensure_ascii=False) + "\n"


def _changed_in_place(change: Callable[[JsonSettings], None], text: str) -> str:
    change(settings := parsed(bare := commented_json.blanked(text)))
    return text if settings == parsed(bare) else commented_json.rewritten(text, settings, _indent_of(text))


def _indent_of(text: str) -> str:
    return found[0] if (found := re.search(r'^[ \t]+(?=")', text, re.MULTILINE)) else "  "


def _runs_the_hook(command: str) -> bool:
    try:
        return any(Path(word).name == "recalld-hook" for word in shlex.split(command)[:1])
    except ValueError:
        return False


def add_hooks(harness: str, entries: Mapping[str, HookEntry], settings: JsonSettings) -> None:
    """A hook that is there keeps its position, by which Codex trusts it, and whatever the user set on it."""
    command = shlex.join([program("recalld-hook"), harness, "--home", layout.home()])
    there = own_hooks(settings)
    hooks = settings["hooks"] = part(settings, "hooks", {})
    for event, group, position in there:
        hooks[event][group]["hooks"][position]["command"] = command
    for event, entry in entries.items():
        if all(event != hooked for hooked, _, _ in there):
            handler = {"type": "command", "command": command} | entry.fields
            matcher = {"matcher": entry.matcher} if entry.matcher else {}
            hooks[event] = [*part(hooks, event, []), matcher | {"hooks": [handler]}]


def remove_hooks(settings: JsonSettings) -> None:
    for event, group, position in reversed(own_hooks(settings)):
        groups = settings["hooks"][event]
        del groups[group]["hooks"][position]
        if not groups[group]["hooks"]:
            del groups[group]
        if not groups:
            del settings["hooks"][event]
        if not settings["hooks"]:
            del settings["hooks"]
