"""Put right one fact: retract, restore, correct, supersede or move it."""

import asyncio
from dataclasses import replace
from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

from recalld.actions.base import Authored, Reply, action
from recalld.actions.guards import (
    PATIENCE_SECONDS,
    Maintenance,
    Prose,
    confirmed,
    given,
    may_keep_text,
    project_to_read,
    tier_to_read,
    tier_to_write,
    undisturbed,
)
from recalld.actions.note_curation import curate_note, refuse_notes
from recalld.actions.services import Services
from recalld.capture import outbox
from recalld.client.limits import shorten
from recalld.errors import Forbidden, Invalid, RecalldError, TryLater
from recalld.language.restatement import Outdated, RestatementVerdict, Text, needs_its_question
from recalld.memory.block import QUESTION_CHARS
from recalld.memory.facts import MemoryState, NewText, StoredMemory
from recalld.memory.fields import now
from recalld.memory.types import GLOBAL, Author, Memory, MemoryType, Project, TierName
from recalld.notes.ids import NoteId
from recalld.upkeep import history
from recalld.upkeep.audit import AuditItem, item_of
from recalld.upkeep.history import FactChange
from recalld.upkeep.jobs import CONSOLIDATE

Handling = Literal["withheld", "marked", "unchanged"]

_HANDLING: dict[RestatementVerdict, Handling] = {"only": "withheld", "partly": "marked", "perhaps": "unchanged"}
_MOST_NAMED = 100


class CurationRequest(Maintenance, Authored):
    """A request to put right one fact."""

    content: Prose | None = None
    """The right text, for `correct` and `supersede`."""
    reason: Prose | None = None
    """Why. `retract`, `correct` and `supersede` need one."""


class Restatement(AuditItem):
    """Another record that gives the old value."""

    tier: TierName
    handling: Handling
    """`withheld` from recall and prompts; `marked` as earlier, since it says more; or `unchanged`, if in doubt."""


class OutdatedNote(BaseModel):
    """A note that gives the old value. Notes are the user's own, and are given until they are edited."""

    key: str
    text: str
    file: str
    line: int


class Curated(Reply):
    """A memory's state and history, with the texts that still give its old value."""

    id: str
    text: str
    type: MemoryType
    author: Author
    pasted: bool
    state: MemoryState
    history: list[history.HistoryEntry]
    replaced_by: str | None = None
    """The id of the new fact, after `supersede` or a move."""
    still_said: list[Restatement] = Field(default_factory=list)
    """After `retract`, `correct` or `supersede`: the newest 100 records that still say it. `restore` releases one."""
    perhaps_said: list[Restatement] = Field(default_factory=list)
    """Those that may be about something else. They are recalled as before."""
    still_noted: list[OutdatedNote] = Field(default_factory=list)


async def curate(services: Services, request: CurationRequest, deed: history.Deed) -> Curated:
    if note := NoteId.parse(request.id):
        return Curated(**await curate_note(services, request, note, deed, request.content, request.author))
    tier = await tier_to_write(services, request, request.tier)
    confirmed(request, deed)
    reason = request.reason or "" if deed in ("restore", "move") else given(request.reason, "reason", deed)
    content = given(request.content, "content", deed) if deed in ("correct", "supersede") else ""
    try:
        await may_keep_text(services, request)
    except Forbidden as refusal:
        if content:
            raise
        reason = reason and f"(not kept: {refusal.code})"  # A wrong fact can still be taken back.
    async with undisturbed(services, tier) as tier:
        fact = await services.upkeep.curator.fact(tier, given(request.id, "id", deed))
        _check(fact, deed, content)
        new = await _carry_out(services, fact, deed, NewText(content, request.author), reason)
        reply = await _described(services, tier, fact.id, new.id if new else None)
        tiers = [tier, GLOBAL] if deed == "move" else [tier]
        if deed in ("retract", "correct", "supersede"):
            tiers.append(await project_to_read(services, request))
            await _add_restatements(services, reply, fact, tiers)
            reply.still_noted = await _outdated_notes(services, tiers, request.cwd, fact, content)
        for changed in dict.fromkeys(tiers):
            await services.upkeep.queue(CONSOLIDATE, changed)
    await services.backend.await_indexes(fully=False)
    return reply


