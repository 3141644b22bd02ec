"""The embedded back end: memories in SQLite, and indexes derived from them."""

import asyncio
import contextlib
from collections.abc import Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import structlog

from recalld.backends.embedded import observations, repeats, table, withdrawal
from recalld.backends.embedded.archive import EmbeddedArchive
from recalld.backends.embedded.facts import EmbeddedFacts
from recalld.backends.embedded.index.lanes import KeywordLane, VectorLane
from recalld.backends.embedded.index.searcher import QUERIES_AT_ONCE, Searcher
from recalld.backends.embedded.index.vector_file import VectorFile, VectorsDamaged
from recalld.backends.embedded.local_store import INDEX_FOLDER
from recalld.backends.embedded.rereading import Rereader
from recalld.backends.embedded.summaries import EmbeddedModels, EmbeddedPages
from recalld.backends.embedded.summary_text import SummaryWriter
from recalld.config.settings import LiveSettings
from recalld.errors import RecalldError
from recalld.health import Finding
from recalld.language.terms import has_words
from recalld.memory.corrections import Corrections
from recalld.memory.facts import StoredMemory
from recalld.memory.llm import Llm
from recalld.memory.summaries import StandingRule, Strategy
from recalld.memory.types import Document, Match, Memory, Project, Query
from recalld.search.encoder import Reranker
from recalld.search.keywords import IndexDamaged, KeywordIndex
from recalld.search.semantic import Semantic
from recalld.store.database import Database

log = structlog.get_logger()

_INDEXING_SECONDS = 3


class EmbeddedBackend:
    """The back end that keeps memories in the home."""

    name = "embedded"
    context_deadline_ms = 1500
    server = None

    def __init__(self, home: Path, db: Database, semantic: Semantic, settings: LiveSettings, llm: Llm) -> None:
        """Blocks while it opens the indexes."""
        self._db = db
        self._semantic = semantic
        self._settings = settings
        folder, store = home / INDEX_FOLDER, db.identity
        keywords = KeywordIndex(folder / "keywords", store)
        vectors = VectorFile(folder / "vectors.db", f"{store}/{semantic.pretrained.identity}")
        self._keyword_lane = KeywordLane(db, semantic, keywords)
        self._vector_lane = VectorLane(db, semantic, vectors)
        self._query_threads = ThreadPoolExecutor(QUERIES_AT_ONCE, "query")
        self.searcher = Searcher(db, keywords, vectors, semantic)
        self.facts = EmbeddedFacts(db, self._changed)
        self.corrections = Corrections(db, self.facts)
        writer = SummaryWriter(db, self._recall_indexed, llm)
        self.reflect = writer.reflect
        self.models = EmbeddedModels(db, writer)
        self.pages = EmbeddedPages(db, writer)
        self.archive = EmbeddedArchive(db, self.pages, self._changed)
        self._rereader = Rereader(db, semantic.priority, self._changed)

    async def run(self) -> None:
        async with asyncio.TaskGroup() as lanes:
            lanes.create_task(self._keyword_lane.run(), name="keyword-index")
            lanes.create_task(self._vector_lane.run(), name="vector-index")
            lanes.create_task(self._rereader.run(), name="rereading")
            await self._warm_up()

    async def retain(self, documents: Sequence[Document]) -> None:
        give_way = self._semantic.priority.give_way
        prepared = await asyncio.to_thread(lambda: [table.prepare(document, give_way) for document in documents])
        await self._db.write(table.insert, prepared)
        self._changed()

    async def withdraw(self, project: Project, document: str, wordings: Collection[str] | None = None) -> list[str]:
        withdrawn = await self._db.write(withdrawal.withdraw, project, document, wordings)
        self._changed()
        return withdrawn

    async def await_indexes(self, *, fully: bool = True) -> None:
        if fully:
            await self._rereader.done.wait()
        revision = await self._db.read(table.latest_revision)
        await self._keyword_lane.reach(revision)
        if fully and await self._semantic.await_encoder():
            await self._vector_lane.reach(revision)

    async def recall(self, query: Query) -> list[Match]:
        if not has_words(query.text):  # Its vector would be near to something, and mean nothing.
            return []
        reranker = await self._semantic.reranker() if query.budget == "high" else None
        try:
            return await self._find(query, reranker)
        except VectorsDamaged:
            self._vector_lane.rebuild()
            return await self._find(replace(query, budget="low"), None)
        except IndexDamaged:
            self._keyword_lane.rebuild()
            raise

    async def scrub(self) -> None:
        await self._keyword_lane.scrub()
        await self._vector_lane.scrub()

    async def memories_of(self, project: Project, document: str) -> list[Memory]:
        return await self._db.read(table.of_document, project, document)

    async def said_in(
        self, project: Project, documents: Sequence[str], *, for_block: bool = False
    ) -> list[StoredMemory]:
        return await self.facts.of_documents(project, documents)

    async def delete(self, project: Project, ids: Sequence[str]) -> int:
        removed = await self._db.write(table.delete, project, ids)
        self._changed()
        return removed

    async def delete_project(self, project: Project) -> int:
        removed = await self._db.write(table.delete_project, project)
        self._changed()
        return removed

    async def consolidate(self, tier: Project, rules: Sequence[StandingRule]) -> None:
        while await self._db.read(repeats.waiting) and await self._db.write(repeats.fold_some):
            await asyncio.to_thread(self._semantic.priority.give_way)
        await self._db.write(observations.replace, tier, rules[: (await self.strategy(tier)).cap])
        self._changed()

    async def strategy(self, tier: Project) -> Strategy:
        return Strategy(*self._settings.now.consolidation.mission_and_cap(tier.tier_name))

    async def count(self) -> int:
        return await self._db.read(table.count)

    async def findings(self) -> list[Finding]:
        parts = (self._keyword_lane, self._vector_lane, self._rereader)
        return [found for part in parts for found in await part.findings()]

    async def close(self) -> None:
        await asyncio.to_thread(self._query_threads.shutdown)
        for part in (self.searcher, self._keyword_lane, self._vector_lane):
            await asyncio.to_thread(part.close)

    async def _warm_up(self) -> None:
        """A large project takes seconds to load, which is better spent beside the encoder than in a first prompt."""
        with contextlib.suppress(RecalldError):  # A query meets the same fault, and deals with it.
            if (project := await self._db.read(table.latest_project)) is not None:
                loading = self._query_threads.submit(self.searcher.columns.current, project, self._semantic.enabled)
                columns = await asyncio.wrap_future(loading)
                log.info("project_loaded", facts=columns.fact_count, vectors=columns.vector_count)

    async def _recall_indexed(self, query: Query) -> list[Match]:
        """What is written from it will be kept, so the indexes get a moment to catch up."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_INDEXING_SECONDS):
                await self.await_indexes()
        return await self.recall(query)

    async def _find(self, query: Query, reranker: Reranker | None) -> list[Match]:
        with self._semantic.priority.foreground():
            wider, in_force = await self.corrections.for_query(query)
            found = await asyncio.wrap_future(self._query_threads.submit(self.searcher.find, wider, reranker, in_force))
            return await self.corrections.applied(query, in_force, found)

    def _changed(self) -> None:
        self._keyword_lane.wake()
        self._vector_lane.wake()
