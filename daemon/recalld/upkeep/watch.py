"""Keep an eye on health, so that users hear of lasting trouble without asking."""

import asyncio
import contextlib
import time
from collections.abc import Sequence

from cachetools import LRUCache

from recalld.errors import StorageError
from recalld.health import Finding, Reporter
from recalld.store import counters
from recalld.store.database import Database

_SINCE = "marks.unhealthy_since"
_LOOK_SECONDS = 60
_PATIENCE_SECONDS = 3600


class Watch:
    """The daemon's findings, and how long it has been unhealthy."""

    def __init__(self, db: Database, reporters: Sequence[Reporter]) -> None:
        self._db = db
        self._reporters = reporters
        self._since = 0
        self._problem: Finding | None = None
        self._warned: LRUCache[str, bool] = LRUCache(10_000)

    async def findings(self) -> list[Finding]:
        findings = [finding for reporter in self._reporters for finding in await reporter.findings()]
        self._problem = next((finding for finding in findings if finding.problem), None)
        return findings

    def notice(self, session: str) -> str | None:
        """One line for the person, once memory has been unhealthy for an hour."""
        lasting = self._since and time.time() - self._since >= _PATIENCE_SECONDS
        if not (self._problem and lasting) or session in self._warned:
            return None
        return f"recalld has been unhealthy for over an hour ({self._problem.code}). Run `recalld doctor`."

    def warned(self, session: str) -> None:
        self._warned[session] = True

    async def run(self) -> None:
        self._since = saved = await self._db.read(counters.value, _SINCE)
        while True:
            with contextlib.suppress(StorageError):
                await self.findings()
                self._since = (self._since or int(time.time())) if self._problem else 0
                if self._since != saved:
                    await self._db.write(counters.add, _SINCE, self._since - saved)
                    saved = self._since
            await asyncio.sleep(_LOOK_SECONDS)
