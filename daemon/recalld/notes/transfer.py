"""Notes in bulk: export, import, a project's new label, and erasure. These work whatever the switches say."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

from pydantic import BaseModel

from recalld.client.redaction import redact
from recalld.errors import Invalid, TooLarge
from recalld.memory import projects
from recalld.memory.types import GLOBAL, Project
from recalld.notes import files, history, owners
from recalld.notes.editor import Editor, NotesEdit
from recalld.notes.erasing import without_holding
from recalld.notes.format import NotesFile, as_read, parse
from recalld.notes.history import NoteVersion
from recalld.notes.note import Note, identity, masked_text, start_of
from recalld.store import lineage
from recalld.store.database import Database
from recalld.store.tombstones import Carrier, IncomingText


class SavedNotes(BaseModel):
    """One tier's notes, as an export carries them."""

    notes: list[Note] = []
    prose: str = ""
    """What the file holds besides entries."""
    history: list[NoteVersion] = []


@dataclass
class Merged:
    """The result of merging notes into a tier."""

    added: int = 0
    conflicts: list[str] = field(default_factory=list)
    """Keys that the tier already had with other text. Its own text stays, and the other goes into the history."""
    left_out: int = 0
    """Notes that were erased here, or are empty."""


@dataclass(frozen=True)
class FoundText:
    """A text that an erasure found in a notes file."""

    path: Path
    text: str


