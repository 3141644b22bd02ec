"""Run operations from their durable rows, with retries and backoff."""

import asyncio
import contextlib
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass

import structlog

from recalld.config.settings import LiveSettings
from recalld.errors import RecalldError, TryLater, cause_of
from recalld.health import Finding
from recalld.store import operations
from recalld.store.database import Connection, Database, DatabaseDamaged, persistently
from recalld.store.operations import Operation, OperationBacklog

log = structlog.get_logger()

# A handler may run twice for one operation. What it returns runs in the transaction that marks it done.
Completion = Callable[[Connection], None]
OperationHandler = Callable[[Sequence[Operation]], Awaitable[Completion | None]]

_OVERDUE_SECONDS = 600


@dataclass(eq=False)
class Worker:
    """One lane of work. With `keep_trying`, even failed operations are tried again, at the longest backoff."""

    _name: str
    _db: Database
    _settings: LiveSettings
    _handlers: Mapping[str, OperationHandler]
    batch: int = 1
    keep_trying: bool = False

    def __post_init__(self) -> None:
        self.lock = asyncio.Lock()
        """While another part holds it, no work is under way."""
        self._woken = asyncio.Event()
        self._progressed = asyncio.Event()

    def wake(self) -> None:
        self._woken.set()

    async def run(self) -> None:
        await persistently(lambda: self._db.write(operations.hasten, self._handlers))
        while True:
            self._woken.clear()
            async with self.lock:
                if batch := await persistently(self._claim):
                    await self._perform(batch)
            if batch:
                self._progressed.set()
                self._progressed = asyncio.Event()
            else:
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout(1 if (await persistently(self.backlog)).count else 30):
                        await self._woken.wait()

    async def backlog(self) -> OperationBacklog:
        return await self._db.read(operations.backlog, self._handlers)

    async def drain(self) -> None:
        """Try all queued work now, and wait for it."""
        await self._db.write(operations.hasten, self._handlers)
        await self.wait_for(0, await self._db.read(operations.latest_id))

    async def wait_for(self, first: int, last: int) -> None:
        """Wait for the operations with ids in this range. Raises TryLater if those that remain have failed."""
        self.wake()
        while True:
            progressed = self._progressed
            # Read before the backlog, or an attempt that succeeds between the two would be reported as failed.
            busy = await self._db.read(operations.due_or_running, self._handlers)
            left = await self._db.read(operations.backlog, self._handlers, first, last)
            if not left.count:
                return
            if left.failed == left.count and not busy:
                raise TryLater(f"{left.failed} operation(s) keep failing: {left.error}", code="operation_failed")
            await progressed.wait()

    async def findings(self) -> list[Finding]:
        left = await self.backlog()
        age = time.time() - (left.oldest or time.time())
        if left.failed:
            problem, message = "failed", f"{left.failed} operation(s) of the {self._name} keep failing."
        elif age > _OVERDUE_SECONDS:
            problem, message = "overdue", f"The {self._name} has held work for {age // 60:.0f} minutes."
        elif left.error and left.count:
            problem, message = "retrying", f"The {self._name} is retrying work."
        else:
            return []
        cause = f" Last error: {left.error}" if left.error else ""
        remedy = "The work is kept. Mend the cause, then run `recalld flush` to try again at once."
        return [Finding(f"{self._name}_{problem}", message + cause, remedy, problem=problem != "retrying")]

    async def _claim(self) -> list[Operation]:
        if not await self._db.read(operations.due, self._handlers, 1):
            return []
        return await self._db.write(operations.claim, self._handlers, self.batch)

    async def _perform(self, batch: Sequence[Operation]) -> None:
        minutes = self._settings.now.upkeep.stuck_minutes
        limit = asyncio.timeout(minutes * 60)
        try:
            async with limit:
                completion = await self._handlers[batch[0].kind](batch)
        except DatabaseDamaged:
            raise
        except Exception as error:  # Whatever went wrong, the work is kept and reported.
            cause = f"It made no headway in {minutes:g} minutes." if limit.expired() else cause_of(error)
            known = {"code": error.code} if isinstance(error, RecalldError) else {"exc_info": error}
            log.warning("operation_failed", kind=batch[0].kind, attempts=batch[0].attempts, **known)
            await persistently(lambda: self._db.write(operations.fail, batch, cause, self.keep_trying))
            return

        def complete(db: Connection) -> None:
            if completion:
                completion(db)
            operations.finish(db, batch)

        await persistently(lambda: self._db.write(complete))
