"""Memories in bulk, with their ids and states, as they move from one store to another."""

from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Protocol

from recalld.memory.facts import MemoryState
from recalld.memory.summaries import Recipe
from recalld.memory.types import Author, MemoryType, Project, Role
from recalld.store.database import Connection


@dataclass(frozen=True, slots=True)
class Fact:
    """A fact as it moves between stores."""

    id: str
    text: str
    type: MemoryType
    state: MemoryState
    time: datetime
    role: Role | None = None
    speaker: str | None = None
    event: str | None = None
    passage: int = 0
    """Its number within its message, from 0."""
    repeats: str | None = None
    """The fact that it says again, and with which it was retired."""
    has_history: bool = False
    """If its id changes, the new one is needed."""
    author: Author = "unknown"
    pasted: bool = False


@dataclass(frozen=True)
class Bundle:
    """The facts that one document became."""

    document: str
    project: Project
    facts: Sequence[Fact]
    harness: str | None = None
    session: str | None = None
    turn: str | None = None


@dataclass(frozen=True)
class Observation:
    """An observation as an export gives it."""

    project: Project
    text: str
    time: datetime
    sources: Sequence[str]
    topic: str | None = None
    """What the embedded store files it under."""
    author: Author = "unknown"


# Is given each bundle that was added, with the ids here of those of its facts whose ids have changed.
Added = Callable[[Connection, Bundle, Mapping[str, str]], None]


class Archive(Protocol):
    """A back end's memories in bulk, for an export or an import."""

    async def tiers(self) -> list[Project]:
        """Each once, with those that only other clients of a server have written to."""

    def bundles(self) -> AsyncIterator[list[Bundle]]:
        """Every tier's facts in every state, in the order in which they were said."""

    def own_bundles(self) -> AsyncIterator[list[Bundle]]:
        """The same, without those that other clients of a server have stored."""

    def observations(self) -> AsyncIterator[list[Observation]]: ...

    async def add(self, bundles: Sequence[Bundle], added: Added) -> None:
        """Store those whose document is not here. `added` runs in the transaction that completes one."""

    async def add_page(self, tier: Project, page: str, recipe: Recipe, folder: str) -> str:
        """Gives its id here."""
