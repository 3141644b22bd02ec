"""Read the banks in bulk, and add to them. The server takes documents, and makes its own facts of them."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import islice
from operator import attrgetter

from more_itertools import map_reduce, unique_everseen

from recalld.backends.hindsight import ledger
from recalld.backends.hindsight.authors import attribution
from recalld.backends.hindsight.banks import PAGE, SERVER_STATES, BankLocation
from recalld.backends.hindsight.client import Json
from recalld.backends.hindsight.documents import RETIRED, chunk_order, memory_of, state_of
from recalld.backends.hindsight.facts import ServerFacts
from recalld.backends.hindsight.part import ServerAccess, ServerPart
from recalld.backends.hindsight.spill import DocumentSpill
from recalld.memory import transcript
from recalld.memory.archive import Added, Bundle, Fact, Observation
from recalld.memory.backend import Backend
from recalld.memory.facts import MemoryState, Selection
from recalld.memory.summaries import Recipe
from recalld.memory.types import FACT_TYPES, Document, MemoryType, Message, Project, Role
from recalld.store.database import Connection, first_column

# The server can retire only what it has made of a whole text, so a retired fact is a document of its own.
_APART = "~retired-"
_BEGUN = "SELECT document FROM hindsight_imports WHERE bank = ?"
_ORIGIN = attrgetter("role", "speaker", "event", "author", "pasted")
_TYPES: dict[Role, MemoryType] = {"user": "world", "assistant": "experience"}


class ServerArchive(ServerPart):
    """The export and import of a server's memories."""

    def __init__(self, access: ServerAccess, facts: ServerFacts, backend: Backend) -> None:
        super().__init__(access)
        self._facts = facts
        self._backend = backend

    async def tiers(self) -> list[Project]:
        return list((await self._banks.every_tier()).values())

    async def bundles(self) -> AsyncIterator[list[Bundle]]:
        for location, tier in (await self._banks.every_tier()).items():
            with closing(DocumentSpill()) as spill:
                await self._gather(location, spill)
                bundles = _bundles(spill.documents(), location, tier)
                while some := await asyncio.to_thread(list, islice(bundles, PAGE)):
                    yield some

    async def own_bundles(self) -> AsyncIterator[list[Bundle]]:
        if sent := set(await self._db.read(first_column, "SELECT document FROM hindsight_documents")):
            async for bundles in self.bundles():
                yield [bundle for bundle in bundles if bundle.document in sent]

    async def observations(self) -> AsyncIterator[list[Observation]]:
        for location, tier in (await self._banks.every_tier()).items():
            async for records in self._facts.scan(Selection(tier, ("observation",))):
                cited = await self._facts.rows(location, [source for one in records for source in one.sources])
                ids = await asyncio.to_thread(_ids_of_pieces, cited, location)
                yield [
                    Observation(tier, one.text, one.time, [piece for id_ in one.sources for piece in ids.get(id_, [])])
                    for one in records
                ]

    async def add(self, bundles: Sequence[Bundle], added: Added) -> None:
        for project, own in map_reduce(bundles, lambda bundle: bundle.project).items():
            location = await self._banks.to_write(project)
            if missing := await self._missing(location, list(unique_everseen(own, lambda bundle: bundle.document))):
                await self._db.write(_begin, location.bank, missing)
                await self._backend.retain([document for bundle in missing for document in _documents(bundle)])
                ids = await self._retire(location, missing) | await self._find_again(location, missing)
                await self._db.write(_complete, location.bank, missing, ids, added)

    async def add_page(self, tier: Project, page: str, recipe: Recipe, folder: str) -> str:
        return await self._backend.pages.create(tier, recipe, folder)

    async def _gather(self, location: BankLocation, spill: DocumentSpill) -> None:
        page: list[Json] = []
        for state in SERVER_STATES:
            async for row in self._banks.memories(location, state=state):
                if row["fact_type"] in FACT_TYPES:
                    page.append(row)
                if len(page) == PAGE:
                    await self._spill(page, spill)
                    page = []
        await self._spill(page, spill)

    async def _spill(self, rows: list[Json], spill: DocumentSpill) -> None:
        rows = await self._facts.attributed(rows)
        filed = [((row.get("document_id") or row["id"]).partition(_APART)[0], row) for row in rows]
        await asyncio.to_thread(spill.add, filed)

    async def _missing(self, location: BankLocation, bundles: Sequence[Bundle]) -> list[Bundle]:
        begun = set(await self._db.read(first_column, _BEGUN, location.bank))
        fresh = [bundle for bundle in bundles if bundle.document not in begun]
        owners = {name: one.document for one in fresh for name in (one.document, _documents(one)[0].id)}
        held = {owners[row["id"]] async for row in self._client.documents(location.bank, list(owners))}
        return [bundle for bundle in bundles if bundle.document not in held]

    async def _retire(self, location: BankLocation, bundles: Sequence[Bundle]) -> dict[str, str]:
        """Gives the server's id for each retired fact."""
        ids: dict[str, str] = {}
        by_state: dict[MemoryState, list[Json]] = defaultdict(list)
        for bundle in bundles:
            for fact in (fact for fact in bundle.facts if fact.state in RETIRED):
                valid = await self._facts.of_document(location, _apart(bundle, fact))
                by_state[fact.state] += valid
                if rows := valid or await self._facts.of_document(location, _apart(bundle, fact), "invalidated"):
                    ids[fact.id] = rows[0]["id"]
        for state, rows in by_state.items():
            await self._facts.invalidate(location, rows, state, "before it was imported")
        return ids

    async def _find_again(self, location: BankLocation, bundles: Sequence[Bundle]) -> dict[str, str]:
        """For each active fact with a history, the server's fact that holds its text, or its document's first."""
        ids = {}
        for bundle in bundles:
            for fact in bundle.facts:
                wanted = fact.has_history and fact.state not in RETIRED
                if wanted and (rows := await self._facts.of_document(location, bundle.document)):
                    ids[fact.id] = next((row for row in rows if fact.text in row["text"]), rows[0])["id"]
        return ids


