"""File what the server holds under one project's label under another's."""

from recalld.backends.hindsight.part import ServerAccess, ServerPart
from recalld.errors import Invalid
from recalld.memory.summaries import Models, Pages
from recalld.memory.types import Project


class Relabeller(ServerPart):
    """The mover of a project's documents, mental models and pages to another label."""

    def __init__(self, access: ServerAccess, models: Models, pages: Pages) -> None:
        super().__init__(access)
        self._models = models
        self._pages = pages

    async def move(self, source: Project, target: Project) -> None:
        old, new = await self._banks.to_read(source), self._banks.labelled(target.label)
        if old == new:
            return
        if old.part == "own bank":
            message = "With `hindsight.scoping: per-project` a label names a bank, and Hindsight cannot move one."
            raise Invalid(f"{message} Nothing was changed.", code="bank_per_project")
        for row in [row async for row in self._client.rows(old.route("documents"), **old.filter) if old.holds(row)]:
            tags = dict.fromkeys(new.tags[0] if tag in old.tags else tag for tag in row["tags"])
            await self._banks.rescope(old, row["id"], tags=list(tags))
        await self._move_summaries(source, Project(-1, target.label))

    async def _move_summaries(self, source: Project, target: Project) -> None:
        """The recipes move, and the server writes their content again."""
        for model in await self._models.all(source):
            await self._models.ensure(target, model.id, model.recipe)
            await self._models.delete(source, model.id)
        taken = {(page.folder, page.recipe.name) for page in await self._pages.all(target)}
        for page in await self._pages.all(source):
            if (page.folder, page.recipe.name) not in taken:
                await self._pages.create(target, page.recipe, page.folder)
            await self._pages.delete(source, page.id)
