"""Retire, restore and correct facts, on any back end, and keep the history of it."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace

from more_itertools import chunked

from recalld.errors import NotFound, RecalldError, TryLater
from recalld.language.restatement import RestatementVerdict
from recalld.memory.corrections import Corrections, InForce, JudgedText
from recalld.memory.facts import Facts, NewText, Retirement, Selection, StoredMemory
from recalld.memory.types import FACT_TYPES, GLOBAL, Project
from recalld.search.priority import Priority
from recalld.store.database import Database
from recalld.upkeep import history
from recalld.upkeep.history import FactChange

RETIRED: tuple[Retirement, ...] = ("retracted", "superseded", "pruned")
FACTS_AT_ONCE = 200


class Curator:
    """The editor of single facts, which changes their exact repeats with them."""

    def __init__(self, db: Database, facts: Facts, corrections: Corrections, priority: Priority) -> None:
        self._db = db
        self._facts = facts
        self._corrections = corrections
        self._priority = priority

    async def memory(self, tier: Project, memory: str) -> StoredMemory:
        if not (found := await self._facts.get(tier, [memory])):
            raise NotFound(f"The {tier.tier_name} tier has no memory with that id. Check the id and `tier`.")
        return found[0]

    async def fact(self, tier: Project, memory: str) -> StoredMemory:
        if (record := await self.memory(tier, memory)).type == "observation":
            message = f"An observation is derived from facts. Curate its sources instead: {', '.join(record.sources)}."
            raise RecalldError(message, code="observation_not_curatable", status=409, sources=list(record.sources))
        return record

    async def retire(self, fact: StoredMemory, state: Retirement, change: FactChange) -> None:
        repeats = [replace(change, memory=repeat) for repeat in await self._facts.repeats(fact)]
        async with self.recorded(fact.project, [change, *repeats]):
            await self._facts.retire(fact.project, [fact.id], state, change.reason)

    async def correct(self, fact: StoredMemory, new: NewText, reason: str) -> None:
        repeats = [FactChange(one, "supersede", reason, replaced_by=fact.id) for one in await self._facts.repeats(fact)]
        change = replace(_rewriting(fact, "correct", reason), author=new.author)
        async with self.recorded(fact.project, [change, *repeats]):
            await self._facts.correct(fact.project, fact.id, new)

    async def is_restorable(self, fact: StoredMemory) -> bool:
        corrected = await self._db.read(history.text_before_correction, fact)
        return fact.state in RETIRED or bool(corrected) or await self._is_outdated(fact)

    async def undo(self, fact: StoredMemory, reason: str) -> None:
        """Take back the last thing that was done to a fact, or to one that it restates."""
        tier = fact.project
        if fact.state in RETIRED:
            await self.restore(tier, [fact.id, *await self._facts.retired_with(fact)], reason)
        elif await self._is_outdated(fact):
            async with self.recorded(tier, [FactChange(fact.id, "restore", reason)]):
                await self._facts.derive_again(tier, [fact.id])
        elif text := await self._db.read(history.text_before_correction, fact):
            async with self.recorded(tier, [_rewriting(fact, "restore", reason)]):
                await self._facts.correct(tier, fact.id, text, with_repeats=False)
            await self.restore(tier, await self._facts.retired_with(fact), reason)

    async def restore(
        self, tier: Project, ids: Sequence[str], reason: str, states: Sequence[Retirement] = RETIRED
    ) -> int:
        """Gives the number that were in one of those states."""
        restored = 0
        for some in chunked(ids, FACTS_AT_ONCE):
            if retired := [record.id for record in await self._facts.get(tier, some) if record.state in states]:
                async with self.recorded(tier, [FactChange(fact, "restore", reason) for fact in retired]):
                    await self._facts.restore(tier, retired)
            restored += len(retired)
        return restored

    async def restatements(
        self, fact: StoredMemory, tiers: Sequence[Project]
    ) -> list[tuple[StoredMemory, RestatementVerdict]]:
        """The records that say what the fact no longer does, newest first. What was derived from them is made anew."""
        in_force = (await self._corrections.in_force(fact.project)).about(fact.id)
        found: list[tuple[StoredMemory, RestatementVerdict]] = []
        for tier in dict.fromkeys(tiers) if in_force else ():
            async for batch in self._facts.scan(Selection(tier, FACT_TYPES, ("active", "repeat"))):
                found += await asyncio.to_thread(self._judged, in_force, batch)
            if sure := [record.id for record, verdict in found if record.project == tier and verdict != "perhaps"]:
                await self._facts.derive_again(tier, sure)
        shown = [(record, verdict) for record, verdict in found if record.state == "active"]
        return sorted(shown, key=lambda pair: pair[0].time, reverse=True)

    @asynccontextmanager
    async def recorded(self, tier: Project, changes: Sequence[FactChange]) -> AsyncIterator[None]:
        """History is written first, so that no crash leaves a change that cannot be traced and undone."""
        entries = await self._db.write(history.add, tier, changes)
        try:
            yield
        except TryLater:
            raise  # A server may have made some of the changes.
        except RecalldError:
            await self._db.write(history.remove, entries)
            raise
        finally:
            if any(change.action != "prune" for change in changes):
                self._corrections.changed(tier)

    async def _is_outdated(self, fact: StoredMemory) -> bool:
        return (await self._corrections.in_force(fact.project, GLOBAL)).outdates(JudgedText.of(fact))

    def _judged(
        self, in_force: InForce, records: Sequence[StoredMemory]
    ) -> list[tuple[StoredMemory, RestatementVerdict]]:
        found = []
        for record in records:
            self._priority.give_way()
            if judged := in_force.judge(JudgedText.of(record)):
                found.append((record, judged[0]))
        return found


def _rewriting(fact: StoredMemory, action: history.Deed, reason: str) -> FactChange:
    return FactChange(fact.id, action, reason, old_text=fact.text, old_author=fact.author, old_pasted=fact.pasted)
