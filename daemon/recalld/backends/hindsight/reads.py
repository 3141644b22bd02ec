"""Recall and reflect, within a scope and no further."""

import asyncio
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from itertools import chain, zip_longest
from typing import NamedTuple

from more_itertools import unique_everseen

from recalld.backends.digest import digest_of, evidence_for
from recalld.backends.hindsight import ledger
from recalld.backends.hindsight.banks import BankLocation, BankScope, filter_of
from recalld.backends.hindsight.client import Json
from recalld.backends.hindsight.documents import Said, memory_of, messages_in
from recalld.backends.hindsight.facts import ServerFacts
from recalld.backends.hindsight.part import ServerAccess, ServerPart
from recalld.backends.hindsight.turns import as_judged, with_turns_shortened
from recalld.client import redact
from recalld.errors import NotFound
from recalld.language.terms import has_words
from recalld.memory import ended_rules
from recalld.memory.corrections import Corrections, JudgedText
from recalld.memory.summaries import Reflection
from recalld.memory.types import FACT_TYPES, GLOBAL, Match, Memory, Query, origin_of
from recalld.ranking.server_results import MOST_ENCODED, candidates_of, judged
from recalld.search.semantic import Semantic

_MOST_SOURCES = 20
_TURNS_OF_A_FILE = 4
_MOST_TURNS_FETCHED = 20
_TRIAL = "What was decided about this project?"


class _Result(NamedTuple):
    memory: Memory
    stored_text: str
    """With the marks of a transcript, and not masked."""
    turn: str

    def messages(self) -> list[Said]:
        return messages_in(redact(self.stored_text))


