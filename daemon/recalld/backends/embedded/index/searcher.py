"""Find the memories that fit a query: gather a pool, score it, put current values first, and judge the best."""

import math
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import compress
from sqlite3 import Row

import numpy as np

from recalld.backends.embedded import currency, evidence, reading, relevance, table
from recalld.backends.embedded.index import candidates
from recalld.backends.embedded.index.candidates import NOWHERE, Flags, Leads, Places
from recalld.backends.embedded.index.columns import Shelf, Shelves, code_of
from recalld.backends.embedded.index.vector_file import VectorFile
from recalld.backends.embedded.signals import SIGNALS, Case, Scores
from recalld.context.choice import WORTH_INJECTING
from recalld.memory.corrections import InForce, JudgedText
from recalld.memory.types import Match, Query
from recalld.ranking.chores import likeness_to_chores
from recalld.search.encoder import DIMENSIONS, Encoder, Floats, Reranker, unit
from recalld.search.keywords import KeywordIndex, Search
from recalld.search.semantic import Semantic
from recalld.search.synonyms import SYNONYMS_FILE, Synonyms
from recalld.search.vectors import restore
from recalld.store.database import Database

CURRENT, RERANKER = "current", "reranker"
QUERIES_AT_ONCE = 3

_CENTRING = 0.85
_COMMONPLACE_WEIGHT = 30
_RERANKED = 30
_RERANKER_WEIGHT = 0.5
_LEAD_IN_CHARS = 150
_NEAR_A_DATE = 0.2
_SURE_OF_OTHER_WORDING = 0.75


class Searcher:
    def __init__(self, db: Database, keywords: KeywordIndex, vectors: VectorFile, semantic: Semantic) -> None:
        self._db = db
        self._keywords = keywords
        self._vectors = vectors
        self._semantic = semantic
        self._synonyms = Synonyms(db.file.with_name(SYNONYMS_FILE))
        self._word_threads = ThreadPoolExecutor(QUERIES_AT_ONCE, "query-words")
        self.shelves = Shelves(db, vectors)
        self.switched_off: frozenset[str] = frozenset()
        """Signals to leave out, for a benchmark."""

    def find(self, query: Query, reranker: Reranker | None, in_force: InForce) -> list[Match]:
        found = self._ranked(query, reranker, in_force)
        if query.for_block and not any(match.relevance >= WORTH_INJECTING for match in found):
            for wording in reading.other_wordings(query.text, query.background):
                others = self._ranked(replace(query, text=wording), reranker, in_force)
                if any(match.relevance >= _SURE_OF_OTHER_WORDING for match in others):
                    return others
        return found

    def case(self, query: Query) -> tuple[Case, Search]:
        encoder = None if query.budget == "low" or "meaning" in self.switched_off else self._semantic.encoder
        if encoder:
            # The encoder takes a third of a query's time, so the work on words goes on meanwhile.
            meanwhile = self._word_threads.submit(self._leads, query, encoder)
            meaning = encoder.encode([query.text])[0]
            leads = meanwhile.result()
            direction = unit(meaning - leads.centre)
            may_be_a_chore = query.for_block and not leads.reading.looks_back
            routine = float(likeness_to_chores(meaning, encoder)) if may_be_a_chore else 0
        else:
            leads, direction, routine = self._leads(query, None), None, 0
        pooled = candidates.gather(query, leads, direction)
        weighed = evidence.weigh(pooled, leads.reading, direction, leads.centre, self._vectors)
        past_chores = np.zeros(len(pooled), np.float32)
        if encoder and routine:
            past_chores = likeness_to_chores(restore(pooled.stored), encoder)
        return Case(pooled, weighed, leads.reading, query.as_of.timestamp(), routine, past_chores), leads.search

    def close(self) -> None:
        self._word_threads.shutdown()

    def _leads(self, query: Query, encoder: Encoder | None) -> Leads:
        shelves = [self.shelves.current(project, with_vectors=bool(encoder)) for project in query.project_ids]
        sizes = {part: size for shelf in shelves for part, size in shelf.collections(query.types).items()}
        search = self._keywords.search(sizes)
        speakers = [name for shelf in shelves for name in shelf.speakers]
        synonyms = self._synonyms.extra_terms(query.text)
        asked = reading.read(query.text, query.as_of.date(), speakers, synonyms, search)
        if "keywords" in self.switched_off:
            asked = replace(asked, terms=[], shares=asked.shares[:0])
        if encoder:
            search.prepare(asked.terms)
        return Leads(shelves, search, asked, candidates.best_by_words(query, asked, search), _centre(shelves, encoder))

    def _ranked(self, query: Query, reranker: Reranker | None, in_force: InForce) -> list[Match]:
        case, search = self.case(query)
        if not case.pool.eligible.any():
            return []
        ranking = Ranking(case, query, self._db, self.switched_off)
        if reranker:
            ranking.rerank(reranker)
        ranking.judge(search.size)
        if CURRENT not in self.switched_off and not ranking.asks_what_held_then():
            ranking.put_current_first(search, in_force)
        return ranking.matches()


