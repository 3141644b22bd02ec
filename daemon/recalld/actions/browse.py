"""Look through memory as its owner does. These span every project, so no agent may call them."""

import asyncio
from contextlib import suppress
from datetime import datetime
from typing import Annotated, Self, get_args

from pydantic import BaseModel, Field

from recalld.actions.base import Reply, Request, action
from recalld.actions.guards import Limit, Maintenance, Where, given, project_to_read, tier_to_read
from recalld.actions.note_search import read_note
from recalld.actions.services import Services
from recalld.client.limits import QUERY_CHARS, shorten
from recalld.context import injections
from recalld.errors import StorageError, TryLater
from recalld.memory.facts import MemoryState, Selection, StoredMemory
from recalld.memory.fields import Time
from recalld.memory.types import GLOBAL, Author, MemoryType, Project, Role, Source, TierName
from recalld.notes.ids import NoteId
from recalld.store.database import Connection
from recalld.upkeep import history

_EXCERPT_CHARS = 600
_WORTH_COUNTING = 500
_NEIGHBOURS = 4
_SOURCES_SHOWN = 20
# A search for literal text reads every row. Several at once would take the readers that prompts need.
_LISTING = asyncio.Lock()


class ShownMemory(BaseModel):
    """A stored memory, with its state and origin."""

    id: str
    project: str
    """The label, or nothing for the global tier."""
    tier: TierName
    text: str
    type: MemoryType
    state: MemoryState
    time: datetime
    source: Source
    author: Author
    pasted: bool
    role: Role | None
    speaker: str | None
    harness: str | None

    @classmethod
    def of(cls, record: StoredMemory, chars: int | None = None) -> Self:
        own = {"project": record.project.label, "tier": record.project.tier_name}
        own["text"] = shorten(record.text, chars) if chars else record.text
        return cls(**{name: getattr(record, name) for name in cls.model_fields.keys() - own}, **own)


class ListRequest(Where):
    """A request for a range of stored memories."""

    tier: TierName | None = None
    """Unset: both. Without `cwd` or `project`, the project tier is that of every project."""
    types: Annotated[tuple[MemoryType, ...], Field(min_length=1)] = get_args(MemoryType)
    states: Annotated[tuple[MemoryState, ...], Field(min_length=1)] = ("active",)
    containing: Annotated[str, Field(max_length=QUERY_CHARS)] = ""
    """Literal text, in either case."""
    since: Time | None = None
    before: Time | None = None
    limit: Limit = 50
    offset: Annotated[int, Field(ge=0, le=10_000_000)] = 0


class MemoryList(Reply):
    """A range of stored memories, and the count of all that fit."""

    total: int
    memories: list[ShownMemory]
    """Newest first, with long texts shortened."""


@action("memories/list")
async def list_memories(services: Services, request: ListRequest) -> MemoryList:
    """Page through stored memories, in any state. Projects whose memory is switched off are left out."""
    selections = [
        Selection(tier, request.types, request.states, request.containing, request.since, request.before)
        for tier in await _tiers_listed(services, request)
    ]
    async with _LISTING:
        skips = await _skippable(services, selections, request.offset)
        start, total, records = request.offset - sum(skips), 0, []
        for selection, skip in zip(selections, skips, strict=True):
            listing = await services.backend.facts.listing(selection, start + request.limit, skip)
            total += listing.total
            records += listing.records
    records.sort(key=lambda record: record.time, reverse=True)
    page = records[start : start + request.limit]
    return MemoryList(total=total, memories=[ShownMemory.of(record, _EXCERPT_CHARS) for record in page])


async def _skippable(services: Services, selections: list[Selection], offset: int) -> list[int]:
    """How many of each tier's memories lie before the page even if all those of the other tiers do too."""
    if len(selections) == 1:
        return [offset]
    if offset < _WORTH_COUNTING:
        return [0] * len(selections)
    totals = [(await services.backend.facts.listing(selection, 0)).total for selection in selections]
    return [max(offset - (sum(totals) - total), 0) if offset < sum(totals) else total for total in totals]


