"""The Hindsight back end: its parts, behind the protocol."""

import asyncio
from collections.abc import Sequence

from cachetools import TTLCache

from recalld.backends.hindsight import consolidation, ledger
from recalld.backends.hindsight.archive import ServerArchive
from recalld.backends.hindsight.authors import persons_messages
from recalld.backends.hindsight.banks import PAGE, BankLocation
from recalld.backends.hindsight.breaker import DEADLINE_MS
from recalld.backends.hindsight.documents import memory_of, session_of
from recalld.backends.hindsight.erasure import ServerErasure
from recalld.backends.hindsight.facts import ServerFacts
from recalld.backends.hindsight.health import HealthPoll
from recalld.backends.hindsight.mirror import Mirror
from recalld.backends.hindsight.models import ServerModels
from recalld.backends.hindsight.pages import ServerPages
from recalld.backends.hindsight.part import ServerAccess, ServerPart
from recalld.backends.hindsight.reads import ServerReader
from recalld.backends.hindsight.relabelling import Relabeller
from recalld.backends.hindsight.retain import Retainer
from recalld.backends.hindsight.scopes import ScopeRepair
from recalld.backends.hindsight.transcripts import Transcripts
from recalld.backends.hindsight.withdrawal import Withdrawer
from recalld.backends.hindsight.work import ServerWork
from recalld.config.settings import LiveSettings
from recalld.health import Finding
from recalld.memory.corrections import Corrections
from recalld.memory.summaries import StandingRule, Strategy
from recalld.memory.types import Document, Memory, Project
from recalld.search.semantic import Semantic
from recalld.store.database import Database

_HELD_SECONDS = 60


class HindsightBackend(ServerPart):
    """The back end that keeps memories on a Hindsight server."""

    name = "hindsight"
    context_deadline_ms = DEADLINE_MS

    def __init__(self, db: Database, settings: LiveSettings, semantic: Semantic) -> None:
        super().__init__(access := ServerAccess(db, settings))
        self.server = self
        self._mirror = Mirror(access)
        self.facts = ServerFacts(access, self._mirror)
        self.corrections = Corrections(db, self.facts)
        self.models = ServerModels(access, self.corrections)
        self.pages = ServerPages(access)
        self.work = ServerWork(access)
        self.archive = ServerArchive(access, self.facts, self)
        self.erasure = ServerErasure(access, self.facts, Relabeller(access, self.models, self.pages), self._mirror.lock)
        self._retainer = Retainer(access)
        self._health = HealthPoll(access, self.models)
        self._scopes = ScopeRepair(access)
        self._held: TTLCache[BankLocation, set[str]] = TTLCache(64, _HELD_SECONDS)
        reader = ServerReader(access, self.facts, semantic, self.corrections)
        # These are served by one part alone.
        self.recall, self.reflect = reader.recall, reader.reflect
        self.said_in = Transcripts(access, self.facts).said_in
        self.delete, self.delete_project = self.erasure.delete, self.erasure.delete_project
        self.withdraw = Withdrawer(access, self.facts, self._retainer).withdraw
        self.count, self.close = self._health.count, self._client.close

    async def run(self) -> None:
        async with asyncio.TaskGroup() as group:
            group.create_task(self._health.run(), name="hindsight-health")
            group.create_task(self._mirror.run(), name="hindsight-mirror")
            group.create_task(self._breaker.run(), name="hindsight-prompts")
            group.create_task(self._scopes.run(), name="hindsight-scopes")

    async def retain(self, documents: Sequence[Document]) -> None:
        await self._retainer.retain(documents)
        for project in {document.project for document in documents}:
            self._mirror.written(await self._banks.to_read(project))

    async def await_indexes(self, *, fully: bool = True) -> None:
        """A write has been indexed by the time that `retain` returns. Only its copies can lag."""
        if fully:
            await self._mirror.catch_up()

    async def held_sessions(self, project: Project, sessions: Sequence[str]) -> set[str]:
        location = await self._banks.to_read(project)
        if (held := self._held.get(location)) is None:
            rows = self._client.rows(location.route("documents"), page=PAGE, **location.filter)
            named = {row["id"]: session_of(row) async for row in rows}
            own = await self._db.read(ledger.carriers, location.bank, list(named))
            held = {session for one, session in named.items() if one not in own}
            self._held[location] = held
        return held.intersection(sessions)

    async def typed_in(self, project: Project, documents: Sequence[str]) -> dict[str, list[str]]:
        """From the originals, since a memory may hold a whole turn, or be the LLM's wording."""
        location = await self._banks.to_read(project)
        own = await self._db.read(ledger.metadata, documents)
        rows = self._client.documents(location.bank, list(own))
        return {row["id"]: persons_messages(row.get("original_text") or "", own[row["id"]]) async for row in rows}

    async def scrub(self) -> None:
        self._generated.changed()

    async def memories_of(self, project: Project, document: str) -> list[Memory]:
        location = await self._banks.to_read(project)
        rows = await self.facts.of_document(location, document)
        return [memory for row in rows if (memory := memory_of(row, location)).text]

    async def consolidate(self, tier: Project, rules: Sequence[StandingRule]) -> None:
        location = await self._banks.to_read(tier)
        if self._client.settings.apply_missions:
            await consolidation.apply_missions(self._client, location, self._settings.now.consolidation)
        if await self._client.has_llm():
            await consolidation.consolidate(self._client, location)
            self._generated.changed()

    async def strategy(self, tier: Project) -> Strategy:
        return await consolidation.strategy(self._client, await self._banks.to_read(tier))

    async def findings(self) -> list[Finding]:
        found = [*await self._health.findings(), *await self._banks.findings(), *self._scopes.findings]
        return [*found, *self._breaker.findings(), *self._mirror.findings, *self.work.findings]
