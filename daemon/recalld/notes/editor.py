"""Change notes files, one change at a time, without losing a hand edit or the text that is replaced."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, Literal, TypeVar

from recalld.client.redaction import redact
from recalld.errors import Invalid, NotFound, RecalldError, TooLarge, TryLater
from recalld.memory.block import without_blocks
from recalld.memory.fields import now
from recalld.memory.records import Project
from recalld.notes import files, history
from recalld.notes.format import Author, Document, Note, as_read, blank, identity, one_line
from recalld.notes.history import Version
from recalld.store.database import Database

T = TypeVar("T")
Outcome = Literal["created", "replaced", "unchanged"]

MOST_KEY_CHARS = 100
MOST_NOTE_CHARS = 2000
_ATTEMPTS = 5


@dataclass(frozen=True)
class Edit(Generic[T]):
    text: str
    result: T
    ended: Sequence[Version] = ()


@dataclass(frozen=True)
class Written:
    note: Note
    outcome: Outcome
    previous: Note | None = None


def new_note(key: str, content: str, author: Author) -> Note:
    if len(key) > MOST_KEY_CHARS or len(content) > MOST_NOTE_CHARS:
        raise TooLarge(f"A key has at most {MOST_KEY_CHARS} characters, and a note {MOST_NOTE_CHARS:,}. Shorten it.")
    key = one_line(redact(key).strip().strip("`"))
    if not key or "`" in key or "<!--" in key or "\0" in key + content:
        raise Invalid("`key` must be a short name such as `db.port`, with no backtick or comment; no text holds NUL.")
    note = as_read(Note(key, redact(without_blocks(content)), author, now().date().isoformat()))
    if note is None or not note.keyed:
        raise Invalid("`content` is empty. Say what to note, or use `forget` to remove the note.")
    if note != as_read(note) or note.author != author:
        raise Invalid("`content` holds a comment that would be read as the note's stamp. Leave it out.")
    return note


class Editor:
    def __init__(self, folder: Path, db: Database) -> None:
        self._folder = folder
        self._db = db
        self._lock = asyncio.Lock()

    def file_of(self, tier: Project) -> Path:
        return files.file_of(self._folder, tier.label)

    async def write(self, tier: Project, note: Note, confirm: bool) -> Written:
        async def plan(document: Document) -> Edit[Written]:
            if (entry := document.current.get(note.identity)) is None:
                return Edit(document.with_note(note), Written(note, "created"))
            old = entry.note
            if old.text == note.text:  # Saying it again renews its date, but never makes a person's note a model's.
                if note.author == "model" and await self._db.read(history.is_a_persons, tier, old):
                    return Edit(document.text, Written(old, "unchanged"))
                return Edit(document.with_note(note), Written(note, "unchanged"))
            await self._guard(tier, [old], confirm)
            return Edit(document.with_note(note), Written(note, "replaced", old), [history.ended(old, "replaced")])

        written = await self.change(tier, plan)
        if written.note is note and note.author == "model":
            await self._db.write(history.record_author, tier, note)
        return written

    async def forget(self, tier: Project, key: str, confirm: bool) -> list[Note]:
        """Every entry with the key goes, or an earlier one would come back into force."""

        async def plan(document: Document) -> Edit[list[Note]]:
            wanted = identity(key.strip().strip("`"))
            entries = [entry for entry in document.entries if entry.note.identity == wanted]
            if not (notes := [entry.note for entry in entries]):
                raise NotFound(f"The {tier.tier} tier has no note with that key. Read the notes for keys and tiers.")
            await self._guard(tier, notes, confirm)
            return Edit(document.without(entries), notes, [history.ended(note, "forgotten") for note in notes])

        return await self.change(tier, plan)

    async def create(self, tier: Project) -> Path:
        """The tier's file, made if need be. An existing one is not read, so that a broken one can be mended."""
        path = self.file_of(tier)
        async with self._lock:
            if not await asyncio.to_thread(path.exists):
                await asyncio.to_thread(files.replace, path, None, blank(tier.label))
        return path

    async def remove_drafts(self) -> None:
        """A crash in the middle of a write leaves a copy of the file behind."""
        async with self._lock:
            await asyncio.to_thread(files.remove_drafts, self._folder)

    async def change(
        self, tier: Project, plan: Callable[[Document], Awaitable[Edit[T]]], path: Path | None = None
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
