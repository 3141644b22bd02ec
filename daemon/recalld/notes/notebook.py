"""The notes of the user and of each project. The files are the record, and are read at every use."""

import asyncio
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from cachetools import LRUCache, TTLCache

from recalld.client import layout
from recalld.config.settings import LiveSettings
from recalld.context.standing import Standing
from recalld.health import Finding
from recalld.memory import projects
from recalld.memory.types import GLOBAL, Project
from recalld.notes import audit, files, selection, withholding
from recalld.notes.editor import Editor
from recalld.notes.files import LoadedNotes
from recalld.notes.note import Note
from recalld.notes.relevance import Bearing, Relevance
from recalld.notes.selection import NoteOrigin, ScopedNote
from recalld.notes.transfer import Transfer
from recalld.rules.rule import Rule
from recalld.rules.rulebook import Rulebook
from recalld.search.semantic import Semantic
from recalld.search.synonyms import SYNONYMS_FILE, Synonyms
from recalld.store.database import Database

_PATIENCE_SECONDS = 2
_AUDIT_PATIENCE_SECONDS = 45


@dataclass
class View:
    """The notes that hold in some tiers, and the faults of their files."""

    notes: list[ScopedNote] = field(default_factory=list)
    unsure: list[ScopedNote] = field(default_factory=list)
    """What a file held before it became unreadable."""
    faults: list[Finding] = field(default_factory=list)


class Notebook:
    """The notes of every tier. `editor` changes single notes; `transfer` exports, restores, moves and erases them."""

    def __init__(
        self, home: Path, db: Database, settings: LiveSettings, semantic: Semantic, rulebook: Rulebook
    ) -> None:
        self._folder = home / layout.NOTES
        self._db = db
        self._settings = settings
        self._rulebook = rulebook
        self._reader = files.NotesReader()
        self._relevance = Relevance(semantic, Synonyms(home / SYNONYMS_FILE))
        self._last_cwd: LRUCache[int, str] = LRUCache(1024)
        self._workspaces: TTLCache[str, None] = TTLCache(32, ttl=24 * 3600)
        self.editor = Editor(self._folder, db)
        self.transfer = Transfer(self._folder, db, self.editor, self._drop_caches)

    async def view(self, tiers: Sequence[Project], cwd: str | None) -> View:
        """The notes of these tiers and, given a folder, of its repository."""
        if cwd:
            self._workspaces[cwd] = None
        return await asyncio.to_thread(self._view, tiers, cwd)

    async def withheld(self, project: Project, notes: Sequence[ScopedNote]) -> dict[ScopedNote, Rule]:
        """Those that the person has contradicted since, each with the words that did it."""
        return await withholding.withheld(self._db, self._rulebook, project, notes)

    async def standing(self, project: Project, prompt: str, cwd: str | None) -> Standing:
        limits = self._settings.now.notes
        if not limits.enabled:
            return Standing()
        if cwd:  # A later prompt that leaves its folder out must not withdraw the repository's notes.
            self._last_cwd[project.id] = cwd
        view = await self.view([project, GLOBAL], self._last_cwd.get(project.id))
        if withheld := await self.withheld(project, view.notes):
            view.notes = [scoped for scoped in view.notes if scoped not in withheld]
        scores = [0.0] * len(view.notes)
        if not selection.all_fit(view.notes, limits):
            bearings = await self._relevance.bearings(prompt, [scoped.note for scoped in view.notes], patience=0)
            scores = [bearing.score for bearing in bearings]
        chosen = await asyncio.to_thread(selection.select, view.notes, scores, limits)
        holding = [*chosen.over_budget, *(scoped.shown() for scoped in view.unsure)]
        outdated = await asyncio.to_thread(withholding.outdated, withheld) if withheld else ()
        return Standing(chosen.lines, holding, chosen.remark, outdated)

    async def search(
        self, query: str, notes: Sequence[ScopedNote], patience: float = _PATIENCE_SECONDS, *, by_meaning: bool = True
    ) -> list[tuple[ScopedNote, Bearing]]:
        """Those that bear on the query, best first."""
        bearings = await self._relevance.bearings(query, [one.note for one in notes], patience, by_meaning=by_meaning)
        hits = [hit for hit in zip(notes, bearings, strict=True) if hit[1].score]
        return sorted(hits, key=lambda hit: (-hit[1].score, hit[0].rank))

    async def repeats_of(self, note: Note, notes: Sequence[ScopedNote]) -> list[ScopedNote]:
        others = {scoped.note: scoped for scoped in notes if scoped.note.identity != note.identity}
        return [others[other] for _, other in await self._relevance.pairs([note, *others], _PATIENCE_SECONDS, firsts=1)]

    async def audit(self, tier: Project) -> list[Finding]:
        """Withheld, repeated and old entries in one tier's file. It changes nothing."""
        if not self._settings.now.notes.enabled:
            return []
        view, path = await self.view([tier], None), self.editor.file_of(tier)
        notes = [scoped.note for scoped in view.notes]
        pairs = await self._relevance.pairs(notes, _AUDIT_PATIENCE_SECONDS, firsts=len(notes))
        old = audit.old(path, notes, self._settings.now.upkeep.stale_days)
        shared = audit.shared_keys(await asyncio.to_thread(self._reader.read, path))
        ended = (await self.withheld(tier, view.notes)).items()
        withheld = [audit.withheld(path, scoped.note, later) for scoped, later in ended]
        return [*view.faults, *withheld, *shared, *(audit.repeated(path, *pair) for pair in pairs), *old]

    async def findings(self) -> list[Finding]:
        if not self._settings.now.notes.enabled:
            return []
        return await asyncio.to_thread(self._findings, await self._db.read(projects.tiers), list(self._workspaces))

    def _findings(self, tiers: Sequence[Project], workspaces: Sequence[str]) -> list[Finding]:
        known = set(map(self.editor.file_of, tiers))
        found: list[Finding] = []
        for path in files.own_files(self._folder):
            found += audit.faults(self._reader.read(path)) if path in known else [audit.stray(path)]
        for cwd in workspaces:
            found += (fault for _, loaded in self._loaded([], cwd) for fault in audit.faults(loaded, own=False))
        return list(dict.fromkeys(found))

    def _view(self, tiers: Sequence[Project], cwd: str | None) -> View:
        view = View()
        for origin, loaded in self._loaded(tiers, cwd):
            entries = loaded.document.current.values()
            notes = view.unsure if loaded.error else view.notes
            notes += (ScopedNote(entry.note.masked, origin, loaded.path, entry.line) for entry in entries)
            view.faults += audit.faults(loaded, own=origin != "repository")
        return view

    def _loaded(self, tiers: Sequence[Project], cwd: str | None) -> Iterator[tuple[NoteOrigin, LoadedNotes]]:
        for tier in dict.fromkeys(tiers):
            yield tier.tier_name, self._reader.read(self.editor.file_of(tier))
        for path, workspace in files.team_files(Path(cwd)) if cwd else ():
            yield "repository", self._reader.read(path, within=workspace)

    def _drop_caches(self) -> None:
        self._reader.clear()
        self._relevance.clear()
