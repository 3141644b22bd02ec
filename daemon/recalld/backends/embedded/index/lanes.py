"""Keep the derived indexes in step with the memories. Keywords are quick and vectors slow, so each has a lane."""

import asyncio
import contextlib
import hashlib
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from sqlite3 import Row

import structlog

from recalld import allocator
from recalld.backends.embedded import table
from recalld.backends.embedded.index.columns import collection_of
from recalld.backends.embedded.index.vector_file import MemoryVector, VectorFile
from recalld.errors import StorageError, cause_of
from recalld.health import Finding
from recalld.language.terms import index_terms
from recalld.search import vectors
from recalld.search.keywords import IndexDamaged, KeywordIndex, KeywordUpdate
from recalld.search.semantic import Semantic
from recalld.store.database import Database, first_column

log = structlog.get_logger()

_LOOK_SECONDS = 10
_RETRY_SECONDS = 2
_NOTICEABLE_BACKLOG = 500
_STEPS_OF_A_LONG_JOB = 20
_LIVE_REVISIONS = 200
_EMBEDDED_AT_ONCE, _PROJECTS_AT_ONCE, _OF_ONE_PROJECT = 48, 4, 8
_OPENING_TOKENS, _LATER_TOKENS, _BULK_TOKENS = 128, 56, 16


class Lane(ABC):
    """A background task that brings one index up to the latest revision."""

    name: str
    batch = 2000

    def __init__(self, db: Database, semantic: Semantic, index: KeywordIndex | VectorFile) -> None:
        self._db = db
        self._semantic = semantic
        self._index = index
        self._thread = ThreadPoolExecutor(1, f"{self.name}-indexer")
        self._woken = asyncio.Event()
        self._progressed = asyncio.Event()
        self._rebuild = False
        self._error: str | None = None

    @property
    def able(self) -> bool:
        return True

    def wake(self) -> None:
        self._woken.set()

    def rebuild(self) -> None:
        self._rebuild = True
        self.wake()

    async def run(self) -> None:
        # An index that is ahead of the revisions belongs to a database that has been replaced by an older one.
        self._rebuild |= self._index.mark > await self._db.read(table.latest_revision)
        steps = 0
        while True:
            self._woken.clear()
            steps += (busy := await self._advance())
            if not busy and steps >= _STEPS_OF_A_LONG_JOB:
                steps = 0
                await asyncio.wrap_future(self._thread.submit(self._free_memory))
            self._progressed.set()
            self._progressed = asyncio.Event()
            if not busy:
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout(_RETRY_SECONDS if self._error else _LOOK_SECONDS):
                        await self._woken.wait()

    async def reach(self, revision: int) -> None:
        while self._rebuild or (self.able and self._reached() < revision):
            self.wake()
            await self._progressed.wait()
            if self._error:
                await asyncio.sleep(_RETRY_SECONDS)

    async def scrub(self) -> None:
        """Leave nothing of deleted memories in the index's files."""
        await asyncio.wrap_future(self._thread.submit(self._scrub))
        self.wake()

    async def findings(self) -> list[Finding]:
        if self._error:
            message = f"The {self.name} index cannot be written: {self._error}"
            return [Finding("index_failed", message, "Free some disk space. recalld keeps trying.")]
        behind = self._behind(await self._db.read(table.latest_revision))
        return backlog_findings(behind if self.able else 0, f"the {self.name} index")

    def close(self) -> None:
        self._thread.shutdown()
        self._index.close()

    def _free_memory(self) -> None:
        allocator.give_back()

    def _reached(self) -> int:
        return self._index.mark

    def _behind(self, latest: int) -> int:
        return latest - self._index.mark

    async def _advance(self) -> bool:
        """True if there may be more to do at once."""
        rebuilding = self._rebuild
        try:
            busy = await asyncio.wrap_future(self._thread.submit(self._step, rebuilding))
        except (IndexDamaged, StorageError, OSError) as error:
            log.warning("index_failed", index=self.name, exc_info=error)
            self._rebuild |= isinstance(error, IndexDamaged)
            self._error = cause_of(error)
            return False
        self._rebuild &= not rebuilding
        self._error = None
        return busy

    def _step(self, rebuilding: bool) -> bool:
        if rebuilding:
            self._db.verify_files()  # The index may seem lost only because the home is another by now.
            self._index.clear()
        rows = self._db.read_here(table.changes, self._index.mark, self.batch) if self.able else []
        if rows:
            self._apply(rows)
        return bool(rows)

    def _scrub(self) -> None:
        """A deleted term stays in its segment until the keyword index is made anew."""
        self._index.clear()

    @abstractmethod
    def _apply(self, rows: Sequence[Row]) -> None: ...


