"""Make candidates of what a server found, for the gate. Its own scores may reflect rank alone."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from recalld.language.message_kinds import awaits_answer, form_of
from recalld.language.terms import index_terms, is_cjk, query_terms
from recalld.memory.types import Match, Memory, Query
from recalld.ranking.candidates import COLUMNS, FORMS, QUERY_TOKENS, TYPES, Candidates, Meanings, code_of, meanings_of
from recalld.ranking.excerpts import best_passage
from recalld.ranking.injection import judge
from recalld.ranking.query import parse, to_encode
from recalld.ranking.results import by_signal, relevance_of
from recalld.ranking.rule_wording import rules_among
from recalld.ranking.scorer import MOST_THREADS, SCORER, WORTH_INJECTING, Scorer
from recalld.ranking.scoring import Scored
from recalld.search.encoder import Encoder
from recalld.search.vectors import quantise, restore

MOST_ENCODED = 24
_PASSAGE_TOKENS = 128


class _Counts:
    """How many of the results hold each term."""

    def __init__(self, texts: Sequence[str]) -> None:
        self.size = len(texts)
        self._holders = Counter(term for text in texts for term in set(index_terms(text)))

    def frequency(self, term: str) -> int:
        return self._holders[term]


def judged(found: Candidates, memories: Sequence[Memory], scorer: Scorer = SCORER) -> list[Match]:
    """What bears on the query goes first. Otherwise the server's order stands, since it may have a reranker."""
    scored = Scored(found, scorer["rank"])
    gate, best = judge(scored, scorer), np.arange(len(memories))
    matches = [
        Match(memory, relevance_of(gate.odds[at]), signals, reasons=reasons, unhelpful=gate.unhelpful.get(at))
        for at, (memory, signals, reasons) in enumerate(
            zip(memories, by_signal(scored.parts, best), by_signal(gate.reasons, best), strict=True)
        )
    ]
    threads = [at for at in np.argsort(-scored.scores).tolist() if matches[at].relevance >= WORTH_INJECTING]
    for number, at in enumerate(sorted(threads[:MOST_THREADS]) if found.query.in_threads else ()):
        matches[at] = replace(matches[at], thread=number)
    return sorted(matches, key=lambda match: (match.thread is None, match.relevance < WORTH_INJECTING))


def candidates_of(query: Query, memories: Sequence[Memory], encoder: Encoder | None) -> Candidates:
    """In the memories' order, with ids from 1. A server gives no neighbours, so each is a turn by itself."""
    asked = query_terms(query.text)
    texts = [best_passage(asked, memory.text) for memory in memories]
    counts = _Counts([memory.text for memory in memories])
    parsed = parse(query.text, query.as_of.date(), (), {}, counts)
    own_terms = [set(index_terms(text)) for text in texts]
    held = np.array([[term in terms for term in parsed.terms] for terms in own_terms], np.bool_)
    rows, rules = np.zeros(len(texts), COLUMNS), rules_among(texts)
    rows["id"] = rows["turn"] = rows["message"] = np.arange(1, len(texts) + 1)
    rows["has_vector"][:MOST_ENCODED] = True
    for row, memory, text in zip(rows, memories, texts, strict=True):
        row["epoch"], row["day"], row["type"] = memory.time.timestamp(), memory.time.toordinal(), TYPES[memory.type]
        row["bytes"], row["asks"], row["is_cjk"] = len(text.encode()), awaits_answer(text), is_cjk(text)
        row["form"], row["session"] = FORMS[form_of(text, False, rules)], code_of(memory.source.session)
        row["by_agent"], row["is_prompt"] = memory.author == "agent", memory.type == "world"
    return Candidates(
        query,
        parsed,
        rows,
        np.ones(len(texts), np.bool_),
        held.reshape(len(texts), len(parsed.terms)),
        counts,
        lambda ids: [texts[at - 1] if at else "" for at in ids],
        lambda ids: [1] * len(ids),
        _meanings(query, texts, encoder) if encoder and texts else None,
        from_a_server=True,
    )


def _meanings(query: Query, texts: Sequence[str], encoder: Encoder) -> Meanings:
    encoded = texts[:MOST_ENCODED]
    tokens = [QUERY_TOKENS, *[_PASSAGE_TOKENS] * len(encoded)]
    vectors = encoder.encode([to_encode(query.text), *encoded], tokens=tokens)
    stored = np.pad(quantise(vectors[1:]), ((0, len(texts) - len(encoded)), (0, 0)))
    return meanings_of(vectors[0], restore(stored).sum(axis=0), len(encoded), encoder.background).of(stored)
