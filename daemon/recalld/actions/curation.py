"""Put right one fact: retract, restore, correct, supersede or move it."""

import asyncio
from datetime import datetime

from recalld.actions.base import Reply, action
from recalld.actions.guards import PATIENCE_SECONDS, Maintenance, Prose, confirmed, given, may_keep_text
from recalld.actions.services import Services
from recalld.actions.where import tier_to_read, tier_to_write
from recalld.capture import outbox
from recalld.errors import Invalid, RecalldError, TryLater
from recalld.memory.facts import Record, State
from recalld.memory.fields import now
from recalld.memory.records import GLOBAL, Memory, MemoryType, Project
from recalld.upkeep import history
from recalld.upkeep.history import Change
from recalld.upkeep.jobs import CONSOLIDATE


class CurationRequest(Maintenance):
    content: Prose | None = None
    """The right text, for `correct` and `supersede`."""
    reason: Prose | None = None
    """Why. `retract`, `correct` and `supersede` need one."""


class Curated(Reply):
    id: str
    text: str
    type: MemoryType
    state: State
    history: list[history.Entry]
    replaced_by: str | None = None
    """The id of the new fact, after `supersede` or a move."""


async def curate(services: Services, request: CurationRequest, deed: history.Deed) -> Curated:
    tier = await tier_to_write(services, request, request.tier)
    confirmed(request, deed)
    reason = request.reason or "" if deed in ("restore", "move") else given(request.reason, "reason", deed)
    content = given(request.content, "content", deed) if deed in ("correct", "supersede") else ""
    if content:
        await may_keep_text(services, request)
    curator, new = services.upkeep.curator, None
    fact = await curator.fact(tier, given(request.id, "id", deed))
    _check(fact, deed, content)
    if deed == "restore":
        await curator.restore(tier, [fact.id], reason)
    elif deed == "correct":
        await curator.correct(fact, content, reason)
    elif deed == "retract":
        if fact.state != "retracted":
            await curator.retire(fact, "retracted", Change(fact.id, deed, reason))
    else:
        new = await (keep(services, GLOBAL, fact.text, fact.time) if deed == "move" else keep(services, tier, content))
        await curator.retire(fact, "superseded", Change(fact.id, deed, reason, replaced_by=new.id))
    await services.backend.settle(fully=False)
    for changed in (tier, GLOBAL) if deed == "move" else (tier,):
        await services.upkeep.queue(CONSOLIDATE, changed)
    return await _described(services, tier, fact.id, new.id if new else None)


async def keep(services: Services, tier: Project, text: str, time: datetime | None = None) -> Memory:
    """Retain a fact and wait until the back end has it."""
    operation, document = await services.db.write(outbox.queue_fact, tier, text, time or now())
    try:
        async with asyncio.timeout(PATIENCE_SECONDS):
            await services.outbox.wait_for(operation, operation)
    except (TimeoutError, TryLater):
        raise TryLater(
            "The new fact is safe, but the back end has not taken it yet. No older fact was retired."
        ) from None
    if not (memories := await services.backend.memories_of(tier, document)):
        raise Invalid("The back end found nothing to keep in that text. No older fact was retired.")
    return memories[0]


@action("memories/history")
async def memory_history(services: Services, request: Maintenance) -> Curated:
    """A memory's state, and what was done to it."""
    tier = await tier_to_read(services, request, request.tier)
    return await _described(services, tier, given(request.id, "id", "history"), None)


@action("memories/move")
async def move(services: Services, request: CurationRequest) -> Curated:
    """Move a project's fact to the global tier."""
    return await curate(services, request, "move")


def _check(fact: Record, deed: history.Deed, content: str) -> None:
    if fact.state == "aborted" or (deed not in ("restore", "retract") and fact.state not in ("active", "repeat")):
        remedy = "It was never kept." if fact.state == "aborted" else "Restore it first."
        raise RecalldError(f"That fact is {fact.state}. {remedy}", code="not_active", status=409)
    if content.split() == fact.text.split():
        raise Invalid("`content` is what the fact says already.", code="unchanged")
    if deed == "move" and fact.project == GLOBAL:
        raise Invalid("That fact is in the global tier already.", code="unchanged")


async def _described(services: Services, tier: Project, memory: str, replaced_by: str | None) -> Curated:
    record = await services.upkeep.curator.memory(tier, memory)
    entries = await services.db.read(history.of, tier, memory)
    return Curated(
        id=record.id, text=record.text, type=record.type, state=record.state, history=entries, replaced_by=replaced_by
    )