class Transfer:
    """The operations on whole notes files: export, restore, move and erase."""

    def __init__(self, folder: Path, db: Database, editor: Editor, drop_caches: Callable[[], None]) -> None:
        self._folder = folder
        self._db = db
        self._editor = editor
        self._drop_caches = drop_caches

    async def export(self) -> AsyncIterator[tuple[Project, SavedNotes]]:
        """Every tier that has anything. Raises BadFile rather than leave a file out."""
        known = {self._editor.file_of(tier): tier for tier in await self._db.read(projects.tiers)}
        for path in dict.fromkeys([*known, *await asyncio.to_thread(files.own_files, self._folder)]):
            tier = known.get(path)
            document = await asyncio.to_thread(_read, path)
            past = list((await self._db.read(history.versions, tier)).values()) if tier else []
            saved = await asyncio.to_thread(_saved, document, past)
            if saved != SavedNotes():
                yield tier or await self._db.write(projects.ensure_label, path.stem.lower(), False), saved

    async def restore(self, tier: Project, saved: SavedNotes, carrier: Carrier) -> Merged:
        """Add what the tier lacks. A note that was replaced or forgotten here stays so, and a repeat adds nothing."""
        notes = await asyncio.to_thread(lambda: [read for note in saved.notes if (read := as_read(note.masked))])
        prose = await asyncio.to_thread(redact, saved.prose.replace("\0", ""))
        past = await asyncio.to_thread(lambda: [_masked(version) for version in saved.history])
        notes, prose, past = await asyncio.to_thread(self._unforgotten, tier, carrier, notes, prose, past)

        async def plan(document: NotesFile) -> NotesEdit[Merged]:
            own_past = (await self._db.read(history.versions, tier)).values()
            gone = {(identity(version.key), version.text) for version in own_past}
            wanted = [note for note in notes if (note.identity, note.text) not in gone and "\0" not in note.wording]
            return await asyncio.to_thread(_merge, document, wanted, prose, past)

        return replace(await self._editor.change(tier, plan), left_out=len(saved.notes) - len(notes))

    async def adopt(self, tier: Project, source: Path) -> Merged:
        """Bring in a notes file: whole if the tier has none, else by merging."""
        document = await asyncio.to_thread(_read, source)
        path = self._editor.file_of(tier)
        exists = await asyncio.to_thread(path.exists)
        if exists and await self._db.read(history.was_imported, tier, document.text):
            return Merged()
        carrier = Carrier(datetime.fromtimestamp((await asyncio.to_thread(source.stat)).st_mtime, UTC))
        parts = document.notes, document.prose(), list[NoteVersion]()
        whole = not exists and await asyncio.to_thread(self._unforgotten, tier, carrier, *parts) == parts
        if whole and await asyncio.to_thread(lambda: files.replace(path, None, redact(document.text))):
            merged = Merged(len(document.notes))
        else:
            merged = await self.restore(tier, SavedNotes(notes=document.notes, prose=document.prose()), carrier)
        await self._db.write(history.record_import, tier, document.text)
        return merged

    async def move(self, source: Project, target: Project) -> Merged:
        """Call when a project is renamed, or before it is merged into another. It can be repeated."""
        old, new = self._editor.file_of(source), self._editor.file_of(target)
        merged = Merged()
        if old != new and await asyncio.to_thread(old.exists):
            if await asyncio.to_thread(new.exists):
                document = await asyncio.to_thread(_read, old)
                merged = await self._editor.change(
                    target, lambda own: asyncio.to_thread(_merge, own, document.notes, document.prose(), [])
                )
                await asyncio.to_thread(old.unlink)
            else:
                await asyncio.to_thread(old.rename, new)
        if source.id != target.id:
            await self._db.write(history.move, source, target)
        return merged

    async def refile(self) -> None:
        """Call when labels have changed. A file under a former label joins its project's, if it can be read."""
        for tier in await self._db.read(projects.tiers):
            for label in await self._db.read(projects.former_labels, tier):
                with contextlib.suppress(Invalid, TooLarge):
                    await self.move(Project(tier.id, label), tier)
        await self._db.read(owners.record, self._folder)

    async def erase(self, paths: Sequence[Path], holds: Callable[[str], bool], *, dry_run: bool) -> list[FoundText]:
        """Remove from these files, for good, each entry and other line for which `holds` is true.

        A file that cannot be read raises BadFile before anything is erased.
        """
        if not dry_run:
            await self.erase(paths, holds, dry_run=True)
            await self._editor.remove_drafts()

        async def plan(document: NotesFile) -> NotesEdit[list[str]]:
            edit = await asyncio.to_thread(without_holding, document, holds)
            return replace(edit, text=document.text) if dry_run else edit

        found = [FoundText(path, text) for path in paths for text in await self._editor.change(GLOBAL, plan, path)]
        self._drop_caches()
        return found

    async def erase_files(self, paths: Sequence[Path], *, dry_run: bool) -> list[FoundText]:
        """Each is emptied first, since it may be a link."""
        found = await self.erase(paths, lambda _text: True, dry_run=dry_run)
        for path in () if dry_run else paths:
            await asyncio.to_thread(path.unlink, missing_ok=True)
        return found

    def _unforgotten(
        self, tier: Project, carrier: Carrier, notes: Sequence[Note], prose: str, past: Sequence[NoteVersion]
    ) -> tuple[list[Note], str, list[NoteVersion]]:
        project = self._db.read_here(lineage.of, tier.id)

        def allowed(text: str, day: str | None = None) -> bool:
            said = IncomingText(text, start_of(day), project, leeway=timedelta(days=1), carrier=carrier)
            return not self._db.tombstones.bars(said)

        return (
            [
                note
                for note in notes
                if all(allowed(text, note.date) for text in (note.wording, note.text, note.under) if text)
            ],
            "".join(line for line in prose.splitlines(keepends=True) if not line.strip() or allowed(line)),
            [version for version in past if allowed(f"`{version.key}` {version.text}", version.date)],
        )


def _read(path: Path) -> NotesFile:
    return files.parse_file(path, files.read_text(path) or "")


def _saved(document: NotesFile, past: list[NoteVersion]) -> SavedNotes:
    return SavedNotes(notes=[note.masked for note in document.notes], prose=redact(document.prose()), history=past)


def _masked(version: NoteVersion) -> NoteVersion:
    return version.model_copy(update={"key": redact(version.key), "text": masked_text(version.key, version.text)})


def _merge(document: NotesFile, notes: Sequence[Note], prose: str, past: Sequence[NoteVersion]) -> NotesEdit[Merged]:
    new, losers = document.lacking(notes)
    return NotesEdit(
        parse(document.with_new(new)).with_prose(prose),
        Merged(len(new), [note.key for note in losers]),
        [*past, *(history.ended(note, "replaced") for note in losers)],
    )
