"""Which project a request is about, and whether its switches allow the request."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from recalld.actions.base import Request
from recalld.actions.services import Services
from recalld.errors import Forbidden, Invalid
from recalld.memory import projects
from recalld.memory.fields import OptionalFolder, OptionalLabel
from recalld.memory.types import GLOBAL, Project, TierName


class Where(Request):
    """A request that may name a project, by folder or by label."""

    cwd: OptionalFolder = None
    """An absolute folder in the project."""
    project: OptionalLabel = None
    """The project's label. It overrides `cwd`."""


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
