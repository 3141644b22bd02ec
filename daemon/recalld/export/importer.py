"""Add an export's lines to a store. What the store already has stays as it is."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from pydantic import BaseModel

from recalld.backends.choice import is_another
from recalld.client import redact
from recalld.config.settings import Settings
from recalld.errors import TryLater
from recalld.export import identities, rules, sessions
from recalld.export.cleaning import Cleaner
from recalld.export.lines import (
    FIRST_WITH_RULES,
    ContentLine,
    Header,
    SavedChange,
    SavedDocument,
    SavedNotebook,
    SavedObservation,
    SavedProject,
    SavedRule,
    SavedSession,
    SavedSummary,
)
from recalld.memory import checkout_records
from recalld.memory.archive import Bundle, Fact
from recalld.memory.backend import Backend
from recalld.memory.projects import Projects
from recalld.memory.summaries import BUILT_IN_MODELS, Recipe
from recalld.memory.types import GLOBAL, Project
from recalld.notes.transfer import Transfer
from recalld.store import counters
from recalld.store.database import Connection, Database
from recalld.store.tombstones import Carrier, IncomingText


class Carried(BaseModel):
    """The state that one batch of an import hands to the next."""

    labels: dict[str, str] = {}
    """The projects that have another label here."""
    made: set[int] = set()
    """The projects that it has made. What the export kept apart must not join them."""
    pages: dict[str, str] = {}
    """The pages that have another id here."""
    to_refresh: list[tuple[str | None, str, str]] = []
    """The label, kind and id of each new model or page that had content."""


@dataclass
class Importer:
    """The import of one batch of an export's lines."""

    _db: Database
    _settings: Settings
    _backend: Backend
    _projects: Projects
    _notes: Transfer
    _header: Header
    _carried: Carried

    def __post_init__(self) -> None:
        self._carrier = Carrier(self._header.time, self._header.erasures)
        self._cleaner = Cleaner(self._db, self._carrier, self._carried.pages)
        self.counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
        """By outcome, and then by what was counted."""

    async def take(self, lines: Sequence[ContentLine]) -> None:
        handlers: dict[type, Any] = {
            SavedProject: self._add_projects,
            SavedNotebook: self._add_notes,
            SavedSummary: self._add_summaries,
            SavedSession: self._add_sessions,
            SavedDocument: self._add_documents,
            SavedRule: self._add_rules,
            SavedObservation: self._add_observations,
        }
        for line_type, group in groupby(lines, type):
            await handlers[line_type]([line for line in group if self._is_allowed(line)])

    def _is_allowed(self, line: ContentLine) -> bool:
        switches = self._settings.switches(self._label(line.project))
        if not (allowed := isinstance(line, SavedProject) or (switches.enabled and switches.write_enabled)):
            self.counts["read_only"][self._label(line.project)] += 1
        return allowed

    def _label(self, label: str | None) -> str:
        return self._carried.labels.get(label or "", label or "")

    async def _tier(self, label: str | None) -> Project:
        return await self._projects.resolve(None, self._label(label)) or GLOBAL

    def _count(self, what: str, new: int, of: int) -> None:
        self.counts["new"][what] += new
        self.counts["known"][what] += of - new

    async def _add_projects(self, lines: Sequence[SavedProject]) -> None:
        related = await self._db.read(identities.related, lines)
        disk = await asyncio.to_thread(checkout_records.on_disk, related)
        found = await self._db.write(identities.restore, lines, disk, self._carried.made)
        for line, project in zip(lines, found, strict=True):
            if line.project and line.project != project.label:
                self._carried.labels[line.project] = project.label
        self._projects.forget_recent()

    async def _add_notes(self, lines: Sequence[SavedNotebook]) -> None:
        for line in lines:
            merged = await self._notes.restore(await self._tier(line.project), line, self._carrier)
            self._count("notes", merged.added, len(line.notes) - len(merged.conflicts) - merged.left_out)
            self.counts["left_out"]["notes"] += merged.left_out
            self.counts["conflicting"]["notes"] += len(merged.conflicts)

    async def _add_summaries(self, lines: Sequence[SavedSummary]) -> None:
        for line in lines:
            tier = await self._tier(line.project)
            said = IncomingText(f"{line.folder}\n{line.name}\n{line.source_query}", self._header.time)
            if not await asyncio.to_thread(self._cleaner.text, said, tier):
                self.counts["left_out"][f"{line.kind}s"] += 1
                continue
            recipe = await asyncio.to_thread(_recipe, line)
            new = await (self._add_page if line.kind == "page" else self._add_model)(tier, line, recipe)
            self._count(f"{line.kind}s", bool(new), 1)
            if new and line.content:
                self._carried.to_refresh.append((tier.label or None, line.kind, new))

    async def _add_model(self, tier: Project, line: SavedSummary, recipe: Recipe) -> str | None:
        models = self._backend.models
        if not (own := await models.get(tier, line.id)):
            try:
                await models.ensure(tier, line.id, recipe)
            except TryLater:  # A Hindsight server without an LLM makes the model, and then reports a failure.
                if not await models.get(tier, line.id):
                    raise
            return line.id
        if own.recipe == BUILT_IN_MODELS[tier.tier_name].get(line.id) != recipe:  # Nobody chose it here.
            await models.revise(tier, line.id, recipe)
            return line.id
        return None

    async def _add_page(self, tier: Project, line: SavedSummary, recipe: Recipe) -> str | None:
        folder = redact(line.folder)
        name = (folder.casefold(), recipe.name.casefold())
        pages = await self._backend.pages.all(tier)
        own = [p.id for p in pages if p.id == line.id or (p.folder.casefold(), p.recipe.name.casefold()) == name]
        page = own[0] if own else await self._backend.archive.add_page(tier, line.id, recipe, folder)
        if page != line.id:
            self._carried.pages[line.id] = page
        return None if own else page

    async def _add_sessions(self, lines: Sequence[SavedSession]) -> None:
        labels = {line.project for line in lines} | {turn.project for line in lines for turn in line.turns}
        tiers = {label: await self._tier(label) for label in labels}
        for line in lines:
            await asyncio.to_thread(self._cleaner.session, line, tiers)
            for turn in line.turns:
                turn.commands = (
                    turn.commands if self._settings.switches(tiers[turn.project].label).keep_commands else ()
                )
        await self._db.write(sessions.restore, lines, tiers)

    async def _add_documents(self, lines: Sequence[SavedDocument]) -> None:
        tiers = {label: await self._tier(label) for label in {line.project for line in lines}}
        bundles = await asyncio.to_thread(lambda: [self._cleaner.bundle(line, tiers[line.project]) for line in lines])
        histories = {memory.id: memory.history for line in lines for memory in line.memories if memory.history}
        # A home that changes its back end has counted its messages already.
        counted = self._header.store == self._db.identity and is_another(self._header.backend, self._backend)
        new: list[Fact] = []

        def added(db: Connection, bundle: Bundle, ids: Mapping[str, str]) -> None:
            new.extend(bundle.facts)
            sessions.date_turn(db, bundle)
            for fact in bundle.facts:
                _add_history(db, bundle.project, ids.get(fact.id, fact.id), histories.get(fact.id, ()), ids)
            if bundle.session and not counted:
                counters.add(db, counters.STORED_MESSAGES, sum(fact.passage == 0 for fact in bundle.facts))

        unheard = await self._db.read(lambda db: [b for b in bundles if b.facts and not sessions.heard_apart(db, b)])
        await self._backend.archive.add(unheard, added)
        if self._db.tombstones.all:
            await self._db.write(sessions.drop_work, list(zip(lines, bundles, strict=True)))
        self._count("memories", len(new), kept := sum(len(bundle.facts) for bundle in bundles))
        self.counts["left_out"]["memories"] += sum(len(line.memories) for line in lines) - kept

    async def _add_rules(self, lines: Sequence[SavedRule]) -> None:
        tiers = {label: await self._tier(label) for label in {line.project for line in lines}}
        cleaned = await asyncio.to_thread(lambda: [self._cleaner.rule(line, tiers[line.project]) for line in lines])
        await self._db.write(rules.restore, [*filter(None, cleaned)])

    async def _add_observations(self, lines: Sequence[SavedObservation]) -> None:
        """They are made again from the rules. Those of an export without rules stood there, so they are suggested."""
        self.counts["remade"]["observations"] += len(lines)
        suggestions = []
        for line in lines if self._header.version < FIRST_WITH_RULES else ():
            facts = await self._backend.facts.get(await self._tier(line.project), line.sources)
            suggestions += rules.suggested_from(line, facts)
        await self._add_rules(suggestions)


def _recipe(line: SavedSummary) -> Recipe:
    return Recipe(redact(line.name), redact(line.source_query), line.max_tokens)


def _add_history(
    db: Connection, tier: Project, memory: str, changes: Sequence[SavedChange], ids: Mapping[str, str]
) -> None:
    for change in changes:
        replacement = ids.get(change.replaced_by or "", change.replaced_by)
        here = {"project": tier.id, "memory": memory, "time": change.time.timestamp(), "replaced_by": replacement}
        db.execute(
            "INSERT INTO history (project, memory, action, reason, time, old_text, replaced_by, "
            "author, old_author, old_pasted) VALUES (:project, :memory, :action, :reason, :time, :old_text, "
            ":replaced_by, :author, :old_author, :old_pasted)",
            dict(change) | here,
        )
