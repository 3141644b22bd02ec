"""Find what the server holds of something that is to be forgotten. Nothing is changed here."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from itertools import product

from recalld.backends.hindsight import ledger, mirror, operations
from recalld.backends.hindsight.banks import BankLocation, Banks
from recalld.backends.hindsight.client import Json, ServerClient, route
from recalld.backends.hindsight.documents import memory_of, session_of
from recalld.backends.hindsight.summaries import Generated
from recalld.memory.erasure import RemoteDocument, Sought
from recalld.memory.facts import StoredMemory
from recalld.memory.types import FACT_TYPES, Project
from recalld.store.database import Database

MODEL = "/mental-models/"
"""Before an id, says that it is a model's or a page's rather than a document's."""
_PAGE = 500
_READS_AT_ONCE = 8

Tiers = Mapping[BankLocation, Project]


class ErasureSearch:
    def __init__(self, db: Database, client: ServerClient, banks: Banks, generated: Generated) -> None:
        self._db = db
        self._client = client
        self._banks = banks
        self._generated = generated

    async def find(self, sought: Sought) -> list[RemoteDocument]:
        by_bank: dict[str, dict[BankLocation, Project]] = defaultdict(dict)
        for place, tier in (await self._banks.every_tier()).items():
            by_bank[place.bank][place] = tier
        found: list[RemoteDocument] = []
        for bank, tiers in by_bank.items():
            # In this order, so that a write which lands meanwhile is seen as the one or the other.
            unstored = await self._unstored(bank, tiers, sought)
            found += {one.id: one for one in (*unstored, *await self._stored(bank, tiers, sought))}.values()
            found += await self._summaries(bank, sought)
        return found

    async def _stored(self, bank: str, tiers: Tiers, sought: Sought) -> list[RemoteDocument]:
        listed = {row["id"]: row async for row in self._client.rows(route(bank, "documents"), page=_PAGE)}
        meant = await self._named(bank, list(listed.values()), sought)
        if not (meant or sought.holds):
            return []
        facts = await self._facts_by_document(bank)
        if holds := sought.holds:
            meant |= await asyncio.to_thread(
                lambda: {one for one, rows in facts.items() if any(holds(row["text"]) for row in rows)}
            )
            meant |= await self._holding(bank, [one for one in listed if one not in meant], holds)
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
        place = None
        if sought.project:
            ids |= set(await self._db.read(ledger.of_project, bank, sought.project.id))
            place = await self._banks.to_read(sought.project)
        return {
            row["id"]
            for row in documents
            if row["id"] in ids
            or row["id"].startswith(copies)
            or session_of(row) in sought.sessions
            or (place and place.bank == bank and place.holds_alone(row))
        }

    async def _summaries(self, bank: str, sought: Sought) -> list[RemoteDocument]:
        """Those that go whole. One that only rests on a forgotten fact is written anew instead."""
        place, holds = await self._banks.to_read(sought.project) if sought.project else None, sought.holds
        return [
            RemoteDocument(bank, MODEL + row["id"], [], row["name"])
            for row in await self._generated.of_bank(bank)
            if (place and place.bank == bank and place.holds_alone(row))
            or (holds and any(holds(row[field] or "") for field in ("id", "name", "source_query")))
        ]

    async def _holding(self, bank: str, documents: Sequence[str], holds: Callable[[str], bool]) -> set[str]:
        """The server keeps each original, whatever its LLM made of it. Its own search would miss a wrapped line."""
        found = set()
        for start in range(0, len(documents), _READS_AT_ONCE):
            batch = documents[start : start + _READS_AT_ONCE]
            rows = await asyncio.gather(*(self._client.find(route(bank, "documents", one)) for one in batch))
            found |= {row["id"] for row in rows if await asyncio.to_thread(holds, row.get("original_text") or "")}
        return found

    async def _facts_by_document(self, bank: str) -> defaultdict[str, list[Json]]:
        facts = defaultdict(list)
        for state, kind in product(("valid", "invalidated"), FACT_TYPES):
            async for row in self._client.rows(route(bank, "memories", "list"), page=_PAGE, state=state, type=kind):
                facts[row.get("document_id") or ""].append(row)
        return facts


def _as_fact(item: Json, operation: Json) -> Json:
    fields = {"id": "", "type": "world", "text": item["content"], "mentioned_at": operation["created_at"]}
    return fields | {"tags": item.get("tags"), "metadata": item.get("metadata")}


def _records(rows: Sequence[Json], tiers: Tiers) -> list[StoredMemory]:
    records = []
    for row in rows:
        place = next((place for place in tiers if place.holds(row)), next(iter(tiers)))
        if (one := memory_of(row, place)).text:
            records.append(StoredMemory(one.id, tiers[place], one.text, one.type, "active", one.time, one.source))
    return records