class ServerReader(ServerPart):
    """The searches and questions that are put to a server."""

    def __init__(self, access: ServerAccess, facts: ServerFacts, semantic: Semantic, corrections: Corrections) -> None:
        super().__init__(access)
        self._facts = facts
        self._semantic = semantic
        self._corrections = corrections

    async def recall(self, query: Query) -> list[Match]:
        if not has_words(query.text):  # The server would refuse it.
            return []
        trial = partial(self._rankings, replace(query, text=_TRIAL))
        with self._breaker.asking("memories", trial) if query.for_block else nullcontext():
            rankings, of_files = await asyncio.gather(self._rankings(query), self._of_file_turns(query))
        wider, in_force = await self._corrections.for_query(query)
        results = (one for one in chain(*zip_longest(*rankings, of_files)) if one and _is_wanted(one, query))
        found = list(unique_everseen(results, lambda one: one.memory.id))
        with self._semantic.priority.foreground():
            matches = await asyncio.to_thread(self._judged, query, found[: max(wider.limit, MOST_ENCODED)])
        current = await self._corrections.applied(query, in_force, matches[: wider.limit])
        return [_ranked(match, rank) for rank, match in enumerate(current)]

    async def reflect(self, query: Query) -> Reflection:
        if not await self._client.has_llm():
            return await self._quote(query)
        scopes = await self._banks.scopes(query.project, query.scope)
        parts = [part for part in await asyncio.gather(*(self._ask(one, query) for one in scopes)) if part.sources]
        in_force = await self._corrections.in_force(query.project, GLOBAL)
        said = [JudgedText(part.answer, query.project.id) for part in parts]
        said += (JudgedText.found(source, query.project) for part in parts for source in part.sources)
        ended = any(ended_rules.stated_in(source, query.ended_rules) for part in parts for source in part.sources)
        if ended or await asyncio.to_thread(any, map(in_force.outdates, said)):  # The server knows of neither.
            return await self._quote(query)
        answers = [part.answer for part in parts]
        if len(parts) > 1:
            answers = [f"From this project:\n{answers[0]}", f"From the global tier:\n{answers[1]}"]
        return Reflection("\n\n".join(answers), [source for part in parts for source in part.sources], True)

    def _judged(self, query: Query, results: Sequence[_Result]) -> list[Match]:
        if not results:
            return []
        memories, messages = [one.memory for one in results], {one.memory.id: one.messages() for one in results}
        found = candidates_of(query, [as_judged(one, messages[one.id]) for one in memories], self._semantic.encoder)
        found.edits_a_named_file[:] = [one.turn in query.file_turns for one in results]
        turns = {one.memory.id: one.turn for one in results}
        matches = [replace(match, turn=turns[match.memory.id]) for match in judged(found, memories)]
        return with_turns_shortened(matches, messages, query.text)

    async def _of_file_turns(self, query: Query) -> list[_Result]:
        """The server knows nothing of files, so their latest turns are fetched by name."""
        if not query.file_turns:
            return []
        location = await self._banks.to_read(query.project)
        turns = query.file_turns[: query.limit if query.only_file_turns else _TURNS_OF_A_FILE]
        documents = await self._db.read(ledger.of_turns, location.bank, turns[:_MOST_TURNS_FETCHED])
        fetched = await asyncio.gather(*(self._facts.of_document(location, document) for document in documents))
        results = (_result(row, location) for row in chain(*fetched))
        return [one for one in results if one.memory.text and one.memory.type in query.types]

    async def _quote(self, query: Query) -> Reflection:
        return digest_of(evidence_for(query.text, await self.recall(replace(query, in_threads=True))))

    async def _rankings(self, query: Query) -> list[list[_Result]]:
        scopes = await self._banks.scopes(query.project, query.scope)
        return await asyncio.gather(*(self._search(scope, query) for scope in scopes))

    async def _search(self, scope: BankScope, query: Query) -> list[_Result]:
        settings = self._client.settings
        body = filter_of(scope) | {
            "query": query.text,
            "types": list(settings.types if query.types == FACT_TYPES else query.types),
            "budget": settings.budget if query.budget == "mid" else query.budget,
            "max_tokens": settings.max_tokens,
            "query_timestamp": query.as_of.isoformat(),
            "include": {"entities": None},  # They come by default, at the cost of a query.
        }
        try:
            rows = (await self._client.call("POST", scope[0].route("memories", "recall"), body))["results"]
        except NotFound:  # Nothing has been written to the bank.
            return []
        rows = await self._facts.attributed(rows)
        located = ((row, next((one for one in scope if one.holds(row)), None)) for row in rows)
        results = (_result(row, location) for row, location in located if location)
        return [one for one in results if one.memory.text]

    async def _ask(self, scope: BankScope, query: Query) -> Reflection:
        body = filter_of(scope) | {
            "query": query.text,
            "budget": self._client.settings.reflect_budget,
            "include": {"facts": {}},
            "exclude_mental_models": True,  # An untagged one may be built from other projects' facts.
        }
        reply = await self._client.call("POST", scope[0].route("reflect"), body, slow=True)
        grounds = (reply.get("based_on") or {}).get("memories") or []
        cited = [row["id"] for row in grounds if row.get("id")][:_MOST_SOURCES]
        sources = [memory_of(row, one) for one in scope for row in await self._facts.rows(one, cited)]
        return Reflection(redact(reply["text"]), [*map(_masked, sources)], True)


def _masked(memory: Memory) -> Memory:
    """The server keeps what it was sent, by other clients and under earlier rules."""
    return memory.model_copy(update={"text": redact(memory.text)})


def _result(row: Json, location: BankLocation) -> _Result:
    return _Result(_masked(memory_of(row, location)), row["text"], origin_of(row.get("document_id") or ""))


def _is_wanted(result: _Result, query: Query) -> bool:
    epoch = result.memory.time.timestamp()
    return query.admits(result.turn, epoch) and not query.has_in_view(result.memory.source.session, epoch)


def _ranked(match: Match, rank: int) -> Match:
    return replace(match, memory=match.memory.model_copy(update={"score": round(1 / (rank + 1), 4)}))