class Ranking:
    def __init__(self, case: Case, query: Query, db: Database, switched_off: frozenset[str]) -> None:
        self._case = case
        self._query = query
        self._db = db
        self._records: dict[int, Row] = {}
        self._parts = {name: signal(case) for name, signal in SIGNALS.items() if name not in switched_off}
        self._total: Scores = np.sum(list(self._parts.values()), axis=0)
        self.fitting = _fitting(case)
        self.shown = self.fitting & ~_in_view(case, query)
        self._earlier = np.zeros(len(case.pool), np.bool_)
        self._odds: Scores = np.zeros(len(case.pool))

    @property
    def scores(self) -> Scores:
        return self._total + self._parts.get(RERANKER, 0) + self._parts.get(CURRENT, 0)

    def order(self, among: Flags) -> Places:
        places = np.flatnonzero(among)[::-1]  # Of equals, the newer first.
        return places[np.argsort(-self.scores[places], kind="stable")]

    def rerank(self, reranker: Reranker) -> None:
        best = self.order(self.shown)[:_RERANKED]
        if not len(best):
            return
        lead_ins = self.texts(self._case.pool.previous[best].tolist())
        wordings = [
            f"{lead_in[-_LEAD_IN_CHARS:]}\n{row['speaker'] + ': ' if row['speaker'] else ''}{row['text']}"
            if row
            else ""
            for lead_in, row in zip(lead_ins, self._rows(best.tolist()), strict=True)
        ]
        judged = reranker.judge(self._query.text, wordings)
        self._parts[RERANKER] = np.zeros(len(self._case.pool))
        self._parts[RERANKER][best] = _RERANKER_WEIGHT * (judged - judged.min())

    def judge(self, store_size: int) -> None:
        self._odds = relevance.odds(self._case, self.scores, self._parts, self.shown, store_size)

    def asks_what_held_then(self) -> bool:
        asked, today = self._case.reading, self._query.as_of.date()
        if not any(period.last < today for period in asked.periods):
            return False
        return asked.looks_back or bool((self._case.evidence.dated[self.order(self.shown)[:1]] > _NEAR_A_DATE).any())

    def put_current_first(self, search: Search, in_force: InForce) -> None:
        turns, speakers = self._case.pool.rows["turn"], self._case.pool.rows["speaker"]
        threads = currency.Threads(self._case, self.scores, self.order(self.fitting), search, self.texts)
        lifts = self._parts[CURRENT] = np.zeros(len(turns))
        for link in threads.successions(self.shown):
            if in_force and self._contradicts_a_correction(link, in_force):
                continue
            older, newer = (self.fitting & (turns == turns[place]) for place in (link.older, link.newer))
            newer &= ~self._case.is_form("filler") & ~self._case.is_form("bulk") & (speakers == speakers[link.newer])
            scores = self.scores
            ahead = scores[older].max() + 0.1 + (scores[newer] - scores[link.newer]) / 100
            lifts[newer] += np.maximum(ahead - scores[newer], 0)
            heirs = newer & (np.isfinite(self._odds) | link.stated)
            self._odds[heirs] = np.maximum(self._odds[heirs], self._odds[older].max())
            if link.outdates:
                self._earlier |= older
                if not self.shown[link.newer]:  # The session has the new value in view, and needs no old one.
                    self._odds[older] = -np.inf

    def matches(self) -> list[Match]:
        best, scores = self.order(self.shown)[: self._query.limit].tolist(), self.scores
        replies = list(compress(best, self._case.is_form("reply")[best]))
        questions = dict(zip(replies, self.texts(self._case.pool.previous[replies].tolist()), strict=True))
        parts = np.array(list(self._parts.values()))[:, best].T.round(3).tolist()
        rows = self._rows(best)
        ids = [row["id"] + 1 for row in rows if row and self._query.for_block]
        next_rows = self._db.read_here(table.by_ids, ids).values() if ids else ()
        continued = {row["id"] - 1 for row in next_rows if row["passage"]}
        return [
            Match(
                table.memory_of(row, round(float(scores[place]), 4)),
                relevance=(1 + math.tanh(self._odds[place] / 2)) / 2,
                signals=dict(zip(self._parts, values, strict=True)),
                earlier=bool(self._earlier[place]),
                question=questions.get(place) or None,
                speaker=row["speaker"],
                partial=bool(row["passage"]) or row["id"] in continued,
            )
            for place, row, values in zip(best, rows, parts, strict=True)
            if row and row["state"] == "active"
        ]

    def texts(self, places: Sequence[int]) -> list[str]:
        return [row["text"] if row else "" for row in self._rows(places)]

    def _contradicts_a_correction(self, link: currency.Succession, in_force: InForce) -> bool:
        rows = self._rows([link.newer, link.older])
        pair = [JudgedText.found(table.memory_of(row), self._query.project) for row in rows if row]
        return len(pair) == len(rows) and not in_force.may_replace(*pair)

    def _rows(self, places: Sequence[int]) -> list[Row | None]:
        pooled = self._case.pool.rows["id"]
        ids = [0 if place == NOWHERE else int(pooled[place]) for place in places]
        if unread := set(ids) - self._records.keys() - {0}:
            self._records |= self._db.read_here(table.by_ids, unread)
        return [self._records.get(memory) for memory in ids]


def _centre(shelves: Sequence[Shelf], encoder: Encoder | None) -> Floats:
    if encoder is None:
        return np.zeros(DIMENSIONS, np.float32)
    total = sum((shelf.vector_sum for shelf in shelves), encoder.background * _COMMONPLACE_WEIGHT)
    count = sum(shelf.vector_count for shelf in shelves) + _COMMONPLACE_WEIGHT
    return (total * (_CENTRING / count)).astype(np.float32)


def _fitting(case: Case) -> Flags:
    """A memory needs some tie to the query, and an acknowledgement needs the query's own words."""
    found = case.evidence
    tied = case.pool.rows["embedded"] | (found.turn_words > 0) | (found.dated == 1)
    tied |= case.is_form("reply") & (evidence.beside(found.words, case.pool.previous) > 0)
    fitting: Flags = case.pool.eligible & np.where(case.is_form("filler"), found.words > 0, tied)
    return fitting


def _in_view(case: Case, query: Query) -> Flags:
    if query.own_session is None:
        return np.zeros(len(case.pool), np.bool_)
    session, since = query.own_session
    in_view: Flags = (case.pool.rows["session"] == code_of(session)) & (case.pool.rows["epoch"] >= since)
    return in_view
