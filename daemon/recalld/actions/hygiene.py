"""Inspect and tidy one tier."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field

from recalld.actions.base import Reply, Tool, action
from recalld.actions.curation import Curated, CurationRequest, curate
from recalld.actions.guards import PATIENCE_SECONDS, Limit, project_to_read, tier_to_read, tier_to_write, undisturbed
from recalld.actions.services import Services
from recalld.config.settings import Similarity
from recalld.errors import Invalid
from recalld.health import Finding
from recalld.memory.facts import Selection
from recalld.memory.fields import Name
from recalld.memory.types import GLOBAL, Project, TierName
from recalld.memory.work import Work
from recalld.upkeep.audit import Audit, AuditItem, item_of
from recalld.upkeep.duplicates import Group
from recalld.upkeep.jobs import CONSOLIDATE
from recalld.upkeep.pruning import require_listed

_OnTier = Literal["preview", "prune", "consolidate", "scopes", "strategies-preview", "audit"]
_OnFact = Literal["retract", "restore", "correct", "supersede"]


class HygieneRequest(CurationRequest):
    """A request to inspect or tidy a tier, or to put right one fact."""

    action: Literal[_OnTier, _OnFact]
    dry_run: bool | None = None
    """`prune` only reports unless this is false."""
    ids: Annotated[list[Name], Field(min_length=1, max_length=1000)] | None = None
    """For `prune`: retire these duplicates and no others. Without it, only those marked `same` go."""
    threshold: Similarity | None = None
    """The overlap of terms from which two facts are shown as alike. The default is a setting, normally 0.9."""
    limit: Limit = 10
    """The most items in each list."""


class ShownDuplicate(AuditItem):
    """A fact that resembles the one that is kept."""

    similarity: float
    same: bool
    """Only spacing, punctuation or case differs. Otherwise it may say something else, and goes only if chosen."""


class DuplicateGroup(BaseModel):
    """A fact to keep, with its near-duplicates."""

    keep: AuditItem
    duplicates: list[ShownDuplicate]


class Duplicates(Reply):
    """The near-duplicates of a tier, and how many were pruned."""

    dry_run: bool
    group_count: int
    duplicate_count: int
    same_count: int
    """How many of the duplicates have the same text as the fact that is kept."""
    pruned: int
    groups: list[DuplicateGroup]


class Consolidated(Reply):
    """The state of a consolidation."""

    operation: Work
    """Unless its state is `done`, it goes on in the background."""
    observations: int


class TierScope(BaseModel):
    """A tier's count of observations, with its mission and cap."""

    tier: TierName
    observations: int
    mission: str
    cap: int | None


class Scopes(Reply):
    """The observation settings of the project's tier and the global one."""

    scopes: list[TierScope]


class Audited(Audit, Reply):
    """The audit of a tier's memories and notes."""

    notes: list[Finding]


@action("hygiene")
@Tool(
    "memory_hygiene",
    "Maintain long-term memory. Reading: `preview` (near-duplicates), `audit`, `scopes` (observations per tier), "
    "`strategies-preview`. Tidying: `prune` (reversible; retires the same text said twice, or else the `ids` that "
    "the user chose from `preview`), `consolidate`. One fact, by `id`: `retract`, `restore`, "
    "`correct` (its text was wrong) and `supersede` (it has since changed); these need `confirm`.",
    ("action", "tier", "id", "ids", "content", "reason", "confirm", "dry_run", "threshold", "limit"),
    destructive=True,
)
async def hygiene(
    services: Services, request: HygieneRequest
) -> Duplicates | Consolidated | Scopes | Audited | Curated:
    """Find and retire duplicates, consolidate, audit, or put right one fact."""
    match request.action:
        case "preview" | "prune":
            return await _prune(services, request)
        case "scopes" | "strategies-preview":
            tiers = dict.fromkeys((await project_to_read(services, request), GLOBAL))
            return Scopes(scopes=[await _scope(services, tier) for tier in tiers])
        case "audit":
            return await _audit(services, request)
    if request.dry_run:
        raise Invalid(f"`{request.action}` has no dry run. Nothing was changed.")
    if request.action == "consolidate":
        return await _consolidate(services, await tier_to_write(services, request, request.tier))
    return await curate(services, request, request.action)


async def _prune(services: Services, request: HygieneRequest) -> Duplicates:
    dry_run = request.action == "preview" or request.dry_run is not False
    tier = await (tier_to_read if dry_run else tier_to_write)(services, request, request.tier)
    groups = await services.upkeep.pruner.duplicates(tier, request.threshold)
    chosen = {*(request.ids or ()), *filter(None, [request.id])}
    require_listed(groups, chosen)
    pruned: list[str] = []
    if not dry_run:
        async with undisturbed(services, tier) as tier:
            pruned = await services.upkeep.pruner.prune(tier, groups, chosen=chosen)
    if pruned:
        await services.backend.await_indexes(fully=False)
        await services.upkeep.queue(CONSOLIDATE, tier)
    return Duplicates(
        dry_run=dry_run,
        group_count=len(groups),
        duplicate_count=sum(len(group.duplicates) for group in groups),
        same_count=sum(one.same for group in groups for one in group.duplicates),
        pruned=len(pruned),
        groups=[_shown(group, request.limit) for group in groups[: request.limit]],
    )


def _shown(group: Group, limit: int) -> DuplicateGroup:
    duplicates = [
        ShownDuplicate(**dict(item_of(one.record)), similarity=round(one.similarity, 2), same=one.same)
        for one in group.duplicates[:limit]
    ]
    return DuplicateGroup(keep=item_of(group.keep), duplicates=duplicates)


async def _consolidate(services: Services, tier: Project) -> Consolidated:
    work = await services.upkeep.outcome(await services.upkeep.queue(CONSOLIDATE, tier), PATIENCE_SECONDS)
    await services.backend.await_indexes(fully=False)
    return Consolidated(operation=work, observations=(await _scope(services, tier)).observations)


async def _scope(services: Services, tier: Project) -> TierScope:
    strategy = await services.backend.strategy(tier)
    count = await services.upkeep.distiller.count(Selection(tier, ("observation",)))
    return TierScope(tier=tier.tier_name, observations=count, mission=strategy.mission, cap=strategy.cap)


async def _audit(services: Services, request: HygieneRequest) -> Audited:
    tier, auditor = await tier_to_read(services, request, request.tier), services.upkeep.auditor
    groups = await services.upkeep.pruner.duplicates(tier, request.threshold)
    audit = await auditor.audit(tier, groups, await auditor.repeated(), request.limit)
    return Audited(**dict(audit), notes=await services.notebook.audit(tier))
