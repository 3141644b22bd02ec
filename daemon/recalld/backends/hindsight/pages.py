"""Knowledge pages. A bank has one tree, of which each tier sees its own pages."""

import asyncio
from collections.abc import Iterator, Sequence

from recalld.backends.hindsight.banks import BankLocation, Banks
from recalld.backends.hindsight.client import Conflict, Json, ServerClient
from recalld.backends.hindsight.summaries import Generated, fields_of, summary_of
from recalld.errors import NotFound
from recalld.memory.summaries import INITIATIVES_FOLDER, Recipe, Summary
from recalld.memory.types import Project

_INITIATIVE_TAG = "knowledge:feature-work"
_MOST_FOUND = 50


class ServerPages:
    def __init__(self, client: ServerClient, banks: Banks, generated: Generated) -> None:
        self._client = client
        self._banks = banks
        self._generated = generated
        self._making_folders = asyncio.Lock()

    async def all(self, tier: Project) -> list[Summary]:
        place = await self._banks.to_read(tier)
        nodes, rows = await asyncio.gather(self._nodes(place), self._generated.of_bank(place.bank))
        models = {row["id"]: row for row in rows}
        return [
            summary_of(row, node["id"], node["name"].removesuffix(_owner(place)), node["folder"])
            for node in nodes
            if place.holds(node) and (row := models.get(node["mental_model_id"]))
        ]

    async def get(self, tier: Project, summary: str) -> Summary | None:
        return next((page for page in await self.all(tier) if page.id == summary), None)

    async def search(self, tier: Project, query: str, limit: int) -> list[Summary]:
        place = await self._banks.to_read(tier)
        if not (query.strip() and (pages := {page.id: page for page in await self.all(tier)})):
            return []
        found = await self._client.get(
            place.route("knowledge-base", "search"), q=query, limit=_MOST_FOUND, **place.filter
        )
        return [pages[row["id"]] for row in found["results"] if row["id"] in pages][:limit]

    async def create(self, tier: Project, recipe: Recipe, folder: str) -> str:
        await self._client.require_llm()
        place = await self._banks.to_write(tier)
        parent = await self._folder(place, folder)
        # Any tag would take a page out of the global tier.
        initiative = folder.partition("/")[0] == INITIATIVES_FOLDER and place.part != "untagged"
        body = fields_of(recipe) | {
            "name": _free_name(place, await self._nodes(place), parent, recipe.name),
            "parent_id": parent,
            "tags": [*place.tags, _INITIATIVE_TAG] if initiative else place.tags,
            "trigger": place.trigger | {"fact_types": ["world", "experience", "observation"]},
        }
        return str((await self._named("POST", place.route("knowledge-base", "pages"), body))["page_id"])

    async def revise(self, tier: Project, summary: str, recipe: Recipe) -> None:
        place = await self._banks.to_read(tier)
        nodes = await self._nodes(place)
        page = _own_page(place, nodes, summary)
        others = [node for node in nodes if node["id"] != summary]
        body = fields_of(recipe) | {"name": _free_name(place, others, page["parent_id"], recipe.name)}
        await self._generated.mark_stale(place.bank, page["mental_model_id"])
        await self._named("PATCH", place.route("knowledge-base", "nodes", summary), body)

    async def refresh(self, tier: Project, summary: str) -> None:
        place, page = await self._locate(tier, summary)
        await self._generated.refresh(place.bank, page["mental_model_id"])

    async def delete(self, tier: Project, summary: str) -> None:
        place, _page = await self._locate(tier, summary)
        await self._client.remove(place.route("knowledge-base", "nodes", summary))

    async def _named(self, method: str, path: str, body: Json) -> Json:
        try:
            return await self._client.call(method, path, body)
        except Conflict:
            raise _taken(body["name"]) from None

    async def _locate(self, tier: Project, page: str) -> tuple[BankLocation, Json]:
        place = await self._banks.to_read(tier)
        return place, _own_page(place, await self._nodes(place), page)

    async def _folder(self, place: BankLocation, path: str) -> str | None:
        """The server would make a second folder of the same name, so look first."""
        parent = None
        async with self._making_folders:
            nodes = await self._nodes(place)
            for name in filter(None, path.split("/")):
                found = _called(name, "folder", parent, nodes)
                body = {"name": name, "parent_id": parent}
                folder = found or await self._client.call("POST", place.route("knowledge-base", "folders"), body)
                parent = folder["id"]
        return parent

    async def _nodes(self, place: BankLocation) -> list[Json]:
        return list(_flattened((await self._client.find(place.route("knowledge-base", "tree"))).get("roots", []), ()))


def _flattened(nodes: Sequence[Json], path: tuple[str, ...]) -> Iterator[Json]:
    for node in nodes:
        yield node | {"folder": "/".join(path)}
        yield from _flattened(node["children"], (*path, node["name"]))


def _own_page(place: BankLocation, nodes: Sequence[Json], page: str) -> Json:
    for node in nodes:
        if node["id"] == page and node["kind"] == "page" and place.holds(node):
            return node
    raise NotFound(f"There is no page {page!r} here.")


def _called(name: str, kind: str, parent: str | None, nodes: Sequence[Json]) -> Json | None:
    wanted = (name.lower(), kind, parent)
    return next((node for node in nodes if (node["name"].lower(), node["kind"], node["parent_id"]) == wanted), None)


def _free_name(place: BankLocation, nodes: Sequence[Json], parent: str | None, name: str) -> str:
    """Names count across the bank, so one that another tier has is stored with its owner after it."""
    plain, qualified = (_called(one, "page", parent, nodes) for one in (name, name + _owner(place)))
    if any(node and place.holds(node) for node in (plain, qualified)):
        raise _taken(name)
    return name + _owner(place) if plain else name


def _owner(place: BankLocation) -> str:
    return f" ({place.label or 'global'})"


def _taken(name: str) -> Conflict:
    return Conflict(f"That folder has a page called {name!r}. Update it, or choose another name.", code="name_taken")
