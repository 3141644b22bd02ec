"""Show, with probes, what two projects can see of each other."""

import asyncio
import uuid
from typing import get_args

from pydantic import BaseModel

from recalld.actions.base import Reply, Request, action
from recalld.actions.guards import Where, tier_to_write
from recalld.actions.services import Services
from recalld.errors import Invalid, TryLater
from recalld.memory.fields import now
from recalld.memory.types import GLOBAL, Document, MemoryType, Message, Project, Query, Scope

_CODE_WORDS = ("amber", "birch", "cedar")


class IsolationRequest(Request):
    """A request to check that two projects are kept apart."""

    a: Where
    b: Where
    keep: bool = False
    """Leave the probes in memory, to look for them from another client."""


class Sight(BaseModel):
    """The probes that one project finds in one scope."""

    project: str
    scope: Scope
    sees_a: bool
    sees_b: bool
    sees_global: bool
    as_expected: bool


class Isolation(Reply):
    """The result of an isolation check."""

    isolated: bool
    a: str
    b: str
    matrix: list[Sight]
    probes: list[str]
    """Their texts: project A's, project B's and the global one."""


@action("isolation-check")
async def isolation_check(services: Services, request: IsolationRequest) -> Isolation:
    """Write a probe to each of two projects and to the global tier, and look for them in every scope."""
    a, b = [await tier_to_write(services, where, "project") for where in (request.a, request.b)]
    if a == b:
        raise Invalid(f"Both are the project {a.label!r}. Name two different ones.", code="same_project")
    name = f"isolation probe {uuid.uuid4().hex[:12]}"
    texts = [f"The code word of {name} is {word}." for word in _CODE_WORDS]
    probes = list(map(_probe, (a, b, GLOBAL), texts))
    # A caller that hangs up must not leave the probes behind.
    matrix = await asyncio.shield(_probed(services, probes, name, request.keep))
    return Isolation(isolated=all(row.as_expected for row in matrix), a=a.label, b=b.label, matrix=matrix, probes=texts)


def _probe(tier: Project, text: str) -> Document:
    return Document(f"probe-{uuid.uuid4().hex}", tier, (Message(text, "world", now()),))


async def _probed(services: Services, probes: list[Document], name: str, keep: bool) -> list[Sight]:
    await services.backend.memories_of(GLOBAL, probes[-1].id)  # If a server is down, say so before writing.
    try:
        await services.backend.retain(probes)
        await services.backend.await_indexes(fully=False)
        if not all(ids := await _ids(services, probes)):
            raise TryLater("The back end kept nothing of a probe, so nothing can be shown. Try again.")
        projects = [probe.project for probe in probes[:2]]
        return [await _look(services, projects, one, scope, name, ids) for one in projects for scope in get_args(Scope)]
    finally:
        if not keep:
            for probe, own in zip(probes, await _ids(services, probes), strict=True):
                await services.backend.delete(probe.project, list(own))


async def _ids(services: Services, probes: list[Document]) -> list[set[str]]:
    """A probe is known by its ids, since a server's LLM may reword it."""
    return [{memory.id for memory in await services.backend.memories_of(one.project, one.id)} for one in probes]


async def _look(
    services: Services, projects: list[Project], viewer: Project, scope: Scope, name: str, ids: list[set[str]]
) -> Sight:
    query = Query(f"code word of {name}", viewer, now(), scope, get_args(MemoryType), limit=50)
    found = {match.memory.id for match in await services.backend.recall(query)}
    a, b, shared = seen = [bool(found & own) for own in ids]
    right = seen == [tier.id in query.project_ids for tier in (*projects, GLOBAL)]
    return Sight(project=viewer.label, scope=scope, sees_a=a, sees_b=b, sees_global=shared, as_expected=right)
