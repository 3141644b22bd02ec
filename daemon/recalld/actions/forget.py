"""Erase for good. It is never a tool: only a person decides this."""

import asyncio
import contextlib
from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Annotated, Self

from pydantic import BaseModel, Field, StrictBool, model_validator

from recalld.actions.base import Reply, Request, action
from recalld.actions.note_curation import refuse_notes
from recalld.actions.services import Services
from recalld.erasure.leftovers import users_files_holding
from recalld.erasure.planning import ErasureTarget
from recalld.errors import TryLater
from recalld.memory import projects
from recalld.memory.facts import StoredMemory
from recalld.memory.fields import Name, OptionalLabel, OptionalName
from recalld.memory.types import Project
from recalld.store.phrases import LONGEST_CHARS
from recalld.upkeep.jobs import CONSOLIDATE

_PATIENCE_SECONDS = 10


class ForgetRequest(Request):
    """A request to erase memories, or to preview the erasure."""

    ids: Annotated[list[Name], Field(max_length=100)] = []  # noqa: RUF012
    """Memories, with their exact repeats and whatever quotes them in the same tier."""
    session: OptionalName = None
    """A session, with its subagents."""
    project: OptionalLabel = None
    """A project's memories, notes, models and pages."""
    containing: Annotated[str, Field(max_length=LONGEST_CHARS)] | None = None
    """Whatever holds this text, in every project and in either case."""
    confirm: StrictBool = False
    """Without it nothing is erased, and the reply is a preview."""
    limit: Annotated[int, Field(ge=0, le=10_000)] = 20
    """The most items to give of each kind."""

    @model_validator(mode="after")
    def _names_one_target(self) -> Self:
        if self.containing is not None and not self.containing.strip():
            raise ValueError("`containing` is blank")
        if sum(map(bool, (self.ids, self.session, self.project, self.containing))) != 1:
            raise ValueError("give exactly one of `ids`, `session`, `project` and `containing`")
        return self


class ForgottenItem(BaseModel):
    """One text that an erasure takes."""

    text: str
    place: str
    """A project's label (nothing for the global tier), or a notes file."""
    id: str | None = None
    time: datetime | None = None


class ForgottenItems(BaseModel):
    """The texts of one kind that an erasure takes: their count, and the first few."""

    count: int
    items: list[ForgottenItem]


class Forgotten(Reply):
    """All that an erasure took, or would take."""

    erased: bool
    """False for a preview."""
    memories: ForgottenItems
    along: ForgottenItems
    """On Hindsight: other memories of the same documents, which go too."""
    waiting: ForgottenItems
    """Messages that had not reached the back end."""
    notes: ForgottenItems
    """Entries, other lines and earlier versions."""
    work: ForgottenItems
    """Commands, paths and branches that were kept beside turns."""
    summaries: list[str]
    """Models and pages that are deleted whole."""
    refusals: int
    documents: int
    """Those on a Hindsight server."""
    backups: list[str]
    """The names of those that hold any of it. One new backup takes their place."""
    left_in: list[str]
    """Your own files in the home that hold the text. They are not changed."""


@action("forget")
async def forget(services: Services, request: ForgetRequest) -> Forgotten:
    """Show what an erasure would take or, with `confirm`, erase it everywhere, whatever the switches say."""
    refuse_notes(request.ids, "forget")
    target = ErasureTarget(request.ids, request.session, request.project, request.containing)
    await catch_up(services)
    # A caller that hangs up must not stop it half way.
    plan = await asyncio.shield((services.eraser.erase if request.confirm else services.eraser.preview)(target))
    if request.confirm:
        await distil_again(services, set() if target.project else {record.project for record in plan.memories})
    left_in = await asyncio.to_thread(users_files_holding, services.home, plan.tombstone)
    shown = [ForgottenItem(text=note.text, place=str(note.path)) for note in plan.notes[: request.limit]]
    work = [ForgottenItem(text=text, place=label) for label, text in plan.work[: request.limit]]
    return Forgotten(
        erased=request.confirm,
        memories=_items(plan.memories, request.limit),
        along=_items(plan.along, request.limit),
        waiting=_items(plan.waiting, request.limit),
        notes=ForgottenItems(count=len(plan.notes), items=shown),
        work=ForgottenItems(count=len(plan.work), items=work),
        summaries=plan.summaries,
        refusals=plan.refusals,
        documents=plan.documents,
        backups=[backup.name for backup in plan.backups],
        left_in=[str(file) for file in left_in],
    )


async def catch_up(services: Services) -> None:
    """Let ended turns reach the back end first, if it will take them."""
    with contextlib.suppress(TimeoutError, TryLater):
        async with asyncio.timeout(_PATIENCE_SECONDS):
            await services.spool.drain()
            await services.journal.release_ended()
            await services.outbox.drain()


async def distil_again(services: Services, tiers: Collection[Project]) -> None:
    """A rule goes with any fact that it rests on, even if others say it too. So it is made again at once."""
    known = await services.db.read(projects.tiers)  # A server also has projects that only other clients use.
    queued = [await services.upkeep.queue(CONSOLIDATE, tier) for tier in known if tier in tiers]
    with contextlib.suppress(TimeoutError, TryLater):
        async with asyncio.timeout(_PATIENCE_SECONDS):
            for operation in queued:
                await services.upkeep.outcome(operation, None)
            await services.backend.await_indexes(fully=False)


def _items(records: Sequence[StoredMemory], limit: int) -> ForgottenItems:
    items = [
        ForgottenItem(text=one.text, place=one.project.label, id=one.id or None, time=one.time)
        for one in records[:limit]
    ]
    return ForgottenItems(count=len(records), items=items)
