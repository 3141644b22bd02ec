"""One workspace. All work on its index is done by its own thread, so a slow one holds up nothing else."""

import asyncio
import errno
import hashlib
import os
import shutil
import sqlite3
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple, TypeVar

import structlog

from recalld.client import layout
from recalld.errors import TryLater, cause_of
from recalld.kb import notices
from recalld.kb.backlog import likeliest_first
from recalld.kb.candidates import Candidates
from recalld.kb.index import Index
from recalld.kb.question import readings
from recalld.kb.reports import (
    Extent,
    Files,
    Indexed,
    IndexedFile,
    SearchAnswer,
    Searched,
    SkippedFile,
    Stats,
    VectorState,
)
from recalld.kb.store import Store
from recalld.kb.survey import FileText, FileVersion, Survey, survey
from recalld.kb.unsearched import may_hold_the_answer
from recalld.kb.walk import FileListing, Walker
from recalld.kb.watching import Watcher
from recalld.ranking.scorer import SCORER
from recalld.search.encoder import Floats
from recalld.search.keywords import IndexDamaged
from recalld.search.semantic import Semantic
from recalld.search.synonyms import Synonyms

log = structlog.get_logger()
T = TypeVar("T")

INDEXES = "index/workspaces"
_SEARCH_SECONDS = 1.8
_SLICE_SECONDS = 0.25
_EMBEDDED_BY_A_SEARCH = 4
_EMBEDDING_BATCH = 32


def index_folder(home: Path, root: Path) -> Path:
    return home.absolute() / INDEXES / hashlib.sha256(os.fsencode(root)).hexdigest()[:16]


class _Look(NamedTuple):
    listing: FileListing
    known: dict[str, FileVersion]
    found: Survey


