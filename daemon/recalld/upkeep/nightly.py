"""The nightly run. Each step can be repeated, so a run that was cut short is simply made again."""

import asyncio
import json
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from sqlite3 import Row
from typing import TypeVar

from pydantic import BaseModel

from recalld.errors import Forbidden, NotFound, RecalldError, TryLater
from recalld.health import Finding
from recalld.memory import projects
from recalld.memory.facts import Facts, Selection
from recalld.memory.types import Project
from recalld.store.database import Connection, Database, execute
from recalld.upkeep import backups, history
from recalld.upkeep.audit import Auditor
from recalld.upkeep.curation import Curator
from recalld.upkeep.distilling import Distiller
from recalld.upkeep.duplicates import Group
from recalld.upkeep.ledger import local_time
from recalld.upkeep.pruning import Pruner, without

T = TypeVar("T")
NotesAudit = Callable[[Project], Awaitable[list[Finding]]]

_RUNS_KEPT = 100
_SPARE_SHARE = 0.25


class TierReport(BaseModel):
    """What a nightly run did and found in one tier."""

    project: str
    """The label, or nothing for the global tier."""
    pruned: int = 0
    observations: int = 0
    refreshed: int = 0
    audit: dict[str, int] = {}
    """The audit's counts that are not zero."""


class Run(BaseModel):
    """The record of one nightly run."""

    id: int
    started: datetime
    finished: datetime | None
    undone: datetime | None
    backup: str | None
    tiers: list[TierReport]


@dataclass
class Nightly:
    """The steps of the nightly run, and its undoing."""

    _db: Database
    _facts: Facts
    _curator: Curator
    _pruner: Pruner
    _distiller: Distiller
    _auditor: Auditor
    _audit_notes: NotesAudit

    async def run(self, operation: str) -> None:
        run = await self._db.write(_begin, operation)
        if not run.backup or run.started.astimezone().date() != date.today():
            backup = await asyncio.to_thread(backups.create, self._db.file.parent.absolute())
            await self._db.write(execute, "UPDATE nightly_runs SET backup = ? WHERE id = ?", str(backup), run.id)
        tidied = await for_each(await self._distiller.tiers(), lambda tier: self._tidy(tier, run.id))
        repeated, pruned = await self._auditor.repeated(), await self._db.read(history.pruned_by, run.id)
        reports = []
        for tier, (groups, refreshed) in tidied.items():
            counts = {name: listed.count for name, listed in await self._auditor.audit(tier, groups, repeated, 0)}
            counts["notes"] = len(await self._audit_notes(tier))
            report = TierReport(
                project=tier.label,
                pruned=len(pruned.get(tier.id, ())),
                observations=await self._distiller.count(Selection(tier, ("observation",))),
                refreshed=refreshed,
                audit={name: count for name, count in counts.items() if count},
            )
            reports += [report] if report != TierReport(project=tier.label) else []
        await self._db.write(_compact)
        await self._db.write(_finish, run.id, reports)

    async def undo(self, run: int) -> dict[Project, int]:
        """Restore what the run pruned, and nothing has touched since. Gives the number by tier."""
        if not await self._db.read(runs, 1, run):
            raise NotFound(f"There is no nightly run {run}. `recalld hygiene runs` lists them.")
        pruned = await self._db.read(history.pruned_by, run)
        tiers = [await self._db.read(projects.by_id, project) for project in pruned]
        if locked := [tier.label or "the global tier" for tier in tiers if not self._distiller.is_writable(tier)]:
            raise Forbidden(f"Memory is read-only or off for {', '.join(locked)}.", code="write_disabled")
        reason = f"nightly run {run} was undone"
        restored = {tier: await self._curator.restore(tier, pruned[tier.id], reason, ["pruned"]) for tier in tiers}
        mark_undone = "UPDATE nightly_runs SET undone = coalesce(undone, ?) WHERE id = ?"
        await self._db.write(execute, mark_undone, time.time(), run)
        return restored

    async def _tidy(self, tier: Project, run: int) -> tuple[list[Group], int]:
        """Gives the near-duplicates that remain, and the number of summaries that were refreshed."""
        groups = await self._pruner.duplicates(tier)
        if not self._distiller.is_writable(tier):
            return groups, 0
        if self._facts.prunes_unasked:
            groups = without(groups, set(await self._pruner.prune(tier, groups, run=run)))
        return groups, await self._distiller.distil(tier)


async def for_each(tiers: Sequence[Project], work: Callable[[Project], Awaitable[T]]) -> dict[Project, T]:
    """One tier's trouble does not keep the others waiting, unless it is the kind that all would have."""
    results, failures = {}, []
    for tier in tiers:
        try:
            results[tier] = await work(tier)
        except TryLater:
            raise
        except RecalldError as error:
            failures.append(error)
    if failures:
        raise failures[0]
    return results


def runs(db: Connection, limit: int, run: int | None = None) -> list[Run]:
    """The newest first."""
    rows = db.execute("SELECT * FROM nightly_runs WHERE id = coalesce(?, id) ORDER BY id DESC LIMIT ?", (run, limit))
    return list(map(_run, rows))


def run_of(db: Connection, operation: str) -> Run:
    return _run(db.execute("SELECT * FROM nightly_runs WHERE operation = ?", (operation,)).fetchone())


def _run(row: Row) -> Run:
    times = {name: local_time(row[name]) for name in ("started", "finished", "undone")}
    return Run.model_validate(dict(row) | times | {"tiers": json.loads(row["report"] or "[]")})


def _begin(db: Connection, operation: str) -> Run:
    if not db.execute("SELECT 1 FROM nightly_runs WHERE operation = ?", (operation,)).fetchone():
        db.execute("INSERT INTO nightly_runs (operation, started) VALUES (?, ?)", (operation, time.time()))
    return run_of(db, operation)


def _finish(db: Connection, run: int, reports: Sequence[TierReport]) -> None:
    report = json.dumps([report.model_dump() for report in reports])
    db.execute("UPDATE nightly_runs SET finished = ?, report = ? WHERE id = ?", (time.time(), report, run))
    db.execute("DELETE FROM nightly_runs WHERE id <= ?", (run - _RUNS_KEPT,))


def _compact(db: Connection) -> None:
    """On the writer's own connection, so that other writes queue behind it instead of finding a lock."""
    db.commit()  # Neither step can run inside a transaction.
    (spare,), (pages,) = db.execute("PRAGMA freelist_count").fetchone(), db.execute("PRAGMA page_count").fetchone()
    if spare > pages * _SPARE_SHARE:
        db.execute("VACUUM")
    db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()
