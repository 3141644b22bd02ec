"""Read the threads of a query's best matches from the table, and pick the passages that tell how each ended."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, groupby, takewhile
from sqlite3 import Row
from typing import cast

from more_itertools import unique_everseen

from recalld.backends.embedded import table
from recalld.backends.embedded.forms import IN_SESSION, Moment
from recalld.language.answers import without_cut_code
from recalld.language.terms import index_terms
from recalld.language.turn_cues import done_away_with, literals_in
from recalld.memory.types import Match, ThreadPart
from recalld.ranking.candidates import Candidates
from recalld.ranking.common_terms import telling
from recalld.ranking.excerpts import says_something, shared_with, worth_of
from recalld.ranking.scorer import MOST_THREADS, WORTH_INJECTING, Scorer
from recalld.ranking.threads import Outcome, Passage, Turn, outcome_of
from recalld.search.keywords import Search
from recalld.store.database import Connection

# A repeat or a pruned message has its like elsewhere, and is still a step of its own thread.
_SAID = f"{IN_SESSION} AND state IN ('active', 'repeat', 'pruned')"
_BACKWARDS = f"{_SAID} AND (epoch, id) <= (:epoch, :id) ORDER BY epoch DESC, id DESC LIMIT 60"
_ONWARDS = f"{_SAID} AND (epoch, id) > (:epoch, :id) ORDER BY epoch, id LIMIT 200"
_PASSAGES_WEIGHED = 6
_SELF_EXPLAINING_BYTES = 200
_MOST_LITERALS = 12
_HOLDERS_OF_A_NAME = 12


class ThreadReader:
    """The threads of one query."""

    def __init__(self, db: Connection, found: Candidates, scorer: Scorer) -> None:
        self._db = db
        self._query = found.query
        self._scorer = scorer
        self._subject = telling(found.parsed.amounts, scorer)
        self._search = cast(Search, found.counts)
        self._rows: dict[int, Row] = {}

    def in_threads(self, ranked: Sequence[tuple[Row, Match]]) -> list[Match]:
        """The parts of the best threads, and then the other matches."""
        relevant = (one for one in ranked if one[1].relevance >= WORTH_INJECTING)
        best = list(unique_everseen(relevant, lambda one: one[0]["turn"] or one[0]["document"]))[:MOST_THREADS]
        known, parts = {row["id"]: match for row, match in ranked}, []
        for number, (matched, match) in enumerate(best):
            for row, part in self._parts(matched, is_best=not number):
                own = known.get(row["id"]) or self._unranked(row, match, matched)
                told = self._told(row) if row["role"] == "assistant" else None
                parts.append((row, replace(own, relevance=match.relevance, thread=number, part=part, shown=told)))
        return [match for _, match in unique_everseen([*parts, *ranked], lambda one: one[0]["id"] - one[0]["passage"])]

    def _parts(self, matched: Row, *, is_best: bool) -> list[tuple[Row, ThreadPart]]:
        """What came of the match goes before it, so that nothing withdrawn is read first."""
        turns = self._turns_from(matched)
        own = next(turns)
        outcome = outcome_of(own, turns, self._subject, self._scorer)
        later = [*self._reversal(outcome.ending or own), *self._later_parts(outcome)]
        if any(self._in_view(row) for row, _ in later):  # The session knows how it ended.
            return []
        is_answer = matched["role"] == "assistant"
        if is_answer:
            matched = self._best(own.answer, favoured=matched) or matched
        if later:
            return [*later, (matched, "withdrawn" if outcome.withdrawn and is_answer else "origin")]
        if is_answer:
            return [*((row, "request") for row in self._request(own, matched, is_best=is_best)), (matched, "match")]
        answer = self._best(own.answer) if self._adds_to_the_prompt(own) else None
        return (
            [(matched, "match"), (answer, "answer")] if answer and not self._in_view(answer) else [(matched, "match")]
        )

    def _request(self, turn: Turn, answer: Row, *, is_best: bool) -> Iterator[Row]:
        """Only if it says what the answer is about. A reply comes with its question anyway."""
        for row in (self._rows[one.id] for one in turn.prompt[:1]):
            explains = shared_with(self._subject, row["text"]) > 0
            needed = is_best or len(answer["text"].encode()) < _SELF_EXPLAINING_BYTES
            if explains and needed and answer["form"] != "reply" and row["form"] != "bulk" and not self._in_view(row):
                yield row

    def _later_parts(self, outcome: Outcome) -> Iterator[tuple[Row, ThreadPart]]:
        if outcome.ending and (conclusion := self._best(outcome.ending.answer)):
            yield conclusion, "conclusion"
        if outcome.correction and outcome.correction.prompt:
            yield self._rows[outcome.correction.prompt[0].id], "correction"

    def _reversal(self, ending: Turn) -> Iterator[tuple[Row, ThreadPart]]:
        """A later answer, in any session, that does away with something that this one names."""
        names = sorted({name for passage in ending.answer[:2] for name in literals_in(passage.text)})[:_MOST_LITERALS]
        whole = {name: terms[-1] for name in names if (terms := index_terms(name))}
        rare = {name: term for name, term in whole.items() if 1 < self._search.frequency(term) <= _HOLDERS_OF_A_NAME}
        if not rare:
            return
        last = self._rows[ending.answer[-1].id]
        gone = set().union(*(done_away_with(passage.text) for passage in ending.answer[:2]))
        ids, _ = self._search.best(dict.fromkeys(rare.values(), 1.0), 2 * _HOLDERS_OF_A_NAME)
        for row in sorted(table.by_ids(self._db, ids.tolist()).values(), key=lambda row: -row["epoch"]):
            is_later = (
                row["epoch"] > last["epoch"] and row["turn"] != last["turn"] and row["project"] == last["project"]
            )
            is_answer = row["state"] == "active" and row["role"] == "assistant"
            if is_later and is_answer and (done_away_with(row["text"]) - gone) & rare.keys():
                yield row, "reversal"
                return

    def _turns_from(self, matched: Row) -> Iterator[Turn]:
        """Its own turn, and the later ones of its session. A fact that was kept on request is a turn by itself."""
        rows: Iterable[Row] = [matched]
        if matched["session"] and matched["turn"] and matched["role"]:
            moment = Moment.of(matched)._asdict()
            before = takewhile(lambda row: row["turn"] == matched["turn"], self._db.execute(_BACKWARDS, moment))
            rows = chain(list(before)[::-1] or rows, (row for row in self._db.execute(_ONWARDS, moment) if row["role"]))
        for _, turn in groupby(rows, lambda row: row["turn"]):
            self._rows |= (said := {row["id"]: row for row in turn})
            sides = ([row for row in said.values() if (row["role"] == "assistant") == side] for side in (False, True))
            yield Turn(*([Passage(row["id"], row["text"]) for row in side] for side in sides))

    def _best(self, answer: Sequence[Passage], favoured: Row | None = None) -> Row | None:
        """The passage that best carries the result. A long answer has it at its start or its end."""
        half = _PASSAGES_WEIGHED // 2
        rows = [self._rows[one.id] for one in dict.fromkeys([*answer[:half], *answer[-half:]])]
        if favoured and says_something(self._told(favoured)):
            return favoured
        told = {row["id"]: self._told(row) for row in rows}
        return max(
            (row for row in rows if says_something(told[row["id"]])),
            key=lambda row: worth_of(told[row["id"]], row["passage"], self._subject),
            default=None,
        )

    def _told(self, row: Row) -> str:
        """The part of an answer's passage that can be quoted."""
        before = (self._rows.get(row["id"] - back) for back in range(row["passage"], 0, -1))
        return without_cut_code(row["text"], (one["text"] for one in before if one))

    def _adds_to_the_prompt(self, turn: Turn) -> bool:
        """False of an answer that only says the prompt back."""
        new = set(index_terms(turn.answer_opening)).difference(index_terms(turn.prompt_opening))
        asked = bool(turn.prompt) and self._rows[turn.prompt[-1].id]["form"] == "question"
        return asked or len(new) >= self._scorer["excerpt"].bars["new_words_of_an_answer"]

    def _unranked(self, row: Row, match: Match, matched: Row) -> Match:
        """It comes with its thread's match, and is outdated with it if it is of the same turn."""
        previous = table.by_ids(self._db, [row["previous"]]).get(row["previous"]) if row["form"] == "reply" else None
        return Match(
            table.memory_of(row, match.memory.score),
            match.relevance,
            earlier=match.earlier and row["turn"] == matched["turn"],
            question=previous["text"] if previous and previous["state"] == "active" else None,
            speaker=row["speaker"],
            partial=bool(row["passage"]) or (row["id"] + 1 in self._rows and self._rows[row["id"] + 1]["passage"] > 0),
        )

    def _in_view(self, row: Row) -> bool:
        session, since = self._query.own_session or (None, 0)
        return bool(session) and row["session"] == session and row["epoch"] >= since
