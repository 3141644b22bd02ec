"""Memories as they are stored, for listing and curating them."""

from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, Protocol

from recalld.memory.types import Author, Memory, MemoryType, Project, Role, Source

Retirement = Literal["retracted", "superseded", "pruned"]
MemoryState = Literal["active", "repeat", "aborted", Retirement]


@dataclass(frozen=True, slots=True)
class StoredMemory:
    """A memory in any state, with all that is stored of it."""

    id: str
    project: Project
    text: str
    type: MemoryType
    state: MemoryState
    time: datetime
    source: Source
    document: str | None = None
    role: Role | None = None
    speaker: str | None = None
    harness: str | None = None
    sources: tuple[str, ...] = ()
    """For an observation: the ids of the facts that it came from."""
    half_of_exchange: bool = False
    """It is a short reply such as "yes, the second one", or the question without which that means little."""
    question: str | None = None
    """What it answers, if it is such a reply or a short remark of the agent's."""
    author: Author = "unknown"
    pasted: bool = False

    def as_memory(self, score: float = 0) -> Memory:
        own = {name: getattr(self, name) for name in Memory.model_fields.keys() - {"score", "tier"}}
        return Memory(**own, score=score, tier=self.project.tier_name)


@dataclass(frozen=True)
class NewText:
    """A text that a fact is to have, and whose words it is."""

    text: str
    author: Author
    pasted: bool = False


@dataclass(frozen=True)
class Selection:
    """A filter on memories. Every condition must hold."""

    tier: Project | None
    """One project's own memories, or with GLOBAL the global tier's. None: every tier."""
    types: tuple[MemoryType, ...] = ("world", "experience", "observation")
    states: tuple[MemoryState, ...] = ("active",)
    containing: str = ""
    """Literal text, in either case."""
    since: datetime | None = None
    before: datetime | None = None


@dataclass(frozen=True)
class MemoryPage:
    """A part of a listing, and the size of the whole."""

    total: int
    records: list[StoredMemory]


class Facts(Protocol):
    """A back end's facts. An id outside the given tier is unknown. The caller sees to guards and history."""

    @property
    def prunes_unasked(self) -> bool:
        """False where the nightly run may only report near-duplicates, as on a store that others share."""

    async def get(self, tier: Project, ids: Sequence[str]) -> list[StoredMemory]:
        """Those that exist, in any state and of any type."""

    async def listing(self, selection: Selection, limit: int, offset: int = 0) -> MemoryPage:
        """Newest first. A limit of 0 only counts."""

    def scan(self, selection: Selection) -> AsyncIterator[list[StoredMemory]]:
        """All of them, a batch at a time, in no promised order."""

    async def conversation(self, record: StoredMemory, around: int) -> list[StoredMemory]:
        """The record with up to `around` neighbours on each side, in the order in which they were said."""

    async def repeats(self, fact: StoredMemory) -> list[str]:
        """The ids of its exact repeats, which are retired when it is retired or corrected."""

    async def retired_with(self, fact: StoredMemory) -> list[str]:
        """The ids of the repeats that were retired with it, and that say what it says now."""

    async def retire(self, tier: Project, ids: Sequence[str], state: Retirement, reason: str) -> None:
        """Stop recalling facts, reversibly. On return no observation, model or page repeats them."""

    async def restore(self, tier: Project, ids: Sequence[str]) -> None:
        """Recall retired facts again, under the same ids."""

    async def correct(self, tier: Project, fact: str, new: NewText, *, with_repeats: bool = True) -> None:
        """Replace an active fact's text. On return no observation, model or page repeats the old one."""

    async def derive_again(self, tier: Project, ids: Sequence[str]) -> None:
        """Drop the lines of models and pages that rest on these facts. The next refresh judges the facts afresh."""
