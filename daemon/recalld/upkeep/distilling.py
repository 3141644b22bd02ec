"""Keep each tier's observations, mental models and pages up with its rules and facts."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import get_args

from recalld.config.settings import LiveSettings
from recalld.memory import projects
from recalld.memory.backend import Backend
from recalld.memory.facts import Selection
from recalld.memory.summaries import BUILT_IN_MODELS, StandingRule, Summaries
from recalld.memory.types import MemoryType, Project
from recalld.rules.selection import RuleEntry
from recalld.store.database import Database, execute, first_column


@dataclass
class Distiller:
    """The keeper of each tier's observations and summaries."""

    _db: Database
    _settings: LiveSettings
    _backend: Backend
    _standing_in: Callable[[Project], Awaitable[Sequence[RuleEntry]]]
    _judge_suggestions: Callable[[Project], Awaitable[None]]
    _all_heard: Callable[[], Awaitable[object]]

    async def tiers(self) -> list[Project]:
        """The global tier, and every project whose memory is switched on."""
        return [tier for tier in await self._db.read(projects.tiers) if self._settings.now.switches(tier.label).enabled]

    def is_writable(self, tier: Project) -> bool:
        switches = self._settings.now.switches(tier.label)
        return switches.enabled and switches.write_enabled

    async def count(self, selection: Selection) -> int:
        return (await self._backend.facts.listing(selection, 0)).total

    async def count_by_type(self, tier: Project | None) -> dict[MemoryType, int]:
        return {kind: await self.count(Selection(tier, (kind,))) for kind in get_args(MemoryType)}

    async def ensure_built_in(self, tier: Project, *, even_if_declined: bool = False) -> list[str]:
        """Gives the ids of those that were created."""
        if even_if_declined:
            await self._db.write(execute, "DELETE FROM declined_models WHERE project = ?", tier.id)
        declined = await self._db.read(first_column, "SELECT model FROM declined_models WHERE project = ?", tier.id)
        return [
            model_id
            for model_id, recipe in BUILT_IN_MODELS[tier.tier_name].items()
            if model_id not in declined and await self._backend.models.ensure(tier, model_id, recipe)
        ]

    async def delete_model(self, tier: Project, model_id: str) -> None:
        if model_id in BUILT_IN_MODELS[tier.tier_name]:
            await self._db.write(execute, "INSERT OR IGNORE INTO declined_models VALUES (?, ?)", tier.id, model_id)
        await self._backend.models.delete(tier, model_id)

    async def consolidate(self, tier: Project) -> None:
        if not self._backend.server:  # A server's observations do not come from the rules.
            await self._all_heard()
        await self._backend.consolidate(tier, [_as_told(entry) for entry in await self._standing_in(tier)])

    async def distil(self, tier: Project) -> int:
        """Consolidate, then refresh what is stale. Gives the number refreshed."""
        await self._judge_suggestions(tier)
        if await self.count(Selection(tier)) or (not self._backend.server and await self._standing_in(tier)):
            await self.consolidate(tier)
            await self.ensure_built_in(tier)
        refreshed = await _refresh_stale(self._backend.models, tier)
        if self._settings.now.upkeep.pages_enabled:
            refreshed += await _refresh_stale(self._backend.pages, tier)
        return refreshed


def _as_told(entry: RuleEntry) -> StandingRule:
    heard_in = [(rule.origin, rule.quote) for rule in (entry.rule, *entry.copies) if rule.origin]
    return StandingRule(entry.rule.text, entry.rule.author, entry.rule.time, heard_in)


async def _refresh_stale(summaries: Summaries, tier: Project) -> int:
    stale = [summary.id for summary in await summaries.all(tier) if summary.is_stale]
    for summary in stale:
        await summaries.refresh(tier, summary)
    return len(stale)
