"""Keep a fact on request."""

import asyncio
import contextlib

from pydantic import Field

from recalld.actions.base import Authored, Reply, Tool, action
from recalld.actions.guards import Where, may_keep_text, project_to_read, tier_to_write
from recalld.actions.services import Services
from recalld.capture.facts import queue_unless_forgotten
from recalld.capture.turns import MaskedText
from recalld.client import limits
from recalld.errors import Forbidden, Invalid, TooLarge, TryLater
from recalld.memory.fields import Time
from recalld.memory.types import Memory, TierName
from recalld.rules import quoted
from recalld.rules import table as rules

_PATIENCE_SECONDS = 1.5
_SUGGESTED = "It can be recalled. It does not quote the user, so it is a standing rule only if they accept it."


class RetainRequest(Where, Authored):
    """A request to keep a fact."""

    content: str
    """The fact, worded so that it makes sense alone in a later session."""
    tier: TierName = "project"
    """`global` only for what holds in every project, such as the user's own preferences."""
    time: Time | None = None


class Retained(Reply):
    """The memories that were made of a retained fact."""

    memories: list[Memory]
    """Empty if the back end is still at work. The fact is safe either way."""
    rule: str | None = Field(default=None, exclude_if=lambda rule: rule is None)
    """For the agent: whether it now stands as the person's rule, or is only suggested to them."""


@action("retain")
@Tool(
    "memory_retain",
    "Keep a lasting fact in long-term memory: a decision, convention, constraint, pitfall or preference. "
    "To save a lasting rule, quote the user's own words: it then stands in every session, and otherwise is only "
    "suggested to them. "
    "Conversations are captured by themselves, so do not use this for progress reports.",
    ("content", "tier"),
)
async def retain(services: Services, request: RetainRequest) -> Retained:
    """Keep a fact."""
    project = await tier_to_write(services, request, request.tier)
    if len(request.content.encode()) > limits.EVENT_BYTES:
        raise TooLarge(f"`content` is larger than {limits.EVENT_BYTES // limits.MIB} MiB. Keep the gist of it.")
    masked = await asyncio.to_thread(MaskedText, request.content)
    if not masked.kept:
        raise Invalid("`content` is empty. Say what to keep.")
    await may_keep_text(services, request)
    if services.db.tombstones.all:
        await asyncio.to_thread(lambda: masked.forms)  # Cached now, so that the writer need not make them.
    queued = await services.db.write(
        queue_unless_forgotten, services.db.tombstones, project, masked, request.time, request.author
    )
    if not queued:
        raise Forbidden("That was forgotten after this `time`. Leave `time` out to say it anew.", code="forgotten")
    operation, document = queued
    rule = await _let_stand_if_quoted(services, request, masked.kept, document) if request.author == "agent" else None
    memories: list[Memory] = []
    with contextlib.suppress(TimeoutError, TryLater):
        async with asyncio.timeout(_PATIENCE_SECONDS):
            await services.outbox.wait_for(operation, operation)
            memories = await services.backend.memories_of(project, document)
            await services.backend.await_indexes(fully=False)
            await services.backend.await_indexes()
    return Retained(memories=memories, rule=rule)


async def _let_stand_if_quoted(services: Services, where: Where, saved: str, document: str) -> str | None:
    """Gives what to tell the agent. The person's words decide the tier, whichever the agent asked for."""
    project, erasures = await project_to_read(services, where), len(services.db.tombstones.all)
    if not (rule := await quoted.quoted_in(services.db, services.backend, project, saved)):
        suggested = await services.db.read(rules.from_origins, [document])
        return _SUGGESTED if any(one.state == "suggested" for one in suggested) else None
    await services.db.write(quoted.let_stand, rule, document, lambda: len(services.db.tombstones.all) > erasures)
    standing = [entry for entry in await services.rule_list.of(project) if entry.state == "standing"]
    if not (entry := next((one for one in standing if rule.id in one.ids), None)):
        return "The user has already decided about this rule, or has changed it since."
    return f"It stands in every later session of {'any' if entry.everywhere else 'this'} project: {entry.text}"
