"""The settings that an organisation sets for Claude Code, and whether they let recalld's hooks run."""

import getpass
import os
import plistlib
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xml.parsers.expat import ExpatError

from recalld import textfile
from recalld.errors import cause_of
from recalld.harnesses.install.json_settings import JsonSettings, own_hooks, parsed

_PLIST = "com.anthropic.claudecode.plist"
# These say how sources combine. A source that holds nothing else does not displace the next.
_NOT_POLICY = ("managedSourcesBehavior", "wslInheritsWindowsSettings", "$schema")
_OTHER_PROVIDERS = ("CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY")

_Source = dict[Path, JsonSettings]
"""The files of one way of delivering settings. A later file overrides an earlier one."""


@dataclass(frozen=True)
class HookBan:
    """A managed setting that keeps the user's hooks from running."""

    key: str
    file: Path
    spares_managed_hooks: bool


class ManagedSettings:
    """The managed settings in force, as far as files tell. The Windows registry and a `policyHelper` are not asked."""

    def __init__(self, folder: Path, *, root: Path = Path("/"), platform: str = sys.platform) -> None:
        """`folder` is Claude Code's, and `root` is that of the file system."""
        self.unreadable: dict[Path, str] = {}
        """The cause, by file."""
        machine = self._on_macos(root) if platform == "darwin" else self._on_linux(root)
        self._sources = _in_force([self._read(_server_cache(folder)), *machine])

    def value(self, key: str) -> Any:
        return next((found[1] for source in self._sources if (found := _last_set(source, key))), None)

    def hook_bans(self) -> list[HookBan]:
        return [ban for source in self._sources for ban in _bans(source)]

    def hooked_events(self) -> set[str]:
        """Those for which recalld's hook is itself a managed one."""
        events: set[str] = set()
        for settings in (settings for source in self._sources for settings in source.values()):
            with suppress(ValueError):
                events.update(event for event, _, _ in own_hooks(settings))
        return events

    def _on_macos(self, root: Path) -> list[_Source]:
        profiles = root / "Library/Managed Preferences"
        plists = (self._read([file]) for file in (profiles / getpass.getuser() / _PLIST, profiles / _PLIST))
        return [*plists, self._read_folder(root / "Library/Application Support/ClaudeCode")]

    def _on_linux(self, root: Path) -> list[_Source]:
        windows = self._read_folder(root / "mnt/c/Program Files/ClaudeCode")
        inherits = any(settings.get("wslInheritsWindowsSettings") for settings in windows.values())
        return [windows if inherits else {}, self._read_folder(root / "etc/claude-code")]

    def _read_folder(self, folder: Path) -> _Source:
        names: list[str] = []
        try:
            names = sorted(file.name for file in (folder / "managed-settings.d").iterdir())
        except (FileNotFoundError, NotADirectoryError):
            pass
        except OSError as error:
            self.unreadable[folder / "managed-settings.d"] = cause_of(error)
        drop_ins = (folder / "managed-settings.d" / name for name in names if name.endswith(".json") and name[0] != ".")
        return self._read([folder / "managed-settings.json", *drop_ins])

    def _read(self, files: Sequence[Path]) -> _Source:
        source = {}
        for file in files:
            try:
                source[file] = _settings_in(file)
            except (OSError, ValueError, ExpatError, RecursionError) as error:
                self.unreadable[file] = cause_of(error)
        return source


def _server_cache(folder: Path) -> list[Path]:
    """Claude Code applies a server's settings only while it talks to Anthropic directly."""
    address = os.environ.get("ANTHROPIC_BASE_URL") or "api.anthropic.com"
    is_direct = "api.anthropic.com" in address and not any(_is_on(os.environ.get(name)) for name in _OTHER_PROVIDERS)
    return [folder / "remote-settings.json"] if is_direct else []


def _settings_in(file: Path) -> JsonSettings:
    content = textfile.content_of(file)
    if file.suffix != ".plist" or not content:
        return parsed(textfile.decoded(content))
    if not isinstance(settings := plistlib.loads(content), dict):
        raise ValueError("it does not hold a dictionary")
    return settings


def _in_force(sources: Sequence[_Source]) -> list[_Source]:
    """The first that holds a policy applies alone, unless it asks for the others too."""
    for at, source in enumerate(sources):
        if any(settings.get("managedSourcesBehavior") == "merge" for settings in source.values()):
            return list(sources[at:])
        if any(key not in _NOT_POLICY for settings in source.values() for key in settings):
            return [source]
    return []


def _last_set(source: _Source, key: str) -> tuple[Path, Any] | None:
    return next(((file, settings[key]) for file, settings in reversed(source.items()) if key in settings), None)


def _bans(source: _Source) -> Iterator[HookBan]:
    if (found := _last_set(source, "disableAllHooks")) and found[1] is True:
        yield HookBan("disableAllHooks", found[0], spares_managed_hooks=False)
    variables = {file: env for file, settings in source.items() if isinstance(env := settings.get("env"), dict)}
    for name in ("CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_SAFE_MODE"):
        if (found := _last_set(variables, name)) and _is_on(found[1]):
            yield HookBan(f"env.{name}", found[0], spares_managed_hooks=True)
    # Claude Code takes a value that it cannot read for true.
    if (found := _last_set(source, "allowManagedHooksOnly")) and found[1] not in (False, "false", None):
        yield HookBan("allowManagedHooksOnly", found[0], spares_managed_hooks=True)
    if file := _confining_hooks_to_plugins(source):
        yield HookBan("strictPluginOnlyCustomization", file, spares_managed_hooks=True)


def _confining_hooks_to_plugins(source: _Source) -> Path | None:
    """The lists of several files add up. Any other value replaces what came before it."""
    confining, was_list = None, False
    for file, settings in source.items():
        if (value := settings.get("strictPluginOnlyCustomization")) is None:
            continue
        if isinstance(value, list):
            confining = file if "hooks" in value else confining if was_list else None
        else:
            confining = None if value in (False, "false") else file
        was_list = isinstance(value, list)
    return confining


def _is_on(value: object) -> bool:
    return str(value).strip().lower() in ("1", "true", "yes", "on")
