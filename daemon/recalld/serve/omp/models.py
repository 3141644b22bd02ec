"""Mental models, under the ids and tags by which omp knows them."""

from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import BaseModel, Field, StringConstraints

from recalld.actions.guards import Prose, Where, given, project_to_read, tier_to_write
from recalld.actions.recipes import DEFAULT_TOKENS, Title
from recalld.config.hindsight import PROJECT_TAG
from recalld.errors import NotFound, RecalldError
from recalld.memory import projects
from recalld.memory.inert import inert
from recalld.memory.summaries import BUILT_IN_MODELS, Recipe, Summary, slug
from recalld.memory.types import GLOBAL, Project
from recalld.serve.omp.banks import Bank
from recalld.upkeep.jobs import REFRESH


class ModelBody(BaseModel):
    """A request to create a mental model."""

    id: Annotated[str, StringConstraints(pattern=r"^\w[\w.-]*$", max_length=300)] | None = None
    name: Title
    source_query: Prose
    tags: list[str] | None = None
    max_tokens: Annotated[int, Field(ge=256, le=8192)] | None = None


@dataclass(frozen=True)
class _Offered:
    id: str
    tier: Project
    model: Summary
    labels: list[str]
    """With those that the project had before it was renamed or merged, by which omp may still know it."""


async def listing(bank: Bank) -> dict[str, Any]:
    items = [_shown(bank, one) for one in (await _offered(bank)).values()]
    return {"items": items, "total": len(items), "limit": len(items), "offset": 0}


async def show(bank: Bank, model: str) -> dict[str, Any]:
    return _shown(bank, await _find(bank, model))


async def history(bank: Bank, model: str) -> list[object]:
    """Earlier contents are not kept, since they could repeat what was retracted."""
    await _find(bank, model)
    return []


async def refresh(bank: Bank, model: str) -> dict[str, Any]:
    found = await _find(bank, model, to_write=True)
    return {"operation_id": await _queue_refresh(bank, found.tier, found.model.id), "status": "queued"}


async def delete(bank: Bank, model: str) -> dict[str, Any]:
    found = await _find(bank, model, to_write=True)
    await bank.services.upkeep.distiller.delete_model(found.tier, found.model.id)
    return {"status": "deleted"}


async def create(bank: Bank, body: ModelBody) -> dict[str, Any]:
    """omp's seeds are recalld's built-in models, so both read the same ones, and one that was deleted stays so."""
    services = bank.services
    where = bank.where(body.tags)
    tier = await tier_to_write(services, where, "project")
    model = body.id or f"model-{projects.short_hash(body.name)}"
    if model in BUILT_IN_MODELS["global"] and not body.tags:
        tier = GLOBAL
    if (seed := model.removesuffix(f"-{slug(where.project or tier.label)}")) in BUILT_IN_MODELS[tier.tier_name]:
        made = [*await services.upkeep.distiller.ensure_built_in(tier)]
        model = seed
    else:
        name, query = given(body.name, "name", "create"), given(body.source_query, "source_query", "create")
        recipe = Recipe(name, query, body.max_tokens or DEFAULT_TOKENS)
        made = [model] if await services.backend.models.ensure(tier, model, recipe) else []
    operations = {one: await _queue_refresh(bank, tier, one) for one in made}
    if model not in operations:
        raise RecalldError("That model exists, or is a built-in one that was deleted.", code="name_taken", status=409)
    listed = (one.id for one in (await _offered(bank)).values() if (one.tier, one.model.id) == (tier, model))
    return {"mental_model_id": next(listed, model), "operation_id": operations[model]}


async def _offered(bank: Bank) -> dict[str, _Offered]:
    """A request for the base bank's models names no project. It gets them all, and omp keeps those with its tag."""
    services = bank.services
    if bank.is_base:
        tiers = await services.upkeep.distiller.tiers()
    else:
        tiers = [GLOBAL, await project_to_read(services, bank.where())]
    offered: dict[str, _Offered] = {}
    for tier in tiers:
        labels = [tier.label, *await services.db.read(projects.former_labels, tier)]
        for model in await services.backend.models.in_force(tier):
            slugged = f"{model.id}-{slug(tier.label)}"
            first = slugged if bank.is_base and model.id in BUILT_IN_MODELS["project"] else model.id
            free = (one for one in (first, slugged) if one not in offered)
            name = next(free, f"{slugged}-{projects.short_hash(tier.label)}")
            offered[name] = _Offered(name, tier, model, labels)
    return offered


async def _find(bank: Bank, model: str, *, to_write: bool = False) -> _Offered:
    if not (found := (await _offered(bank)).get(model)):
        raise NotFound("The bank has no mental model with that id.")
    if to_write:
        await tier_to_write(bank.services, Where(project=found.tier.label), found.tier.tier_name)
    return found


async def _queue_refresh(bank: Bank, tier: Project, model: str) -> str:
    return str(await bank.services.upkeep.queue(REFRESH, tier, {"model": model}))


def _shown(bank: Bank, offered: _Offered) -> dict[str, Any]:
    model = offered.model
    return vars(model.recipe) | {
        "id": offered.id,
        "bank_id": bank.id,
        "content": inert(model.content.text),
        "tags": [PROJECT_TAG + label for label in offered.labels] if bank.is_base and offered.tier != GLOBAL else [],
        "trigger": {"refresh_after_consolidation": True},
        "is_stale": model.is_stale,
        "last_refreshed_at": model.refreshed and model.refreshed.isoformat(),
    }
