"""The rules of each project, as they are after corrections, decisions and what the person said later."""

import asyncio
import contextlib
import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

from cachetools import LRUCache

from recalld.errors import TryLater
from recalld.memory import projects
from recalld.memory.corrections import Corrections, InForce
from recalld.memory.types import GLOBAL, EndedRule, Project
from recalld.rules import hearing, selection, table
from recalld.rules.curated import Curation
from recalld.rules.endings import Ending, Endings
from recalld.rules.rule import Rule, StoredState
from recalld.rules.selection import RuleEntry
from recalld.store.database import Connection, Database

_SETTLED: tuple[StoredState, ...] = ("standing", "accepted", "dismissed")
_NOTES_WAIT_SECONDS = 3
_SEARCH_WAIT_SECONDS = 0.3


@dataclass(frozen=True)
class _Basis:
    """What a project's rules are worked out from."""

    version: tuple[int, int]
    in_force: InForce


@dataclass(frozen=True)
class SettledRules:
    """What stands in a project, and what stood until the person ended it."""

    standing: list[RuleEntry]
    """The most important first."""
    ended: tuple[EndedRule, ...]


@dataclass(frozen=True)
class _Settling:
    """The working out of a project's rules, under way or done."""

    basis: _Basis
    task: asyncio.Task[SettledRules]
    began: float = field(default_factory=time.monotonic)

    def is_spent(self, basis: _Basis) -> bool:
        return self.task.done() and (self.basis != basis or self.task.cancelled() or bool(self.task.exception()))


class Rulebook:
    """The rules that were heard. An accepted one is a note, so it is given and listed with the notes."""

    def __init__(self, db: Database, corrections: Corrections) -> None:
        self._db = db
        self._corrections = corrections
        self._endings = Endings()
        self._settled: LRUCache[int, _Settling] = LRUCache(256)

    async def settled(self, project: Project) -> SettledRules:
        """Those of the project and the global tier."""
        while True:
            basis = await self._basis(project)
            if not (work := self._settled.get(project.id)) or work.is_spent(basis):
                reading = self._db.read(self._work_out_settled, project, Curation(basis.in_force))
                self._settled[project.id] = work = _Settling(basis, asyncio.create_task(reading))
            # One at a time, so that callers do not take up every reader. If this one cannot wait, the next has it.
            settled = await asyncio.shield(work.task)
            if work.basis == basis:
                return settled

    async def ended_for_a_search(self, project: Project) -> tuple[EndedRule, ...]:
        """None while they take long to work out, as after a start with a long history."""
        work = self._settled.get(project.id)
        if work and not work.task.done() and time.monotonic() - work.began > _SEARCH_WAIT_SECONDS:
            return ()
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_SEARCH_WAIT_SECONDS):
                return (await self.settled(project)).ended
        return ()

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
        self._settled.clear()
        hearing.clear_caches()

    async def _basis(self, project: Project) -> _Basis:
        version, tiers = await self._db.read(_version_and_tiers, project)
        return _Basis(version, await self._corrections.in_force(*tiers))

    def _work_out_settled(self, db: Connection, project: Project, curation: Curation) -> SettledRules:
        heard = self._with_amendments(db, project, curation, _heard(db, project, curation, _SETTLED))
        ended = self._ended(db, project, curation, _with_state(heard, "standing"))
        return SettledRules(selection.standing(heard, ended), selection.no_longer_holding(heard, ended))

    def _work_out_all(
        self, db: Connection, project: Project, curation: Curation, offered: Sequence[Rule]
    ) -> list[RuleEntry]:
        heard = _heard(db, project, curation, (*_SETTLED, "suggested"), offered)
        heard = self._with_amendments(db, project, curation, heard)
        candidates = selection.worth_comparing(heard)
        ended = self._ended(db, project, curation, [*_with_state(heard, "standing"), *candidates])
        standing = selection.standing(heard, ended)
        holding = [*(entry.rule for entry in standing), *_with_state(heard, "accepted")]
        return [*standing, *selection.suggested(candidates, heard, ended), *selection.dismissed(heard, ended, holding)]

    def _ended(self, db: Connection, project: Project, curation: Curation, rules: Collection[Rule]) -> dict[Rule, Rule]:
        found = self._endings_of(db, project, curation, rules)
        whole = {rule: [one.later for one in endings if not one.in_part] for rule, endings in found.items()}
        return {rule: enders[0] for rule, enders in whole.items() if enders}

    def _with_amendments(self, db: Connection, project: Project, curation: Curation, heard: list[Rule]) -> list[Rule]:
        """A quotation is never cut, so words that end only a part of one stand beside it."""
        holding = [*_with_state(heard, "standing"), *_with_state(heard, "accepted")]
        amendments = {
            one.later.id: one.later
            for endings in self._endings_of(db, project, curation, holding).values()
            if all(one.in_part for one in endings)
            for one in endings
            if one.later.state == "change"
        }
        return heard + [
            replace(later, state="standing", everywhere=later.everywhere or later.project != project.id)
            for later in amendments.values()
        ]

    def _endings_of(
        self, db: Connection, project: Project, curation: Curation, rules: Collection[Rule]
    ) -> dict[Rule, list[Ending]]:
        """Only those whose words have not been taken back."""
        return {
            rule: [one for one in endings if one.later.state == "accepted" or curation.holds(one.later)]
            for rule, endings in self._endings.of(db, project, rules).items()
            if endings
        }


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
