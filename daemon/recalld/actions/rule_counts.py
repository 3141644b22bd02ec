"""Count the suggested rules that wait for a decision, in every project."""

import asyncio
from collections import Counter

from recalld.actions.base import Reply, Request, action
from recalld.actions.services import Services
from recalld.memory import projects
from recalld.memory.types import GLOBAL, Project

# A server is asked about each project, and may take seconds to fail. Locally, prompts need the other readers.
_AT_ONCE_ON_A_SERVER = 8


class RuleCounts(Reply):
    """How many suggestions wait, and where."""

    total: int
    everywhere: int
    """Those of the global tier. Every project lists them, and none counts them."""
    projects: dict[str, int]
    """By label, the most first. A project that has none, or whose memory is switched off, is left out."""


@action("rules/counts", internal=True)
async def count_suggestions(services: Services, _request: Request) -> RuleCounts:
    """How many suggestions wait in each project, and in the global tier."""
    settings, turns = services.settings.now, asyncio.Semaphore(_AT_ONCE_ON_A_SERVER if services.backend.server else 1)

    async def waiting_in(tier: Project) -> int:
        async with turns:
            entries = await services.rule_list.of(tier)
        return sum(entry.state == "suggested" and entry.everywhere == (tier == GLOBAL) for entry in entries)

    tiers = [tier for tier in await services.db.read(projects.tiers) if settings.switches(tier.label).enabled]
    counts = Counter(dict(zip(tiers, await asyncio.gather(*map(waiting_in, tiers)), strict=True)))
    by_label = {tier.label: count for tier, count in counts.most_common() if count and tier != GLOBAL}
    return RuleCounts(total=counts.total(), everywhere=counts[GLOBAL], projects=by_label)
