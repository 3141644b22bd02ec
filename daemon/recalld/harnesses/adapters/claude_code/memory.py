"""Read Claude Code's auto memory and the user's CLAUDE.md.

A memory folder has a file for each fact, with front matter, and an index of links. An older index holds facts itself.
"""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import datetime, time
from functools import partial
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from recalld.harnesses.adapters.claude_code.memory_places import INDEX, MemoryPlaces
from recalld.harnesses.memory_files import MemoryFile, PassedOver, statements, text_of
from recalld.memory.fields import moment_of, now
from recalld.notes.files import BadFile

_FRONT_MATTER = re.compile(r"\A\s*+---[ \t]*+\n((?:[\w-]++:.*?\n)??)---[ \t]*+(?:\n|\Z)", re.DOTALL)
_LINK = re.compile(r"\[[^\[\n]*?\]\(<?([^()<>\n\0]+\.md)(?:#[^()<>\n]*)?>?\)")
_IMPORT = re.compile(r"^(?:[-*] )?@(?:[~./]\S*+|\S+\.md)[ \t]*+$", re.MULTILINE)
_SESSION = re.compile(r"[\w-]{1,100}")
_UNPLACED = (
    "Claude Code's records do not tell which project this belongs to. If the folder is one project's alone, "
    "start Claude Code in that project and import again. Otherwise `recalld rules add` keeps what you want of it."
)


def memory_files(folder: Path, state_file: Path) -> Iterator[MemoryFile | PassedOver]:
    if os.path.lexists(instructions := folder / "CLAUDE.md"):
        yield _read(instructions, _instructions)
    places = MemoryPlaces(folder, state_file)
    for memory_folder in filter(os.path.lexists, places.folders()):
        try:
            files = sorted(file for file in memory_folder.iterdir() if file.match("[!.]*.md"))
        except OSError as error:
            yield PassedOver(memory_folder, f"It cannot be read: {error.strerror}.")
        else:
            yield from (_read(file, partial(_memory, places, memory_folder)) for file in files)


def _read(file: Path, parse: Callable[[Path, str, datetime], MemoryFile | PassedOver]) -> MemoryFile | PassedOver:
    try:
        return parse(file, text_of(file), min(datetime.fromtimestamp(file.stat().st_mtime).astimezone(), now()))
    except BadFile as error:
        return PassedOver(file, f"It cannot be read: {error.cause}.")
    except OSError:  # `text_of` names every other cause.
        return PassedOver(file, "It is gone, or is a link to nothing.")


def _instructions(file: Path, text: str, saved: datetime) -> MemoryFile:
    """The model writes to this file too, when it is asked to."""
    return MemoryFile(file, statements(file, _IMPORT.sub("", text)), "unknown", saved)


def _memory(places: MemoryPlaces, folder: Path, file: Path, text: str, saved: datetime) -> MemoryFile | PassedOver:
    fields, body = _without_front_matter(text)
    session = found[0] if (found := _SESSION.fullmatch(fields.get("originSessionId", ""))) else None
    if file.name == INDEX:
        texts = statements(file, body, is_pointer=partial(_points_to_a_file, folder))
    else:
        texts = [fact] if (fact := body.strip() or fields.get("description")) else []
    if not (folders := places.written_in(folder, session)) and texts:
        return PassedOver(file, _UNPLACED)
    return MemoryFile(file, texts, "agent", _modified(fields, saved), folders, session)


def _without_front_matter(text: str) -> tuple[dict[str, str], str]:
    """The fields, with those under `metadata` among them, and the rest of the text."""
    if not (found := _FRONT_MATTER.match(text)):
        return {}, text
    fields: Any = None
    with suppress(YAMLError, RecursionError):  # A model may leave a colon unquoted. The fact is in the body.
        fields = YAML(typ="base", pure=True).load(found[1])
    fields = fields if isinstance(fields, dict) else {}
    fields |= nested if isinstance(nested := fields.get("metadata"), dict) else {}
    return {key: value for key, value in fields.items() if isinstance(value, str)}, text[found.end() :]


def _points_to_a_file(folder: Path, statement: str) -> bool:
    """One that is read too. Otherwise the line is all that is had of it."""
    link = _LINK.search(statement)
    return bool(link and (target := folder / link[1]).parent == folder and os.path.lexists(target))


def _modified(fields: dict[str, str], saved: datetime) -> datetime:
    """A copy of the file has a later time than its text."""
    with suppress(ValueError):
        if (modified := moment_of(fields.get("modified"), time.min)).year > 2000:
            return min(modified, saved)
    return saved
