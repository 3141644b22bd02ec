"""Put labelled questions to a store, and keep the candidates that each one gathers."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from benchmarks.conversations import day_after, project_of
from recalld.backends.embedded import table
from recalld.memory.types import Query
from recalld.ranking.candidates import Candidates
from recalld.ranking.server_results import MOST_ENCODED, candidates_of
from recalld.search.vectors import restore


@dataclass(frozen=True)
class Case:
    """One labelled question with its candidates, and the id of the message that each candidate is from."""

    project: str
    store: str
    """real, written, young or merged."""
    question: dict
    found: Candidates
    events: np.ndarray
    on_a_server: "Case | None" = None

    def among(self, *labels):
        return np.isin(self.events, [event for label in labels for event in self.question.get(label, ())])


class _KnownVectors:
    """An encoder that takes a stored passage's vector from the index."""

    def __init__(self, encoder):
        self.background, self.known = encoder.background, {}
        self._encode = cache(lambda text, tokens: encoder.encode([text], tokens=[tokens])[0])

    def encode(self, texts, tokens):
        pairs = zip(texts, tokens, strict=True)
        return np.array([self.known[text] if text in self.known else self._encode(text, n) for text, n in pairs])


async def cases_of(haystack, questions, store, services, *, held_in=None, on_a_server=False):
    """Each question with the encoder and without. The nearest passages stand in for what a server finds."""
    project, cases = await services.projects.resolve(None, (held_in or haystack)["id"]), []
    for question in questions:
        for budget in ("mid", "low"):
            query = Query(question["query"], project, day_after(held_in or haystack), budget=budget)
            found = services.backend.searcher.candidates(query)
            by_id = await services.db.read(table.by_ids, ids := found.rows["id"].tolist())
            rows = [by_id[memory] for memory in ids]
            case = Case(project_of(haystack), store, question, found, np.array([row["event"] for row in rows], str))
            if on_a_server and budget == "mid" and rows:
                case = replace(case, on_a_server=_on_a_server(case, rows, _KnownVectors(services.semantic.encoder)))
            cases.append(case)
    return cases


def _on_a_server(case, rows, encoder):
    vectors = restore(case.found.meanings.stored)
    nearest = np.argsort(-(vectors @ case.found.meanings.direction), kind="stable")[:MOST_ENCODED]
    encoder.known = {rows[at]["text"]: vectors[at] for at in nearest}
    found = candidates_of(case.found.query, [table.memory_of(rows[at]) for at in nearest], encoder)
    return replace(case, found=found, events=case.events[nearest])
