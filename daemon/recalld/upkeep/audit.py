"""List what deserves a look in one tier. Nothing is changed."""

import time
from collections.abc import Sequence
from datetime import datetime, timedelta

from pydantic import BaseModel

from recalld.client.limits import shorten
from recalld.config.settings import LiveSettings
from recalld.memory.backend import Backend
from recalld.memory.facts import Selection, StoredMemory
from recalld.memory.fields import now
from recalld.memory.types import FACT_TYPES, Author, Project
from recalld.upkeep.duplicates import Group
from recalld.upkeep.ledger import Ledger
from recalld.upkeep.pruning import Pruner

EXCERPT_CHARS = 300
_SAME_PREFERENCE = 0.7
_MOST_OPERATIONS = 1000


class AuditItem(BaseModel):
    """A memory, page or operation that the audit lists."""

    id: str
    text: str
    time: datetime | None = None
    author: Author | None = None
    """Of a memory."""
    pasted: bool = False


class AuditList(BaseModel):
    """What the audit found of one kind."""

    count: int
    items: list[AuditItem]
    """The first few."""


class Audit(BaseModel):
    """The audit of one tier."""

    stale_facts: AuditList
    superseded_facts: AuditList
    orphaned_observations: AuditList
    near_duplicates: AuditList
    empty_pages: AuditList
    stuck_operations: AuditList
    global_suggestions: AuditList
    """This project's observations that another project repeats, and that the global tier lacks."""


class Auditor:
    """The maker of audits."""

    def __init__(self, settings: LiveSettings, backend: Backend, pruner: Pruner, ledger: Ledger) -> None:
        self._settings = settings
        self._backend = backend
        self._pruner = pruner
        self._ledger = ledger

    async def repeated(self) -> list[StoredMemory]:
        """Observations that several projects have, and the global tier does not."""
        repeated: list[StoredMemory] = []
        for group in await self._pruner.alike(Selection(None, ("observation",)), _SAME_PREFERENCE):
            members = [group.keep, *(one.record for one in group.duplicates)]
            tiers = {record.project for record in members}
            if len(tiers) > 1 and all(tier.tier_name == "project" for tier in tiers):
                repeated += members
        return repeated

    async def audit(
        self, tier: Project, groups: Sequence[Group], repeated: Sequence[StoredMemory], limit: int
    ) -> Audit:
        """`groups` and `repeated` are passed in, since the nightly run has them already."""
        upkeep, facts = self._settings.now.upkeep, self._backend.facts
        oldest_fresh = now() - timedelta(days=upkeep.stale_days)
        stale = await facts.listing(Selection(tier, FACT_TYPES, before=oldest_fresh), limit)
        superseded = await facts.listing(Selection(tier, FACT_TYPES, ("superseded",)), limit)
        pages = await self._backend.pages.all(tier) if upkeep.pages_enabled else []
        empty = [AuditItem(id=page.id, text=page.recipe.name) for page in pages if not page.content.text.strip()]
        stuck = [
            AuditItem(id=work.id, text=f"{work.kind} is {work.state}. {work.error or ''}".strip(), time=work.created)
            for work in await self._ledger.unfinished(tier, _MOST_OPERATIONS)
            if work.state == "failed" or time.time() - work.created.timestamp() > upkeep.stuck_minutes * 60
        ]
        return Audit(
            stale_facts=_listed(stale.records, limit, stale.total),
            superseded_facts=_listed(superseded.records, limit, superseded.total),
            orphaned_observations=_listed(await self._orphans(tier), limit),
            near_duplicates=_listed([one.record for group in groups for one in group.duplicates], limit),
            empty_pages=AuditList(count=len(empty), items=empty[:limit]),
            stuck_operations=AuditList(count=len(stuck), items=stuck[:limit]),
            global_suggestions=_listed([record for record in repeated if record.project == tier], limit),
        )

    async def _orphans(self, tier: Project) -> list[StoredMemory]:
        orphans = []
        async for batch in self._backend.facts.scan(Selection(tier, ("observation",))):
            cited = await self._backend.facts.get(tier, list({fact for record in batch for fact in record.sources}))
            active = {record.id for record in cited if record.state in ("active", "repeat")}
            # The person's own rule may have been added, or said in another project.
            orphans += [record for record in batch if record.author != "person" and active.isdisjoint(record.sources)]
        return orphans


def item_of(record: StoredMemory) -> AuditItem:
    text = shorten(record.text, EXCERPT_CHARS)
    return AuditItem(id=record.id, text=text, time=record.time, author=record.author, pasted=record.pasted)


def _listed(records: Sequence[StoredMemory], limit: int, total: int | None = None) -> AuditList:
    return AuditList(count=total or len(records), items=[item_of(record) for record in records[:limit]])