class Workspace:
    """A folder that is open for search, with its index and its thread."""

    def __init__(self, root: Path, home: Path, semantic: Semantic, synonyms: Synonyms) -> None:
        self.root = root
        self.folder = index_folder(home, root)
        self.used = time.monotonic()
        self.users = 0
        self._embedded = 0
        """How many texts have gone through the encoder."""
        self._semantic = semantic
        self._synonyms = synonyms
        self._walker = Walker(root, [home, home / layout.NOTES])
        self._watcher = Watcher(root)
        self._last = _Look(FileListing(), {}, Survey({}))
        self._thread = ThreadPoolExecutor(1, "workspace")
        self._query_thread = ThreadPoolExecutor(1, "workspace-query")
        self._index: Index | None = None
        self._waiting: dict[str, FileText] = {}
        self._embedding = asyncio.Lock()

    @property
    def is_behind(self) -> bool:
        """Whether files are waiting for their keywords."""
        return bool(self._waiting)

    @property
    def has_work(self) -> bool:
        index = self._index
        return bool(self._waiting or (index and index.unembedded and self._semantic.encoder))

    async def search(self, query: str, limit: int, reindex: bool) -> SearchAnswer:
        encoder = self._semantic.encoder
        vector = self._query_thread.submit(lambda: encoder.encode([query])[0]).result if encoder and query else None
        return await self._with_index(lambda index: self._search(index, query, vector, limit, reindex))

    async def index(self, rebuild: bool, wait: bool) -> Indexed:
        """Keywords are complete when it returns. With `wait`, so are vectors."""
        before = self._embedded
        if rebuild:
            await self._in_thread(self._discard)
        await self._in_thread(self._watcher.distrust)
        removed, changed = await self._with_index(lambda index: (self._take_changes(index), list(self._waiting)))
        if wait:
            await self._semantic.await_encoder()
        while self.has_work if wait else self.is_behind:
            await self.advance()
        extent = await self._with_index(self._extent)
        if not (self._index and self._index.built):
            raise TryLater("The index was deleted or damaged while it was being made. Try again.")
        return Indexed(
            **dict(extent),
            reindexed=Files.of(changed),
            removed=Files.of(removed),
            newly_embedded=self._embedded - before,
            notices=notices.of_vectors(extent),
        )

    async def advance(self) -> None:
        """Do a little of the outstanding work, keywords first."""
        if self._waiting or not (encoder := self._semantic.encoder):
            await self._with_index(self._index_a_slice)
            return
        async with self._embedding:
            passages = await self._with_index(lambda index: index.to_embed(_EMBEDDING_BATCH))
            texts = [passage.gist for passage in passages]
            vectors = await asyncio.to_thread(encoder.encode, texts, self._semantic.priority.give_way)
            await self._with_index(lambda index: index.add_vectors(passages, vectors))
            self._embedded += len(passages)

    async def stats(self, limit: int) -> Stats:
        return await self._in_thread(lambda: self._stats(limit))

    async def close(self) -> None:
        await self._in_thread(self._close_index)
        await self._in_thread(self._watcher.close)
        self._thread.shutdown(wait=False)
        self._query_thread.shutdown(wait=False)

    async def _in_thread(self, work: Callable[[], T]) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._thread, work)

    async def _with_index(self, work: Callable[[Index], T]) -> T:
        return await self._in_thread(lambda: self._mending(work))

    def _mending(self, work: Callable[[Index], T]) -> T:
        """An index that fails is made again from the files, once."""
        for last_try in (False, True):
            try:
                return work(self._opened())
            except (sqlite3.DatabaseError, IndexDamaged, OSError) as error:
                log.warning("workspace_index_failed", cause=cause_of(error))
                self._close_index()
                if last_try or _is_disk_full(error):
                    cause = cause_of(error.__cause__ or error)
                    break
                damaged = self.folder / "keywords" if isinstance(error, IndexDamaged) else self.folder
                shutil.rmtree(damaged, ignore_errors=True)
        raise TryLater(f"The index in {self.folder} cannot be written: {cause}.", code="workspace_index_failed")

    def _opened(self) -> Index:
        if self._index and not self._index.is_on_disk():
            self._close_index()
        self._index = self._index or Index(self.folder, self.root, self._semantic.pretrained.identity)
        return self._index

    def _close_index(self) -> None:
        index, self._index, self._waiting = self._index, None, {}
        if index:
            index.close()

    def _discard(self) -> None:
        self._close_index()
        shutil.rmtree(self.folder, ignore_errors=True)

    def _survey(self, index: Index) -> Survey:
        with self._semantic.priority.foreground():
            listing, last = self._walker.walk(self._watcher), self._last
            if not (last.listing is listing and last.known is index.files and last.found.is_settled):
                self._last = _Look(listing, index.files, survey(self.root, listing, index.files, self._waiting))
        return self._last.found

    def _take_changes(self, index: Index) -> list[str]:
        """Leaves the changed files waiting, and returns the removed ones."""
        found = self._survey(index)
        if found.restamped:
            index.update((), found.removed, found.restamped)
        self._waiting = found.changed  # Emptied as they are indexed, which frees their text.
        self._index_until(index, (), 0)
        return found.removed

    def _index_a_slice(self, index: Index) -> None:
        self._index_until(index, list(self._waiting), time.monotonic() + _SLICE_SECONDS, background=True)

    def _index_until(self, index: Index, paths: Sequence[str], deadline: float, background: bool = False) -> list[str]:
        def files() -> Iterator[tuple[str, FileText]]:
            for path in paths:
                yield path, self._waiting[path]
                if background:
                    self._semantic.priority.give_way()
                if time.monotonic() > deadline:
                    return

        done = index.update(files(), (), {}) if paths else []
        for path in done:
            del self._waiting[path]
        if not self._waiting:
            index.mark_complete()
        return done

    def _search(
        self, index: Index, text: str, vector: Callable[[], Floats] | None, limit: int, reindex: bool
    ) -> SearchAnswer:
        variants = self._synonyms.variants(text)
        reindexed, removed, stale = self._catch_up(index, text, reindex)
        with self._semantic.priority.foreground():
            encoder = self._semantic.encoder
            if encoder and 0 < len(index.unembedded) <= _EMBEDDED_BY_A_SEARCH:
                fresh = index.to_embed(_EMBEDDED_BY_A_SEARCH)
                index.add_vectors(fresh, encoder.encode([passage.gist for passage in fresh]))
            vector = vector if len(index.unembedded) < index.size else None
            candidates = Candidates(index, text, variants, vector, self._semantic.pretrained.usual_cosine)
            confidence, passages = candidates.cited(SCORER, limit)
        if index.unembedded:
            index.unembedded.hasten(candidates.ids.tolist())
        for passage in passages:
            passage.stale = passage.path in stale
        synonyms = list(dict.fromkeys(variant.phrase for variant in variants))
        searched = Searched(**dict(self._extent(index)), query=text, synonyms=synonyms)
        skipped = may_hold_the_answer(self._last.found.skipped, text, confidence == "sure")
        limits = [
            *notices.of_staleness(len(stale), bool(self._waiting)),
            *notices.of_vectors(searched),
            *notices.of_skipped(skipped),
        ]
        return SearchAnswer(
            found=bool(passages),
            weak=confidence == "weak",
            passages=passages,
            instruction=notices.instruction(confidence, complete=not limits),
            notices=[*limits, *notices.of_synonyms(passages, self._synonyms.error())],
            searched=searched,
            reindexed=Files.of(reindexed),
            removed=Files.of(removed),
            stale=Files.of(stale),
            skipped=Files.of(skipped),
        )

    def _catch_up(self, index: Index, query: str, reindex: bool) -> tuple[list[str], list[str], set[str]]:
        """The files reindexed, those removed, and those still stale."""
        deadline = time.monotonic() + (0 if self._waiting else _SEARCH_SECONDS)  # Only one search waits long.
        if index.built and not reindex and not self._waiting:
            found = self._survey(index)
            return [], [], {*found.changed, *found.removed}
        removed = self._take_changes(index)
        if not self._waiting:
            return [], removed, set()
        asked = {term: one.weight for reading in readings(query) for one in reading for term in one.terms[:2]}
        order = likeliest_first(self._waiting, self._synonyms.extra_terms(query) | asked)
        deadline = max(deadline, time.monotonic() + _SEARCH_SECONDS / 5)  # Enough for the likeliest files.
        return self._index_until(index, order, deadline), removed, set(self._waiting)

    def _extent(self, index: Index) -> Extent:
        return self._extent_of(index.file_count, index.size, index.size - len(index.unembedded))

    def _extent_of(self, files: int, passages: int, embedded: int) -> Extent:
        state: VectorState = self._semantic.state
        if state == "ready" and (embedded < passages or self._waiting):
            state = "filling"
        return Extent(workspace=str(self.root), files=files, passages=passages, embedded=embedded, vectors=state)

    def _stats(self, limit: int) -> Stats:
        known, counts, embedded, exists = {}, {}, 0, False
        with suppress(sqlite3.DatabaseError), closing(Store(self.folder, read_only=True)) as store:
            current = store.facts().get("model") == self._semantic.pretrained.identity
            known, counts, embedded, exists = store.files(), store.passage_counts(), store.embedded() * current, True
        found = survey(self.root, self._walker.walk(), known, self._waiting)
        indexed = sorted(path for path, version in known.items() if not version.skipped)
        return Stats(
            **dict(self._extent_of(len(indexed), sum(counts.values()), embedded)),
            exists=exists,
            stale=Files.of([*found.changed, *found.removed]),
            indexed=[IndexedFile(path=path, passages=counts.get(path, 0)) for path in indexed[:limit]],
            skipped=[SkippedFile(path=path, reason=reason) for path, reason in sorted(found.skipped.items())[:limit]],
            skipped_by_reason=Counter(found.skipped.values()),
            truncated=max(len(indexed), len(found.skipped)) > limit,
        )


def _is_disk_full(error: Exception) -> bool:
    """The index is sound then, and could not be made again."""
    if isinstance(error, OSError):
        return error.errno == errno.ENOSPC
    return getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL
