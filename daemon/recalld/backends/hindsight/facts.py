"""List and curate the memories in the banks."""

from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager
from typing import get_args

from recalld.backends.hindsight import ledger
from recalld.backends.hindsight.banks import OWN_TAGS, BankLocation, Banks
from recalld.backends.hindsight.client import Json, ServerClient
from recalld.backends.hindsight.documents import marker_context, memory_of, readable
from recalld.backends.hindsight.mirror import Mirror
from recalld.backends.hindsight.summaries import Generated
from recalld.errors import Invalid, NotFound
from recalld.memory.facts import MemoryPage, MemoryState, Retirement, Selection, StoredMemory
from recalld.memory.summaries import PAGE_LINK
from recalld.memory.types import Project
from recalld.store.database import Database

_PAGE = 500
_MOST_FETCHED_SINGLY = 200
_SERVER_STATES = ("valid", "invalidated")
_RETIRED: dict[str, MemoryState] = {state: state for state in get_args(MemoryState) if state != "active"}


class ServerFacts:
    def __init__(self, db: Database, client: ServerClient, banks: Banks, generated: Generated, mirror: Mirror) -> None:
        self._db = db
        self._client = client
        self._banks = banks
        self._generated = generated
        self._mirror = mirror

    @property
    def prunes_unasked(self) -> bool:
        return self._client.settings.nightly_prune

    async def get(self, tier: Project, ids: Sequence[str]) -> list[StoredMemory]:
        place = await self._banks.to_read(tier)
        return [_record(row, place, tier) for row in await self.rows(place, ids)]

    async def rows(self, place: BankLocation, ids: Sequence[str]) -> list[Json]:
        if len(wanted := set(ids)) > _MOST_FETCHED_SINGLY:
            path = place.route("memories", "list")
            lists = (self._client.rows(path, page=_PAGE, state=state, **place.filter) for state in _SERVER_STATES)
            return [row for listed in lists async for row in listed if row["id"] in wanted and place.holds(row)]
        rows = []
        for memory in dict.fromkeys(ids):
            try:
                rows.append(await self._client.get(place.route("memories", memory)))
            except (NotFound, Invalid):  # An id that is no UUID is refused.
                continue
        return [row for row in rows if place.holds(row)]

    async def of_document(self, place: BankLocation, document: str, state: str = "valid") -> list[Json]:
        rows = self._client.rows(place.route("memories", "list"), page=_PAGE, document_id=document, state=state)
        return sorted([row async for row in rows if place.holds(row)], key=_order_in_document)

    async def listing(self, selection: Selection, limit: int, offset: int = 0) -> MemoryPage:
        records: list[StoredMemory] = []
        if selection.containing or selection.states != ("active",) or self._mirror.wanted:
            records = [record async for batch in self.scan(selection) for record in batch]
            total = len(records)
        else:  # The server can apply every condition, and so can count.
            total = 0
            for place, tier in (await self._places(selection)).items():
                for query in _queries(selection, place):
                    page = await self._client.find(place.route("memories", "list"), limit=offset + limit, **query)
                    total += page.get("total", 0)
                    records += [_record(row, place, tier) for row in page.get("items", []) if place.holds(row)]
        records.sort(key=lambda record: record.time, reverse=True)
        return MemoryPage(total, records[offset : offset + limit])

    async def scan(self, selection: Selection) -> AsyncIterator[list[StoredMemory]]:
        for place, tier in (await self._places(selection)).items():
            for query in _queries(selection, place):
                # All are read first, since a caller that retires some would shift the pages.
                rows = self._client.rows(place.route("memories", "list"), page=_PAGE, **query)
                found = {row["id"]: row async for row in rows if place.holds(row) and _has(row, selection.containing)}
                records = [_record(row, place, tier) for row in found.values()]
                if records := [record for record in records if record.state in selection.states]:
                    yield records

    async def conversation(self, record: StoredMemory, around: int) -> list[StoredMemory]:
        if not record.document:
            return [record]
        place = await self._banks.to_read(record.project)
        documents = await self._db.read(ledger.of_session, place.bank, record.source.session or "")
        nearby = _around(documents, record.document, around) if record.document in documents else [record.document]
        records = [_record(row, place, record.project) for one in nearby for row in await self.of_document(place, one)]
        by_id = {other.id: other for other in records}
        return [by_id[one] for one in _around(list(by_id), record.id, around)] if record.id in by_id else [record]

    async def repeats(self, fact: StoredMemory) -> list[str]:
        """The server folds none. They are withheld, as any restatement is."""
        return []

    async def retired_with(self, fact: StoredMemory) -> list[str]:
        return []

    async def retire(self, tier: Project, ids: Sequence[str], state: Retirement, reason: str) -> None:
        place = await self._banks.to_read(tier)
        await self.invalidate(place, await self.rows(place, ids), state, reason)

    async def invalidate(self, place: BankLocation, rows: Sequence[Json], state: MemoryState, reason: str) -> None:
        # What a duplicate said still holds, so a prune does not set the server's LLM to rewriting models.
        async with self.changing(place, [] if state == "pruned" else [row["id"] for row in rows]):
            for row in rows:
                await self._patch(place, row, {"state": "invalidated", "reason": f"{state}: {reason}"})

    async def restore(self, tier: Project, ids: Sequence[str]) -> None:
        place = await self._banks.to_read(tier)
        async with self.changing(place, []):
            for row in await self.rows(place, ids):
                await self._patch(place, row, {"state": "valid"})
                if place.tags and row.get("document_id"):  # It comes back with the scope that it was retired with.
                    body = {"observation_scopes": OWN_TAGS}
                    await self._client.call("PATCH", place.route("documents", row["document_id"]), body)

    async def correct(self, tier: Project, fact: str, text: str, *, with_repeats: bool = True) -> None:
        place = await self._banks.to_read(tier)
        for row in await self.rows(place, [fact]):
            async with self.changing(place, [fact]):
                await self._patch(place, row, {"text": text})

    async def derive_again(self, tier: Project, ids: Sequence[str]) -> None:
        """The server would derive the same from them again, so its lines are judged as they are read."""

    @asynccontextmanager
    async def changing(self, place: BankLocation, facts: Sequence[str]) -> AsyncIterator[None]:
        """The server drops the observations of a changed fact, but leaves the models that rest on either."""
        models = []
        if changed := set(facts):
            path = place.route("memories", "list")
            observations = self._client.rows(path, page=_PAGE, type="observation", **place.filter)
            derived = {row["id"] async for row in observations if changed.intersection(row["source_memory_ids"])}
            models = await self._generated.citing(place.bank, changed | derived)
        for model in models:
            await self._generated.clear(place.bank, model)
        yield
        for model in models:
            await self._generated.queue_refresh(place.bank, model)
        if place.tier == "global":
            self._mirror.wake()

    async def _patch(self, place: BankLocation, row: Json, body: Json) -> None:
        await self._client.call("PATCH", place.route("memories", row["id"]), body)

    async def _places(self, selection: Selection) -> dict[BankLocation, Project]:
        if selection.tier is None:
            return await self._banks.every_tier()
        return {await self._banks.to_read(selection.tier): selection.tier}


