"""The rules of each project, as they are after corrections, decisions and what the person said later."""

import asyncio
import contextlib
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import partial

from cachetools import LRUCache

from recalld.errors import TryLater
from recalld.memory import projects
from recalld.memory.corrections import Corrections, InForce
from recalld.memory.types import GLOBAL, Project
from recalld.rules import hearing, selection, table
from recalld.rules.curated import Curation
from recalld.rules.endings import Endings
from recalld.rules.rule import Rule, StoredState
from recalld.rules.selection import RuleEntry
from recalld.store.database import Connection, Database

_SETTLED: tuple[StoredState, ...] = ("standing", "accepted", "dismissed")
_NOTES_WAIT_SECONDS = 3


@dataclass(frozen=True)
class _Basis:
    """What a project's rules are worked out from."""

    version: tuple[int, int]
    in_force: InForce


class Rulebook:
    """The rules that were heard. An accepted one is a note, so it is given and listed with the notes."""

    def __init__(self, db: Database, corrections: Corrections) -> None:
        self._db = db
        self._corrections = corrections
        self._endings = Endings()
        self._standing: LRUCache[int, tuple[_Basis, list[RuleEntry]]] = LRUCache(256)

    async def standing(self, project: Project) -> list[RuleEntry]:
        """Those of the project and the global tier, the most important first."""
        basis = await self._basis(project)
        if (known := self._standing.get(project.id)) and known[0] == basis:
            return known[1]
        # If this prompt cannot wait for it, the comparisons are there for the next.
        entries = await asyncio.shield(self._db.read(self._work_out_standing, project, Curation(basis.in_force)))
        self._standing[project.id] = basis, entries
        return entries

    async def entries(self, project: Project, offered: Sequence[Rule] = ()) -> list[RuleEntry]:
        """What stands, what is suggested, and what was dismissed or ended. `offered` are further suggestions."""
        curation = Curation((await self._basis(project)).in_force)
        return await self._db.read(self._work_out_all, project, curation, offered)

    async def ended(self, project: Project, notes: Collection[Rule]) -> dict[Rule, Rule]:
        """Those of these notes that the person has since contradicted, each with the words that did it."""
        in_force = InForce()
        with contextlib.suppress(TryLater, TimeoutError):  # Notes are local, so a server's outage must not hide them.
            async with asyncio.timeout(_NOTES_WAIT_SECONDS):
                in_force = (await self._basis(project)).in_force
        return await self._db.read(self._ended, project, Curation(in_force), notes)

    def clear_caches(self) -> None:
        self._endings = Endings()
        self._standing.clear()
        hearing.clear_caches()

    async def _basis(self, project: Project) -> _Basis:
        version, tiers = await self._db.read(_version_and_tiers, project)
        return _Basis(version, await self._corrections.in_force(*tiers))

    def _work_out_standing(self, db: Connection, project: Project, curation: Curation) -> list[RuleEntry]:
        heard = _heard(db, project, curation, _SETTLED)
        return selection.standing(heard, self._ended(db, project, curation, _with_state(heard, "standing")))

    def _work_out_all(
        self, db: Connection, project: Project, curation: Curation, offered: Sequence[Rule]
    ) -> list[RuleEntry]:
        heard = _heard(db, project, curation, (*_SETTLED, "suggested"), offered)
        candidates = selection.worth_comparing(heard)
        ended = self._ended(db, project, curation, [*_with_state(heard, "standing"), *candidates])
        standing = selection.standing(heard, ended)
        holding = [*(entry.rule for entry in standing), *_with_state(heard, "accepted")]
        return [*standing, *selection.suggested(candidates, heard, ended), *selection.dismissed(heard, ended, holding)]

    def _ended(self, db: Connection, project: Project, curation: Curation, rules: Collection[Rule]) -> dict[Rule, Rule]:
        first_holding = partial(filter, lambda later: later.state == "accepted" or curation.holds(later))
        found = self._endings.of(db, project, rules)
        return {rule: later for rule, enders in found.items() if (later := next(first_holding(enders), None))}


def _version_and_tiers(db: Connection, project: Project) -> tuple[tuple[int, int], list[Project]]:
    """A rule for every project is corrected in the project where it was said."""
    homes = [projects.by_id(db, home) for home in table.projects_with_global_rules(db)]
    return table.version(db), [project, GLOBAL, *homes]


def _heard(
    db: Connection, project: Project, curation: Curation, states: Collection[StoredState], offered: Sequence[Rule] = ()
) -> list[Rule]:
    """A decision outlasts a correction of its source."""
    stored = table.reaching(db, project, states)
    corrected = (one for one in curation.rules_in_corrections(stored) if one.everywhere or one.project == project.id)
    unstored = {rule.id: rule for rule in (*corrected, *offered) if rule.state in states}
    for rule in table.by_ids(db, unstored):
        del unstored[rule.id]
    holding = (rule for rule in stored if rule.state in ("accepted", "dismissed") or curation.holds(rule))
    return [*holding, *unstored.values()]


def _with_state(rules: Sequence[Rule], state: StoredState) -> list[Rule]:
    return [rule for rule in rules if rule.state == state]
