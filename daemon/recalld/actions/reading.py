"""Read without a search: a conversation by an id, or the turns of a file or a period."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass

from recalld.actions.services import Services
from recalld.client.redaction import redact
from recalld.errors import NotFound, RecalldError
from recalld.memory.corrections import InForce, JudgedText
from recalld.memory.facts import StoredMemory
from recalld.memory.types import GLOBAL, Match, Project, Query, origin_of
from recalld.ranking.excerpts import result_among
from recalld.work import turns

_NEIGHBOURS = 15
_RETIRED_AS_WRONG = ("retracted", "superseded", "aborted")


@dataclass(frozen=True)
class Excerpt:
    """A run of a conversation's passages, in the order in which they were said."""

    matches: list[Match]
    more_before: bool
    more_after: bool


async def stored_memory(services: Services, project: Project, memory: str) -> StoredMemory:
    for tier in dict.fromkeys((project, GLOBAL)):
        if found := await services.backend.facts.get(tier, [memory]):
            return found[0]
    raise NotFound("No memory of this project or of the global tier has that id. Use an id that a search gave.")


async def conversation_around(services: Services, project: Project, wanted: str, most_bytes: int, most: int) -> Excerpt:
    """The memory itself is there whatever its size."""
    record = await stored_memory(services, project, wanted)
    if record.state in _RETIRED_AS_WRONG:
        raise RecalldError(f"That memory is {record.state}, so it is not recalled.", code="not_active", status=409)
    around = await services.backend.facts.conversation(record, _NEIGHBOURS + 1)
    middle = next(at for at, one in enumerate(around) if one.id == record.id)
    first, last = _reach(around, middle, most_bytes, most)
    said = [one for one in around[first : last + 1] if one.state not in _RETIRED_AS_WRONG]
    return Excerpt(await _matches(services, project, said), first > 0, last < len(around) - 1)


async def latest_turns(services: Services, query: Query) -> list[Match]:
    """Those that the query is narrowed to, newest first, each as its request and its result."""
    rows = await services.db.read(turns.admitted, query)
    said: list[StoredMemory] = []
    for turn in await turns.read(services.db, services.backend, rows):
        said += turn.prompt[:1]
        said += [turn.answer[result_among([one.text for one in turn.answer], {})[0]]] if turn.answer else []
    wanted = [
        one for one in said if one.id and one.type in query.types and query.since <= one.time.timestamp() <= query.until
    ]
    return await _matches(services, query.project, wanted[: query.limit])


def _reach(around: Sequence[StoredMemory], middle: int, room: int, most: int) -> tuple[int, int]:
    """The first and last places of what fits. It grows to both sides in turn, and each stops at what does not fit."""
    ends, growing = {1: middle, -1: middle}, {1, -1}
    room -= len(around[middle].text.encode())
    for _ in range(_NEIGHBOURS):
        for step in sorted(growing, reverse=True):
            at = ends[step] + step
            size = len(around[at].text.encode()) if 0 <= at < len(around) else room + 1
            if size > room or ends[1] - ends[-1] + 1 >= most:
                growing.remove(step)
            else:
                ends[step], room = at, room - size
    return ends[-1], ends[1]


async def _matches(services: Services, project: Project, said: Sequence[StoredMemory]) -> list[Match]:
    in_force = await services.backend.corrections.in_force(project, GLOBAL)
    return await asyncio.to_thread(lambda: [_match(one, in_force) for one in said])


def _match(record: StoredMemory, in_force: InForce) -> Match:
    memory = record.as_memory().model_copy(update={"text": redact(record.text)})  # A server keeps what it was sent.
    return Match(memory, 1, earlier=in_force.outdates(JudgedText.of(record)), turn=origin_of(record.document or ""))
