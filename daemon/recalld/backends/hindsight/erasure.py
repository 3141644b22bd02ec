"""Remove memories for good. The server can only do that a document at a time."""

import asyncio
from collections import defaultdict
from collections.abc import Collection, Sequence

from recalld.backends.hindsight import ledger, operations
from recalld.backends.hindsight.banks import BankLocation, Banks
from recalld.backends.hindsight.client import Json, ServerClient, route
from recalld.backends.hindsight.erasure_search import MODEL, ErasureSearch
from recalld.backends.hindsight.facts import ServerFacts
from recalld.backends.hindsight.relabelling import Relabeller
from recalld.backends.hindsight.summaries import Generated
from recalld.memory.erasure import RemoteDocument, Sought
from recalld.memory.types import Project
from recalld.store.database import Database


class ServerErasure:
    def __init__(
        self,
        db: Database,
        client: ServerClient,
        banks: Banks,
        facts: ServerFacts,
        generated: Generated,
        mover: Relabeller,
        lock: asyncio.Lock,
    ) -> None:
        self.lock = lock
        self._db = db
        self._client = client
        self._banks = banks
        self._facts = facts
        self._generated = generated
        self._mover = mover
        self._holdings = ErasureSearch(db, client, banks, generated)

    async def find(self, sought: Sought) -> list[RemoteDocument]:
        return await self._holdings.find(sought)

    async def remove(self, documents: Sequence[tuple[str, str]]) -> None:
        by_bank = defaultdict(set)
        for bank, document in documents:
            if document.startswith(MODEL):
                await self._client.remove(route(bank, "mental-models", document.removeprefix(MODEL)))
            else:
                by_bank[bank].add(document)
        for bank, doomed in by_bank.items():
            await self._remove_operations(bank, doomed)
            await self._delete_documents(BankLocation(bank, "everything"), doomed)

    async def move(self, source: Project, target: Project) -> None:
        await self._mover.move(source, target)

    async def delete(self, project: Project, ids: Sequence[str]) -> int:
        """For probes. The other memories of their documents go too."""
        place = await self._banks.to_read(project)
        rows = await self._facts.rows(place, ids)
        return await self._delete_documents(place, {row["document_id"] for row in rows if row.get("document_id")})

    async def delete_project(self, project: Project) -> int:
        """For a throwaway project, which no other client writes to."""
        place = await self._banks.to_read(project)
        documents = set(await self._db.read(ledger.of_project, place.bank, project.id))
        if place.part != "everything":
            rows = self._client.rows(place.route("documents"), **place.filter)
            documents |= {row["id"] async for row in rows if place.holds_alone(row)}
        for row in filter(place.holds_alone, await self._generated.of_bank(place.bank)):
            await self._client.remove(place.route("mental-models", row["id"]))
        removed = await self._delete_documents(place, documents)
        if place.part == "own bank":
            await self._client.remove(place.route())
        self._generated.changed()
        return removed

    async def _delete_documents(self, place: BankLocation, documents: Collection[str]) -> int:
        facts = [
            row["id"]
            for document in documents
            for state in ("valid", "invalidated")
            for row in await self._facts.of_document(place, document, state)
        ]
        async with self._facts.changing(place, facts):
            for document in documents:
                await self._client.remove(place.route("documents", document))
        await self._db.write(ledger.drop, place.bank, list(documents))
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
