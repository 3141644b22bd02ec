"""Where notes files are, and how they are read and replaced. Every call blocks."""

import hashlib
import os
import shutil
import stat
import threading
from dataclasses import dataclass
from pathlib import Path

import regex
from cachetools import LRUCache

from recalld.durable import FileChanged, replacing
from recalld.errors import Invalid, StorageError, TooLarge
from recalld.memory.checkout import top_of
from recalld.memory.markdown import TooManyBlocks
from recalld.notes.format import NotesFile, parse

MOST_BYTES = 1024 * 1024
MOST_ENTRIES = 2000
TEAM_FILES = (".recalld/project.md", ".dsh-memory/project.md")

_EMPTY = parse("")
_DRAFTS = ".writing-"
# A plain name has no double hyphen, so it never equals a hashed one.
_PLAIN = regex.compile(r"(?!.*--)\w(?:[\w .+-]{0,48}\w)?")


class BadFile(Invalid):
    """The error for a notes file that cannot be read."""

    code = "notes_unreadable"

    def __init__(self, path: Path, cause: str) -> None:
        super().__init__(f"{path} cannot be read: {cause}. It was left as it is.")
        self.cause = cause


def file_of(folder: Path, label: str) -> Path:
    """The label alone names the file, so notes are found again even with a new database."""
    if not label:
        return folder / "user.md"
    if not _PLAIN.fullmatch(label):
        readable = "-".join(regex.findall(r"\w+", label))[:40].rstrip("-") or "project"
        label = f"{readable}--{hashlib.sha256(label.encode()).hexdigest()[:12]}"
    return folder / "projects" / f"{label}.md"


def own_files(folder: Path) -> list[Path]:
    """Hidden files are editors' locks and the like."""
    return [*folder.glob("user.md"), *sorted(folder.glob("projects/[!.]*.md"))]


def team_files(cwd: Path) -> list[tuple[Path, Path]]:
    """Each file, with its workspace: from this folder up to the top of its checkout."""
    folders = [cwd, *cwd.parents]
    top = folders.index(top_of(cwd) or cwd)
    candidates = [folder / name for folder in folders[: top + 1] for name in TEAM_FILES]
    return [(path, folders[top]) for path in candidates if os.path.lexists(path)]


def read_text(path: Path) -> str | None:
    """None if there is no such file. A byte order mark stays in the text."""
    try:
        if not stat.S_ISREG(path.stat().st_mode):
            raise BadFile(path, "it is not a regular file")
        with path.open("rb") as file:
            data = file.read(MOST_BYTES + 1)
    except FileNotFoundError:
        return None
    except OSError as error:
        raise BadFile(path, error.strerror or str(error)) from None
    if len(data) > MOST_BYTES:
        raise BadFile(path, "it is larger than 1 MiB")
    if b"\0" in data:
        raise BadFile(path, "it holds NUL bytes, as UTF-16 does; save it as UTF-8 text")
    try:
        return data.decode()
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise BadFile(path, f"line {line} is not UTF-8; save the file as UTF-8") from None


def parse_file(path: Path, text: str) -> NotesFile:
    if (document := _within_limits(text)) is None:
        raise BadFile(path, f"it has more than {MOST_ENTRIES:,} entries")
    return document


def _within_limits(text: str) -> NotesFile | None:
    """List items and other entries are counted apart."""
    try:
        document = parse(text)
    except TooManyBlocks:
        return None
    items = sum(bool(entry.bullet) for entry in document.entries)
    return document if max(items, len(document.entries) - items) <= MOST_ENTRIES else None


def replace(path: Path, expected: str | None, text: str) -> bool:
    """Replace the file in one step. False, with nothing written, if it no longer holds what was expected."""
    if len(text.encode()) > MOST_BYTES or _within_limits(text) is None:
        raise TooLarge(f"{path} would pass 1 MiB or {MOST_ENTRIES:,} entries. Remove some notes first.")
    try:
        Path(os.path.realpath(path)).parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with replacing(path, keep_mode=True, drafts=_DRAFTS, provided=lambda: read_text(path) == expected) as stream:
            stream.write(text.encode())
    except FileChanged:
        return False
    except OSError as error:
        raise StorageError(f"{path} cannot be written: {error.strerror}. Mend that and try again.") from None
    return True


def remove_drafts(folder: Path) -> None:
    for scratch in list(folder.rglob(f"{_DRAFTS}*")):
        shutil.rmtree(scratch)


@dataclass(frozen=True)
class LoadedNotes:
    """A notes file as it was last read."""

    path: Path
    document: NotesFile
    """With an error, the last version that could be read."""
    error: BadFile | None = None


class NotesReader:
    """A cache of parsed notes files. It compares a file's text every time, since size and time can miss an edit."""

    def __init__(self) -> None:
        self._parsed: LRUCache[Path, tuple[str, LoadedNotes]] = LRUCache(
            8 * MOST_BYTES, lambda known: len(known[0]) + len(known[1].document.text) + 500
        )
        self._lock = threading.Lock()

    def read(self, path: Path, within: Path | None = None) -> LoadedNotes:
        with self._lock:
            known, loaded = self._parsed.get(path) or ("", LoadedNotes(path, _EMPTY))
        text = None
        try:
            if within and not Path(os.path.realpath(path)).is_relative_to(os.path.realpath(within)):
                raise BadFile(path, "it is a link that leads out of the workspace")
            if (text := read_text(path) or "") == known:
                return loaded
            loaded = LoadedNotes(path, parse_file(path, text))
        except BadFile as error:
            loaded = LoadedNotes(path, loaded.document, error.with_traceback(None))
        if text is not None:
            with self._lock:
                self._parsed[path] = text, loaded
        return loaded

    def clear(self) -> None:
        with self._lock:
            self._parsed.clear()
