"""Retire, restore and correct facts, on any back end, and keep the history of it."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from pathlib import Path

from recalld.config.settings import LiveSettings
from recalld.errors import NotFound, RecalldError, TryLater
from recalld.memory.facts import Facts, Record, Retirement, Selection
from recalld.memory.records import FACT_TYPES, Project
from recalld.search.priority import Priority
from recalld.store.database import Database
from recalld.upkeep import history
from recalld.upkeep.duplicates import Group, near_duplicates
from recalld.upkeep.history import Change

RETIRED: tuple[Retirement, ...] = ("retracted", "superseded", "pruned")
SKETCH_FOLDER = "sketches"
_FACTS_AT_ONCE = 200


class Curator:
    def __init__(self, db: Database, settings: LiveSettings, facts: Facts, priority: Priority) -> None:
        self._db = db
        self._settings = settings
        self._facts = facts
        self._priority = priority

    async def memory(self, tier: Project, memory: str) -> Record:
        if not (found := await self._facts.get(tier, [memory])):
            raise NotFound(f"The {tier.tier} tier has no memory with that id. Check the id and `tier`.")
        return found[0]

    async def fact(self, tier: Project, memory: str) -> Record:
        if (record := await self.memory(tier, memory)).type == "observation":
            message = f"An observation is derived from facts. Curate its sources instead: {', '.join(record.sources)}."
            raise RecalldError(message, code="observation_not_curatable", status=409, sources=list(record.sources))
        return record

    async def retire(self, fact: Record, state: Retirement, change: Change) -> None:
        async with self._recorded(fact.project, [change]):
            await self._facts.retire(fact.project, [fact.id], state, change.reason)

    async def correct(self, fact: Record, text: str, reason: str) -> None:
        async with self._recorded(fact.project, [Change(fact.id, "correct", reason, old_text=fact.text)]):
            await self._facts.correct(fact.project, fact.id, text)

    async def restore(
        self, tier: Project, ids: Sequence[str], reason: str, states: Sequence[Retirement] = RETIRED
    ) -> int:
        """Gives the number that were in one of those states."""
        restored = 0
        for start in range(0, len(ids), _FACTS_AT_ONCE):
            found = await self._facts.get(tier, ids[start : start + _FACTS_AT_ONCE])
            if retired := [record.id for record in found if record.state in states]:
                async with self._recorded(tier, [Change(fact, "restore", reason) for fact in retired]):
                    await self._facts.restore(tier, retired)
            restored += len(retired)
        return restored

    async def duplicates(self, tier: Project, threshold: float | None = None) -> list[Group]:
        """A fact that the user has restored is never a duplicate again."""
        usual = self._settings.now.upkeep.prune_threshold
        saved = self._db.file.parent / SKETCH_FOLDER / f"{tier.id}.npy" if threshold in (None, usual) else None
        groups = await self.alike(Selection(tier, FACT_TYPES), threshold or usual, saved)
        wanted = await self._db.read(history.restored, tier)
        for group in groups:
            group.duplicates = [pair for pair in group.duplicates if pair[0].id not in wanted]
        return [group for group in groups if group.duplicates]

    async def alike(self, selection: Selection, threshold: float, saved: Path | None = None) -> list[Group]:
        return await near_duplicates(self._facts, selection, threshold, self._priority.give_way, saved)

    async def prune(self, tier: Project, groups: Sequence[Group], run: int | None = None) -> int:
        pairs = [(group.keep, record, similarity) for group in groups for record, similarity in group.duplicates]
        pruned = 0
        for start in range(0, len(pairs), _FACTS_AT_ONCE):
            await asyncio.to_thread(self._priority.give_way)
            some = pairs[start : start + _FACTS_AT_ONCE]
            # Finding them took time, in which one may have been retired or corrected.
            found = await self._facts.get(tier, list({record.id for pair in some for record in pair[:2]}))
            texts = {record.id: record.text for record in found if record.state == "active"}
            changes = [
                Change(record.id, "prune", f"{similarity:.0%} the same as {keep.id}", replaced_by=keep.id, run=run)
                for keep, record, similarity in some
                if (texts.get(keep.id), texts.get(record.id)) == (keep.text, record.text)
            ]
            async with self._recorded(tier, changes):
                await self._facts.retire(tier, [change.memory for change in changes], "pruned", "near-duplicate")
            pruned += len(changes)
        return pruned

    @asynccontextmanager
    async def _recorded(self, tier: Project, changes: Sequence[Change]) -> AsyncIterator[None]:
        """History is written first, so that no crash leaves a change that cannot be traced and undone."""
        entries = await self._db.write(history.add, tier, changes)
        try:
            yield
        except TryLater:
            raise  # A server may have made some of the changes.
        except RecalldError:
            await self._db.write(history.remove, entries)
            raise
