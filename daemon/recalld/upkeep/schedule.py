"""Run jobs when APScheduler's triggers say that they are due.

Its scheduler's timers stand still during suspend and forget downtime. So each tick asks the triggers with the recorded
runs and the wall clock: a run that was missed happens once, on return.
"""

import asyncio
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta

import structlog
from apscheduler.triggers.cron import CronTrigger
from apscheduler.triggers.interval import IntervalTrigger
from pydantic import BaseModel

from recalld.errors import StorageError
from recalld.store.database import Connection, Database

log = structlog.get_logger()

_LONGEST_MINUTES = 10**9  # A longer interval would end beyond the calendar.


@dataclass(frozen=True)
class Job:
    """A piece of upkeep that recurs."""

    name: str
    is_due: Callable[[float, float], bool]
    """Given the times of its last start (0 if there was none) and now."""
    start: Callable[[Connection], object]
    """Does the job, or queues it as an operation, in the transaction that records the run."""


class JobRun(BaseModel):
    """The last start of a job."""

    job: str
    started: datetime


def every(minutes: float, last: float, now: float) -> bool:
    """Whether the interval has passed since the last run, or the clock has been set back by as much."""
    earlier, later = (datetime.fromtimestamp(moment, UTC) for moment in sorted((last, now)))
    trigger = IntervalTrigger(minutes=min(minutes, _LONGEST_MINUTES), timezone=UTC)
    return bool(trigger.get_next_fire_time(earlier, later) <= later)


def daily(at: str, began: float, last: float, now: float) -> bool:
    """Whether the local time `at` has come on a later date than the last run's or, with no run yet, since `began`."""
    earlier, later = sorted((last, now)) if last else (began, now)  # The clock may have been set back.
    until = datetime.fromtimestamp(later).astimezone()  # A trigger's own zone would be looked up only once.
    next_date = date.fromtimestamp(earlier) + timedelta(days=1) if last else None
    trigger = CronTrigger(hour=at[:2], minute=at[3:], start_date=next_date, timezone=until.tzinfo)
    return bool(trigger.get_next_fire_time(None, datetime.fromtimestamp(earlier, until.tzinfo)) <= until)


async def keep(db: Database, jobs: Sequence[Job], tick_seconds: float, after_start: Callable[[], None]) -> None:
    """Start each job when it is due, until cancelled."""
    while True:
        try:
            last = {run.job: run.started.timestamp() for run in await db.read(last_runs)}
            for job in jobs:
                if job.is_due(last.get(job.name, 0), time.time()):
                    await db.write(_start, job)
                    log.debug("job_started", job=job.name)
                    after_start()
        except StorageError:
            log.warning("schedule_postponed")
        await asyncio.sleep(tick_seconds)


def last_runs(db: Connection) -> list[JobRun]:
    return [JobRun.model_validate(dict(row)) for row in db.execute("SELECT * FROM job_runs ORDER BY job")]


def record_run(db: Connection, job: str) -> None:
    db.execute("INSERT OR REPLACE INTO job_runs VALUES (?, ?)", (job, time.time()))


def _start(db: Connection, job: Job) -> None:
    job.start(db)
    record_run(db, job.name)
