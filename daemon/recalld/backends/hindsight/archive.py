"""Read the banks in bulk, and add to them. The server takes documents, and makes its own facts of them."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import islice
from typing import get_args

from recalld.backends.hindsight import ledger
from recalld.backends.hindsight.banks import BankLocation, Banks
from recalld.backends.hindsight.client import Json, ServerClient
from recalld.backends.hindsight.documents import memory_of
from recalld.backends.hindsight.facts import ServerFacts
from recalld.backends.hindsight.spill import DocumentSpill
from recalld.memory import transcript
from recalld.memory.archive import Added, Bundle, Fact, Observation
from recalld.memory.backend import Backend
from recalld.memory.facts import MemoryState, Selection
from recalld.memory.summaries import Recipe
from recalld.memory.types import FACT_TYPES, Document, MemoryType, Message, Project, Role
from recalld.store.database import Connection, Database

_PAGE = 500
_LOOKS_AT_ONCE = 8
# The server can retire only what it has made of a whole text, so a retired fact is a document of its own.
_APART = "~retired-"
_TYPES: dict[Role, MemoryType] = {"user": "world", "assistant": "experience"}
_STATES: dict[str, MemoryState] = {state: state for state in get_args(MemoryState) if state not in ("active", "repeat")}


class ServerArchive:
    def __init__(self, db: Database, client: ServerClient, banks: Banks, facts: ServerFacts, backend: Backend) -> None:
        self._db = db
        self._client = client
        self._banks = banks
        self._facts = facts
        self._backend = backend

    async def tiers(self) -> list[Project]:
        return list((await self._banks.every_tier()).values())

    async def bundles(self) -> AsyncIterator[list[Bundle]]:
        for place, tier in (await self._banks.every_tier()).items():
            with closing(DocumentSpill()) as sorter:
                await self._gather(place, sorter)
                bundles = _bundles(sorter.documents(), place, tier)
                while some := await asyncio.to_thread(list, islice(bundles, _PAGE)):
                    yield some

    async def observations(self) -> AsyncIterator[list[Observation]]:
        for place, tier in (await self._banks.every_tier()).items():
            async for records in self._facts.scan(Selection(tier, ("observation",))):
                cited = await self._facts.rows(place, [source for one in records for source in one.sources])
                ids = await asyncio.to_thread(_ids_of_pieces, cited, place)
                yield [
                    Observation(tier, one.text, one.time, [piece for id_ in one.sources for piece in ids.get(id_, [])])
                    for one in records
                ]

    async def add(self, bundles: Sequence[Bundle], added: Added) -> None:
        by_project: dict[Project, dict[str, Bundle]] = defaultdict(dict)
        for bundle in bundles:
            by_project[bundle.project].setdefault(bundle.document, bundle)
        for project, own in by_project.items():
            place = await self._banks.to_write(project)
            if missing := await self._missing(place, list(own.values())):
                await self._db.write(_begin, place.bank, missing)
                await self._backend.retain([document for bundle in missing for document in _documents(bundle)])
                ids = await self._retire(place, missing) | await self._find_again(place, missing)
                await self._db.write(_complete, place.bank, missing, ids, added)

    async def add_observations(self, observations: Sequence[Observation]) -> int:
        return 0

    async def add_page(self, tier: Project, page: str, recipe: Recipe, folder: str) -> str:
        return await self._backend.pages.create(tier, recipe, folder)

    async def _gather(self, place: BankLocation, sorter: DocumentSpill) -> None:
        page: list[tuple[str, Json]] = []
        for state in ("valid", "invalidated"):
            async for row in self._client.rows(
                place.route("memories", "list"), page=_PAGE, state=state, **place.filter
            ):
                if place.holds(row) and row["fact_type"] in FACT_TYPES:
                    page.append(((row.get("document_id") or row["id"]).partition(_APART)[0], row))
                if len(page) == _PAGE:
                    await asyncio.to_thread(sorter.add, page)
                    page = []
        await asyncio.to_thread(sorter.add, page)

    async def _missing(self, place: BankLocation, bundles: Sequence[Bundle]) -> list[Bundle]:
        begun = await self._db.read(_begun, place.bank)
        turns = asyncio.Semaphore(_LOOKS_AT_ONCE)

        async def is_there(bundle: Bundle) -> bool:
            async with turns:
                for document in dict.fromkeys([bundle.document, _documents(bundle)[0].id]):
                    if await self._client.find(place.route("documents", document)):
                        return True
            return False

        fresh = [bundle for bundle in bundles if bundle.document not in begun]
        there = await asyncio.gather(*map(is_there, fresh))
        held = {bundle.document for bundle, found in zip(fresh, there, strict=True) if found}
        return [bundle for bundle in bundles if bundle.document not in held]

    async def _retire(self, place: BankLocation, bundles: Sequence[Bundle]) -> dict[str, str]:
        """Gives the server's id for each retired fact."""
        ids: dict[str, str] = {}
        by_state: dict[MemoryState, list[Json]] = defaultdict(list)
        for bundle in bundles:
            for fact in filter(_is_retired, bundle.facts):
                valid = await self._facts.of_document(place, _apart(bundle, fact))
                by_state[fact.state] += valid
                if rows := valid or await self._facts.of_document(place, _apart(bundle, fact), "invalidated"):
                    ids[fact.id] = rows[0]["id"]
        for state, rows in by_state.items():
            await self._facts.invalidate(place, rows, state, "before it was imported")
        return ids

    async def _find_again(self, place: BankLocation, bundles: Sequence[Bundle]) -> dict[str, str]:
        """For each active fact with a history, the server's fact that holds its text, or its document's first."""
        ids = {}
        for bundle in bundles:
            for fact in bundle.facts:
                wanted = fact.has_history and not _is_retired(fact)
                if wanted and (rows := await self._facts.of_document(place, bundle.document)):
                    ids[fact.id] = next((row for row in rows if fact.text in row["text"]), rows[0])["id"]
        return ids


