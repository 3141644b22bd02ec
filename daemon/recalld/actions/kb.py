"""Search the files of a workspace."""

from typing import Annotated

from pydantic import Field

from recalld.actions.base import Reply, Request, Tool, action
from recalld.actions.guards import Where, project_to_read
from recalld.actions.services import Services
from recalld.client.limits import QUERY_CHARS, shorten
from recalld.kb.reports import Indexed, SearchAnswer, Stats
from recalld.memory.fields import Folder


class InWorkspace(Request):
    """A request about one workspace."""

    cwd: Folder
    """The workspace: an absolute folder, with all that is below it."""


class KbSearchRequest(InWorkspace):
    """A request to search a workspace."""

    query: str
    """What to look for, as a question, keywords or an identifier."""
    limit: Annotated[int, Field(ge=1, le=50)] | None = None
    """The most passages to give. The default is 6."""


class KbIndexRequest(InWorkspace):
    """A request to index a workspace."""

    rebuild: bool = False
    """Discard the index and make it again."""
    wait: bool = True
    """False: return once keywords are indexed, and let vectors fill in afterwards. Use it for a large workspace."""


class KbStatsRequest(InWorkspace):
    """A request to describe a workspace's index."""

    limit: Annotated[int, Field(ge=0, le=100_000)] = 100
    """The most indexed files, and the most skipped ones, to list."""


class KbAnswer(SearchAnswer, Reply):
    """The passages that a search of a workspace found."""


class KbIndexed(Indexed, Reply):
    """The result of indexing a workspace."""


class KbStats(Stats, Reply):
    """A description of a workspace's index."""


@action("kb/search")
@Tool(
    "kb_search",
    "Search the workspace's documents and source by name, keywords and meaning. Gives verbatim passages to cite "
    "as path:line, `weak` if unsure, or `found: false`. Follow its `instruction`.",
    ("query", "limit"),
    read_only=True,
    switch="kb.enabled",
)
async def search(services: Services, request: KbSearchRequest) -> KbAnswer:
    """Find passages in a workspace, after bringing its index up to date."""
    await project_to_read(services, Where(cwd=request.cwd))
    query = shorten(request.query.strip(), QUERY_CHARS)
    return KbAnswer(**dict(await services.workspaces.search(request.cwd, query, request.limit)))


@action("kb/index")
@Tool(
    "kb_index",
    "Bring the workspace's search index up to date. kb_search does so itself, unless it warns of a stale index.",
    ("rebuild", "wait"),
    switch="kb.enabled",
)
async def index(services: Services, request: KbIndexRequest) -> KbIndexed:
    """Index a workspace, and return when that is done."""
    await project_to_read(services, Where(cwd=request.cwd))
    return KbIndexed(**dict(await services.workspaces.index(request.cwd, rebuild=request.rebuild, wait=request.wait)))


@action("kb/stats")
@Tool(
    "kb_stats",
    "List the workspace's indexed files, the skipped ones with reasons, and those that are stale. Changes nothing.",
    ("limit",),
    read_only=True,
    switch="kb.enabled",
)
async def stats(services: Services, request: KbStatsRequest) -> KbStats:
    """Describe a workspace's index, and change nothing."""
    await project_to_read(services, Where(cwd=request.cwd))
    return KbStats(**dict(await services.workspaces.stats(request.cwd, request.limit)))
