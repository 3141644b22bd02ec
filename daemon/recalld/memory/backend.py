"""What the rest of the daemon asks of a store of memories. No caller knows which one it has."""

import asyncio
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Protocol

from recalld.health import Finding
from recalld.memory.archive import Archive
from recalld.memory.corrections import Corrections
from recalld.memory.facts import Facts, StoredMemory
from recalld.memory.summaries import Models, Pages, Reflection, StandingRule, Strategy
from recalld.memory.types import Document, Match, Memory, Project, Query
from recalld.memory.work import RemoteWork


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


class Server(Protocol):
    """The server of a back end that keeps its memories outside the home."""

    @property
    def work(self) -> RemoteWork: ...

    @property
    def erasure(self) -> Erasure: ...

    async def held_sessions(self, project: Project, sessions: Sequence[str]) -> set[str]:
        """Those that another client has already put there."""

    async def typed_in(self, project: Project, documents: Sequence[str]) -> dict[str, list[str]]:
        """The person's messages, word for word, in each of these documents that this home wrote."""


class Backend(Protocol):
    """A store of memories. Writes are idempotent, since the outbox repeats one whose outcome it did not record."""

    name: str
    """For display. Ask `server` what it can do."""
    context_deadline_ms: int

    @property
    def facts(self) -> Facts: ...

    @property
    def corrections(self) -> Corrections: ...

    @property
    def models(self) -> Models: ...

    @property
    def pages(self) -> Pages: ...

    @property
    def archive(self) -> Archive: ...

    @property
    def server(self) -> Server | None:
        """None where all memories are in the home."""

    async def run(self) -> None:
        """Do the back end's background work until cancelled."""

    async def retain(self, documents: Sequence[Document]) -> None:
        """Return once the documents are durable."""

    async def withdraw(self, project: Project, document: str, wordings: Collection[str] | None = None) -> list[str]:
        """Stop recalling a document, or its messages with these `wording_digest`s. Gives the ids of the memories."""

    async def await_indexes(self, *, fully: bool = True) -> None:
        """Return once earlier writes can be recalled: by every means, or else at least by keywords."""

    async def recall(self, query: Query) -> list[Match]:
        """The best matches first, with the corrections in force applied."""

    async def reflect(self, query: Query) -> Reflection:
        """Answer a question from the memories in the query's scope."""

    async def scrub(self) -> None:
        """Leave nothing of deleted memories in the indexes and caches."""

    async def memories_of(self, project: Project, document: str) -> list[Memory]:
        """What a retained document became."""

    async def said_in(
        self, project: Project, documents: Sequence[str], *, for_block: bool = False
    ) -> list[StoredMemory]:
        """The passages of these turns' messages, in any state and in order, each with its role."""

    async def delete(self, project: Project, ids: Sequence[str]) -> int:
        """Remove memories for good. Gives the number removed."""

    async def delete_project(self, project: Project) -> int:
        """Remove all of a project's memories for good. Gives the number removed."""

    async def consolidate(self, tier: Project, rules: Sequence[StandingRule]) -> None:
        """Make the tier's observations: of its rules or, on a server, of its new facts. No fact is deleted."""

    async def strategy(self, tier: Project) -> Strategy:
        """The mission and cap that apply to the tier."""

    async def count(self) -> int:
        """The number of memories that can be recalled."""

    async def findings(self) -> list[Finding]: ...

    async def close(self) -> None: ...
