"""Find the memory that a rule was heard in, so that the dashboard can show its conversation."""

from datetime import timedelta

from recalld.actions.base import Reply, Request, action
from recalld.actions.browse import ShownMemory
from recalld.actions.services import Services
from recalld.memory import projects
from recalld.memory.facts import MemoryState, Selection, StoredMemory
from recalld.memory.fields import Name
from recalld.memory.types import FACT_TYPES, GLOBAL, origin_of
from recalld.rules import table
from recalld.rules.rule import Rule

_NEAR = timedelta(days=1)
_STATES: tuple[MemoryState, ...] = ("active", "repeat", "retracted", "superseded", "pruned")


class RuleSourceRequest(Request):
    """A request for the source of one rule."""

    id: Name


class RuleSource(Reply):
    """The memory that a rule was heard in."""

    memory: ShownMemory | None
    """None if it was not retained, has been reworded or erased, or is in a project whose memory is switched off."""


@action("rules/source", internal=True)
async def find_source(services: Services, request: RuleSourceRequest) -> RuleSource:
    """The message or fact that a rule quotes, in whichever project it was said."""
    rules = await services.db.read(table.by_ids, [request.id])
    record = await _source_of(services, rules[0]) if rules and rules[0].origin else None
    return RuleSource(memory=ShownMemory.of(record) if record else None)


async def _source_of(services: Services, rule: Rule) -> StoredMemory | None:
    home = await services.db.read(projects.by_id, rule.project)
    if not services.settings.now.switches(home.label).enabled:
        return None
    word = max(rule.quote.split(), key=len, default="")  # The whole quote may be spaced otherwise.
    for tier in dict.fromkeys((home, GLOBAL)):
        near = Selection(tier, FACT_TYPES, _STATES, word, rule.time - _NEAR, rule.time + _NEAR)
        records = [record async for batch in services.backend.facts.scan(near) for record in batch]
        for record in records:
            if origin_of(record.document or "") == rule.origin and rule.may_be_from(record.role):
                return record
    return None
