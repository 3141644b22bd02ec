"""Take in a batch of turns that `recalld backfill` has read from a harness's history."""

import asyncio
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Annotated

from more_itertools import map_reduce
from pydantic import Field

from recalld.actions.base import Reply, Request, action
from recalld.actions.services import Services
from recalld.capture import backfill, past_turns
from recalld.capture.backfill import Fate
from recalld.capture.gate import Gate
from recalld.capture.past_turns import PastTurn, PreparedTurn
from recalld.client import limits
from recalld.config.settings import LiveSettings, Settings
from recalld.errors import TryLater
from recalld.memory import projects
from recalld.memory.fields import OptionalLabel
from recalld.memory.projects import Projects
from recalld.memory.types import Project
from recalld.store import operations
from recalld.store.database import Connection, Database, Rehearsal

_PATIENCE_SECONDS = 120


class BackfillRequest(Request):
    """A batch of past turns to store."""

    turns: Annotated[list[PastTurn], Field(max_length=limits.REQUEST_EVENTS)]
    """With none, the call returns once the earlier batches can be recalled by keywords."""
    project: OptionalLabel = None
    """Take only the turns of the project with this label."""
    dry_run: bool = False


class Backfilled(Reply):
    """The counts of a backfilled batch."""

    messages: dict[Fate, int]
    """How many messages met each fate."""
    projects: dict[str, int]
    """The new messages by project. Those of sessions that name no folder are under ""."""


@action("backfill", internal=True)
async def take_history(services: Services, request: BackfillRequest) -> Backfilled:
    """Store past turns, but for those already held. Internal to `recalld backfill`."""
    gate = Gate(services.db)
    await asyncio.to_thread(gate.require_open, None)
    if not request.dry_run:
        await _catch_up(services, until_indexed=not request.turns)
    fates: Counter[Fate] = Counter()
    request = await asyncio.to_thread(_without_ignored, request, gate, fates)
    turns = await _unheld(services, await _wanted(services, request, fates), fates)
    await asyncio.to_thread(services.semantic.priority.give_way)
    if request.dry_run:
        taken = await Rehearsal(services.db).write(_rehearse, services.settings.now, gate, turns)
    else:
        taken = await services.db.write(backfill.take_in, services.settings.now, gate, turns)
        services.outbox.wake()
    by_project: Counter[str] = Counter()
    for past, its_fates in taken:
        fates.update(its_fates)
        by_project[past.project.label if past.project else ""] += its_fates["new"]
    return Backfilled(messages=+fates, projects=+by_project)


async def _catch_up(services: Services, until_indexed: bool) -> None:
    """Spooled turns must be heard before their history is, and a live turn must not queue behind years of it."""
    try:
        async with asyncio.timeout(_PATIENCE_SECONDS):
            await services.spool.drain()
            await services.outbox.wait_for(0, await services.db.read(operations.latest_id))
            if until_indexed:
                await services.backend.await_indexes(fully=False)
    except TimeoutError:
        raise TryLater(
            f"The back end has not caught up in {_PATIENCE_SECONDS} s; `recalld status` says why. "
            "Nothing is lost: run `recalld backfill` again to carry on.",
            code="backfill_stalled",
        ) from None


def _without_ignored(request: BackfillRequest, gate: Gate, fates: Counter[Fate]) -> BackfillRequest:
    """Before their folders are made into projects."""
    ignored = set(filter(gate.exclusions.ignores, {cwd for turn in request.turns for cwd in (turn.cwd, *turn.visited)}))
    kept = [turn for turn in request.turns if ignored.isdisjoint((turn.cwd, *turn.visited))]
    fates["excluded"] += sum(len(turn.messages) for turn in request.turns) - sum(len(turn.messages) for turn in kept)
    return request.model_copy(update={"turns": kept})


async def _wanted(services: Services, request: BackfillRequest, fates: Counter[Fate]) -> list[PreparedTurn]:
    """Merely looking at a folder must not make a project of it, which would use up its label."""
    foreseen = _foreseen_projects(services.db, services.settings)

    def wanted(project: Project | None) -> bool:
        return request.project is None or (project is not None and project.label == request.project)

    found: dict[str | None, Project | None] = {}
    for cwd in dict.fromkeys(turn.cwd for turn in request.turns):
        project = await foreseen.resolve(cwd, None) if request.dry_run or request.project else None
        if wanted(project) and not request.dry_run:
            project = await services.projects.resolve(cwd, None)
        if wanted(project):
            found[cwd] = project
    fates["other_projects"] += sum(len(turn.messages) for turn in request.turns if turn.cwd not in found)
    turns = [turn for turn in request.turns if turn.cwd in found]
    corrected = await _corrected_texts(services, {found[turn.cwd] for turn in turns if turn.misread})
    return await asyncio.to_thread(
        lambda: [past_turns.prepared(turn, found[turn.cwd], corrected.get(turn.session, ())) for turn in turns]
    )


async def _corrected_texts(services: Services, tiers: set[Project | None]) -> dict[str | None, list[str]]:
    """By session."""
    in_force = await services.backend.corrections.in_force(*filter(None, tiers))
    return map_reduce(in_force.corrections, lambda one: one.source.session, lambda one: one.text)


@lru_cache(maxsize=1)
def _foreseen_projects(db: Database, settings: LiveSettings) -> Projects:
    """Kept from batch to batch, since identifying a repository runs git."""
    return Projects(Rehearsal(db), settings)


async def _unheld(services: Services, turns: Sequence[PreparedTurn], fates: Counter[Fate]) -> list[PreparedTurn]:
    if not (server := services.backend.server):
        return list(turns)
    unheard = await services.db.read(backfill.unheard_sessions, turns)
    held = {(project, one) for project in unheard for one in await server.held_sessions(project, unheard[project])}
    fates["held"] += sum(len(each.candidates) for each in turns if (each.project, each.turn.session) in held)
    return [each for each in turns if (each.project, each.turn.session) not in held]


def _rehearse(
    db: Connection, settings: Settings, gate: Gate, turns: Sequence[PreparedTurn]
) -> list[tuple[PreparedTurn, Counter[Fate]]]:
    """A project that was only foreseen has to exist for the length of the rehearsal."""
    turns = [
        replace(each, project=each.project and projects.ensure_label(db, each.project.label, True)) for each in turns
    ]
    return backfill.take_in(db, settings, gate, turns)
