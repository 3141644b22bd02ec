"""Mental models: short standing summaries that every session is given."""

import re
from typing import Literal

from recalld.actions.base import Reply, Tool, action
from recalld.actions.guards import confirmed, given, may_keep_text, project_to_read, tier_to_read, tier_to_write
from recalld.actions.recipes import Described, RecipeRequest, described, existing, refresh
from recalld.actions.services import Services
from recalld.errors import Invalid
from recalld.memory.summaries import BUILT_IN_MODELS
from recalld.memory.types import GLOBAL, Project, TierName

_ID = re.compile(r"\w[\w-]{0,63}")


class ModelsRequest(RecipeRequest):
    """A request to list, read or change mental models."""

    action: Literal["ensure", "list", "content", "refresh", "patch", "dry-run", "clear", "delete"]


class ModelList(Reply):
    """The mental models that a session gets."""

    models: list[Described]
    created: list[str] = []  # noqa: RUF012


class ModelContent(Described, Reply):
    """A mental model with its content."""

    content: str
    """After `dry-run`, what a refresh would save."""


@action("mental-models")
@Tool(
    "memory_mental_models",
    "Summaries, generated from memory, that every session gets. `list` them, read one's `content`, "
    "`refresh` it or see a `dry-run`. `ensure` adds a model (`id`, `name`, `source_query`), or with no `id` "
    "the built-in ones. `patch` changes the recipe. `clear` and `delete` need `confirm`.",
    ("action", "tier", "id", "name", "source_query", "max_tokens", "confirm"),
    destructive=True,
)
async def mental_models(services: Services, request: ModelsRequest) -> ModelList | ModelContent | Reply:
    """List, read, refresh, add, change or remove mental models."""
    if request.action == "list":
        return await _list(services, request, [])
    if request.action in ("ensure", "patch") and (request.name or request.source_query):
        await may_keep_text(services, request)
    if request.action == "ensure":
        return await _ensure(services, request)
    models, reads = services.backend.models, request.action in ("content", "dry-run")
    tier = await (tier_to_read if reads else tier_to_write)(services, request, _tier_named(request))
    if request.action in ("clear", "delete"):
        confirmed(request, request.action)
    await _seed(services, request, tier)
    model = await existing(models, tier, request.id, request.action)
    match request.action:
        case "dry-run":
            return ModelContent(**dict(described(tier, model)), content=(await models.preview(tier, model.id)).text)
        case "delete":
            await services.upkeep.distiller.delete_model(tier, model.id)
            return Reply()
        case "refresh":
            await refresh(services, tier, "model", model.id)
        case "patch":
            await models.revise(tier, model.id, request.revised(model.recipe))
        case "clear":
            await models.clear(tier, model.id)
    model = model if reads else await existing(models, tier, model.id, request.action)
    return ModelContent(**dict(described(tier, model)), content=model.content.text)


def _tier_named(request: ModelsRequest) -> TierName:
    return "global" if request.id in BUILT_IN_MODELS["global"] else request.tier


async def _tiers(services: Services, request: ModelsRequest) -> list[Project]:
    """Those whose models a session gets."""
    project = await project_to_read(services, request)
    return [GLOBAL] if request.tier == "global" or project == GLOBAL else [project, GLOBAL]


async def _seed(services: Services, request: ModelsRequest, tier: Project) -> None:
    if all(map(services.upkeep.distiller.is_writable, (tier, await project_to_read(services, request)))):
        await services.upkeep.distiller.ensure_built_in(tier)


async def _list(services: Services, request: ModelsRequest, created: list[str]) -> ModelList:
    tiers = await _tiers(services, request)
    for tier in tiers:
        await _seed(services, request, tier)
    models = [described(tier, model) for tier in tiers for model in await services.backend.models.all(tier)]
    return ModelList(models=models, created=created)


async def _ensure(services: Services, request: ModelsRequest) -> ModelList:
    tier, created = await tier_to_write(services, request, _tier_named(request)), []
    if request.id or request.name or request.source_query:
        model = given(request.id, "id", "ensure")
        if not _ID.fullmatch(model):
            raise Invalid(
                "A model's `id` is up to 64 letters, digits, hyphens and underscores, such as `deploy-steps`."
            )
        built_in = None if request.source_query else BUILT_IN_MODELS[tier.tier_name].get(model)
        if await services.backend.models.ensure(tier, model, built_in or request.new_recipe("ensure", model)):
            created = [(tier, model)]
    else:
        tiers, ensure = await _tiers(services, request), services.upkeep.distiller.ensure_built_in
        created = [(each, model) for each in tiers for model in await ensure(each, even_if_declined=True)]
    for each, model in created:
        await refresh(services, each, "model", model)
    return await _list(services, request, [model for _tier, model in created])
