"""Mental models, under the ids that omp gives them."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace

from recalld.backends.hindsight.banks import BankLocation
from recalld.backends.hindsight.client import Conflict, Json
from recalld.backends.hindsight.part import ServerAccess, ServerPart
from recalld.backends.hindsight.summaries import content_of, fields_of, summary_of
from recalld.config.hindsight import PROJECT_TAG
from recalld.errors import Invalid, NotFound, TryLater
from recalld.health import Finding
from recalld.memory.corrections import Corrections, InForce, JudgedText
from recalld.memory.projects import short_hash
from recalld.memory.summaries import BUILT_IN_MODELS, Recipe, Summary, SummaryContent, slug
from recalld.memory.types import GLOBAL, Project


class ServerModels(ServerPart):
    """The mental models on a server."""

    def __init__(self, access: ServerAccess, corrections: Corrections) -> None:
        super().__init__(access)
        self._corrections = corrections

    async def all(self, tier: Project) -> list[Summary]:
        location = await self._banks.to_read(tier)
        own = self._own(location, await self._generated.of_bank(location.bank))
        return [summary_of(row, model) for model, row in own.items()]

    async def get(self, tier: Project, summary: str) -> Summary | None:
        return next((found for found in await self.all(tier) if found.id == summary), None)

    async def in_force(self, tier: Project) -> list[Summary]:
        location = await self._banks.to_read(tier)
        if location.tier != tier.tier_name:  # Without isolation, the global tier has them all.
            return []
        rows = await self._generated.recently_of_bank(location.bank, self._breaker)
        leaking = _leaking(location, rows)
        own = [summary_of(row, id_) for id_, row in self._own(location, rows).items() if row not in leaking]
        own = [replace(model, built_in=model.id in BUILT_IN_MODELS[tier.tier_name]) for model in own]
        if not (own and (corrections := await self._corrections.in_force(tier, GLOBAL))):
            return own
        return await asyncio.to_thread(lambda: [_corrected(model, tier, corrections) for model in own])

    async def ensure(self, tier: Project, model: str, recipe: Recipe) -> bool:
        built_in = model in BUILT_IN_MODELS[tier.tier_name]
        if built_in and not await self._gets_built_ins(tier):
            return False
        await self._client.require_llm()
        location = await self._banks.to_write(tier)
        try:
            return await self._ensure(location, model, recipe, built_in)
        except Conflict:  # Another client made one meanwhile, for this project or for one with the same slug.
            return await self._ensure(location, model, recipe, built_in)
        finally:
            self._generated.changed()

    async def revise(self, tier: Project, summary: str, recipe: Recipe) -> None:
        location, model = await self._locate(tier, summary)
        await self._client.call("PATCH", location.route("mental-models", model), fields_of(recipe))
        await self._generated.mark_stale(location.bank, model)

    async def refresh(self, tier: Project, summary: str) -> None:
        location, model = await self._locate(tier, summary)
        await self._generated.refresh(location.bank, model)

    async def preview(self, tier: Project, model: str) -> SummaryContent:
        location, model = await self._locate(tier, model)
        reply = await self._client.call("POST", location.route("mental-models", model, "dry-run-refresh"), slow=True)
        return content_of(reply["preview_content"])

    async def clear(self, tier: Project, model: str) -> None:
        location, model = await self._locate(tier, model)
        await self._generated.clear(location.bank, model)

    async def delete(self, tier: Project, summary: str) -> None:
        location, model = await self._locate(tier, summary)
        await self._client.remove(location.route("mental-models", model))
        self._generated.changed()

    async def findings(self) -> list[Finding]:
        location = self._banks.labelled("")
        rows = await self._generated.recently_of_bank(location.bank)
        leaking = _leaking(location, rows)
        return [
            Finding(
                "model_reads_all_projects",
                f"The mental model {model!r} is not used: it has no tag, but is built from every project's facts.",
                "To have one that reads global facts alone, for omp too, run `recalld mental-models delete` on it "
                "with `--tier global`, and then `recalld mental-models ensure`.",
                problem=False,
            )
            for model, row in self._own(location, rows).items()
            if row in leaking
        ]

    async def _gets_built_ins(self, tier: Project) -> bool:
        """As in omp, projects have none without isolation. One whose writes are held gets them later."""
        try:
            return (await self._banks.to_write(tier)).tier == tier.tier_name and await self._client.has_llm()
        except TryLater as error:
            if error.code != "label_clash":
                raise
            return False

    async def _ensure(self, location: BankLocation, model: str, recipe: Recipe, built_in: bool) -> bool:
        rows = await self._generated.of_bank(location.bank)
        if model in self._own(location, rows):
            return False
        taken = {row["id"]: row for row in rows}
        for server_id in (self._prefix + model + suffix for suffix in _suffixes(location)):
            if server_id not in taken:
                body = fields_of(recipe) | {"id": server_id, "tags": location.tags, "trigger": location.trigger}
                await self._client.call("POST", location.route("mental-models"), body)
                return True
            if built_in and not any(tag.startswith(PROJECT_TAG) for tag in taken[server_id]["tags"]):
                await self._retag(location, server_id)
                return False
        raise Invalid(f"Other projects have taken the id {model!r} on the server. Choose another.", code="name_taken")

    async def _retag(self, location: BankLocation, model: str) -> None:
        """What it says now was drawn from the wrong facts."""
        await self._generated.clear(location.bank, model)
        body = {"tags": location.tags, "trigger": location.trigger}
        await self._client.call("PATCH", location.route("mental-models", model), body)
        await self._generated.queue_refresh(location.bank, model)

    async def _locate(self, tier: Project, model: str) -> tuple[BankLocation, str]:
        location = await self._banks.to_read(tier)
        if row := self._own(location, await self._generated.of_bank(location.bank)).get(model):
            return location, row["id"]
        raise NotFound(f"There is no mental model {model!r} here.")

    @property
    def _prefix(self) -> str:
        return f"{prefix}-" if (prefix := self._client.settings.model_id_prefix) else ""

    def _own(self, location: BankLocation, rows: Sequence[Json]) -> dict[str, Json]:
        """A tier's models by their plain ids. Like omp, this takes one with the bare id and the right tag as well."""
        own = {}
        for row in sorted(rows, key=lambda row: row["id"]):
            if location.holds(row) and not row.get("is_knowledge_page") and row["id"].startswith(self._prefix):
                usual, hashed = _suffixes(location)
                model = row["id"].removeprefix(self._prefix)
                own[model.removesuffix(hashed if model.endswith(hashed) else usual)] = row
        return own


def _corrected(model: Summary, tier: Project, corrections: InForce) -> Summary:
    """The server writes from every record, even one that repeats a corrected value."""
    lines = [line for line in model.content.lines if not corrections.outdates(JudgedText(line.text, tier.id))]
    return replace(model, content=replace(model.content, lines=lines))


def _suffixes(location: BankLocation) -> tuple[str, str]:
    """omp's, and one for when another project has that. All-Chinese labels, for one, have the same slug."""
    usual = f"-{slug(location.label)}" if location.part == "tagged" else ""
    return usual, f"{usual}-{short_hash(location.label)}"


def _leaking(location: BankLocation, rows: Sequence[Json]) -> list[Json]:
    """The untagged models that read tagged facts, directly or through another such model."""
    untagged = [row for row in rows if location.part == "untagged" and location.holds(row)]
    direct = [row for row in untagged if not _reads_untagged_alone(row.get("trigger") or {})]
    return [row for row in untagged if row in direct or (direct and not row["trigger"].get("exclude_mental_models"))]


def _reads_untagged_alone(trigger: Json) -> bool:
    if (groups := trigger.get("tag_groups")) is not None:
        return any(group.get("match") == "exact" and not group.get("tags") for group in groups)
    return trigger.get("tags_match") == "exact"
