"""Find what the server holds of something that is to be forgotten. Nothing is changed here."""

import asyncio
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import product

from recalld.backends.hindsight import ledger, mirror, operations
from recalld.backends.hindsight.banks import PAGE, SERVER_STATES, BankLocation
from recalld.backends.hindsight.client import Json, route
from recalld.backends.hindsight.documents import memory_of, session_of
from recalld.backends.hindsight.part import ServerPart
from recalld.memory.backend import RemoteDocument, Sought
from recalld.memory.facts import StoredMemory
from recalld.memory.types import FACT_TYPES, Project

MENTAL_MODEL = "/mental-models/"
"""Before an id, says that it is a mental model's or a page's rather than a document's."""

Tiers = Mapping[BankLocation, Project]


class ErasureSearch(ServerPart):
    """A search of a server's documents, waiting writes and summaries."""

    async def find(self, sought: Sought) -> list[RemoteDocument]:
        by_bank: dict[str, dict[BankLocation, Project]] = defaultdict(dict)
        for location, tier in (await self._banks.every_tier()).items():
            by_bank[location.bank][location] = tier
        found: list[RemoteDocument] = []
        for bank, tiers in by_bank.items():
            # In this order, so that a write which lands meanwhile is seen as the one or the other.
            unstored = await self._unstored(bank, tiers, sought)
            found += {one.id: one for one in (*unstored, *await self._stored(bank, tiers, sought))}.values()
            found += await self._summaries(bank, sought)
        return found

    async def _stored(self, bank: str, tiers: Tiers, sought: Sought) -> list[RemoteDocument]:
        listed = {row["id"]: row async for row in self._client.rows(route(bank, "documents"), page=PAGE)}
        meant = await self._named(bank, list(listed.values()), sought)
        if not (meant or sought.holds):
            return []
        facts = await self._facts_by_document(bank)
        if holds := sought.holds:
            meant |= await asyncio.to_thread(
                lambda: {one for one, rows in facts.items() if any(holds(row["text"]) for row in rows)}
            )
            # The server keeps each original, whatever its LLM made of it. Its own search would miss a wrapped line.
            async for row in self._client.documents(bank, [one for one in listed if one not in meant]):
                if await asyncio.to_thread(holds, row.get("original_text") or ""):
                    meant.add(row["id"])
        return [RemoteDocument(bank, one, _records(facts[one], tiers)) for one in listed if one in meant]

    async def _unstored(self, bank: str, tiers: Tiers, sought: Sought) -> list[RemoteDocument]:
        """A write that is waiting, or that failed and may be retried, would bring the text back."""
        items: dict[str, list[Json]] = defaultdict(list)
        for status in (*operations.ACTIVE, "failed", "cancelled"):
            for row in await operations.retains(self._client, bank, status=status):
                found = await operations.look_up(self._client, bank, row["id"], include_payload="true")
                for item in operations.items_of(found):
                    items[item.get("document_id") or row["id"]].append(_as_fact(item, row))
        rows = [row | {"id": one, "document_metadata": row["metadata"]} for one, own in items.items() for row in own]
        meant = await self._named(bank, rows, sought)
        if holds := sought.holds:
            meant |= await asyncio.to_thread(lambda: {row["id"] for row in rows if holds(row["text"])})
        journalled = await self._db.read(ledger.carriers, bank, list(meant))  # Those are listed as waiting.
        return [RemoteDocument(bank, one, [] if one in journalled else _records(items[one], tiers)) for one in meant]

    async def _named(self, bank: str, documents: Sequence[Json], sought: Sought) -> set[str]:
        """Those that are meant whatever they say."""
        ids = {record.document for record in sought.records}
        copies = tuple(mirror.prefix_of_copies(record.id) for record in sought.records)
        location = None
        if sought.project:
            ids |= set(await self._db.read(ledger.of_project, bank, sought.project.id))
            location = await self._banks.to_read(sought.project)
        return {
            row["id"]
            for row in documents
            if row["id"] in ids
            or row["id"].startswith(copies)
            or session_of(row) in sought.sessions
            or (location and location.bank == bank and location.holds_alone(row))
        }

    async def _summaries(self, bank: str, sought: Sought) -> list[RemoteDocument]:
        """Those that go whole. One that only rests on a forgotten fact is written anew instead."""
        location, holds = await self._banks.to_read(sought.project) if sought.project else None, sought.holds
        return [
            RemoteDocument(bank, MENTAL_MODEL + row["id"], [], row["name"])
            for row in await self._generated.of_bank(bank)
            if (location and location.bank == bank and location.holds_alone(row))
            or (holds and any(holds(row[field] or "") for field in ("id", "name", "source_query")))
        ]

    async def _facts_by_document(self, bank: str) -> defaultdict[str, list[Json]]:
        facts = defaultdict(list)
        for state, kind in product(SERVER_STATES, FACT_TYPES):
            async for row in self._banks.memories(BankLocation(bank, "everything"), state=state, type=kind):
                facts[row.get("document_id") or ""].append(row)
        return facts


def _as_fact(item: Json, operation: Json) -> Json:
    fields = {"id": "", "type": "world", "text": item["content"], "mentioned_at": operation["created_at"]}
    return fields | {"tags": item.get("tags"), "metadata": item.get("metadata")}


def _records(rows: Sequence[Json], tiers: Tiers) -> list[StoredMemory]:
    records = []
    for row in rows:
        location = next((location for location in tiers if location.holds(row)), next(iter(tiers)))
        if (one := memory_of(row, location)).text:
            records.append(StoredMemory(one.id, tiers[location], one.text, one.type, "active", one.time, one.source))
    return records
