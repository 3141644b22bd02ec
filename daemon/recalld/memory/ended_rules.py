"""Keep the message of a rule that has ended from passing as current."""

from collections.abc import Sequence
from dataclasses import replace

from recalld.memory.types import EndedRule, Match, Memory
from recalld.store.phrases import squeezed


def stated_in(memory: Memory, rules: Sequence[EndedRule]) -> EndedRule | None:
    """The one that it states, if it was said before that ended."""
    later = (rule for rule in rules if memory.time <= rule.time)
    others = (rule for rule in later if (memory.time, memory.source) != (rule.time, rule.source))
    return next((rule for rule in others if squeezed(rule.quote) in squeezed(memory.text)), None)


def marked(matches: Sequence[Match], rules: Sequence[EndedRule]) -> list[Match]:
    return [replace(one, earlier=True, retracted=True) if stated_in(one.memory, rules) else one for one in matches]


def left_out_or_marked(matches: Sequence[Match], rules: Sequence[EndedRule]) -> list[Match]:
    """For a block, which has no use for a message that says nothing else."""

    def says_more(memory: Memory) -> bool:
        return not (rule := stated_in(memory, rules)) or squeezed(rule.quote) != squeezed(memory.text)

    return marked([one for one in matches if says_more(one.memory)], rules)
