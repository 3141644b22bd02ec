"""One list of all that stands or is suggested in a project: the rules that were heard, and the notes."""

import asyncio
import contextlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

from recalld.config.settings import LiveSettings
from recalld.errors import TryLater
from recalld.memory.backend import Backend
from recalld.memory.fields import now
from recalld.memory.types import GLOBAL, Author, Project
from recalld.notes import withholding
from recalld.notes.ids import NoteId
from recalld.notes.notebook import Notebook
from recalld.notes.selection import ScopedNote
from recalld.rules import table
from recalld.rules.rule import Rule, id_of
from recalld.rules.rulebook import Rulebook
from recalld.rules.selection import RuleEntry
from recalld.store.database import Database

_SERVER_SECONDS = 2
_ORDER = {"standing": 0, "suggested": 1, "dismissed": 2}


@dataclass(frozen=True)
class ListEntry(RuleEntry):
    """An entry of the list, with its note if it is one."""

    note: ScopedNote | None = None

    @property
    def text(self) -> str:
        return self.note.note.text if self.note else self.rule.text

    @property
    def everywhere(self) -> bool:
        return self.note.origin == "global" if self.note else self.rule.everywhere

    @property
    def author(self) -> Author:
        """Whoever accepts a rule makes it their own."""
        return self.rule.author if not self.note else "person" if self.note.note.author == "human" else "agent"


@dataclass
class RuleList:
    """The maker of that list."""

    _db: Database
    _settings: LiveSettings
    _backend: Backend
    _rulebook: Rulebook
    _notebook: Notebook

    async def of(self, project: Project) -> list[ListEntry]:
        """What stands, then the suggestions, best first, then what was dismissed."""
        heard = await self._rulebook.entries(project, await self._servers_lines(project))
        noted = await self._noted(project)
        kept = {entry.rule.id for entry in noted}
        accepted = await self._db.read(table.reaching, project, ["accepted"])
        removed = [ListEntry(rule, "dismissed") for rule in accepted if rule.id not in kept]
        entries = [*(ListEntry(**vars(entry)) for entry in heard), *noted, *removed]
        return sorted(entries, key=lambda entry: _ORDER[entry.state])

    async def standing_in(self, tier: Project) -> list[RuleEntry]:
        """The tier's own rules, heard or accepted."""
        accepted = [
            RuleEntry(replace(entry.rule, edited=entry.text, author="person"), "standing")
            for entry in await self._noted(tier)
            if entry.state == "standing" and entry.rule.state == "accepted" and entry.everywhere == (tier == GLOBAL)
        ]
        heard = (await self._rulebook.settled(tier)).standing
        return [*accepted, *(entry for entry in heard if entry.rule.everywhere == (tier == GLOBAL))]

    async def _noted(self, project: Project) -> list[ListEntry]:
        if not self._settings.now.notes.enabled:
            return []
        notes = (await self._notebook.view([project, GLOBAL], None)).notes
        accepted = await self._db.read(withholding.accepted_as, notes)
        ended = await self._notebook.withheld(project, notes)
        return [
            ListEntry(
                accepted.get(one) or _plain_note(one, project),
                "dismissed" if one in ended else "standing",
                ended_by=ended.get(one),
                note=one,
            )
            for one in sorted(notes, key=lambda one: one.rank)
        ]

    async def _servers_lines(self, project: Project) -> Sequence[Rule]:
        """What a server's LLM takes for rules, a teammate's too. A server that is down holds up no other rule."""
        lines = []
        with contextlib.suppress(TryLater, TimeoutError):
            async with asyncio.timeout(_SERVER_SECONDS):
                for tier in dict.fromkeys((project, GLOBAL)) if self._backend.server else ():
                    for model in (one for one in await self._backend.models.in_force(tier) if one.built_in):
                        time = model.refreshed or now()
                        texts = (f"{one.under}: {one.text}" if one.under else one.text for one in model.content.lines)
                        where = tier.id, tier == GLOBAL
                        lines += [Rule(id_of(tier.label, t), *where, "suggested", t, "unknown", time) for t in texts]
        return lines


def _plain_note(scoped: ScopedNote, project: Project) -> Rule:
    where = project.id, scoped.origin == "global"
    return Rule(str(NoteId(scoped.origin, scoped.note.key)), *where, "standing", scoped.note.text, "unknown", now())
