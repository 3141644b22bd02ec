"""List what deserves a look in one tier. Nothing is changed."""

import time
from collections.abc import Sequence
from datetime import datetime, timedelta

from pydantic import BaseModel

from recalld.client.limits import shorten
from recalld.config.settings import LiveSettings
from recalld.memory.backend import Backend
from recalld.memory.facts import Record, Selection
from recalld.memory.fields import now
from recalld.memory.records import FACT_TYPES, Project
from recalld.memory.work import Work
from recalld.upkeep.duplicates import Group
from recalld.upkeep.ledger import Ledger
from recalld.upkeep.pruning import Pruner

EXCERPT_CHARS = 300
_SAME_PREFERENCE = 0.7
_MOST_OPERATIONS = 1000


class Item(BaseModel):
    id: str
    text: str
    time: datetime | None = None


class Listed(BaseModel):
    count: int
    items: list[Item]
    """The first few."""


class Audit(BaseModel):
    stale_facts: Listed
    superseded_facts: Listed
    orphaned_observations: Listed
    near_duplicates: Listed
    empty_pages: Listed
    stuck_operations: Listed
    global_suggestions: Listed
    """This project's observations that another project repeats, and that the global tier lacks."""


class Auditor:
    def __init__(self, settings: LiveSettings, backend: Backend, pruner: Pruner, ledger: Ledger) -> None:
        self._settings = settings
        self._backend = backend
        self._pruner = pruner
        self._ledger = ledger

    async def repeated(self) -> list[Record]:
        """Observations that several projects have, and the global tier does not."""
        repeated: list[Record] = []
        for group in await self._pruner.alike(Selection(None, ("observation",)), _SAME_PREFERENCE):
            members = [group.keep, *(one.record for one in group.duplicates)]
            tiers = {record.project for record in members}
            if len(tiers) > 1 and all(tier.tier == "project" for tier in tiers):
                repeated += members
        return repeated

    async def audit(self, tier: Project, groups: Sequence[Group], repeated: Sequence[Record], limit: int) -> Audit:
        """`groups` and `repeated` are passed in, since the nightly run has them already."""
        upkeep, facts = self._settings.now.upkeep, self._backend.facts
        oldest_fresh = now() - timedelta(days=upkeep.stale_days)
        stale = await facts.listing(Selection(tier, FACT_TYPES, before=oldest_fresh), limit)
        superseded = await facts.listing(Selection(tier, FACT_TYPES, ("superseded",)), limit)
        pages = await self._backend.pages.all(tier) if upkeep.pages_enabled else []
        empty = [Item(id=page.id, text=page.recipe.name) for page in pages if not page.content.text.strip()]
        stuck = [
            Item(id=work.id, text=f"{work.kind} is {work.state}. {work.error or ''}".strip(), time=work.created)
            for work in await self._ledger.unfinished(tier, _MOST_OPERATIONS)
            if _is_stuck(work, upkeep.stuck_minutes)
        ]
        return Audit(
            stale_facts=_listed(stale.records, limit, stale.total),
            superseded_facts=_listed(superseded.records, limit, superseded.total),
            orphaned_observations=_listed(await self._orphans(tier), limit),
            near_duplicates=_listed([one.record for group in groups for one in group.duplicates], limit),
            empty_pages=Listed(count=len(empty), items=empty[:limit]),
            stuck_operations=Listed(count=len(stuck), items=stuck[:limit]),
            global_suggestions=_listed([record for record in repeated if record.project == tier], limit),
        )

    async def _orphans(self, tier: Project) -> list[Record]:
        orphans = []
        async for batch in self._backend.facts.scan(Selection(tier, ("observation",))):
            cited = await self._backend.facts.get(tier, list({fact for record in batch for fact in record.sources}))
            active = {record.id for record in cited if record.state in ("active", "repeat")}
            orphans += [record for record in batch if active.isdisjoint(record.sources)]
        return orphans


def item_of(record: Record) -> Item:
    return Item(id=record.id, text=shorten(record.text, EXCERPT_CHARS), time=record.time)


def _listed(records: Sequence[Record], limit: int, total: int | None = None) -> Listed:
    return Listed(count=total or len(records), items=[item_of(record) for record in records[:limit]])


def _is_stuck(work: Work, minutes: float) -> bool:
    return work.state == "failed" or time.time() - work.created.timestamp() > minutes * 60
