"""Change notes files, one change at a time, without losing a hand edit or the text that is replaced."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Generic, Literal, TypeVar

from recalld.client.redaction import redact
from recalld.errors import Invalid, NotFound, RecalldError, TooLarge, TryLater
from recalld.memory import projects
from recalld.memory.block import without_blocks
from recalld.memory.fields import now
from recalld.memory.types import Project
from recalld.notes import files, history
from recalld.notes.format import NoteEntry, NotesFile, as_read, blank, parse
from recalld.notes.history import NoteVersion
from recalld.notes.note import Note, NoteAuthor, identity, masked_text, one_line
from recalld.store.database import Database

T = TypeVar("T")
EditOutcome = Literal["created", "replaced", "unchanged"]

MOST_KEY_CHARS = 100
MOST_NOTE_CHARS = 2000
_ATTEMPTS = 5


@dataclass(frozen=True)
class NotesEdit(Generic[T]):
    """A planned change to a notes file: its new text, the result for the caller, and the versions that it ends."""

    text: str
    result: T
    ended: Sequence[NoteVersion] = ()


@dataclass(frozen=True)
class Written:
    """The result of writing one note."""

    note: Note
    outcome: EditOutcome
    previous: Note | None = None
    kept_as_a_persons: bool = False


def new_note(key: str, content: str, author: NoteAuthor) -> Note:
    if len(key) > MOST_KEY_CHARS or len(content) > MOST_NOTE_CHARS:
        raise TooLarge(f"A key has at most {MOST_KEY_CHARS} characters, and a note {MOST_NOTE_CHARS:,}. Shorten it.")
    key = one_line(redact(key).strip().strip("`"))
    if not key or "`" in key or "<!--" in key or "\0" in key + content:
        raise Invalid("`key` must be a short name such as `db.port`, with no backtick or comment; no text holds NUL.")
    note = as_read(Note(key, _trimmed(masked_text(key, without_blocks(content))), author, now().date().isoformat()))
    if note is None or not note.keyed:
        raise Invalid("`content` is empty. Say what to note, or use `forget` to remove the note.")
    if note != as_read(note) or note.author != author:
        raise Invalid("`content` holds a comment that would be read as the note's stamp. Leave it out.")
    return note


def _trimmed(text: str) -> str:
    """The first of several lines keeps its indentation."""
    return text if "\n" in text.strip() else text.strip()


def _refuse_to_reword_others(document: NotesFile, entries: Sequence[NoteEntry], text: str) -> None:
    """Without the "Never:" that it stood under, a note would say the opposite."""
    changed, left = {entry.line for entry in entries}, {entry.note.meaning for entry in parse(text).entries}
    if others := [one.line for one in document.entries if one.line not in changed and one.note.meaning not in left]:
        raise Invalid(
            f"That would change what the note on line {others[0]} of the file stands under, and so its meaning. "
            "Forget that note first, or use `recalld notes edit`."
        )


class Editor:
    """The one writer of the notes files."""

    def __init__(self, folder: Path, db: Database) -> None:
        self._folder = folder
        self._db = db
        self._lock = asyncio.Lock()
        self.labels_fixed = asyncio.Lock()
        """A rename or a merge holds it, since a label names the file."""

    def file_of(self, tier: Project) -> Path:
        return files.file_of(self._folder, tier.label)

    @asynccontextmanager
    async def current(self, tier: Project) -> AsyncIterator[Project]:
        """What the project is after any move that is under way. It stays so until the block ends."""
        async with self.labels_fixed:
            yield await self._db.read(projects.current, tier)

    async def write(self, tier: Project, note: Note, confirm: bool) -> Written:
        async def plan(document: NotesFile) -> NotesEdit[Written]:
            if (entry := document.current.get(note.identity)) is None:
                return NotesEdit(document.with_note(note), Written(note, "created"))
            old, new = entry.note, replace(note, under=entry.note.under)
            if old.text == note.text:  # Saying it again renews its date, but never makes a person's note an agent's.
                if note.author == "model" and await self._db.read(history.is_a_persons, tier, old):
                    return NotesEdit(document.text, Written(old, "unchanged", kept_as_a_persons=True))
            else:
                await self._guard(tier, [old], confirm)
            text = document.with_note(note)
            if not entry.bullet:
                await asyncio.to_thread(_refuse_to_reword_others, document, [entry], text)
            if old.text == note.text:
                return NotesEdit(text, Written(new, "unchanged"))
            return NotesEdit(text, Written(new, "replaced", old), [history.ended(old, "replaced")])

        async with self.current(tier) as tier:
            written = await self.change(tier, plan)
            if note.author == "model" and not written.kept_as_a_persons:
                await self._db.write(history.record_writing, tier, note)
        return written

    async def forget(self, tier: Project, key: str, confirm: bool) -> list[Note]:
        """Every entry with the key goes, or an earlier one would come back into force."""

        async def plan(document: NotesFile) -> NotesEdit[list[Note]]:
            wanted = identity(key.strip().strip("`"))
            entries = [entry for entry in document.entries if entry.note.identity == wanted]
            if not (notes := [entry.note for entry in entries]):
                raise NotFound(
                    f"The {tier.tier_name} tier has no note with that key. Read the notes for keys and tiers."
                )
            await self._guard(tier, notes, confirm)
            text = document.without(entries)
            await asyncio.to_thread(_refuse_to_reword_others, document, entries, text)
            return NotesEdit(text, notes, [history.ended(note, "forgotten") for note in notes])

        async with self.current(tier) as tier:
            return await self.change(tier, plan)

    async def create(self, tier: Project) -> Path:
        """The tier's file, made if need be. An existing one is not read, so that a broken one can be mended."""
        async with self.current(tier) as tier, self._lock:
            path = self.file_of(tier)
            if not await asyncio.to_thread(path.exists):
                await asyncio.to_thread(files.replace, path, None, blank(tier.label))
        return path

    async def remove_drafts(self) -> None:
        """A crash in the middle of a write leaves a copy of the file behind."""
        async with self._lock:
            await asyncio.to_thread(files.remove_drafts, self._folder)

    async def change(
        self, tier: Project, plan: Callable[[NotesFile], Awaitable[NotesEdit[T]]], path: Path | None = None
    ) -> T:
        """Plan an edit on the file as it is now, and plan again if a person saves it meanwhile."""
        path = path or self.file_of(tier)
        async with self._lock:
            for _ in range(_ATTEMPTS):
                before = await asyncio.to_thread(files.read_text, path)
                document = await asyncio.to_thread(files.parse_file, path, before or blank(tier.label))
                edit = await plan(document)
                # The history comes first: a crash may leave text in both places, but never in neither.
                rows = await self._db.write(history.add, tier, edit.ended)
                try:
                    if edit.text == document.text or await asyncio.to_thread(files.replace, path, before, edit.text):
                        return edit.result
                except RecalldError:
                    await self._db.write(history.remove, rows)
                    raise
                await self._db.write(history.remove, rows)
        raise TryLater(f"{path} keeps changing, so nothing was written. Try again.", code="notes_busy")

    async def _guard(self, tier: Project, notes: Sequence[Note], confirm: bool) -> None:
        for note in notes:
            if not confirm and await self._db.read(history.is_a_persons, tier, note):
                raise Invalid(
                    f"A person wrote or corrected this note: {note.masked.wording[:MOST_NOTE_CHARS]}\n"
                    "If they want it changed, repeat the call with `confirm: true` (on the command line, --yes).",
                    code="confirm_required",
                )
