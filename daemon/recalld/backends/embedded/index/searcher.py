"""Find the memories that fit a query: fetch candidates from the indexes, have them ranked, and read the best."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from sqlite3 import Row

import numpy as np

from recalld.backends.embedded import repeats, table
from recalld.backends.embedded.index.columns import ColumnCache
from recalld.backends.embedded.index.gathering import KeywordHits, gather, keyword_hits
from recalld.backends.embedded.index.threads import ThreadReader
from recalld.backends.embedded.index.vector_file import VectorFile
from recalld.memory.corrections import InForce, JudgedText
from recalld.memory.types import Match, Query
from recalld.ranking.candidates import NOWHERE, QUERY_TOKENS, Candidates, meanings_of
from recalld.ranking.later_values import Replacement
from recalld.ranking.query import to_encode
from recalld.ranking.results import Ranked, rank
from recalld.ranking.scorer import SCORER, WORTH_INJECTING, Scorer
from recalld.search.encoder import Floats, Reranker
from recalld.search.keywords import KeywordIndex
from recalld.search.semantic import Semantic
from recalld.search.synonyms import SYNONYMS_FILE, Synonyms
from recalld.store.database import Database

QUERIES_AT_ONCE = 3
_LEAD_IN_CHARS = 150


class _RowCache:
    """The rows of the table that one query has read."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._rows: dict[int, Row] = {}

    def get(self, ids: Sequence[int]) -> list[Row | None]:
        if unread := set(ids) - self._rows.keys() - {0}:
            self._rows |= self._db.read_here(table.by_ids, unread)
        return [self._rows.get(memory) for memory in ids]

    def texts(self, ids: Sequence[int]) -> list[str]:
        return [row["text"] if row else "" for row in self.get(ids)]


class Searcher:
    """The way from a query to its matches in the embedded store. Every call blocks."""

    def __init__(self, db: Database, keywords: KeywordIndex, vectors: VectorFile, semantic: Semantic) -> None:
        self._db = db
        self._keywords = keywords
        self._semantic = semantic
        self._synonyms = Synonyms(db.file.with_name(SYNONYMS_FILE))
        self._word_threads = ThreadPoolExecutor(QUERIES_AT_ONCE, "query-words")
        self.columns = ColumnCache(db, vectors)

    def find(self, query: Query, reranker: Reranker | None, in_force: InForce) -> list[Match]:
        return self.matches(self.candidates(query, rows := _RowCache(self._db)), SCORER, reranker, in_force, rows)

    def matches(
        self,
        found: Candidates,
        scorer: Scorer,
        reranker: Reranker | None = None,
        in_force: InForce | None = None,
        cache: _RowCache | None = None,
    ) -> list[Match]:
        rows = cache or _RowCache(self._db)
        rerank = partial(_rerank, reranker, found, rows) if reranker else None
        may_replace = partial(_may_replace, in_force, found, rows) if in_force else None
        ranked = _matches(found, rank(found, scorer, rerank, may_replace), rows)
        if not any(match.relevance >= WORTH_INJECTING for _, match in ranked):
            return [match for _, match in ranked]
        follow = ThreadReader.in_threads if found.query.in_threads else ThreadReader.conclusions_first
        return self._db.read_here(lambda db: follow(ThreadReader(db, found, scorer), ranked))

    def candidates(self, query: Query, cache: _RowCache | None = None) -> Candidates:
        meanings = None
        if encoder := None if query.budget == "low" else self._semantic.encoder:
            # The encoder takes a third of a query's time, so the work on words goes on meanwhile.
            meanwhile = self._word_threads.submit(self._prepared_hits, query)
            meaning = encoder.encode([to_encode(query.text)], tokens=[QUERY_TOKENS])[0]
            hits = meanwhile.result()
            total = np.sum([tier.vector_sum for tier in hits.tiers], axis=0)
            meanings = meanings_of(meaning, total, sum(tier.vector_count for tier in hits.tiers), encoder.background)
            rows, eligible, stored = gather(query, hits, meanings.direction, meanings.centre)
            meanings = meanings.of(stored)
        else:
            hits = self._hits(query, with_vectors=False)
            rows, eligible, _ = gather(query, hits)
        held = hits.search.presence(hits.parsed.terms, np.ascontiguousarray(rows["id"]))
        texts, copies = (cache or _RowCache(self._db)).texts, partial(_copies, self._db)
        return Candidates(query, hits.parsed, rows, eligible, held, hits.search, texts, copies, meanings)

    def close(self) -> None:
        self._word_threads.shutdown()

    def _hits(self, query: Query, with_vectors: bool) -> KeywordHits:
        tiers = [self.columns.current(project, with_vectors) for project in query.project_ids]
        return keyword_hits(query, tiers, self._keywords, self._synonyms.extra_terms(query.text))

    def _prepared_hits(self, query: Query) -> KeywordHits:
        hits = self._hits(query, with_vectors=True)
        hits.search.prepare(hits.parsed.terms)
        return hits


def _copies(db: Database, memories: Sequence[int]) -> list[int]:
    return db.read_here(repeats.copies_of, memories)


def _rerank(reranker: Reranker, found: Candidates, rows: _RowCache, best: list[int]) -> Floats:
    lead_ins = found.texts_at(found.previous[best].tolist())
    wordings = [
        f"{lead_in[-_LEAD_IN_CHARS:]}\n{row['speaker'] + ': ' if row['speaker'] else ''}{row['text']}" if row else ""
        for lead_in, row in zip(lead_ins, rows.get(found.rows["id"][best].tolist()), strict=True)
    ]
    return reranker.judge(found.query.text, wordings)


def _may_replace(in_force: InForce, found: Candidates, rows: _RowCache, link: Replacement) -> bool:
    pair = filter(None, rows.get(found.rows["id"][[link.newer, link.older]].tolist()))
    texts = [JudgedText.found(table.memory_of(row), found.query.project) for row in pair]
    return len(texts) < 2 or in_force.may_replace(*texts)


def _matches(found: Candidates, best: Sequence[Ranked], rows: _RowCache) -> list[tuple[Row, Match]]:
    at = [one.position for one in best]
    ids = found.rows["id"][at].tolist()
    next_ids = [memory + 1 for memory in ids if found.query.in_threads]
    read = rows.get(ids + next_ids)
    continued = {row["id"] - 1 for row in read if row and row["passage"] and next_ids}
    questions = found.texts_at(np.where(found.is_form("reply")[at], found.previous[at], NOWHERE).tolist())

    def match(one: Ranked, row: Row, question: str) -> Match:
        memory, is_part = table.memory_of(row, round(one.score, 4)), bool(row["passage"]) or row["id"] in continued
        said = one.signals, one.earlier, question or None, row["speaker"]
        return Match(memory, one.relevance, *said, is_part, False, one.reasons, one.unhelpful, turn=row["turn"])

    return [
        (row, match(one, row, question))
        for one, row, question in zip(best, read, questions, strict=False)
        if row and row["state"] == "active"
    ]
