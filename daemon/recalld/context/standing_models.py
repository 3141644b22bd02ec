"""Put the user's own mental models into a session's standing block, under one budget."""

from collections.abc import Iterator, Sequence

from recalld.config.settings import LiveSettings
from recalld.context.standing import Standing, StandingLine, within_budget
from recalld.memory.summaries import Models, Summary
from recalld.memory.types import GLOBAL, Project


class StandingModels:
    """The mental models of a project and of the global tier, as standing lines."""

    def __init__(self, settings: LiveSettings, models: Models) -> None:
        self._settings = settings
        self._models = models

    async def standing(self, project: Project, prompt: str, cwd: str | None) -> Standing:
        models = [model for tier in dict.fromkeys((project, GLOBAL)) for model in await self._models.in_force(tier)]
        own = [model for model in models if not model.built_in]  # The rules are given as such.
        kept, cut = within_budget(_interleaved(own), self._settings.now.mental_models)
        remark = f"{len(cut)} more lines of the mental models were left out; `recalld mental-models` has them"
        return Standing(kept, cut, remark if cut else "")


def _interleaved(models: Sequence[Summary]) -> Iterator[StandingLine]:
    """Each model's first line, then each one's second, so that a long model cannot crowd out a short one."""
    ordered = [(at, model.recipe.name, line) for model in models for at, line in enumerate(model.content.lines)]
    seen = set()
    for _order, name, line in sorted(ordered, key=lambda entry: entry[0]):
        if (line.under, line.text) not in seen:
            seen.add((line.under, line.text))
            yield StandingLine(name, line.text, line.label, line.source, line.under, line.author)
