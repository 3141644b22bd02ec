"""Pages: longer summaries that are read on request. An initiative is a page with a marker fact."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

from pydantic import BaseModel

from recalld.actions.base import Authored, Reply, Tool, action
from recalld.actions.curation import keep
from recalld.actions.guards import Limit, Prose, Where, confirmed, given, may_keep_text, tier_to_read, tier_to_write
from recalld.actions.recipes import DEFAULT_TOKENS, Described, RecipeRequest, Title, described, existing, refresh
from recalld.actions.services import Services
from recalld.client.limits import shorten
from recalld.client.redaction import search_text
from recalld.errors import Forbidden, Invalid
from recalld.memory.facts import NewText, Selection, StoredMemory
from recalld.memory.summaries import INITIATIVES_FOLDER, Recipe, Summary
from recalld.memory.types import FACT_TYPES, Author, Project, TierName
from recalld.upkeep.audit import EXCERPT_CHARS
from recalld.upkeep.history import FactChange

_MOST_MARKERS = 100


class PagesRequest(RecipeRequest):
    """A request to list, search, read or change pages."""

    action: Literal["list", "search", "read", "create", "update", "delete"]
    folder: Title = ""
    """Where `create` files the page, as `Guides/Deploys`."""
    query: str | None = None
    """What `search` looks for."""
    limit: Limit = 10


class Page(Described):
    """A page with its content."""

    folder: str
    content: str
    """In a list, only an excerpt."""
    marker: str | None = None
    """For an initiative, the id of the fact that links to this page."""


class PageFolder(BaseModel):
    """A folder in the tree of pages."""

    name: str
    folders: list["PageFolder"] = []
    pages: list[Described] = []


class PageTree(Reply):
    """The top folders and pages of a tier."""

    folders: list[PageFolder]
    pages: list[Described]


class PageList(Reply):
    """The pages that a search found."""

    pages: list[Page]


class PageContent(Page, Reply):
    """One page in full."""


class InitiativeRequest(Where, Authored):
    """A request to capture or list initiatives."""

    action: Literal["capture", "list"]
    tier: TierName = "project"
    name: Title | None = None
    """A short title."""
    content: Prose | None = None
    """What the work is for, in a sentence or two."""


class Initiatives(Reply):
    """The initiatives of a tier."""

    initiatives: list[Page]


@action("pages")
@Tool(
    "memory_pages",
    "Pages that are generated from long-term memory and kept up to date. `list` (a tree), `search` or `read` them. "
    "`create` takes `name` and `source_query`; `update` changes those, never the text. `delete` needs `confirm`.",
    ("action", "tier", "id", "query", "name", "source_query", "folder", "max_tokens", "confirm"),
    destructive=True,
    switch="upkeep.pages_enabled",
)
async def pages(services: Services, request: PagesRequest) -> PageTree | PageList | PageContent | Reply:
    """List, search, read, create, change or delete pages."""
    tier = await _tier(services, request, request.tier, writes=request.action in ("create", "update", "delete"))
    if request.action in ("create", "update"):
        await may_keep_text(services, request)
    store = services.backend.pages
    match request.action:
        case "list":
            return _tree(tier, await store.all(tier))
        case "search":
            found = await store.search(tier, search_text(given(request.query, "query", "search")), request.limit)
            return PageList(pages=[await _page(services, tier, page, EXCERPT_CHARS) for page in found])
        case "create":
            folder = "/".join(filter(None, map(str.strip, request.folder.split("/"))))
            page = await store.create(tier, request.new_recipe("create"), folder)
            await refresh(services, tier, "page", page)
            return await _read(services, tier, page)
        case "update":
            old = await existing(store, tier, request.id, "update")
            if request.folder not in ("", old.folder):
                raise Invalid("`update` cannot move a page. Create it in that folder, and delete this one.")
            await store.revise(tier, old.id, request.revised(old.recipe))
        case "delete":
            confirmed(request, "delete")
            await _delete(services, tier, await existing(store, tier, request.id, "delete"))
            return Reply()
    return await _read(services, tier, request.id)


@action("initiative")
@Tool(
    "memory_initiative",
    "Track a piece of work that spans sessions. `capture` takes `name` and `content`, and makes a page that "
    "gathers what memory learns about it. `list` shows the initiatives.",
    ("action", "tier", "name", "content"),
    switch="upkeep.pages_enabled",
)
async def initiative(services: Services, request: InitiativeRequest) -> PageContent | Initiatives:
    """Capture or list initiatives. Capturing one again completes it, or replaces its `content`."""
    tier = await _tier(services, request, request.tier, writes=request.action == "capture")
    known = [page for page in await services.backend.pages.all(tier) if page.folder == INITIATIVES_FOLDER]
    if request.action == "list":
        return Initiatives(initiatives=[await _page(services, tier, page, EXCERPT_CHARS) for page in known])
    name = given(request.name, "name", "capture")
    about = f"{name}: {request.content}" if request.content else name
    await may_keep_text(services, request)
    store = services.backend.pages
    page = next((page.id for page in known if page.recipe.name.casefold() == name.casefold()), None)
    page = page or await store.create(tier, Recipe(name, about, DEFAULT_TOKENS), INITIATIVES_FOLDER)
    await _mark(services, tier, await existing(store, tier, page, "capture"), about, request.author)
    await refresh(services, tier, "page", page)
    return await _read(services, tier, page)


async def _mark(services: Services, tier: Project, page: Summary, about: str, author: Author) -> None:
    """Give an initiative its marker, in place of one that described it otherwise."""
    marker = f"Initiative [[page:{page.id}]] {about}"
    if await services.upkeep.distiller.count(Selection(tier, FACT_TYPES, containing=marker[:EXCERPT_CHARS])):
        return
    outdated = await _markers(services, tier, page)
    new = await keep(services, tier, NewText(marker, author))
    for old in outdated:
        change = FactChange(old.id, "supersede", "its initiative was captured again", replaced_by=new.id, author=author)
        await services.upkeep.curator.retire(old, "superseded", change)
    if outdated:
        await services.backend.pages.revise(tier, page.id, replace(page.recipe, source_query=about))


async def _tier(services: Services, where: Where, tier: TierName, *, writes: bool) -> Project:
    if not services.settings.now.upkeep.pages_enabled:
        raise Forbidden("Pages are switched off. Set `upkeep.pages_enabled: true` to use them.", code="pages_disabled")
    return await (tier_to_write if writes else tier_to_read)(services, where, tier)


def _tree(tier: Project, summaries: Sequence[Summary]) -> PageTree:
    root = PageFolder(name="")
    for page in sorted(summaries, key=lambda page: (page.folder.casefold(), page.recipe.name.casefold())):
        folder = root
        for name in filter(None, page.folder.split("/")):
            if not (inner := next((f for f in folder.folders if f.name.casefold() == name.casefold()), None)):
                folder.folders.append(inner := PageFolder(name=name))
            folder = inner
        folder.pages.append(described(tier, page))
    return PageTree(folders=root.folders, pages=root.pages)


async def _read(services: Services, tier: Project, page: str | None) -> PageContent:
    summary = await existing(services.backend.pages, tier, page, "read")
    return PageContent(**dict(await _page(services, tier, summary, None)))


async def _page(services: Services, tier: Project, page: Summary, chars: int | None) -> Page:
    content = shorten(page.content.text, chars) if chars else page.content.text
    marker = next((found.id for found in await _markers(services, tier, page)), None)
    return Page(**dict(described(tier, page)), folder=page.folder, content=content, marker=marker)


async def _markers(services: Services, tier: Project, page: Summary) -> list[StoredMemory]:
    if page.folder != INITIATIVES_FOLDER:
        return []
    selection = Selection(tier, ("world",), containing=f"Initiative [[page:{page.id}]]")
    return (await services.backend.facts.listing(selection, _MOST_MARKERS)).records


async def _delete(services: Services, tier: Project, page: Summary) -> None:
    for marker in await _markers(services, tier, page):
        change = FactChange(marker.id, "retract", "its page was deleted")
        await services.upkeep.curator.retire(marker, "retracted", change)
    await services.backend.pages.delete(tier, page.id)
