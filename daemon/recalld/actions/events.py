"""Take events in, see them through to the back end, and look at what was refused."""

import asyncio
from typing import Annotated

from pydantic import Field, RootModel

from recalld.actions.base import Reply, Request, action
from recalld.actions.services import Services
from recalld.capture import refusals
from recalld.capture.events import Event
from recalld.errors import TryLater


class Events(RootModel[list[Event] | Event]):
    """An event or a list of events."""


class Receipt(Reply):
    """The counts of a committed request's events."""

    accepted: int
    duplicates: int
    skipped: int
    """Those of the accepted events that a switch or a rule kept out of memory."""


@action("events", status=202)
async def publish(services: Services, events: Events) -> Receipt:
    """Commit an event or a list of them."""
    tally = await services.journal.append(events.root if isinstance(events.root, list) else [events.root])
    return Receipt(accepted=tally.accepted, duplicates=tally.duplicates, skipped=tally.skipped)


class FlushRequest(Request):
    """A request to wait for retention and indexing."""

    timeout: Annotated[float, Field(ge=0, le=86400 * 365)] = 60
    """Seconds."""


@action("flush")
async def flush(services: Services, request: FlushRequest) -> Reply:
    """Wait until every ended turn and every earlier write is retained and indexed."""
    try:
        async with asyncio.timeout(request.timeout):
            await asyncio.shield(_queue_ended_turns(services))  # Adapters wait a moment, and count on it going on.
            await services.eraser.await_erasures()
            await services.outbox.drain()
            await services.rehearer.done.wait()
            await services.backend.await_indexes()
    except TimeoutError:
        parts = (services.eraser, services.outbox, services.semantic, services.backend)
        causes = [finding.message for part in parts for finding in await part.findings()]
        cause = " ".join(causes) or "Retention or indexing is still under way."
        message = f"Not finished after {request.timeout:g} s. {cause} Nothing is lost; try again."
        raise TryLater(message, code="flush_timeout") from None
    return Reply()


async def _queue_ended_turns(services: Services) -> None:
    await services.spool.drain()
    if stuck := await services.spool.findings():
        raise TryLater(f"{stuck[0].message} {stuck[0].remedy}", code=stuck[0].code)
    await services.journal.release_ended()


class RefusalsRequest(Request):
    """A request to list or dismiss refused payloads."""

    limit: Annotated[int, Field(ge=1, le=100)] = 20
    dismiss: bool = False
    """Stop counting the refusals so far against the daemon's health."""


class Refusals(Reply):
    """The refused payloads, newest first."""

    refusals: list[refusals.RefusedPayload]
    dismissed: int


@action("refusals")
async def list_refusals(services: Services, request: RefusalsRequest) -> Refusals:
    """The payloads that were set aside, newest first."""
    dismissed = await services.db.write(refusals.dismiss) if request.dismiss else 0
    return Refusals(refusals=await services.db.read(refusals.latest, request.limit), dismissed=dismissed)
