"""Write the content of a model, a page or a reflection: quotations, or an LLM's statements that cite them."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from recalld.backends.digest import digest_of, evidence_for, is_evidence
from recalld.backends.embedded import observations, table
from recalld.client.limits import QUERY_CHARS, shorten
from recalld.language.passages import excerpt
from recalld.language.terms import index_terms
from recalld.memory.authors import author_of_rewording, caveat_of
from recalld.memory.block import BlockEntry, indented
from recalld.memory.fields import now
from recalld.memory.llm import BYTES_PER_TOKEN, Llm, LlmStatement
from recalld.memory.summaries import BUILT_IN_MODELS, Recipe, Reflection, SummaryContent, SummaryLine
from recalld.memory.types import Match, Memory, Project, Query
from recalld.ranking.scorer import SCORER
from recalld.store.database import Connection, Database

_MATCHES = 40
_QUOTE_CHARS = 320
_REFLECTION_TOKENS = 375
_THREAD_PARTS = 16
# While a built-in model keeps its question, it lists the tier's observations of these kinds.
KINDS_LISTED = {
    BUILT_IN_MODELS["global"]["user-preferences"].source_query: ("convention", "decision"),
    BUILT_IN_MODELS["project"]["project-conventions"].source_query: ("convention",),
    BUILT_IN_MODELS["project"]["project-decisions"].source_query: ("decision",),
}


@dataclass(frozen=True)
class CitedLine:
    """A line of a summary, with its evidence."""

    line: SummaryLine
    facts: tuple[Memory, ...]


@dataclass(frozen=True)
class SummaryText:
    """The lines that were written for a summary."""

    lines: Sequence[CitedLine]
    basis: str | None = None
    """Where an LLM was asked, a hash of what it was given."""


class SummaryWriter:
    """The writer of summaries and reflections, by quotation or through the LLM."""

    def __init__(self, db: Database, recall: Callable[[Query], Awaitable[list[Match]]], llm: Llm) -> None:
        self._db = db
        self._recall = recall
        self._llm = llm

    async def write(self, tier: Project, recipe: Recipe, unless_from: str | None = None) -> SummaryText | None:
        """From the tier's own memories alone. None if the LLM would be given what `unless_from` is the hash of."""
        if kinds := KINDS_LISTED.get(recipe.source_query):
            return SummaryText(_within(await self._db.read(_observed, tier, kinds), recipe.max_tokens))
        query = Query(shorten(recipe.source_query, QUERY_CHARS), tier, now(), scope="project_only", limit=_MATCHES)
        quoted = [_quoted(match, query.text) for match in await self._matches(query) if not match.earlier]
        records = _within(quoted, recipe.max_tokens * 2)
        given = [self._llm.model, recipe.source_query, recipe.max_tokens, sorted(c.line.text for c in records)]
        if (basis := table.digest(given).hex()) == unless_from:
            return None
        statements = await self._reword(f"Answer this: {recipe.source_query}", records, recipe.max_tokens)
        lines = [_stated(statement, records) for statement in statements or ()] or quoted
        return SummaryText(_within(lines, recipe.max_tokens), None if statements is None else basis)

    async def reflect(self, query: Query) -> Reflection:
        evidence = evidence_for(query.text, await self._recall(replace(query, in_threads=True, limit=_THREAD_PARTS)))
        records = [_marked(match) for match in evidence]
        task = f"Answer this question: {query.text}"
        if records and (statements := await self._reword(task, records, _REFLECTION_TOKENS)):
            cited = sorted({at for statement in statements for at in statement.cites})
            answer = "\n".join(statement.text for statement in statements)
            return Reflection(answer, [evidence[at].memory for at in cited], generated=True)
        return digest_of(evidence)

    async def _matches(self, query: Query) -> list[Match]:
        bar = SCORER["inject"].bars["bears_on_a_question"]  # Someone asked, so it is lower than for an injection.
        return [match for match in await self._recall(query) if match.relevance >= bar and is_evidence(match)]

    async def _reword(self, task: str, records: Sequence[CitedLine], max_tokens: int) -> list[LlmStatement] | None:
        return await self._llm.reword(task, [(c.facts[0].time.date(), c.line.text) for c in records], max_tokens)


def content_of(lines: Sequence[SummaryLine]) -> SummaryContent:
    entries = (BlockEntry("", indented(line.text), line.label) for line in lines)
    return SummaryContent("\n".join(entry.written() for entry in entries), lines)


def _observed(db: Connection, tier: Project, kinds: Sequence[str]) -> list[CitedLine]:
    lines = []
    for observation, rows in observations.ranked(db, tier, kinds):
        facts = tuple(map(table.memory_of, rows))
        text, author = observation["text"], observation["author"]
        holding = sorted((fact for fact in facts if text in fact.text), key=lambda fact: fact.author != author)
        quoted = holding[0].source if holding else None
        said = datetime.fromisoformat(observation["time"])
        lines.append(CitedLine(SummaryLine(text, said, quoted, author=author), facts))
    return lines


def _quoted(match: Match, question: str) -> CitedLine:
    """Of a long memory, the sentences that have most in common with the question."""
    wanted = set(index_terms(question))
    text = excerpt(match.memory.text, _QUOTE_CHARS, lambda piece: len(wanted.intersection(index_terms(piece))))
    fact = match.memory
    return CitedLine(SummaryLine(text, fact.time, fact.source, author=fact.author, pasted=fact.pasted), (fact,))


def _marked(match: Match) -> CitedLine:
    """For an LLM, which is given the text alone."""
    fact = match.memory
    standing = "since replaced" if match.earlier else "later disputed" if match.part == "withdrawn" else ""
    marks = "".join(f"({mark}) " for mark in (standing, caveat_of(fact.author, fact.pasted)) if mark)
    return CitedLine(SummaryLine(marks + (match.shown or fact.text), fact.time), (fact,))


def _stated(statement: LlmStatement, records: Sequence[CitedLine]) -> CitedLine:
    facts = tuple(fact for at in statement.cites for fact in records[at].facts)
    author = author_of_rewording(fact.author for fact in facts)
    pasted = author != "agent" and any(fact.pasted for fact in facts)
    line = SummaryLine(statement.text, max(fact.time for fact in facts), author=author, pasted=pasted)
    return CitedLine(line, facts)


def _within(lines: Sequence[CitedLine], max_tokens: int) -> list[CitedLine]:
    kept: dict[str, CitedLine] = {}
    room = max_tokens * BYTES_PER_TOKEN
    for cited in lines:
        if (size := len(indented(cited.line.text).encode())) <= room and cited.line.text not in kept:
            kept[cited.line.text] = cited
            room -= size
        elif cited.line.text in kept and cited.line.author == "person" != kept[cited.line.text].line.author:
            kept[cited.line.text] = cited
    return list(kept.values())
