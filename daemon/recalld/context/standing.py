"""What holds whatever the prompt: rules, notes, and the lines of mental models."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Protocol

from recalld.config.settings import MentalModelSettings
from recalld.language.restatement import Outdated
from recalld.memory.block import BlockEntry, indented
from recalld.memory.types import Author, EndedRule, Project, Source


@dataclass(frozen=True)
class StandingLine:
    """One statement that a session is given whatever its prompt."""

    heading: str
    """The section that it is shown under, such as a model's name."""
    text: str
    label: str = ""
    """Shown in brackets before the text: its date, say."""
    source: Source | None = None
    """Set where the text is quoted from a message."""
    under: str = ""
    """The headings and lead-in that it has to be read with: "force-push" needs its "Never"."""
    author: Author | None = None
    """Set for a rule, and for a line of a mental model."""
    binds: bool = False
    """It is given as the person's instruction, and not as a record."""

    @property
    def entry(self) -> BlockEntry:
        return BlockEntry(self.heading, indented(self.text), self.label, self.under, self.binds)


@dataclass(frozen=True)
class Standing:
    """What one source has for every session of a project."""

    lines: Sequence[StandingLine] = ()
    """What fits the source's own budget, the most important first."""
    over_budget: Sequence[StandingLine] = ()
    """Lines that still hold but did not fit. A session that has one is not told that it was withdrawn."""
    remark: str = ""
    """Says what did not fit."""
    outdated: Sequence[Outdated] = ()
    """What its withheld lines said, which the agent may have repeated."""
    in_prompt: bool = False
    """The prompt itself states a rule that stands."""
    ended: Sequence[EndedRule] = ()


class StandingSource(Protocol):
    """A source of standing lines: the rules, the notes, or the mental models."""

    async def standing(self, project: Project, prompt: str, cwd: str | None) -> Standing:
        """Called for every prompt, so it must be quick. It covers the project and the global tier."""


def within_budget(
    lines: Iterable[StandingLine], budget: MentalModelSettings
) -> tuple[list[StandingLine], list[StandingLine]]:
    """Those that fit, and the rest."""
    kept: list[StandingLine] = []
    cut: list[StandingLine] = []
    room = budget.max_chars
    for line in lines:
        if len(kept) < budget.max_lines and (size := len(line.entry.written())) <= room:
            kept.append(line)
            room -= size
        else:
            cut.append(line)
    return kept, cut
