"""What erasing, and moving a project, ask of a server."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

from recalld.memory.facts import StoredMemory
from recalld.memory.types import Project


@dataclass(frozen=True)
class Sought:
    """A search for the documents to erase. One is meant if any field fits it."""

    holds: Callable[[str], bool] | None = None
    records: Sequence[StoredMemory] = ()
    sessions: Sequence[str] = ()
    project: Project | None = None


@dataclass(frozen=True)
class RemoteDocument:
    """A document on a server that an erasure will delete."""

    bank: str
    id: str
    memories: Sequence[StoredMemory]
    """All of them go with it."""
    summary: str | None = None
    """Its name, if it is a model or a page."""


class Erasure(Protocol):
    """The erasing and moving of a server's documents. Every change can be repeated."""

    lock: asyncio.Lock
    """While it is held, the back end copies no memory of its own accord."""

    async def find(self, sought: Sought) -> list[RemoteDocument]:
        """What is held outside the home."""

    async def remove(self, documents: Sequence[tuple[str, str]]) -> None:
        """Delete documents by bank and id, with what was derived from them."""

    async def move(self, source: Project, target: Project) -> None:
        """File under the target whatever is known by the source's label rather than by its id."""
