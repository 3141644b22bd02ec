"""Put the rules that stand into a session's block."""

from recalld.config.settings import LiveSettings
from recalld.context.standing import Standing, StandingLine, within_budget
from recalld.memory.authors import label_of
from recalld.memory.block import HEADINGS
from recalld.memory.types import Project
from recalld.rules.rule import Rule
from recalld.rules.rulebook import Rulebook


class StandingRules:
    """The rules of a project and of the global tier, as standing lines."""

    def __init__(self, settings: LiveSettings, rulebook: Rulebook) -> None:
        self._settings = settings
        self._rulebook = rulebook

    async def standing(self, project: Project, prompt: str, cwd: str | None) -> Standing:
        """A rule is not read back to the prompt that states it."""
        settled = await self._rulebook.settled(project)
        entries = settled.standing
        stated = [entry.rule for entry in entries if entry.rule.quote in prompt and entry.rule.author == "person"]
        others = (_line(entry.rule) for entry in entries if entry.rule not in stated)
        kept, cut = within_budget(others, self._settings.now.mental_models)
        copies = [*stated, *(copy for entry in entries for copy in entry.copies)]
        remark = f"{len(cut)} more rules were left out; `recalld rules` lists them" if cut else ""
        return Standing(kept, [*cut, *map(_line, copies)], remark, in_prompt=bool(stated), ended=settled.ended)


def _line(rule: Rule) -> StandingLine:
    binds = rule.author == "person"
    heading = HEADINGS["kept" if not binds else "global rules" if rule.everywhere else "project rules"]
    label = rule.time.date().isoformat() + ("" if binds else f", {label_of(rule.author, False)}")
    return StandingLine(heading, rule.quote, label, rule.source, author=rule.author, binds=binds)