async def _carry_out(
    services: Services, fact: StoredMemory, deed: history.Deed, content: NewText, reason: str
) -> Memory | None:
    """Gives the fact that replaces it, if there is one."""
    curator, tier, new = services.upkeep.curator, fact.project, None
    if deed == "restore":
        await curator.undo(fact, reason)
    elif deed == "correct":
        await curator.correct(fact, content, reason)
    elif deed == "retract":
        if fact.state != "retracted":
            await curator.retire(fact, "retracted", FactChange(fact.id, deed, reason))
    elif deed == "move":
        new = await keep(services, GLOBAL, NewText(fact.text, fact.author, fact.pasted), fact.time)
        await curator.retire(fact, "superseded", FactChange(fact.id, deed, reason, replaced_by=new.id))
    else:
        if fact.question and needs_its_question(content.text, fact.question):
            asked = shorten(fact.question, QUESTION_CHARS)
            content = replace(content, text=f'(In reply to: "{asked}") {content.text}')
        new = await keep(services, tier, content)
        change = FactChange(fact.id, deed, reason, replaced_by=new.id, author=content.author)
        await curator.retire(fact, "superseded", change)
    return new


async def _add_restatements(services: Services, reply: Curated, fact: StoredMemory, tiers: list[Project]) -> None:
    for record, verdict in await services.upkeep.curator.restatements(fact, tiers):
        if len(named := reply.perhaps_said if verdict == "perhaps" else reply.still_said) < _MOST_NAMED:
            tier = record.project.tier_name
            named.append(Restatement(**dict(item_of(record)), tier=tier, handling=_HANDLING[verdict]))


async def _outdated_notes(
    services: Services, tiers: list[Project], cwd: str | None, fact: StoredMemory, content: str
) -> list[OutdatedNote]:
    if not services.settings.now.notes.enabled:
        return []
    notes = (await services.notebook.view([*tiers, GLOBAL], cwd)).notes

    def outdated() -> list[OutdatedNote]:
        old = Outdated(fact.text, content or None, fact.question)
        return [
            OutdatedNote(key=one.note.key, text=one.note.wording, file=str(one.path), line=one.line)
            for one in notes
            if old.verdict(Text(one.note.wording)) in ("only", "partly")
        ]

    return await asyncio.to_thread(outdated)


async def keep(services: Services, tier: Project, new: NewText, time: datetime | None = None) -> Memory:
    """Retain a fact and wait until the back end has it."""
    operation, document = await services.db.write(outbox.queue_fact, tier, new, time or now())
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
    refuse_notes([request.id], "history")
    tier = await tier_to_read(services, request, request.tier)
    return await _described(services, tier, given(request.id, "id", "history"), None)


@action("memories/move")
async def move(services: Services, request: CurationRequest) -> Curated:
    """Move a project's fact to the global tier."""
    return await curate(services, request, "move")


def _check(fact: StoredMemory, deed: history.Deed, content: str) -> None:
    if fact.state == "aborted" or (deed not in ("restore", "retract") and fact.state not in ("active", "repeat")):
        remedy = "It was never kept." if fact.state == "aborted" else "Restore it first."
        raise RecalldError(f"That fact is {fact.state}. {remedy}", code="not_active", status=409)
    if content.strip() == fact.text.strip():
        raise Invalid("`content` is what the fact says already.", code="unchanged")
    if deed == "move" and fact.project == GLOBAL:
        raise Invalid("That fact is in the global tier already.", code="unchanged")


async def _described(services: Services, tier: Project, memory: str, replaced_by: str | None) -> Curated:
    record = await services.upkeep.curator.memory(tier, memory)
    entries = await services.db.read(history.of, tier, memory)
    own = {name: getattr(record, name) for name in ("id", "text", "type", "author", "pasted", "state")}
    return Curated(**own, history=entries, replaced_by=replaced_by)
