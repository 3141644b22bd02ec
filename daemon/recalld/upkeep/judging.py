"""Have the optional LLM say which suggestions are rules. That changes their order, and makes none stand."""

from recalld.config.settings import LiveSettings
from recalld.memory.llm import Llm
from recalld.memory.types import GLOBAL, Project
from recalld.rules import table
from recalld.rules.rulebook import Rulebook
from recalld.store.database import Database

_TASK = (
    "Each record is something that a developer told a coding agent. Which are meant to hold in later sessions too, "
    "and not only for the task at hand? {mission}"
)


async def judge_suggestions(db: Database, settings: LiveSettings, rulebook: Rulebook, llm: Llm, tier: Project) -> None:
    """Each is sent once."""
    if not llm.model:
        return
    own = (entry for entry in await rulebook.entries(tier) if entry.rule.everywhere == (tier == GLOBAL))
    rules = [entry.rule for entry in own if entry.state == "suggested" and entry.rule.verdict is None]
    task = _TASK.format(mission=settings.now.consolidation.mission_and_cap(tier.tier_name)[0])
    if (chosen := await llm.choose(task, [(rule.time.date(), rule.quote) for rule in rules])) is not None:
        await db.write(table.record_verdicts, [(at in chosen, rule.id) for at, rule in enumerate(rules)])
