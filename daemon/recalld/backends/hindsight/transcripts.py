"""Read the messages of this home's turns back from the server, word for word."""

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from functools import partial

from more_itertools import chunked

from recalld.backends.hindsight.authors import attribution
from recalld.backends.hindsight.banks import BankLocation
from recalld.backends.hindsight.client import Json
from recalld.backends.hindsight.documents import memory_of, messages_in
from recalld.backends.hindsight.facts import ServerFacts
from recalld.backends.hindsight.part import ServerAccess, ServerPart
from recalld.client import redact
from recalld.language.passages import passages
from recalld.memory.facts import StoredMemory
from recalld.memory.types import Project
from recalld.store.phrases import squeezed

_DOCUMENTS_AT_ONCE = 8
_OPENING_CHARS = 60


class Transcripts(ServerPart):
    """The documents' originals. A memory may hold a whole turn, or be the LLM's wording."""

    def __init__(self, access: ServerAccess, facts: ServerFacts) -> None:
        super().__init__(access)
        self._facts = facts

    async def said_in(
        self, project: Project, documents: Sequence[str], *, for_block: bool = False
    ) -> list[StoredMemory]:
        trial = partial(self._read, project, documents[:1])
        with self._breaker.asking("where work stands", trial) if for_block and documents else nullcontext():
            return await self._read(project, documents)

    async def _read(self, project: Project, documents: Sequence[str]) -> list[StoredMemory]:
        said: list[StoredMemory] = []
        for some in chunked(documents, _DOCUMENTS_AT_ONCE):
            location = await self._banks.to_read(project)
            for passages_of_one in await asyncio.gather(*(self._of(project, location, document) for document in some)):
                said += passages_of_one
        return said

    async def _of(self, project: Project, location: BankLocation, document: str) -> list[StoredMemory]:
        """Nothing if none of its memories stands."""
        route = location.route("documents", document)
        original, rows = await asyncio.gather(self._client.find(route), self._facts.of_document(location, document))
        text = original.get("original_text") or ""
        return await asyncio.to_thread(lambda: list(_passages(project, location, text, rows))) if rows else []


def _passages(project: Project, location: BankLocation, original: str, rows: Sequence[Json]) -> Iterator[StoredMemory]:
    """Each has the id of the memory that holds it, or else of the document's first."""
    held = [(squeezed(row["text"]), memory_of(row, location)) for row in rows]
    first, document = held[0][1], rows[0].get("document_id")
    for said in (one for one in messages_in(redact(original)) if one.role):
        by_agent, (author, pasted) = said.role == "assistant", attribution(rows[0], [said.role])
        for text in passages(said.text):
            opening = squeezed(text)[:_OPENING_CHARS]
            holder = next((memory for wording, memory in held if opening in wording), first)
            yield StoredMemory(
                *(holder.id, project, text, "experience" if by_agent else "world", "active", first.time, first.source),
                document=document,
                role="assistant" if by_agent else "user",
                author=author,
                pasted=pasted,
            )
