"""What the actions on mental models and on pages share."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, Field, StringConstraints

from recalld.actions.guards import PATIENCE_SECONDS, Maintenance, Prose, given
from recalld.actions.services import Services
from recalld.capture.turns import kept_text
from recalld.errors import Invalid, NotFound
from recalld.memory.summaries import Recipe, Summaries, Summary
from recalld.memory.types import Project, TierName
from recalld.upkeep.jobs import REFRESH

Title = Annotated[
    str, StringConstraints(max_length=200), AfterValidator(lambda text: " ".join(kept_text(text).split()))
]
DEFAULT_TOKENS = 800


class RecipeRequest(Maintenance):
    """A request that may set the name, question or size of a mental model or a page."""

    name: Title | None = None
    source_query: Prose | None = None
    """The question that the content answers from memory."""
    max_tokens: Annotated[int, Field(ge=256, le=8192)] | None = None
    """The size of the content."""

    def new_recipe(self, action: str, name: str | None = None) -> Recipe:
        name, query = given(self.name or name, "name", action), given(self.source_query, "source_query", action)
        return Recipe(name, query, self.max_tokens or DEFAULT_TOKENS)

    def revised(self, old: Recipe) -> Recipe:
        if not (self.name or self.source_query or self.max_tokens):
            raise Invalid("Give `name`, `source_query` or `max_tokens`. The content is generated, and cannot be set.")
        return Recipe(self.name or old.name, self.source_query or old.source_query, self.max_tokens or old.max_tokens)


class Described(BaseModel):
    """A mental model or a page, without its content."""

    id: str
    tier: TierName
    name: str
    source_query: str
    max_tokens: int
    is_stale: bool
    last_refreshed_at: datetime | None
    last_refresh_failed_at: datetime | None


def described(tier: Project, summary: Summary) -> Described:
    return Described(
        id=summary.id,
        tier=tier.tier_name,
        **vars(summary.recipe),
        is_stale=summary.is_stale,
        last_refreshed_at=summary.refreshed,
        last_refresh_failed_at=summary.refresh_failed,
    )


async def existing(summaries: Summaries, tier: Project, summary: str | None, action: str) -> Summary:
    if not (found := await summaries.get(tier, given(summary, "id", action))):
        raise NotFound(f"The {tier.tier_name} tier has nothing with that id. `list` shows the ids and their tiers.")
    return found


async def refresh(services: Services, tier: Project, kind: Literal["model", "page"], summary: str) -> None:
    """If it takes long, it goes on in the background, and the summary is stale meanwhile."""
    await services.upkeep.outcome(await services.upkeep.queue(REFRESH, tier, {kind: summary}), PATIENCE_SECONDS)
