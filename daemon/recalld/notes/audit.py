"""What a person may want to mend in a notes file."""

from collections.abc import Iterator, Sequence
from datetime import timedelta
from pathlib import Path

from recalld.health import Finding
from recalld.memory.fields import now
from recalld.notes.files import LoadedNotes
from recalld.notes.note import Note
from recalld.rules.rule import Rule

_MOST_LISTED = 50


def faults(loaded: LoadedNotes, *, own: bool = True) -> Iterator[Finding]:
    """Whatever keeps a file's entries from counting. Someone else's file never makes the daemon unhealthy."""
    path, document = loaded.path, loaded.document
    if loaded.error:
        yield Finding(loaded.error.code, str(loaded.error), "Its notes count again once it is mended.", problem=own)
        return
    if document.unclosed:
        message = f"{path}:{document.unclosed} opens a block that is never closed, so no entry after it counts."
        yield Finding("notes_unclosed", message, "Close the code block, comment or <private> tag.", problem=False)
    if hidden := [str(entry.line) for entry in document.entries if document.current[entry.note.identity] is not entry]:
        message = f"{path}: line {_listed(hidden)} does not count, because a later entry has the same key."
        yield Finding("notes_same_key", message, "Give each entry a key of its own.", problem=False)


def shared_keys(loaded: LoadedNotes) -> Iterator[Finding]:
    if lines := [str(entry.line) for entry in loaded.document.entries if entry.shares_key]:
        message = f"{loaded.path}: line {_listed(lines)} starts with the key of a later entry. Both are given."
        yield Finding("notes_same_key", message, "If the later one replaces it, remove it.", problem=False)


def repeated(path: Path, first: Note, second: Note) -> Finding:
    message = f"{path}: `{first.key}` and `{second.key}` seem to say the same."
    return Finding("notes_repeated", message, "If so, remove one with `recalld notes forget`.", problem=False)


def withheld(path: Path, note: Note, later: Rule) -> Finding:
    message = f'{path}: `{note.key}` is withheld, since you said on {later.time.date()}: "{later.text}"'
    remedy = "Forget it or write it anew. If it still holds, `recalld rules accept` makes it your own."
    return Finding("notes_withheld", message, remedy, problem=False)


def old(path: Path, notes: Sequence[Note], days: int) -> Iterator[Finding]:
    limit = (now() - timedelta(days=days)).date().isoformat()
    if keys := [f"`{note.key}` ({note.date})" for note in notes if note.date and note.date < limit]:
        message = f"{path}: not written for over {days} days: {_listed(keys)}."
        yield Finding("notes_old", message, "Forget what no longer holds, and write again what does.", problem=False)


def stray(path: Path) -> Finding:
    remedy = "`recalld notes path` names a project's file. Rename this one, or move its entries there."
    return Finding("notes_stray", f"{path} belongs to no known project.", remedy, problem=False)


def _listed(items: Sequence[str]) -> str:
    more = f" and {len(items) - _MOST_LISTED} more" if len(items) > _MOST_LISTED else ""
    return ", ".join(items[:_MOST_LISTED]) + more
