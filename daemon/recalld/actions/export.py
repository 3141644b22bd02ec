"""Export and import, a batch of lines at a time. `recalld export` and `recalld import` drive these."""

import asyncio
import contextlib
import uuid
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass
from typing import Annotated

from cachetools import TTLCache
from pydantic import Field

from recalld.actions.base import Reply, Request, action
from recalld.actions.guards import PATIENCE_SECONDS, Where, tier_to_write
from recalld.actions.services import Services
from recalld.errors import NotFound, TryLater
from recalld.export import exporter
from recalld.export.importer import Carried, Importer
from recalld.export.lines import FIRST_WITH_RULES, ContentLine, ExportLine, Header, written
from recalld.memory import projects
from recalld.memory.types import GLOBAL, Project
from recalld.upkeep.jobs import REFRESH


@dataclass(frozen=True)
class _Export:
    batches: AsyncIterator[Sequence[ExportLine]]
    erasures: int
    """How many there had been when it began."""
    tiers: frozenset[Project]


# The exports that are under way, by cursor. One that its caller has abandoned lapses.
_EXPORTS: TTLCache[str, _Export] = TTLCache(maxsize=8, ttl=3600)


class ExportRequest(Request):
    """A request for the next lines of an export."""

    cursor: str | None = None
    """From the last reply. Without one, a new export begins."""


class Exported(Reply):
    """A batch of an export's lines."""

    lines: list[str]
    cursor: str | None
    """None once every line has been given."""


@action("export", internal=True)
async def export_lines(services: Services, request: ExportRequest) -> Exported:
    """The next lines of an export."""
    if request.cursor is None:
        await services.spool.drain()
        await services.journal.release_ended()
        batches = exporter.lines(services.db, services.backend, services.outbox, services.notebook.transfer)
        begun = _Export(batches, len(services.db.tombstones.all), frozenset(await services.db.read(projects.tiers)))
    elif request.cursor in _EXPORTS:
        begun = _EXPORTS.pop(request.cursor)
    else:
        raise NotFound("That export is no longer under way; recalld may have restarted. Export again.")
    batch = await anext(begun.batches, None)
    if len(services.db.tombstones.all) != begun.erasures:
        raise TryLater("Something was forgotten during the export. Export again.", code="export_outdated")
    if not begun.tiers.issubset(await services.db.read(projects.tiers)):
        raise TryLater("A project was renamed or merged during the export. Export again.", code="export_outdated")
    if batch is None:
        return Exported(lines=[], cursor=None)
    _EXPORTS[cursor := uuid.uuid4().hex] = begun
    return Exported(lines=await asyncio.to_thread(lambda: [*map(written, batch)]), cursor=cursor)


class ImportRequest(Request):
    """A batch of an export's lines to import."""

    header: Header
    lines: list[Annotated[ContentLine, Field(discriminator="kind")]]
    carried: Carried = Field(default_factory=Carried)
    """From the last reply."""
    last: bool = False


class Imported(Reply):
    """The counts of an imported batch, by outcome and kind."""

    counts: dict[str, dict[str, int]]
    carried: Carried


@action("import", internal=True)
async def import_lines(services: Services, request: ImportRequest) -> Imported:
    """Add the next lines of an export."""
    await tier_to_write(services, Where(), "global")
    parts = (services.db, services.settings.now, services.backend, services.projects, services.notebook.transfer)
    importer = Importer(*parts, request.header, request.carried)
    async with services.eraser.alone:  # Or an erasure could fall between checking a line and storing it.
        await importer.take(request.lines)
        if request.last:
            await services.notebook.transfer.refile()
    if request.last:
        if request.header.version < FIRST_WITH_RULES:
            await _hear_again(services)
        await _finish(services, request.carried)
    return Imported(counts={outcome: +counts for outcome, counts in importer.counts.items()}, carried=request.carried)


async def _hear_again(services: Services) -> None:
    await services.rehearer.ask()
    with contextlib.suppress(TimeoutError):
        await asyncio.wait_for(services.rehearer.done.wait(), PATIENCE_SECONDS)


async def _finish(services: Services, carried: Carried) -> None:
    """Memories can be found by keywords on return. Vectors, and summaries that take long, follow."""
    if review := await services.upkeep.review_prunes():
        with contextlib.suppress(TryLater):
            await services.upkeep.outcome(review, PATIENCE_SECONDS)
    await services.backend.await_indexes(fully=False)
    queued = [
        await services.upkeep.queue(REFRESH, await services.projects.resolve(None, label) or GLOBAL, {kind: summary})
        for label, kind, summary in carried.to_refresh
    ]
    if queued:
        with contextlib.suppress(TryLater):  # It is tried again, and status tells if it keeps failing.
            await services.upkeep.outcome(queued[-1], PATIENCE_SECONDS)
        await services.backend.await_indexes(fully=False)
