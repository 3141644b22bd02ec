"""A Markdown file that a harness keeps as its own memory, and the statements in it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from recalld.capture.turns import kept_text
from recalld.memory.types import Author
from recalld.notes import files
from recalld.notes.format import NoteEntry


@dataclass(frozen=True)
class MemoryFile:
    """What one file offers, and to which project."""

    path: Path
    texts: Sequence[str]
    author: Author
    time: datetime
    folders: Sequence[str] = ()
    """Where it was written. The first names its project. With none, it is for every project."""
    session: str | None = None


@dataclass(frozen=True)
class PassedOver:
    """A file or folder that offers nothing, with the reason."""

    path: Path
    reason: str


def text_of(path: Path) -> str:
    """With plain line endings. Raises BadFile."""
    return (files.read_text(path) or "").removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def statements(path: Path, text: str, *, is_pointer: Callable[[str], bool] = lambda _: False) -> list[str]:
    """Each list item and paragraph, after what it stands under. An item keeps those in it, its conditions perhaps."""
    document = files.parse_file(path, kept_text(text))  # Masked whole, as private text can run over several entries.
    groups: list[list[NoteEntry]] = []
    for entry in document.entries:
        if groups and groups[-1][0].bullet and f"{entry.note.under} > ".startswith(f"{groups[-1][0].note.leads} > "):
            groups[-1].append(entry)
        else:
            groups.append([entry])
    found = []
    for first, *inner in groups:
        note = first.note.masked
        if inner or not is_pointer(note.wording):
            lines = [note.wording, *(document.text[entry.start : entry.end] for entry in inner)]
            found.append((f"{note.under}: " if note.under else "") + "\n".join(lines))
    return found
