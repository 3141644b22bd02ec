"""Run the nightly job, list its runs, and undo one. These span every project, so no agent may call them."""

from typing import Annotated

from pydantic import Field

from recalld.actions.base import Reply, Request, action
from recalld.actions.guards import PATIENCE_SECONDS, Limit
from recalld.actions.services import Services
from recalld.upkeep import nightly
from recalld.upkeep.jobs import CONSOLIDATE


class NightlyRequest(Request):
    """A request to start the nightly run."""

    if_due: bool = False
    """Do nothing if a run has started on this local date."""


class NightlyReply(Reply):
    """The report of a nightly run, if one was made."""

    ran: bool
    run: nightly.Run | None


@action("hygiene/nightly")
async def run_nightly(services: Services, request: NightlyRequest) -> NightlyReply:
    """Back up, prune, consolidate, refresh, audit and compact. Returns when that is done."""
    run = await services.upkeep.run_nightly(if_due=request.if_due)
    await services.backend.await_indexes(fully=False)
    return NightlyReply(ran=run is not None, run=run)


class RunsRequest(Request):
    """A request for the latest nightly runs."""

    limit: Limit = 10


class Runs(Reply):
    """A list of nightly runs."""

    runs: list[nightly.Run]


@action("hygiene/runs")
async def list_runs(services: Services, request: RunsRequest) -> Runs:
    """The latest nightly runs with their reports, newest first."""
    return Runs(runs=await services.db.read(nightly.runs, request.limit))


class UndoRequest(Request):
    """A request to undo a nightly run's pruning."""

    run: Annotated[int, Field(ge=1, lt=2**63)]


class Undone(Reply):
    """The number of facts that an undo restored."""

    restored: int


@action("hygiene/undo")
async def undo(services: Services, request: UndoRequest) -> Undone:
    """Restore the facts that a nightly run pruned, and derive observations, models and pages from them again."""
    restored = await services.upkeep.nightly.undo(request.run)
    for operation in [await services.upkeep.queue(CONSOLIDATE, tier) for tier in restored]:
        await services.upkeep.outcome(operation, PATIENCE_SECONDS)
    await services.backend.await_indexes(fully=False)
    return Undone(restored=sum(restored.values()))
