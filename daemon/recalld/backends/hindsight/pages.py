"""Knowledge pages. A bank has one tree, of which each tier sees its own pages."""

import asyncio
from collections.abc import Iterator, Sequence

from recalld.backends.hindsight.banks import BankLocation
from recalld.backends.hindsight.client import Conflict, Json
from recalld.backends.hindsight.part import ServerAccess, ServerPart
from recalld.backends.hindsight.summaries import fields_of, summary_of
from recalld.errors import NotFound
from recalld.memory.summaries import INITIATIVES_FOLDER, Recipe, Summary
from recalld.memory.types import Project

_INITIATIVE_TAG = "knowledge:feature-work"
_MOST_FOUND = 50


class ServerPages(ServerPart):
    """The pages on a server."""

    def __init__(self, access: ServerAccess) -> None:
        super().__init__(access)
        self._making_folders = asyncio.Lock()

    async def all(self, tier: Project) -> list[Summary]:
        location = await self._banks.to_read(tier)
        nodes, rows = await asyncio.gather(self._nodes(location), self._generated.of_bank(location.bank))
        models = {row["id"]: row for row in rows}
        return [
            summary_of(row, node["id"], node["name"].removesuffix(_owner(location)), node["folder"])
            for node in nodes
            if location.holds(node) and (row := models.get(node["mental_model_id"]))
        ]

    async def get(self, tier: Project, summary: str) -> Summary | None:
        return next((page for page in await self.all(tier) if page.id == summary), None)

    async def search(self, tier: Project, query: str, limit: int) -> list[Summary]:
        location = await self._banks.to_read(tier)
        if not (query.strip() and (pages := {page.id: page for page in await self.all(tier)})):
            return []
        found = await self._client.get(
            location.route("knowledge-base", "search"), q=query, limit=_MOST_FOUND, **location.filter
        )
        return [pages[row["id"]] for row in found["results"] if row["id"] in pages][:limit]

    async def create(self, tier: Project, recipe: Recipe, folder: str) -> str:
        await self._client.require_llm()
        location = await self._banks.to_write(tier)
        parent = await self._folder(location, folder)
        # Any tag would take a page out of the global tier.
        initiative = folder.partition("/")[0] == INITIATIVES_FOLDER and location.part != "untagged"
        body = fields_of(recipe) | {
            "name": _free_name(location, await self._nodes(location), parent, recipe.name),
            "parent_id": parent,
            "tags": [*location.tags, _INITIATIVE_TAG] if initiative else location.tags,
            "trigger": location.trigger | {"fact_types": ["world", "experience", "observation"]},
        }
        return str((await self._named("POST", location.route("knowledge-base", "pages"), body))["page_id"])

    async def revise(self, tier: Project, summary: str, recipe: Recipe) -> None:
        location = await self._banks.to_read(tier)
        nodes = await self._nodes(location)
        page = _own_page(location, nodes, summary)
        others = [node for node in nodes if node["id"] != summary]
        body = fields_of(recipe) | {"name": _free_name(location, others, page["parent_id"], recipe.name)}
        await self._generated.mark_stale(location.bank, page["mental_model_id"])
        await self._named("PATCH", location.route("knowledge-base", "nodes", summary), body)

    async def refresh(self, tier: Project, summary: str) -> None:
        location, page = await self._locate(tier, summary)
        await self._generated.refresh(location.bank, page["mental_model_id"])

    async def delete(self, tier: Project, summary: str) -> None:
        location, _page = await self._locate(tier, summary)
        await self._client.remove(location.route("knowledge-base", "nodes", summary))

    async def _named(self, method: str, path: str, body: Json) -> Json:
        try:
            return await self._client.call(method, path, body)
        except Conflict:
            raise _taken(body["name"]) from None

    async def _locate(self, tier: Project, page: str) -> tuple[BankLocation, Json]:
        location = await self._banks.to_read(tier)
        return location, _own_page(location, await self._nodes(location), page)

    async def _folder(self, location: BankLocation, path: str) -> str | None:
        """The server would make a second folder of the same name, so look first."""
        parent = None
        async with self._making_folders:
            nodes = await self._nodes(location)
            for name in filter(None, path.split("/")):
                found = _called(name, "folder", parent, nodes)
                body = {"name": name, "parent_id": parent}
                folder = found or await self._client.call("POST", location.route("knowledge-base", "folders"), body)
                parent = folder["id"]
        return parent

    async def _nodes(self, location: BankLocation) -> list[Json]:
        tree = await self._client.find(location.route("knowledge-base", "tree"))
        return list(_flattened(tree.get("roots", []), ()))


def _flattened(nodes: Sequence[Json], path: tuple[str, ...]) -> Iterator[Json]:
    for node in nodes:
        yield node | {"folder": "/".join(path)}
        yield from _flattened(node["children"], (*path, node["name"]))


def _own_page(location: BankLocation, nodes: Sequence[Json], page: str) -> Json:
    for node in nodes:
        if node["id"] == page and node["kind"] == "page" and location.holds(node):
            return node
    raise NotFound(f"There is no page {page!r} here.")


def _called(name: str, kind: str, parent: str | None, nodes: Sequence[Json]) -> Json | None:
    wanted = (name.lower(), kind, parent)
    return next((node for node in nodes if (node["name"].lower(), node["kind"], node["parent_id"]) == wanted), None)


def _free_name(location: BankLocation, nodes: Sequence[Json], parent: str | None, name: str) -> str:
    """Names count across the bank, so one that another tier has is stored with its owner after it."""
    plain, qualified = (_called(one, "page", parent, nodes) for one in (name, name + _owner(location)))
    if any(node and location.holds(node) for node in (plain, qualified)):
        raise _taken(name)
    return name + _owner(location) if plain else name


def _owner(location: BankLocation) -> str:
    return f" ({location.label or 'global'})"


def _taken(name: str) -> Conflict:
    return Conflict(f"That folder has a page called {name!r}. Update it, or choose another name.", code="name_taken")