class KeywordLane(Lane):
    """The lane of the keyword index."""

    name = "keyword"
    _index: KeywordIndex
    _ahead = 0
    """The latest revision that was indexed out of turn."""

    def _apply(self, rows: Sequence[Row]) -> None:
        mark = rows[-1]["number"]
        live = self._live_changes(mark) if len(rows) == self.batch else []
        self._index.update(self._changes([*rows, *live]), mark)
        self._ahead = live[-1]["number"] if live else self._ahead
        if len(rows) < self.batch:
            time.sleep(0.02)  # A commit has a fixed cost, so let a stream of writes gather.

    def _live_changes(self, mark: int) -> list[Row]:
        """The latest changes go ahead of a backlog, and are indexed again in their turn."""
        self._ahead = self._ahead if self._index.mark else 0
        after = max(mark, self._ahead, self._db.read_here(table.latest_revision) - _LIVE_REVISIONS)
        return self._db.read_here(table.changes, after, _LIVE_REVISIONS)

    def _free_memory(self) -> None:
        self._index.close()  # Its writer, which the next update opens again.
        super()._free_memory()

    def _changes(self, rows: Sequence[Row]) -> Iterator[KeywordUpdate]:
        for row in rows:
            self._semantic.priority.give_way()
            if row["state"] == "active":
                yield row["memory"], collection_of(row["project"], row["type"]), index_terms(row["text"])
            else:
                yield row["memory"], 0, None


class VectorLane(Lane):
    """The lane of the vector file. It queues every change at once, and embeds what was said last first."""

    name = "vector"
    _index: VectorFile
    _project = -1
    """The last one that had its turn."""
    _log_goes_on = False

    @property
    def able(self) -> bool:
        return self._semantic.encoder is not None

    async def run(self) -> None:
        await self._semantic.await_encoder()
        await super().run()

    def _reached(self) -> int:
        return self._index.progress.embedded

    def _behind(self, latest: int) -> int:
        return super()._behind(latest) + self._index.progress.waiting

    def _step(self, rebuilding: bool) -> bool:
        self._log_goes_on = False
        followed = super()._step(rebuilding or self._index.is_gone())
        if not (self.able and self._index.progress.waiting):
            return followed
        # Which are the newest is known only once a long log has been read to its end.
        if not self._log_goes_on:
            self._embed(self._next_memories())
        return True

    def _scrub(self) -> None:
        """Embedding everything again would take long, and the encoder may be off."""
        try:
            self._index.keep_only(self._db.read_here(first_column, "SELECT id FROM memories"))
        except IndexDamaged:
            super()._scrub()

    def _apply(self, rows: Sequence[Row]) -> None:
        self._index.follow(rows)
        self._log_goes_on = len(rows) == self.batch

    def _next_memories(self) -> list[int]:
        """The newest of the next few projects, and the newest of all, which is where a live turn is."""
        memories = []
        for _ in range(_PROJECTS_AT_ONCE):
            self._project = self._index.next_waiting_project(self._project)
            memories += self._index.newest_waiting(_OF_ONE_PROJECT, self._project)
        memories += self._index.newest_waiting(_EMBEDDED_AT_ONCE)
        return list(dict.fromkeys(memories))[:_EMBEDDED_AT_ONCE]

    def _embed(self, memories: Sequence[int]) -> None:
        assert self._semantic.encoder
        rows = self._db.read_here(table.by_ids, memories).values()
        wordings = [_wording(row) for row in rows]
        digests = [_digest(wording) for wording in wordings]
        known = self._index.embeddings(digests)
        wanted = {digest: wording for digest, wording in zip(digests, wordings, strict=True) if digest not in known}
        texts, tokens = [text for text, _ in wanted.values()], [count for _, count in wanted.values()]
        made = vectors.quantise(self._semantic.encoder.encode(texts, self._semantic.priority.give_way, tokens))
        known |= {digest: vector.tobytes() for digest, vector in zip(wanted, made, strict=True)}
        pairs = zip(rows, digests, strict=True)
        self._index.put(memories, [MemoryVector(row["id"], row["project"], one, known[one]) for row, one in pairs])


def backlog_findings(memories: int, awaited: str) -> list[Finding]:
    finding = Finding("indexing", f"About {memories} memories await {awaited}.", "Wait.", False)
    return [finding] if memories > _NOTICEABLE_BACKLOG else []


def _wording(row: Row) -> tuple[str, int]:
    """The text to embed, and how many of its tokens. All words are indexed, so a vector need only tell the subject."""
    tokens = _BULK_TOKENS if row["form"] == "bulk" else _LATER_TOKENS if row["passage"] else _OPENING_TOKENS
    return f"{row['speaker']}: {row['text']}" if row["speaker"] else row["text"], tokens


def _digest(wording: tuple[str, int]) -> bytes:
    return hashlib.blake2b(repr(wording).encode(), digest_size=8).digest()
