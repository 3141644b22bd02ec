"""Change other programs' files: all are read before any is written, each atomically and after a backup."""

import contextlib
import glob
import itertools
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from recalld.durable import replacing
from recalld.errors import SetupError
from recalld.textfile import content_of, edited, reading

_BACKUP = ".recalld-backup"


@dataclass(frozen=True)
class FileEdit:
    """An edit of one file, and its undoing.

    Both functions map the file's text to its new text, and raise ValueError if they cannot. "" is no file.
    """

    path: Path
    add: Callable[[str], str]
    remove: Callable[[str], str]
    ours: bool = False
    """The whole file is recalld's."""
    secret: Callable[[], str] = lambda: ""
    """Gives one that `add` writes."""


def own_file(path: Path, text: Callable[[], str]) -> FileEdit:
    return FileEdit(path, lambda _: text(), lambda _: "", ours=True)


@dataclass(frozen=True)
class FileChange:
    """A file's content before and after an edit. None stands for no file."""

    edit: FileEdit
    old: bytes | None
    new: bytes | None


def adding(edits: list[FileEdit]) -> list[FileChange]:
    changes = []
    for edit in edits:
        with reading(edit.path):
            old = content_of(edit.path)
            if (new := edited(old, edit.add)) != (old or b""):
                changes.append(FileChange(edit, old, new))
    return changes


def removing(edits: list[FileEdit]) -> list[FileChange]:
    changes = []
    for edit in edits:
        with reading(edit.path):
            old = content_of(edit.path)
            if old and (new := edited(old, edit.remove)) != old:
                changes.append(FileChange(edit, old, None if edit.ours else _as_before(edit, old, new)))
    return changes


def apply(change: FileChange) -> Path | None:
    """Gives the backup, if one was made."""
    path = change.edit.path
    try:
        if content_of(path) != change.old:
            raise SetupError(f"Another program has just changed {path}. Try again.")
        if change.new is None:
            path.unlink()
            return None
        backup = None if change.old is None else _back_up(path, change.old)
        path.resolve().parent.mkdir(parents=True, exist_ok=True)
        with replacing(path, keep_mode=True) as stream:
            stream.write(change.new)
    except OSError as error:
        raise SetupError(f"{path} cannot be written: {error.strerror}.") from None
    return backup


def backups(path: Path) -> list[Path]:
    """Newest first."""
    found = path.parent.glob(f"{glob.escape(path.name)}{_BACKUP}*")
    return sorted(found, key=lambda backup: (len(backup.name), backup.name), reverse=True)


def _as_before(edit: FileEdit, installed: bytes, cleaned: bytes) -> bytes | None:
    """If nothing but installing has changed the file, it goes back byte for byte, or goes if install made it."""
    for earlier in [*(backup.read_bytes() for backup in backups(edit.path)), None]:
        with contextlib.suppress(ValueError):
            if edited(earlier, edit.add) == installed and edited(earlier, edit.remove) == (earlier or b""):
                return earlier
    return cleaned


def _back_up(path: Path, content: bytes) -> Path:
    """An earlier backup is never overwritten."""
    if (earlier := backups(path)) and earlier[0].read_bytes() == content:
        return earlier[0]
    names = (f"{path.name}{_BACKUP}-{number}" for number in itertools.count(len(earlier) + 1))
    backup = next(file for name in names if not (file := path.with_name(name)).exists())
    shutil.copy(path, backup)
    return backup
