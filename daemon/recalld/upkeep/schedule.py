"""Run jobs when the record of their last run says that they are due.

APScheduler's timers stand still during suspend and forget downtime. So it only ticks, and each tick
compares the recorded runs with the wall clock: a run that was missed happens once, on return.
"""

import asyncio
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

import structlog
from apscheduler.schedulers.asyncio import AsyncIOScheduler
from pydantic import BaseModel

from recalld.errors import StorageError
from recalld.store.database import Connection, Database

log = structlog.get_logger()


@dataclass(frozen=True)
class Job:
    name: str
    is_due: Callable[[float, float], bool]
    """Given the times of its last start (0 if there was none) and now."""
    start: Callable[[Connection], object]
    """Does the job, or queues it as an operation, in the transaction that records the run."""


class JobRun(BaseModel):
    job: str
    started: datetime


def every(minutes: Callable[[], float]) -> Callable[[float, float], bool]:
    return lambda last, now: abs(now - last) >= minutes() * 60


class Schedule:
    def __init__(
        self,
        db: Database,
        jobs: Sequence[Job],
        tick_seconds: float,
        after_start: Callable[[], None],
    ) -> None:
        self._db = db
        self._jobs = jobs
        self._tick_seconds = tick_seconds
        self._after_start = after_start

    async def run(self) -> None:
        ticked = asyncio.Event()

        async def tick() -> None:
            ticked.set()  # The work is done in this task, since APScheduler would swallow its errors.

        scheduler = AsyncIOScheduler(timezone=UTC)
        scheduler.add_job(tick, "interval", seconds=self._tick_seconds, misfire_grace_time=None)
        scheduler.start()
        try:
            while True:
                await self.start_due()
                try:
                    # After the clock is set back, APScheduler's next tick can be hours away.
                    await asyncio.wait_for(ticked.wait(), self._tick_seconds * 3)
                except TimeoutError:
                    log.info("schedule_tick_missed")
                ticked.clear()
        finally:
            scheduler.shutdown(wait=False)

    async def start_due(self) -> None:
        try:
            last = {run.job: run.started.timestamp() for run in await self._db.read(last_runs)}
            for job in self._jobs:
                if job.is_due(last.get(job.name, 0), time.time()):
                    await self._db.write(_start, job)
                    log.debug("job_started", job=job.name)
                    self._after_start()
        except StorageError:
            log.warning("schedule_postponed")


def last_runs(db: Connection) -> list[JobRun]:
    return [JobRun.model_validate(dict(row)) for row in db.execute("SELECT * FROM job_runs ORDER BY job")]


def record_run(db: Connection, job: str) -> None:
    db.execute("INSERT OR REPLACE INTO job_runs VALUES (?, ?)", (job, time.time()))


def _start(db: Connection, job: Job) -> None:
    job.start(db)
    record_run(db, job.name)