def _apart(bundle: Bundle, fact: Fact) -> str:
    return f"{bundle.document}{_APART}{fact.id}"


def _documents(bundle: Bundle) -> list[Document]:
    parts: dict[str, list[Message]] = defaultdict(list)
    for fact in bundle.facts:
        messages = parts[_apart(bundle, fact) if fact.state in RETIRED else bundle.document]
        if fact.passage and messages and _ORIGIN(messages[-1]) == _ORIGIN(fact):
            messages[-1] = replace(messages[-1], text=f"{messages[-1].text}\n{fact.text}")
        else:
            messages.append(Message(fact.text, fact.type, fact.time, *_ORIGIN(fact)))
    origin = (bundle.harness, bundle.session, bundle.turn)
    return [Document(name, bundle.project, tuple(messages), *origin) for name, messages in parts.items()]


def _begin(db: Connection, bank: str, bundles: Sequence[Bundle]) -> None:
    for bundle in bundles:
        if db.execute("INSERT OR IGNORE INTO hindsight_imports VALUES (?, ?)", (bank, bundle.document)).rowcount:
            # The server lacks it. If the ledger says otherwise, the bank has been emptied since.
            sent = ledger.carriers(db, bank, [document.id for document in _documents(bundle)])
            ledger.drop(db, bank, [document for document, operation in sent.items() if operation is None])


def _complete(db: Connection, bank: str, bundles: Sequence[Bundle], ids: Mapping[str, str], added: Added) -> None:
    end = "DELETE FROM hindsight_imports WHERE bank = ? AND document = ?"
    for bundle in bundles:
        if db.execute(end, (bank, bundle.document)).rowcount:
            added(db, bundle, ids)


def _bundles(documents: Iterable[tuple[str, list[Json]]], location: BankLocation, tier: Project) -> Iterator[Bundle]:
    for document, rows in documents:
        rows.sort(key=chunk_order)
        if facts := sorted(_facts_of(rows, location), key=lambda fact: fact.time):
            yield Bundle(document, tier, facts, session=memory_of(rows[0], location).source.session)


def _facts_of(rows: Sequence[Json], location: BankLocation) -> Iterator[Fact]:
    """A chunk of a transcript is taken apart into its messages, of which the first may have begun in the last chunk."""
    last: Fact | None = None
    frame: str | None = None
    for row in rows:
        memory, state = memory_of(row, location), state_of(row)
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
            frame = said.frame or frame
            author, pasted = attribution(row, [frame])
            yield (last := replace(fact, author=author, pasted=pasted))


def _ids_of_pieces(rows: Sequence[Json], location: BankLocation) -> dict[str, list[str]]:
    return {row["id"]: [fact.id for fact in _facts_of([row], location)] for row in rows}
