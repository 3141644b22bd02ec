"""The jobs that keep the store tidy, and the lane that runs the long ones."""

import asyncio
import contextlib
import json
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from datetime import date
from functools import partial

import structlog

from recalld.config.settings import LiveSettings
from recalld.context import sessions
from recalld.errors import RecalldError, TryLater
from recalld.health import Finding
from recalld.memory import projects
from recalld.memory.backend import Backend
from recalld.memory.types import Project
from recalld.memory.work import Work
from recalld.search.priority import Priority
from recalld.store import counters, operations
from recalld.store.database import Connection, Database, persistently
from recalld.store.operations import Operation
from recalld.store.worker import Worker
from recalld.upkeep import history, ledger, nightly, schedule
from recalld.upkeep.audit import Auditor
from recalld.upkeep.curation import Curator
from recalld.upkeep.distilling import Distiller
from recalld.upkeep.pruning import Pruner
from recalld.upkeep.schedule import Job, daily, every

log = structlog.get_logger()

CONSOLIDATE = "consolidate"
REFRESH = "refresh"
NIGHTLY = "nightly"
REVIEW_PRUNES = "review-prunes"
_SWEEP_MINUTES = 5
_TICK_SECONDS = 30
_LOOK_SECONDS = 0.05


class Upkeep(Worker):
    """The worker that runs consolidations, refreshes and the nightly run."""

    def __init__(
        self,
        db: Database,
        settings: LiveSettings,
        backend: Backend,
        priority: Priority,
        distiller: Distiller,
        audit_notes: nightly.NotesAudit,
    ) -> None:
        work: dict[str, Callable[[Operation], Awaitable[None]]] = {
            CONSOLIDATE: self._consolidate,
            REFRESH: self._refresh,
            NIGHTLY: lambda operation: self.nightly.run(operation.uid),
            REVIEW_PRUNES: self._review_prunes,
        }
        super().__init__("upkeep", db, settings, {kind: partial(self._cancellably, do) for kind, do in work.items()})
        self._backend = backend
        self._running: dict[str, asyncio.Future[None]] = {}
        self.ledger = ledger.Ledger(db, backend.server.work if backend.server else None)
        self.curator = Curator(db, backend.facts, backend.corrections, priority)
        self.pruner = Pruner(db, settings, backend.facts, self.curator, priority)
        self.distiller = distiller
        self.auditor = Auditor(settings, backend, self.pruner, self.ledger)
        self.nightly = nightly.Nightly(
            db, backend.facts, self.curator, self.pruner, self.distiller, self.auditor, audit_notes
        )
        began = db.read_here(counters.value, "marks.upkeep_began")
        jobs = [
            Job("sweep", lambda last, now: every(self._sweep_minutes, last, now), self._sweep),
            Job(
                CONSOLIDATE,
                lambda last, now: every(settings.now.upkeep.consolidate_minutes, last, now),
                lambda db: operations.add_unless_waiting(db, CONSOLIDATE),
            ),
            Job(
                NIGHTLY,
                lambda last, now: daily(settings.now.upkeep.nightly_at, began, last, now),
                lambda db: _queue_nightly(db, if_due=True),
            ),
        ]
        shortest = min(settings.now.upkeep.stuck_minutes, settings.now.upkeep.consolidate_minutes) * 60
        self.keep_schedule = partial(schedule.keep, db, jobs, min(_TICK_SECONDS, shortest), self.wake)

    async def run(self) -> None:
        await persistently(self.review_prunes)
        await super().run()

    async def review_prunes(self) -> int | None:
        """Gives the operation, if there are prunes from an earlier version or an import."""
        if not await self._db.read(history.awaits_review):
            return None
        operation = await self._db.write(operations.add_unless_waiting, REVIEW_PRUNES)
        self.wake()
        return operation

    async def queue(self, kind: str, tier: Project, payload: Mapping[str, str] | None = None) -> int:
        operation = await self._db.write(_queue_once, kind, tier.id, payload or {})
        self.wake()
        return operation

    async def outcome(self, operation: int, patience: float | None) -> Work:
        """The operation once it is done, or as it stands when patience ends. An attempt that fails raises."""
        self.wake()
        ends = time.monotonic() + (patience or float("inf"))
        while work := await self._db.read(ledger.by_id, operation):
            if work.error and work.attempts and work.state != "running":
                raise TryLater(f"{work.error} It will be tried again.", code="operation_failed", operation=work.id)
            if work.state == "done" or time.monotonic() > ends:
                return work
            await asyncio.sleep(_LOOK_SECONDS)
        raise RecalldError("The operation was deleted before it was done.", code="cancelled", status=409)

    async def run_nightly(self, *, if_due: bool) -> nightly.Run | None:
        """None if it was not due."""
        if (operation := await self._db.write(_queue_nightly, if_due)) is None:
            return None
        return await self._db.read(nightly.run_of, (await self.outcome(operation, None)).id)

    def cancel(self, work: str) -> None:
        if running := self._running.get(work):
            running.cancel()

    async def sweep_remote(self) -> None:
        """Apart from the lane, which a long job can hold."""
        while server := self._backend.server:
            try:
                await server.work.sweep()
            except RecalldError as error:  # The back end's own findings say what is wrong.
                log.warning("sweep_failed", code=error.code)
            await asyncio.sleep(self._sweep_minutes * 60)

    async def findings(self) -> list[Finding]:
        remedy = (
            "`recalld operations list --all` shows the work. Mend the cause, then `recalld operations retry ID --all`."
        )
        return [Finding(found.code, found.message, remedy, found.problem) for found in await super().findings()]

    @property
    def _sweep_minutes(self) -> float:
        return min(_SWEEP_MINUTES, self._settings.now.upkeep.stuck_minutes)

    def _sweep(self, db: Connection) -> None:
        minutes = self._settings.now.upkeep.stuck_minutes
        operations.requeue_claimed(db, minutes * 60, f"It was stuck for over {minutes:g} minutes.")
        operations.trim(db)
        sessions.trim(db)

    async def _cancellably(self, work: Callable[[Operation], Awaitable[None]], batch: Sequence[Operation]) -> None:
        (operation,) = batch
        running = self._running[operation.uid] = asyncio.ensure_future(work(operation))
        try:
            await asyncio.wait([running])
        finally:
            del self._running[operation.uid]
            running.cancel()
        with contextlib.suppress(asyncio.CancelledError):  # Its row was deleted.
            running.result()

    async def _writable_tiers(self) -> list[Project]:
        return [*filter(self.distiller.is_writable, await self.distiller.tiers())]

    async def _consolidate(self, operation: Operation) -> None:
        if operation.project is not None:
            await self.distiller.distil(await self._db.read(projects.by_id, operation.project))
        else:
            await nightly.for_each(await self._writable_tiers(), self.distiller.distil)

    async def _refresh(self, operation: Operation) -> None:
        tier = await self._db.read(projects.by_id, operation.project or 0)
        ((kind, summary),) = operation.payload.items()
        summaries = self._backend.pages if kind == "page" else self._backend.models
        if await summaries.get(tier, summary):
            if kind == "model":  # The built-in ones list observations.
                await self.distiller.consolidate(tier)
            await summaries.refresh(tier, summary)

    async def _review_prunes(self, _operation: Operation) -> None:
        async def review(tier: Project) -> None:
            if restored := await self.pruner.review(tier):
                log.info("wrong_prunes_restored", facts=restored)
                await self.queue(CONSOLIDATE, tier)

        await nightly.for_each(await self._writable_tiers(), review)


def _queue_once(db: Connection, kind: str, project: int | None, payload: Mapping[str, str]) -> int:
    """The same work that is waiting or has failed starts afresh instead."""
    rows = db.execute(
        "UPDATE operations SET state = 'pending', attempts = 0, due = ? WHERE state != 'done' AND state != 'running' "
        "AND kind = ? AND project IS ? AND payload = ? RETURNING id",
        (time.time(), kind, project, json.dumps(payload)),
    ).fetchall()
    return int(rows[0]["id"]) if rows else operations.add(db, kind, project, payload)


def _queue_nightly(db: Connection, if_due: bool) -> int | None:
    """The check and the record share a transaction, so the scheduler and a timer cannot both start a run."""
    last = next((run.started for run in schedule.last_runs(db) if run.job == NIGHTLY), None)
    if if_due and last and last.astimezone().date() == date.today():
        return None
    schedule.record_run(db, NIGHTLY)
    return _queue_once(db, NIGHTLY, None, {})
