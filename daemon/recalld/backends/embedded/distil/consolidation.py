"""Fold a tier's exact repeats."""

import asyncio

from recalld.backends.embedded import repeats
from recalld.config.settings import LiveSettings
from recalld.memory.types import Project
from recalld.search.priority import Priority
from recalld.store.database import Database


class Consolidator:
    """The maker of a tier's observations."""

    def __init__(self, db: Database, settings: LiveSettings, priority: Priority) -> None:
        self._db = db
        self._settings = settings
        self._priority = priority

    def strategy(self, tier: Project) -> tuple[str, int]:
        chosen = self._settings.now.consolidation
        return (chosen.project_mission, chosen.project_cap) if tier.id else (chosen.global_mission, chosen.global_cap)

    async def consolidate(self, tier: Project) -> None:
        while await self._db.read(repeats.waiting) and await self._db.write(repeats.fold_some):
            await asyncio.to_thread(self._priority.give_way)
