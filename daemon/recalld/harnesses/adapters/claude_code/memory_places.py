"""Find the folders of Claude Code's auto memory, and the projects that each belongs to."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from recalld import textfile
from recalld.errors import SetupError
from recalld.harnesses.adapters.claude_code.history import first_folder
from recalld.harnesses.adapters.claude_code.managed import ManagedSettings
from recalld.harnesses.install.json_settings import JsonSettings, parsed
from recalld.memory import checkout
from recalld.paths import expanded

INDEX = "MEMORY.md"
_SETTING = "autoMemoryDirectory"
_NAME_CHARS = 200  # A longer name is cut here, and given a hash.


class MemoryPlaces:
    """The memory folders. Their names are lossy, so one is placed only by folders that Claude Code has recorded."""

    def __init__(self, folder: Path, state_file: Path) -> None:
        self._projects = folder / "projects"
        self._transcripts = {file.stem: file for file in sorted(self._projects.glob("*/*.jsonl"))}
        self._launched_in = {session: first_folder(file) for session, file in self._transcripts.items()}
        listed = _settings_in(state_file).get("projects")
        recorded = {*self._launched_in.values(), *(listed if isinstance(listed, dict) else ())}
        self._recorded = sorted(one for one in recorded if one and one.startswith("/") and "\0" not in one)
        named = (ManagedSettings(folder).value(_SETTING), _settings_in(folder / "settings.json").get(_SETTING))
        self._shared = {*filter(None, map(_moved_to, named))}

    def folders(self) -> list[Path]:
        moved = (folder for folder in self._users if os.path.lexists(folder / INDEX))
        return sorted({*self._projects.glob("*/memory"), *self._shared, *moved})

    def written_in(self, memory_folder: Path, session: str | None) -> list[str]:
        """The folders that a memory comes from, the one that names its project first. Empty if that is not certain."""
        launched_in = self._launched_in.get(session or "")
        launch = [launched_in] if launched_in and launched_in in self._places else []
        users = self._recorded if memory_folder in self._shared else self._users.get(memory_folder, [])
        places = {self._places[user]: user for user in users}
        if launch and self._places[launch[0]] in places:
            return [*launch, self._places[launch[0]]]
        if len(places) != 1 or memory_folder in self._shared:
            return []
        ((place, user),) = places.items()
        first = place if os.path.lexists(Path(place, ".git")) else user  # A bare repository is no checkout.
        return [*dict.fromkeys([first, *(launch or users)])]  # Without its session, any of them may be its source.

    @cached_property
    def _places(self) -> dict[str, str]:
        """For each recorded folder, the main checkout that its worktrees and subfolders share, or else itself."""
        return {folder: _place_of(Path(folder)) for folder in self._recorded}

    @cached_property
    def _users(self) -> dict[Path, list[str]]:
        """For each memory folder, the recorded folders whose sessions write to it."""
        users = defaultdict(list)
        for folder in self._recorded:
            for memory_folder in self._memory_folders_of(Path(folder)):
                users[memory_folder].append(folder)
        for session, file in self._transcripts.items():  # Only these can place a name that has a hash.
            launched_in = self._launched_in[session] or ""
            if launched_in in self._places and _name_of(launched_in)[:_NAME_CHARS] == file.parent.name[:_NAME_CHARS]:
                users[file.parent / "memory"].append(launched_in)
        return dict(users)

    def _memory_folders_of(self, folder: Path) -> Iterator[Path]:
        top = next((one for one in (folder, *folder.parents) if os.path.lexists(one / ".git")), folder)
        roots = {folder, Path(_place_of(top))} if os.path.lexists(folder) else {folder}
        for root in roots:
            yield self._projects / _name_of(str(root)) / "memory"
            for name in ("settings.json", "settings.local.json"):
                if moved := _moved_to(_settings_in(root / ".claude" / name).get(_SETTING)):
                    yield moved


def _name_of(folder: str) -> str:
    """A dash for each UTF-16 unit that is no ASCII letter or digit."""
    composed = unicodedata.normalize("NFC", folder)
    return re.sub(r"[^a-zA-Z0-9]", lambda other: "--" if ord(other[0]) > 0xFFFF else "-", composed)


def _place_of(folder: Path) -> str:
    return found.place if (found := checkout.inspect(folder)) else str(folder)


def _moved_to(setting: object) -> Path | None:
    is_path = isinstance(setting, str) and setting.startswith(("/", "~/")) and "\0" not in setting
    return expanded(str(setting)) if is_path else None


def _settings_in(file: Path) -> JsonSettings:
    with suppress(SetupError):  # Claude Code cannot use a broken file either.
        return textfile.load(file, parsed)
    return {}
