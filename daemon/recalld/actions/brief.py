"""Results as an agent is given them. It pays for every byte, so a field is left out where it has its usual value."""

from operator import not_
from typing import Literal

from pydantic import Field

from recalld.actions.base import Reply
from recalld.actions.found import FoundMemory, NoteLabel, WithWork
from recalld.memory.types import Author


class BriefMemory(WithWork):
    """A memory or a note, without what an agent has no use for."""

    id: str
    time: str
    """The date."""
    author: Author
    text: str
    tier: Literal["global"] | None = Field(default=None, exclude_if=not_)
    pasted: bool = Field(default=False, exclude_if=not_)
    earlier: bool = Field(default=False, exclude_if=not_)
    note: NoteLabel | None = Field(default=None, exclude_if=not_)

    @classmethod
    def of(cls, found: FoundMemory) -> "BriefMemory":
        brief = {"time": found.time.date().isoformat(), "tier": "global" if found.tier == "global" else None}
        return cls(**dict(found) | brief)


class BriefResults(Reply):
    """What `memory_recall` gives."""

    memories: list[BriefMemory]
    more_before: bool = Field(default=False, exclude_if=not_)
    more_after: bool = Field(default=False, exclude_if=not_)
