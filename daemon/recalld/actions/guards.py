"""What is checked before anything is touched: what a request carries, and whether its project's switches allow it."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Annotated, TypeVar

from pydantic import AfterValidator, Field, StrictBool, StringConstraints

from recalld.actions.base import Request
from recalld.actions.services import Services
from recalld.capture.gate import Gate
from recalld.capture.turns import kept_text
from recalld.errors import Forbidden, Invalid
from recalld.memory import projects
from recalld.memory.fields import OptionalFolder, OptionalLabel, OptionalName
from recalld.memory.types import GLOBAL, Project, TierName

T = TypeVar("T")

# How long a caller waits for queued work before it is told that the work goes on.
PATIENCE_SECONDS = 20

Prose = Annotated[str, StringConstraints(max_length=10_000), AfterValidator(kept_text)]
"""Text that will be stored, and so is redacted."""
Limit = Annotated[int, Field(ge=1, le=1000)]


class Where(Request):
    """A request that may name a project, by folder or by label."""

    cwd: OptionalFolder = None
    """An absolute folder in the project."""
    project: OptionalLabel = None
    """The project's label. It overrides `cwd`."""


class Maintenance(Where):
    """A request about one tier, or about one item in it."""

    tier: TierName = "project"
    """What to act on: this project's memory, or the global tier."""
    id: OptionalName = None
    confirm: StrictBool = False
    """Must be true for an action that removes or changes something. Set it only if the user asked for that."""


async def project_to_read(services: Services, where: Where) -> Project:
    """The caller's project. A caller that names none sees the global tier alone."""
    project = await services.projects.resolve(where.cwd, where.project) or GLOBAL
    if not services.settings.now.switches(project.label).enabled:
        raise Forbidden("Memory is switched off here. Set `enabled: true` to use it.", code="disabled")
    return project


async def tier_to_read(services: Services, where: Where, tier: TierName) -> Project:
    return _tier_of(await project_to_read(services, where), tier)


async def tier_to_write(services: Services, where: Where, tier: TierName) -> Project:
    """The caller's own switches decide, for a write to the global tier too."""
    project = await project_to_read(services, where)
    require_writable(services, project)
    return _tier_of(project, tier)


@asynccontextmanager
async def undisturbed(services: Services, tier: Project) -> AsyncIterator[Project]:
    """The tier as it is now. No erasure or move falls between what the block reads and what it then writes."""
    async with services.eraser.alone:
        yield await services.db.read(projects.current, tier)


def require_writable(services: Services, project: Project) -> None:
    if not services.settings.now.switches(project.label).write_enabled:
        raise Forbidden("Memory is read-only here. Set `write_enabled: true` to change it.", code="write_disabled")


def _tier_of(project: Project, tier: TierName) -> Project:
    if tier == "project" and project == GLOBAL:
        raise Invalid("Name the project with `cwd` or `project`, or ask for the global tier.", code="project_required")
    return project if tier == "project" else GLOBAL


def confirmed(request: Maintenance, action: str) -> None:
    if not request.confirm:
        message = f"`{action}` needs `confirm: true` (--confirm on the command line). Nothing was changed."
        raise Invalid(message, code="confirm_required")


async def may_keep_text(services: Services, where: Where) -> None:
    """Refuses during a pause, and in an ignored folder."""
    await asyncio.to_thread(Gate(services.db).require_open, where.cwd)


def given(value: T | None, name: str, action: str) -> T:
    if not value:
        raise Invalid(f"`{action}` needs `{name}`. Nothing was changed.", code=f"{name}_required")
    return value
