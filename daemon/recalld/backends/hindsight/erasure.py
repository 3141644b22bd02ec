"""Remove memories for good. The server can only do that a document at a time."""

import asyncio
from collections import defaultdict
from collections.abc import Collection, Sequence

from recalld.backends.hindsight import ledger, operations
from recalld.backends.hindsight.banks import SERVER_STATES, BankLocation
from recalld.backends.hindsight.client import Json, route
from recalld.backends.hindsight.erasure_search import MENTAL_MODEL, ErasureSearch
from recalld.backends.hindsight.facts import ServerFacts
from recalld.backends.hindsight.part import ServerAccess, ServerPart
from recalld.backends.hindsight.relabelling import Relabeller
from recalld.memory.types import Project


class ServerErasure(ServerPart):
    """The removal of documents from a server, with the operations that keep their text."""

    def __init__(self, access: ServerAccess, facts: ServerFacts, relabeller: Relabeller, lock: asyncio.Lock) -> None:
        super().__init__(access)
        self.lock = lock
        self.find = ErasureSearch(access).find
        self.move = relabeller.move
        self._facts = facts

    async def remove(self, documents: Sequence[tuple[str, str]]) -> None:
        by_bank = defaultdict(set)
        for bank, document in documents:
            if document.startswith(MENTAL_MODEL):
                await self._client.remove(route(bank, "mental-models", document.removeprefix(MENTAL_MODEL)))
            else:
                by_bank[bank].add(document)
        for bank, doomed in by_bank.items():
            await self._remove_operations(bank, doomed)
            await self._delete_documents(BankLocation(bank, "everything"), doomed)

    async def delete(self, project: Project, ids: Sequence[str]) -> int:
        """For probes. The other memories of their documents go too."""
        location = await self._banks.to_read(project)
        rows = await self._facts.rows(location, ids)
        return await self._delete_documents(location, {row["document_id"] for row in rows if row.get("document_id")})

    async def delete_project(self, project: Project) -> int:
        """For a throwaway project, which no other client writes to."""
        location = await self._banks.to_read(project)
        documents = set(await self._db.read(ledger.of_project, location.bank, project.id))
        if location.part != "everything":
            rows = self._client.rows(location.route("documents"), **location.filter)
            documents |= {row["id"] async for row in rows if location.holds_alone(row)}
        for row in filter(location.holds_alone, await self._generated.of_bank(location.bank)):
            await self._client.remove(location.route("mental-models", row["id"]))
        removed = await self._delete_documents(location, documents)
        if location.part == "own bank":
            await self._client.remove(location.route())
        self._generated.changed()
        return removed

    async def _delete_documents(self, location: BankLocation, documents: Collection[str]) -> int:
        facts = [
            row["id"]
            for document in documents
            for state in SERVER_STATES
            for row in await self._facts.of_document(location, document, state)
        ]
        async with self._facts.changing(location, facts):
            for document in documents:
                await self._client.remove(location.route("documents", document))
        await self._db.write(ledger.drop, location.bank, list(documents))
        return len(facts)

    async def _remove_operations(self, bank: str, documents: set[str]) -> None:
        """The operation that carried a document keeps its text."""
        for row in await operations.retains(self._client, bank):
            if row.get("document_id") and row["document_id"] not in documents:  # It is set if there is only one.
                continue
            found = await operations.look_up(self._client, bank, row["id"], include_payload="true")
            if found and not documents.isdisjoint([row["id"], *operations.documents_of(found)]):
                documents |= await self._remove_operation(bank, found)

    async def _remove_operation(self, bank: str, found: Json) -> set[str]:
        """Gives the ids that the server has made up meanwhile, for items that came without one."""
        named, operation = operations.documents_of(found), found["operation_id"]
        # Cancelling would not stop a worker.
        if found["status"] == "processing" and not await operations.abandoned(self._client, bank, found):
            found = await operations.at_rest(self._client, bank, operation) or found
        parent = (found.get("result_metadata") or {}).get("parent_operation_id")
        if parent and not operations.succeeded(found):
            # Without this child it could pass for completed, and the sender would not send the other turns again.
            await operations.remove(self._client, bank, {"operation_id": parent})
        await operations.remove(self._client, bank, found)
        return operations.documents_of(found) - named