def _is_retired(fact: Fact) -> bool:
    return fact.state in _STATES


def _apart(bundle: Bundle, fact: Fact) -> str:
    return f"{bundle.document}{_APART}{fact.id}"


def _documents(bundle: Bundle) -> list[Document]:
    parts: dict[str, list[Message]] = defaultdict(list)
    for fact in bundle.facts:
        messages = parts[_apart(bundle, fact) if _is_retired(fact) else bundle.document]
        if fact.passage and messages and (messages[-1].role, messages[-1].event) == (fact.role, fact.event):
            messages[-1] = replace(messages[-1], text=f"{messages[-1].text}\n{fact.text}")
        else:
            messages.append(Message(fact.text, fact.type, fact.time, fact.role, fact.speaker, fact.event))
    origin = (bundle.harness, bundle.session, bundle.turn)
    return [Document(name, bundle.project, tuple(messages), *origin) for name, messages in parts.items()]


def _begun(db: Connection, bank: str) -> set[str]:
    return {row[0] for row in db.execute("SELECT document FROM hindsight_imports WHERE bank = ?", (bank,))}


def _begin(db: Connection, bank: str, bundles: Sequence[Bundle]) -> None:
    for bundle in bundles:
        if db.execute("INSERT OR IGNORE INTO hindsight_imports VALUES (?, ?)", (bank, bundle.document)).rowcount:
            # The server lacks it. If the ledger says otherwise, the bank has been emptied since.
            sent = ledger.carriers(db, bank, [document.id for document in _documents(bundle)])
            ledger.drop(db, bank, [document for document, operation in sent.items() if operation is None])


def _complete(db: Connection, bank: str, bundles: Sequence[Bundle], ids: Mapping[str, str], added: Added) -> None:
    for bundle in bundles:
        if db.execute(
            "DELETE FROM hindsight_imports WHERE bank = ? AND document = ?", (bank, bundle.document)
        ).rowcount:
            added(db, bundle, ids)


def _bundles(documents: Iterable[tuple[str, list[Json]]], place: BankLocation, tier: Project) -> Iterator[Bundle]:
    for document, rows in documents:
        rows.sort(key=lambda row: (len(chunk := row.get("chunk_id") or ""), chunk))
        if facts := sorted(_facts_of(rows, place), key=lambda fact: fact.time):
            yield Bundle(document, tier, facts, session=memory_of(rows[0], place).source.session)


def _facts_of(rows: Sequence[Json], place: BankLocation) -> Iterator[Fact]:
    """A chunk of a transcript is taken apart into its messages, of which the first may have begun in the last chunk."""
    last: Fact | None = None
    for row in rows:
        memory = memory_of(row, place)
        retired = _STATES.get((row.get("invalidation_reason") or "").partition(":")[0], "retracted")
        state = retired if row.get("state") == "invalidated" else "active"
        for number, said in enumerate(transcript.split(row["text"])):
            fact = Fact(
                f"{memory.id}.{number}" if number else memory.id,
                said.text,
                _TYPES[said.role] if said.role else memory.type,
                state,
                said.time or memory.time,
                said.role,
                event=memory.source.event,
            )
            if last and last.role and not said.role:
                fact = replace(last, id=fact.id, text=fact.text, state=state, passage=last.passage + 1)
            yield (last := fact)


def _ids_of_pieces(rows: Sequence[Json], place: BankLocation) -> dict[str, list[str]]:
    return {row["id"]: [fact.id for fact in _facts_of([row], place)] for row in rows}
