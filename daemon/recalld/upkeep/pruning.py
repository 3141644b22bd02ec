"""Retire duplicates: unasked only those with the same text, and others when they are chosen."""

import asyncio
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from more_itertools import chunked

from recalld.config.settings import LiveSettings
from recalld.errors import Invalid
from recalld.memory.facts import Facts, Selection, StoredMemory
from recalld.memory.types import FACT_TYPES, Project
from recalld.search.priority import Priority
from recalld.store.database import Database
from recalld.upkeep import history
from recalld.upkeep.curation import FACTS_AT_ONCE, Curator
from recalld.upkeep.duplicates import Duplicate, Group, near_duplicates, sameness
from recalld.upkeep.history import FactChange, Prune

SKETCH_FOLDER = "sketches"


@dataclass
class Pruner:
    """The finder of a tier's duplicates, which retires them and takes back prunes of facts that differ."""

    _db: Database
    _settings: LiveSettings
    _facts: Facts
    _curator: Curator
    _priority: Priority

    async def duplicates(self, tier: Project, threshold: float | None = None) -> list[Group]:
        """A fact that the user has restored is never a duplicate again."""
        usual = self._settings.now.upkeep.prune_threshold
        saved = self._db.file.parent / SKETCH_FOLDER / f"{tier.id}.npy" if threshold in (None, usual) else None
        groups = await self.alike(Selection(tier, FACT_TYPES), threshold or usual, saved)
        return without(groups, await self._db.read(history.restored, tier))

    async def alike(self, selection: Selection, threshold: float, saved: Path | None = None) -> list[Group]:
        return await near_duplicates(self._facts, selection, threshold, self._priority.give_way, saved)

    async def prune(
        self, tier: Project, groups: Sequence[Group], *, chosen: Collection[str] = (), run: int | None = None
    ) -> list[str]:
        """Retire the chosen duplicates or, if none are, those with the same text. Gives their ids."""
        pairs = [
            (group.keep, one)
            for group in groups
            for one in group.duplicates
            if (one.record.id in chosen if chosen else one.same)
        ]
        pairs.sort(key=lambda pair: not pair[1].same)  # The keeper of the same text may have been chosen too.
        pruned: list[str] = []
        for some in chunked(pairs, FACTS_AT_ONCE):
            await asyncio.to_thread(self._priority.give_way)
            # Finding them took time, in which one may have been retired or corrected.
            found = await self._facts.get(tier, list({one.id for keep, other in some for one in (keep, other.record)}))
            texts = {record.id: record.text for record in found if record.state == "active"}
            changes = [
                FactChange(one.record.id, "prune", _reason(keep, one), replaced_by=keep.id, run=run)
                for keep, one in some
                if (texts.get(keep.id), texts.get(one.record.id)) == (keep.text, one.record.text)
            ]
            async with self._curator.recorded(tier, changes):
                await self._facts.retire(tier, [change.memory for change in changes], "pruned", "duplicate")
            pruned += (change.memory for change in changes)
        return pruned

    async def review(self, tier: Project) -> int:
        """Restore the facts that an earlier version pruned although they differ. Gives their number.

        A prune counts as reviewed only after its fact is back, so this can be cut short and run again.
        """
        restored = 0
        for some in chunked(await self._db.read(history.unreviewed, tier), FACTS_AT_ONCE):
            named = {memory for prune in some for memory in (prune.memory, prune.keeper) if memory}
            records = {record.id: record for record in await self._facts.get(tier, list(named))}
            held = [prune for prune in some if prune.memory in records]  # The rest may be on the other back end.
            wrong = await asyncio.to_thread(_wrong, held, records)
            changes = [
                FactChange(prune.memory, "restore", history.WRONGLY_PRUNED) for prune in wrong if not prune.noted
            ]
            async with self._curator.recorded(tier, changes):
                await self._facts.restore(tier, [prune.memory for prune in wrong])
            await self._db.write(history.mark_reviewed, [prune.entry for prune in held])
            restored += len(wrong)
        return restored


def without(groups: Sequence[Group], ids: Collection[str]) -> list[Group]:
    left = (Group(group.keep, [one for one in group.duplicates if one.record.id not in ids]) for group in groups)
    return [group for group in left if group.duplicates]


def require_listed(groups: Sequence[Group], chosen: Collection[str]) -> None:
    if unlisted := set(chosen) - {one.record.id for group in groups for one in group.duplicates}:
        raise Invalid(
            f"`preview` does not list {', '.join(sorted(unlisted)[:10])} as a duplicate. Choose among the duplicates, "
            "not the facts that are kept, and give the same `threshold`. Nothing was changed.",
            code="not_a_duplicate",
        )


def _reason(keep: StoredMemory, duplicate: Duplicate) -> str:
    if duplicate.same:
        return f"the same text as {keep.id}"
    return f"{history.CHOSEN}, {duplicate.similarity:.0%} like {keep.id}"


def _wrong(prunes: Sequence[Prune], records: dict[str, StoredMemory]) -> list[Prune]:
    """Each is compared with what its own keeper said then. If that was pruned wrongly as well, it comes back."""

    def differs(prune: Prune) -> bool:
        if not (keeper := records.get(prune.keeper or "")):
            return True
        pruned = records[prune.memory]
        if prune.keepers_text:  # Its present author wrote the correction.
            keeper = replace(keeper, text=prune.keepers_text, author=pruned.author, pasted=pruned.pasted)
        return sameness(keeper) != sameness(pruned)

    return [prune for prune in prunes if prune.stands and records[prune.memory].state == "pruned" and differs(prune)]