async def _tiers_listed(services: Services, request: ListRequest) -> list[Project | None]:
    """None stands for every tier at once."""
    if request.cwd or request.project or request.tier == "global":
        tiers = list(dict.fromkeys([await project_to_read(services, request), GLOBAL]))
    else:
        known = await services.db.read(_known)
        tiers = [tier for tier in known if services.settings.now.switches(tier.label).enabled]
        if request.tier is None and tiers == known:
            return [None]
    return [tier for tier in tiers if request.tier in (None, tier.tier_name)]


class MemoryShown(Reply):
    """One memory with its conversation, sources and history."""

    memory: ShownMemory
    conversation: list[ShownMemory]
    """It and its neighbours, in the order in which they were said."""
    sources: list[ShownMemory]
    """For an observation, facts that it came from."""
    history: list[history.HistoryEntry]
    restorable: bool
    """It is retired, corrected, or outdated by a correction, so `restore` would change something."""


@action("memories/show")
async def show_memory(services: Services, request: Maintenance) -> MemoryShown:
    """One memory in full, with its conversation and history."""
    if wanted := NoteId.parse(request.id):
        return await _show_note(services, request, wanted)
    tier, facts = await tier_to_read(services, request, request.tier), services.backend.facts
    record = await services.upkeep.curator.memory(tier, given(request.id, "id", "show"))
    return MemoryShown(
        memory=ShownMemory.of(record),
        conversation=[ShownMemory.of(one, _EXCERPT_CHARS) for one in await facts.conversation(record, _NEIGHBOURS)],
        sources=[ShownMemory.of(one, _EXCERPT_CHARS) for one in await facts.get(tier, record.sources[:_SOURCES_SHOWN])],
        history=await services.db.read(history.of, tier, record.id),
        restorable=await services.upkeep.curator.is_restorable(record),
    )


async def _show_note(services: Services, where: Where, wanted: NoteId) -> MemoryShown:
    project = await project_to_read(services, where)
    note = await read_note(services, where, project, wanted)
    label = project.label if note.tier == "project" else GLOBAL.label
    shown = ShownMemory(**dict(note), project=label, state="active", role=None, speaker=None, harness=None)
    return MemoryShown(memory=shown, conversation=[shown], sources=[], history=[], restorable=False)


class Labels(Reply):
    """The labels of the known projects."""

    labels: list[str]
    """The most recently active first."""


@action("projects/labels", method="GET", internal=True)
async def list_labels(services: Services, _request: Request) -> Labels:
    """The projects that this daemon knows. Unlike `projects`, this never waits for the back end."""
    return Labels(labels=[project.label for project in await services.db.read(_known) if project != GLOBAL])


class Inventory(Reply):
    """Counts of memories, and activity over time."""

    counts: dict[str, dict[MemoryType, int]] | None
    """What can be recalled in `project`, `global` and `others`. None while the back end cannot be reached."""
    activity: list[injections.Hour]
    """Turns retained and blocks injected in every project, for each busy hour of the last 30 days."""


@action("inventory", internal=True)
async def inventory(services: Services, request: Where) -> Inventory:
    """Counts by tier and type, and activity over time."""
    project = await services.projects.resolve(request.cwd, request.project)
    with suppress(StorageError):
        await services.injections.save()
    return Inventory(counts=await _counts(services, project), activity=await services.db.read(injections.activity))


async def _counts(services: Services, project: Project | None) -> dict[str, dict[MemoryType, int]] | None:
    by_type = services.upkeep.distiller.count_by_type
    named: dict[str, dict[MemoryType, int]]
    try:
        named = {tier.tier_name: await by_type(tier) for tier in (project, GLOBAL) if tier}
        everywhere = await by_type(None)
    except TryLater:
        return None
    # On a server whose one bank is shared by all, the tiers overlap.
    others = {kind: max(count - sum(tier[kind] for tier in named.values()), 0) for kind, count in everywhere.items()}
    return {**named, "others": others}


def _known(db: Connection) -> list[Project]:
    rows = db.execute(
        "SELECT id, label FROM projects LEFT JOIN (SELECT project, max(last_event) AS last FROM sessions "
        "GROUP BY project) ON project = id ORDER BY last DESC, label"
    )
    return [Project(*row) for row in rows]
