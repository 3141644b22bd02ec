"""See documents into their banks, exactly once."""

import asyncio
import uuid
from collections.abc import Sequence

from more_itertools import constrained_batches, map_reduce

from recalld.backends.hindsight import ledger, operations
from recalld.backends.hindsight.banks import BankLocation
from recalld.backends.hindsight.client import ServerUnavailable, route
from recalld.backends.hindsight.documents import item_of
from recalld.backends.hindsight.part import ServerPart
from recalld.errors import RecalldError
from recalld.memory.types import Document, Project

_PATIENCE_SECONDS = 20
_PAUSE_SECONDS = 1
_DOCUMENTS_AT_ONCE = 100
_CHARS_AT_ONCE = 100_000  # Chinese takes six bytes in JSON, and a proxy commonly allows 1 MB.


class Retainer(ServerPart):
    """The sender of documents, which follows each until the server has stored it."""

    async def retain(self, documents: Sequence[Document]) -> None:
        """Whatever can be stored is, before a project's failure is raised."""
        by_project = map_reduce(documents, lambda document: document.project)
        writes = (self._patiently(project, own) for project, own in by_project.items())
        for outcome in await asyncio.gather(*writes, return_exceptions=True):
            if outcome:
                raise outcome

    async def come_to_rest(self, bank: str, document: str) -> None:
        """Wait for a write that is under way, which cancelling would not stop."""
        if not (operation := (await self._db.read(ledger.carriers, bank, [document])).get(document)):
            return
        try:
            await operations.follow(self._client, bank, operation)
        except RecalldError:
            if await self._alive(bank, operation):
                raise

    async def _patiently(self, project: Project, documents: Sequence[Document]) -> None:
        """The outbox retries failed work one piece at a time. Waiting here keeps an outage's backlog in batches."""
        deadline = asyncio.get_running_loop().time() + _PATIENCE_SECONDS
        while True:
            try:
                return await self._store(await self._banks.to_write(project), documents)
            except ServerUnavailable as error:
                if asyncio.get_running_loop().time() > deadline:
                    raise
                pause = min(max(error.retry_after, _PAUSE_SECONDS), _PATIENCE_SECONDS)
            await asyncio.sleep(pause)

    async def _store(self, location: BankLocation, documents: Sequence[Document]) -> None:
        carriers = await self._db.read(ledger.carriers, location.bank, [document.id for document in documents])
        awaited = [one for one in set(carriers.values()) if one and await self._alive(location.bank, one)]
        unsent = [document for document in documents if carriers.get(document.id, "") not in (None, *awaited)]
        batches = constrained_batches(unsent, _CHARS_AT_ONCE, _DOCUMENTS_AT_ONCE, _chars, strict=False)
        awaited += [await self._send(location, batch) for batch in batches]
        for operation in awaited:
            await operations.follow(self._client, location.bank, operation)
            await self._db.write(ledger.mark_stored, operation)

    async def _alive(self, bank: str, operation: str) -> bool:
        """One that failed is removed, and its documents go again by themselves, so that a bad one sinks no other."""
        found = await operations.look_up(self._client, bank, operation)
        active = found.get("status") in operations.ACTIVE
        if operations.succeeded(found) or (active and not await operations.abandoned(self._client, bank, found)):
            return True
        if found:
            await operations.remove(self._client, bank, found)
        await self._clear_remains(bank, operation)
        return False

    async def _clear_remains(self, bank: str, operation: str) -> None:
        """The server skips text that it has seen before, even if it failed to make facts of it."""
        documents = await self._db.read(ledger.carried_by, operation)
        for document in documents:
            await self._client.remove(route(bank, "documents", document))
        await self._db.write(ledger.drop, bank, documents)

    async def _send(self, location: BankLocation, documents: Sequence[Document]) -> str:
        # The server answers a known id without looking at the body, so an id is never sent twice.
        operation = str(uuid.uuid4())
        items = [item_of(document, location, self._client.settings) for document in documents]
        await self._db.write(ledger.assign, location.bank, documents, operation)
        body = {"items": items, "async": True, "operation_id": operation}
        await self._client.call("POST", location.route("memories"), body)
        return operation


def _chars(document: Document) -> int:
    return sum(len(message.text) for message in document.messages)
