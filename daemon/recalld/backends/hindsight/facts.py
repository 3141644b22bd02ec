"""List and curate the memories in the banks."""

from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager

from recalld.backends.hindsight import ledger
from recalld.backends.hindsight.authors import note_corrections
from recalld.backends.hindsight.banks import PAGE, SERVER_STATES, BankLocation
from recalld.backends.hindsight.client import Json
from recalld.backends.hindsight.documents import chunk_order, marker_context, memory_of, readable, state_of
from recalld.backends.hindsight.mirror import Mirror
from recalld.backends.hindsight.part import ServerAccess, ServerPart
from recalld.errors import Invalid, NotFound
from recalld.memory.facts import MemoryPage, MemoryState, NewText, Retirement, Selection, StoredMemory
from recalld.memory.summaries import PAGE_LINK
from recalld.memory.types import Project
from recalld.store.database import Connection

_MOST_FETCHED_SINGLY = 200


class ServerFacts(ServerPart):
    """The facts and observations on a server."""

    def __init__(self, access: ServerAccess, mirror: Mirror) -> None:
        super().__init__(access)
        self._mirror = mirror

    @property
    def prunes_unasked(self) -> bool:
        return self._client.settings.nightly_prune

    async def get(self, tier: Project, ids: Sequence[str]) -> list[StoredMemory]:
        location = await self._banks.to_read(tier)
        return [_record(row, location, tier) for row in await self.rows(location, ids)]

    async def rows(self, location: BankLocation, ids: Sequence[str]) -> list[Json]:
        if len(wanted := set(ids)) > _MOST_FETCHED_SINGLY:
            lists = (self._banks.memories(location, state=state) for state in SERVER_STATES)
            return await self.attributed([row for listed in lists async for row in listed if row["id"] in wanted])
        rows = []
        for memory in dict.fromkeys(ids):
            try:
                rows.append(await self._client.get(location.route("memories", memory)))
            except (NotFound, Invalid):  # An id that is no UUID is refused.
                continue
        return await self.attributed([row for row in rows if location.holds(row)])

    async def attributed(self, rows: list[Json]) -> list[Json]:
        """The same rows, with what only this home knows of their authors in their metadata."""
        if rows:
            await self._db.read(_complete_metadata, rows)
        return rows

    async def of_document(self, location: BankLocation, document: str, state: str = "valid") -> list[Json]:
        rows = [row async for row in self._banks.memories(location, document_id=document, state=state)]
        return sorted(await self.attributed(rows), key=lambda row: (chunk_order(row), row.get("mentioned_at") or ""))

    async def listing(self, selection: Selection, limit: int, offset: int = 0) -> MemoryPage:
        records: list[StoredMemory] = []
        if selection.containing or selection.states != ("active",) or self._mirror.wanted:
            records = [record async for batch in self.scan(selection) for record in batch]
            total = len(records)
        else:  # The server can apply every condition, and so can count.
            total = 0
            for location, tier in (await self._locations(selection)).items():
                for query in _queries(selection, location):
                    page = await self._client.find(location.route("memories", "list"), limit=offset + limit, **query)
                    total += page.get("total", 0)
                    rows = await self.attributed([row for row in page.get("items", []) if location.holds(row)])
                    records += [_record(row, location, tier) for row in rows]
        records.sort(key=lambda record: record.time, reverse=True)
        return MemoryPage(total, records[offset : offset + limit])

    async def scan(self, selection: Selection) -> AsyncIterator[list[StoredMemory]]:
        for location, tier in (await self._locations(selection)).items():
            for query in _queries(selection, location):
                # All are read first, since a caller that retires some would shift the pages.
                rows = self._banks.memories(location, **query)
                found = {row["id"]: row async for row in rows if _has(row, selection.containing)}
                records = [_record(row, location, tier) for row in await self.attributed(list(found.values()))]
                if records := [record for record in records if record.state in selection.states]:
                    yield records

    async def conversation(self, record: StoredMemory, around: int) -> list[StoredMemory]:
        if not record.document:
            return [record]
        location = await self._banks.to_read(record.project)
        documents = await self._db.read(ledger.of_session, location.bank, record.source.session or "")
        nearby = _around(documents, record.document, around) if record.document in documents else [record.document]
        rows = [row for document in nearby for row in await self.of_document(location, document)]
        by_id = {row["id"]: _record(row, location, record.project) for row in rows}
        return [by_id[one] for one in _around(list(by_id), record.id, around)] if record.id in by_id else [record]

    async def repeats(self, fact: StoredMemory) -> list[str]:
        """The server folds none. They are withheld, as any restatement is."""
        return []

    async def retired_with(self, fact: StoredMemory) -> list[str]:
        return []

    async def retire(self, tier: Project, ids: Sequence[str], state: Retirement, reason: str) -> None:
        location = await self._banks.to_read(tier)
        await self.invalidate(location, await self.rows(location, ids), state, reason)

    async def invalidate(self, location: BankLocation, rows: Sequence[Json], state: MemoryState, reason: str) -> None:
        # What a duplicate said still holds, so a prune does not set the server's LLM to rewriting models.
        async with self.changing(location, [] if state == "pruned" else [row["id"] for row in rows]):
            for row in rows:
                await self._patch(location, row, {"state": "invalidated", "reason": f"{state}: {reason}"})

    async def restore(self, tier: Project, ids: Sequence[str]) -> None:
        location = await self._banks.to_read(tier)
        async with self.changing(location, []):
            for row in await self.rows(location, ids):
                await self._patch(location, row, {"state": "valid"})
                if location.tags and row.get("document_id"):  # It comes back with the scope that it was retired with.
                    await self._banks.rescope(location, row["document_id"])

    async def correct(self, tier: Project, fact: str, new: NewText, *, with_repeats: bool = True) -> None:
        location = await self._banks.to_read(tier)
        for row in await self.rows(location, [fact]):
            async with self.changing(location, [fact]):
                await self._patch(location, row, {"text": new.text})

    async def derive_again(self, tier: Project, ids: Sequence[str]) -> None:
        """The server would derive the same from them again, so its lines are judged as they are read."""

    @asynccontextmanager
    async def changing(self, location: BankLocation, facts: Sequence[str]) -> AsyncIterator[None]:
        """The server drops the observations of a changed fact, but leaves the models that rest on either."""
        models = []
        if changed := set(facts):
            path = location.route("memories", "list")
            observations = self._client.rows(path, page=PAGE, type="observation", **location.filter)
            derived = {row["id"] async for row in observations if changed.intersection(row["source_memory_ids"])}
            models = await self._generated.citing(location.bank, changed | derived)
        for model in models:
            await self._generated.clear(location.bank, model)
        yield
        for model in models:
            await self._generated.queue_refresh(location.bank, model)
        if location.tier == "global":
            self._mirror.wake()

    async def _patch(self, location: BankLocation, row: Json, body: Json) -> None:
        await self._client.call("PATCH", location.route("memories", row["id"]), body)

    async def _locations(self, selection: Selection) -> dict[BankLocation, Project]:
        if selection.tier is None:
            return await self._banks.every_tier()
        return {await self._banks.to_read(selection.tier): selection.tier}


def _complete_metadata(db: Connection, rows: Sequence[Json]) -> None:
    bare = [row for row in rows if not row.get("metadata") and row.get("document_id")]  # Now and then one comes so.
    sent = ledger.metadata(db, [row["document_id"] for row in bare])
    for row in bare:
        row["metadata"] = sent.get(row["document_id"])
    note_corrections(db, rows)


def _queries(selection: Selection, location: BankLocation) -> Iterator[Json]:
    query = dict(location.filter)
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


def _record(row: Json, location: BankLocation, tier: Project) -> StoredMemory:
    memory = memory_of(row, location)
    return StoredMemory(
        id=memory.id,
        project=tier,
        text=memory.text,
        type=memory.type,
        state=state_of(row),
        time=memory.time,
        source=memory.source,
        document=row.get("document_id"),
        sources=tuple(row.get("source_memory_ids") or ()),
        author=memory.author,
        pasted=memory.pasted,
    )


def _around(items: list[str], item: str, around: int) -> list[str]:
    at = items.index(item)
    return items[max(at - around, 0) : at + around + 1]
