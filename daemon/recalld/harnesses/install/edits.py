"""Change other programs' files: all are read before any is written, each atomically and after a backup."""

import codecs
import contextlib
import glob
import itertools
import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from recalld.durable import replacing
from recalld.errors import SetupError

_BACKUP = ".recalld-backup"


@dataclass(frozen=True)
class FileEdit:
    """Both functions map a file's text to its new text, and raise ValueError if they cannot. "" is no file."""

    path: Path
    add: Callable[[str], str]
    remove: Callable[[str], str]
    ours: bool = False
    """The whole file is recalld's."""


def own_file(path: Path, text: Callable[[], str]) -> FileEdit:
    return FileEdit(path, lambda _: text(), lambda _: "", ours=True)


@dataclass(frozen=True)
class FileChange:
    """None stands for no file."""

    path: Path
    old: bytes | None
    new: bytes | None


def adding(edits: list[FileEdit]) -> list[FileChange]:
    changes = []
    for edit in edits:
        with reading(edit.path):
            old = _content(edit.path)
            if (new := _edited(old, edit.add)) != (old or b""):
                changes.append(FileChange(edit.path, old, new))
    return changes


def removing(edits: list[FileEdit]) -> list[FileChange]:
    changes = []
    for edit in edits:
        with reading(edit.path):
            old = _content(edit.path)
            if old and (new := _edited(old, edit.remove)) != old:
                changes.append(FileChange(edit.path, old, None if edit.ours else _as_before(edit, old, new)))
    return changes


def apply(change: FileChange) -> Path | None:
    """Gives the backup, if one was made."""
    try:
        if _content(change.path) != change.old:
            raise SetupError(f"Another program has just changed {change.path}. Try again.")
        if change.new is None:
            change.path.unlink()
            return None
        backup = None if change.old is None else _back_up(change.path, change.old)
        _replace(change.path.resolve(), change.new)  # A link into a dotfiles repository stays a link.
    except OSError as error:
        raise SetupError(f"{change.path} cannot be written: {error.strerror}.") from None
    return backup


def text_of(path: Path) -> str:
    return _decoded(_content(path))


def backups(path: Path) -> list[Path]:
    """Newest first."""
    found = path.parent.glob(f"{glob.escape(path.name)}{_BACKUP}*")
    return sorted(found, key=lambda backup: (len(backup.name), backup.name), reverse=True)


@contextlib.contextmanager
def reading(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise SetupError(f"{path} cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise SetupError(f"{path} is not UTF-8. Save it as that, and try again.") from None
    except ValueError as error:
        raise SetupError(f"{path} was left alone: {error}. Correct it, and try again.") from None


def _content(path: Path) -> bytes | None:
    return path.read_bytes() if path.exists() else None


def _decoded(content: bytes | None) -> str:
    return (content or b"").decode("utf-8-sig").replace("\r\n", "\n")


def _edited(content: bytes | None, edit: Callable[[str], str]) -> bytes:
    """The file keeps its byte order mark and its kind of line ending."""
    content = content or b""
    if (new := edit(old := _decoded(content))) == old:
        return content
    mark = codecs.BOM_UTF8 if content.startswith(codecs.BOM_UTF8) else b""
    # Half of a surrogate pair can only have come from a JSON escape, and becomes one again.
    return mark + new.replace("\n", "\r\n" if b"\r\n" in content else "\n").encode(errors="backslashreplace")


def _as_before(edit: FileEdit, installed: bytes, cleaned: bytes) -> bytes | None:
    """If nothing but installing has changed the file, it goes back byte for byte, or goes if install made it."""
    for earlier in [*(backup.read_bytes() for backup in backups(edit.path)), None]:
        with contextlib.suppress(ValueError):
            if _edited(earlier, edit.add) == installed and _edited(earlier, edit.remove) == (earlier or b""):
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


def _replace(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path, path.stat().st_mode if path.exists() else 0o600) as stream:
        stream.write(content)