def _queries(selection: Selection, place: BankLocation) -> Iterator[Json]:
    query = dict(place.filter)
    if (text := selection.containing) and "\\" not in text:  # The server takes it as an SQL pattern.
        query["q"] = PAGE_LINK.findall(text)[0] if marker_context(text) else text
    for name, time in (("start_date", selection.since), ("end_date", selection.before)):
        if time:
            query |= {name: time.isoformat(), "time_field": "mentioned_at"}
    for state in sorted({"valid" if state == "active" else "invalidated" for state in selection.states}):
        yield from (query | {"type": kind, "state": state} for kind in dict.fromkeys(selection.types))


def _has(row: Json, text: str) -> bool:
    reworded_marker = row["context"] and row["context"] == marker_context(text) and not marker_context(row["text"])
    return bool(reworded_marker) or text.casefold() in readable(row["text"]).casefold()


def _record(row: Json, place: BankLocation, tier: Project) -> StoredMemory:
    memory = memory_of(row, place)
    retired = _RETIRED.get((row.get("invalidation_reason") or "").partition(":")[0], "retracted")
    return StoredMemory(
        id=memory.id,
        project=tier,
        text=memory.text,
        type=memory.type,
        state=retired if row.get("state") == "invalidated" else "active",
        time=memory.time,
        source=memory.source,
        document=row.get("document_id"),
        sources=tuple(row.get("source_memory_ids") or ()),
    )


def _order_in_document(row: Json) -> tuple[int, str, str]:
    chunk = row.get("chunk_id") or ""  # It ends in the chunk's number.
    return len(chunk), chunk, row.get("mentioned_at") or ""


def _around(items: list[str], item: str, around: int) -> list[str]:
    at = items.index(item)
    return items[max(at - around, 0) : at + around + 1]
