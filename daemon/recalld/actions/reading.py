"""Read one memory or note by its id, within the caller's project and the global tier."""

import asyncio

from recalld.actions.found import FoundMemory
from recalld.actions.guards import Where, project_to_read
from recalld.actions.note_search import read_note
from recalld.actions.services import Services
from recalld.client.redaction import redact
from recalld.errors import NotFound, RecalldError
from recalld.memory.corrections import InForce, JudgedText
from recalld.memory.facts import StoredMemory
from recalld.memory.types import GLOBAL, Project
from recalld.notes.ids import NoteId

_NEIGHBOURS = 4
_RETIRED_AS_WRONG = ("retracted", "superseded", "aborted")


async def stored_memory(services: Services, project: Project, memory: str) -> StoredMemory:
    for tier in dict.fromkeys((project, GLOBAL)):
        if found := await services.backend.facts.get(tier, [memory]):
            return found[0]
    raise NotFound("No memory of this project or of the global tier has that id. Use an id that a search gave.")


async def read(services: Services, where: Where, wanted: str) -> list[FoundMemory]:
    """A note, or a memory among its neighbours in the order in which they were said."""
    project = await project_to_read(services, where)
    if note := NoteId.parse(wanted):
        return [await read_note(services, where, project, note)]
    record = await stored_memory(services, project, wanted)
    if record.state in _RETIRED_AS_WRONG:
        raise RecalldError(f"That memory is {record.state}, so it is not recalled.", code="not_active", status=409)
    said = await services.backend.facts.conversation(record, _NEIGHBOURS)
    in_force = await services.backend.corrections.in_force(project, GLOBAL)
    return await asyncio.to_thread(
        lambda: [_found(one, in_force) for one in said if one.state not in _RETIRED_AS_WRONG]
    )


def _found(record: StoredMemory, in_force: InForce) -> FoundMemory:
    return FoundMemory(
        **{name: getattr(record, name) for name in ("id", "type", "time", "source", "author", "pasted")},
        text=redact(record.text),  # A server keeps what other clients sent it.
        tier=record.project.tier_name,
        score=0,
        earlier=in_force.outdates(JudgedText.of(record)),
    )
