"""List, rename and merge projects. None of this is a tool: an agent never chooses what a project can see."""

import asyncio
import json
from contextlib import suppress
from datetime import datetime

from pydantic import BaseModel, StrictBool

from recalld.actions.base import Reply, Request, action
from recalld.actions.forget import catch_up, distil_again
from recalld.actions.guards import require_writable
from recalld.actions.services import Services
from recalld.config.section import Label
from recalld.errors import Invalid, TryLater
from recalld.memory import projects
from recalld.memory.facts import Selection
from recalld.memory.types import FACT_TYPES, Project
from recalld.store import lineage
from recalld.store.database import Connection
from recalld.upkeep import backups, relabelling


class ListedProject(BaseModel):
    """A project, with its counts and folders."""

    label: str
    memories: int | None = None
    """None while the back end cannot be reached."""
    sessions: int
    last_event: datetime | None
    folders: list[str]
    former_labels: list[str]


class ProjectList(Reply):
    """The known projects, the most recent first."""

    projects: list[ListedProject]


@action("projects", method="GET")
async def list_projects(services: Services, _request: Request) -> ProjectList:
    """The projects that this machine has worked in, the most recent first."""
    listed = await services.db.read(_listed)
    with suppress(TryLater):
        for project, entry in listed.items():
            entry.memories = await services.upkeep.distiller.count(Selection(project, FACT_TYPES))
    return ProjectList(projects=list(listed.values()))


class RenameRequest(Request):
    """A request to give a project another label."""

    project: Label
    label: Label

    def look_up(self, db: Connection) -> tuple[Project, Project]:
        project, holder = projects.existing(db, self.project), projects.by_label(db, self.label)
        if holder and holder != project and holder.label == self.label:
            message = f"A project is labelled {self.label!r} already. `recalld projects merge` makes the two one."
            raise Invalid(message, code="label_taken", status=409)
        return project, Project(project.id, self.label)


class MergeRequest(Request):
    """A request to move one project into another."""

    project: Label
    into: Label
    confirm: StrictBool = False

    def look_up(self, db: Connection) -> tuple[Project, Project]:
        source, target = projects.existing(db, self.project), projects.existing(db, self.into)
        if source == target:
            raise Invalid(f"Both are the project {source.label!r}. Name two different ones.", code="same_project")
        if not self.confirm:
            message = "Only a restore undoes a merge, so it needs `confirm: true` (--yes). Nothing was changed."
            raise Invalid(message, code="confirm_required")
        return source, target


class Moved(Reply):
    """The result of a rename or a merge."""

    label: str
    conflicts: list[str]
    """Keys of notes that both had, with other text. The target's text stays, and the other is in the history."""
    backup: str | None = None
    """Made just before a merge."""


@action("projects/rename")
async def rename_project(services: Services, request: RenameRequest) -> Moved:
    """Give a project another label. Its folders and its old label go on leading to it."""
    return await asyncio.shield(_move(services, request))


@action("projects/merge")
async def merge_projects(services: Services, request: MergeRequest) -> Moved:
    """Move a project's memories, notes, sessions and folders into another."""
    return await asyncio.shield(_move(services, request))


async def _move(services: Services, request: RenameRequest | MergeRequest) -> Moved:
    """The database changes last, so a move that is cut short can be asked for again."""
    await services.db.read(request.look_up)  # A refusal need not wait for background work.
    await catch_up(services)
    async with services.eraser.standstill(), services.notebook.editor.labels_fixed:
        source, target = await services.db.read(request.look_up)  # Another move may have come first.
        require_writable(services, source)
        require_writable(services, target)
        _require_same_switches(services, source, target)
        merging = source.id != target.id
        await services.notebook.transfer.refile()  # The backup must say whose notes it has.
        backup = str(await asyncio.to_thread(backups.create, services.home)) if merging else None
        lineages = [await services.db.read(lineage.of, project.id) for project in (source, target)]
        await asyncio.to_thread(services.db.tombstones.pin, lineages)
        if server := services.backend.server:
            await server.erasure.move(source, target)
        notes = await services.notebook.transfer.move(source, target)
        await services.injections.save()  # What waits to be logged names the source.
        if merging:
            await services.db.write(relabelling.merge, source, target)
        else:
            await services.db.write(relabelling.rename, source, target.label)
        services.projects.forget_recent()
        await services.notebook.transfer.refile()
    await distil_again(services, [target] if merging else [])
    return Moved(label=target.label, conflicts=notes.conflicts, backup=backup)


def _require_same_switches(services: Services, source: Project, target: Project) -> None:
    """Switches go by label, and one that kept a project out of memory must not lapse unseen."""
    settings = services.settings.now
    old, new = settings.switches(source.label), settings.switches(target.label)
    if source.label in settings.projects and not old.agree_with(new):
        raise Invalid(
            f"config.yaml has switches for {source.label!r} under `projects`. "
            f"Give {target.label!r} the same ones, or remove them, and try again.",
            code="switches_differ",
        )


def _listed(db: Connection) -> dict[Project, ListedProject]:
    rows = db.execute(
        "SELECT id, label, coalesce(sessions, 0) AS sessions, last_event, "
        "(SELECT json_group_array(place) FROM checkouts WHERE project = id) AS folders FROM projects LEFT JOIN "
        "(SELECT project AS id, count(*) AS sessions, max(last_event) AS last_event FROM sessions GROUP BY project) "
        "USING (id) WHERE id != 0 ORDER BY last_event DESC, label"
    )
    return {
        (project := Project(row["id"], row["label"])): ListedProject(
            label=project.label,
            sessions=row["sessions"],
            last_event=datetime.fromtimestamp(row["last_event"]).astimezone() if row["last_event"] else None,
            folders=json.loads(row["folders"]),
            former_labels=projects.former_labels(db, project),
        )
        for row in rows.fetchall()
    }
