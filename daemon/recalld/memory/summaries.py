"""What is derived from facts: observations, mental models, pages and reflections."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Protocol

from recalld.memory.authors import caveat_of
from recalld.memory.types import Author, Memory, Project, Source

INITIATIVES_FOLDER = "Initiatives"
PAGE_LINK = re.compile(r"\[\[page:[^\]]+\]\]")


@dataclass(frozen=True)
class Strategy:
    """The mission and cap by which one tier is consolidated."""

    mission: str
    cap: int | None
    """The most observations that it keeps. None: no limit."""


@dataclass(frozen=True)
class StandingRule:
    """A rule that stands, as a back end is told of it."""

    text: str
    author: Author
    time: datetime
    heard_in: Sequence[tuple[str, str]]
    """For each time that it was said: the turn or the document, and the words."""


@dataclass(frozen=True)
class Recipe:
    """The name, question and size from which a summary is made."""

    name: str
    source_query: str
    max_tokens: int


@dataclass(frozen=True)
class SummaryLine:
    """One statement of a summary, without a list marker."""

    text: str
    time: datetime | None = None
    source: Source | None = None
    """Set where the text is quoted from a message."""
    under: str = ""
    """The headings and lead-in that it has to be read with."""
    author: Author = "unknown"
    pasted: bool = False

    @property
    def label(self) -> str:
        day = self.time.date().isoformat() if self.time else ""
        return ", ".join(filter(None, (day, caveat_of(self.author, self.pasted))))


@dataclass(frozen=True)
class SummaryContent:
    """The text of a summary."""

    text: str = ""
    """As Markdown."""
    lines: Sequence[SummaryLine] = ()
    """The same as separate statements, the most important first."""


@dataclass(frozen=True)
class Summary:
    """A mental model or a page."""

    id: str
    recipe: Recipe
    content: SummaryContent
    is_stale: bool
    refreshed: datetime | None
    refresh_failed: datetime | None = None
    folder: str = ""
    """Where a page is filed, as `Guides/Deploys`."""
    built_in: bool = False
    """It is a model that lists a tier's rules, or what a server takes for them."""


@dataclass(frozen=True)
class Reflection:
    """An answer to a question, with its evidence."""

    answer: str
    """Empty if nothing bears on the question."""
    sources: Sequence[Memory]
    generated: bool
    """True if an LLM wrote it, and false for a digest of quotations."""


# The mental models that exist by themselves, by tier. The ids are omp's.
BUILT_IN_MODELS = {
    "global": {
        "user-preferences": Recipe(
            "User preferences", "How does the user like to work, and to be answered, in every project?", 600
        ),
    },
    "project": {
        "project-conventions": Recipe(
            "Project conventions", "Which conventions, constraints, pitfalls and preferences hold in this project?", 800
        ),
        "project-decisions": Recipe("Project decisions", "What has been decided in this project, and why?", 800),
    },
}


def slug(label: str) -> str:
    """A label as omp puts it in a model's id. All without a Latin letter or a digit come out alike."""
    return re.sub(r"[^A-Za-z0-9._-]+", "-", label).strip("-") or "project"


class Summaries(Protocol):
    """A back end's summaries of one kind. For an id that the tier lacks, `get` gives None; callers ask that first."""

    async def all(self, tier: Project) -> list[Summary]:
        """With their content."""

    async def get(self, tier: Project, summary: str) -> Summary | None: ...

    async def revise(self, tier: Project, summary: str, recipe: Recipe) -> None:
        """Replace the recipe, and leave the content. A page's name that is taken raises `name_taken` (409)."""

    async def refresh(self, tier: Project, summary: str) -> None:
        """Generate the content anew, and return once it is saved."""

    async def delete(self, tier: Project, summary: str) -> None: ...


class Models(Summaries, Protocol):
    """A back end's mental models. Ids count within a tier, so every project has a `project-conventions`."""

    async def ensure(self, tier: Project, model: str, recipe: Recipe) -> bool:
        """Create it, empty, unless it exists. True if it was created."""

    async def preview(self, tier: Project, model: str) -> SummaryContent:
        """What a refresh would save."""

    async def clear(self, tier: Project, model: str) -> None: ...

    async def in_force(self, tier: Project) -> list[Summary]:
        """Those that may be shown to an agent unasked. Called for every prompt, so it must be quick."""


class Pages(Summaries, Protocol):
    """A back end's pages."""

    async def create(self, tier: Project, recipe: Recipe, folder: str) -> str:
        """Gives its id. Missing folders are made. Raises `name_taken` (409) if the folder has that name."""

    async def search(self, tier: Project, query: str, limit: int) -> list[Summary]:
        """The best first."""
