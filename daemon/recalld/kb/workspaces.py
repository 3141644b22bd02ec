"""The workspaces that are open for search."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import structlog

from recalld.config.settings import LiveSettings
from recalld.errors import Forbidden, RecalldError, cause_of
from recalld.health import Finding
from recalld.kb.index import delete_orphans
from recalld.kb.reports import Indexed, SearchAnswer, Stats
from recalld.kb.walk import workspace_at
from recalld.kb.workspace import INDEXES, Workspace
from recalld.search.semantic import Semantic
from recalld.search.synonyms import SYNONYMS_FILE, Synonyms

log = structlog.get_logger()

IDLE_SECONDS = 600
MOST_OPEN = 8
_LOOK_SECONDS = 2


class Workspaces:
    """The open workspaces, and the background work on their indexes."""

    def __init__(self, home: Path, settings: LiveSettings, semantic: Semantic) -> None:
        self._home = home
        self._settings = settings
        self._semantic = semantic
        self._synonyms = Synonyms(home / SYNONYMS_FILE)
        self._open: dict[Path, Workspace] = {}
        self._failures: dict[Path, str] = {}
        self._woken = asyncio.Event()
        self._closing = asyncio.Lock()

    async def search(self, folder: str, query: str, limit: int | None) -> SearchAnswer:
        chosen = self._settings.now.kb
        async with self._using(folder) as workspace:
            return await workspace.search(query, limit or chosen.passages, chosen.auto_reindex)

    async def index(self, folder: str, *, rebuild: bool, wait: bool) -> Indexed:
        async with self._using(folder) as workspace:
            return await workspace.index(rebuild, wait)

    async def stats(self, folder: str, limit: int) -> Stats:
        async with self._using(folder) as workspace:
            return await workspace.stats(limit)

    async def run(self) -> None:
        await asyncio.to_thread(delete_orphans, self._home / INDEXES)
        while True:
            self._woken.clear()
            await self.close_idle(time.monotonic())
            if busy := list(filter(self._is_busy, self._open.values())):
                await self._advance(max(busy, key=lambda one: (one.is_behind, one.used)))
            else:
                with suppress(TimeoutError):  # The encoder may become ready meanwhile.
                    await asyncio.wait_for(self._woken.wait(), _LOOK_SECONDS if self._open else None)

    async def close_idle(self, now: float) -> list[Path]:
        """Release the workspaces that have been idle for long, and the oldest when too many are open."""
        latest_first = sorted(self._open.values(), key=lambda one: -one.used)
        leaving = [
            self._open.pop(one.root)
            for rank, one in enumerate(latest_first)
            if not one.users and (rank >= MOST_OPEN or (now - one.used > IDLE_SECONDS and not self._is_busy(one)))
        ]
        async with self._closing:
            for workspace in leaving:
                self._failures.pop(workspace.root, None)
                await workspace.close()
        return [workspace.root for workspace in leaving]

    async def findings(self) -> list[Finding]:
        remedy = "Mend the cause, then run `recalld kb index` there."
        return [
            *await self._synonyms.findings(),
            *(Finding("workspace_index_failed", f"{root}: {why}", remedy) for root, why in self._failures.items()),
        ]

    async def close(self) -> None:
        while self._open:
            await self._open.popitem()[1].close()

    def _is_busy(self, workspace: Workspace) -> bool:
        return self._settings.now.kb.enabled and workspace.has_work and workspace.root not in self._failures

    @asynccontextmanager
    async def _using(self, folder: str) -> AsyncIterator[Workspace]:
        if not self._settings.now.kb.enabled:
            raise Forbidden("Workspace search is switched off. Set `kb.enabled: true` to use it.", code="kb_disabled")
        root = await asyncio.to_thread(workspace_at, folder, self._home)
        async with self._closing:  # An index has one writer, so the last one must be gone.
            if root not in self._open:
                self._open[root] = Workspace(root, self._home, self._semantic, self._synonyms)
            workspace = self._open[root]
        self._failures.pop(root, None)
        workspace.users += 1
        try:
            yield workspace
        finally:
            workspace.users -= 1
            workspace.used = time.monotonic()
            self._woken.set()

    async def _advance(self, workspace: Workspace) -> None:
        try:
            await workspace.advance()
        except Exception as error:  # One workspace's trouble must not stop the daemon.
            log.warning("workspace_failed", exc_info=not isinstance(error, RecalldError))
            self._failures[workspace.root] = cause_of(error)
