"""Give a query's best matches with the other parts of their threads, so that it is told how each ended."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from sqlite3 import Row
from typing import cast

from more_itertools import map_reduce, unique_everseen

from recalld.backends.embedded import table
from recalld.backends.embedded.index.reversals import reversal_of
from recalld.backends.embedded.index.turns import TurnReader
from recalld.memory.types import Match, ThreadPart
from recalld.ranking.candidates import Candidates
from recalld.ranking.common_terms import telling
from recalld.ranking.excerpts import says_something, shared_with
from recalld.ranking.scorer import MOST_THREADS, WORTH_INJECTING, Scorer
from recalld.ranking.threads import Outcome, Turn, outcome_of
from recalld.search.keywords import Search
from recalld.store.database import Connection

Found = tuple[Row, Match]

_LEADING: tuple[ThreadPart, ...] = ("reversal", "conclusion", "correction")
_SELF_EXPLAINING_BYTES = 200
_FOLLOWED_IN_A_SEARCH = 2


class ThreadReader:
    """The threads of one query."""

    def __init__(self, db: Connection, found: Candidates, scorer: Scorer) -> None:
        self._db = db
        self._query = found.query
        self._scorer = scorer
        self._subject = telling(found.parsed.amounts, scorer)
        self._search = cast(Search, found.counts)
        self._turns = TurnReader(db)

    def in_threads(self, ranked: Sequence[Found]) -> list[Match]:
        """The parts of the best threads, and then the other matches. Each message is there once."""
        known = {row["id"]: match for row, match in ranked}
        parts: dict[int, Match] = {}
        for number, (matched, match) in enumerate(_best_turns(ranked)):
            own_parts = self._parts(matched, is_best=not number)
            # Two matches that lead to one ending are of one thread.
            thread = next((parts[_message(row)].thread for row, _ in own_parts if _message(row) in parts), number)
            for row, part in own_parts:
                own = known.get(row["id"]) or self._unranked(row, matched, match)
                told = self._turns.quotable(row) if row["role"] == "assistant" else None
                placed = replace(own, relevance=match.relevance, thread=thread, part=part, shown=told)
                if (before := parts.setdefault(_message(row), placed)).part not in _LEADING and part in _LEADING:
                    parts[_message(row)] = replace(before, part=part)
        others = unique_everseen((one for one in ranked if _message(one[0]) not in parts), lambda one: _message(one[0]))
        return [*sorted(parts.values(), key=_place), *(match for _, match in others)]

    def conclusions_first(self, ranked: Sequence[Found]) -> list[Match]:
        """For a search: one of the first results that its thread found wrong has the conclusion put before it."""
        known, ordered = {row["id"]: match for row, match in ranked}, []
        for place, (matched, match) in enumerate(ranked):
            if place < _FOLLOWED_IN_A_SEARCH and (row := self._conclusion_after_a_fault(matched)):
                own = known.get(row["id"]) or self._unranked(row, matched, match)
                signals = {**own.signals, "conclusion": round(match.memory.score - sum(own.signals.values()), 3)}
                memory = own.memory.model_copy(update={"score": match.memory.score})
                ordered.append(replace(own, memory=memory, signals=signals, relevance=match.relevance))
            ordered.append(match)
        return list(unique_everseen(ordered, lambda match: match.memory.id))[: self._query.limit]

    def _conclusion_after_a_fault(self, matched: Row) -> Row | None:
        if matched["role"] != "assistant":
            return None
        _, outcome = self._followed(matched)
        ending = outcome.ending if outcome.withdrawn else None
        row = self._turns.result_of(ending.answer, self._subject) if ending else None
        return row if row and row["state"] == "active" else None

    def _followed(self, matched: Row) -> tuple[Turn, Outcome]:
        turns = self._turns.turns_from(matched)
        own = next(turns)
        return own, outcome_of(own, turns, self._subject, self._scorer)

    def _parts(self, matched: Row, *, is_best: bool) -> list[tuple[Row, ThreadPart]]:
        """What came of the match goes before it, so that nothing withdrawn is read first."""
        own, outcome = self._followed(matched)
        later, is_answer = list(self._later_parts(own, outcome)), matched["role"] == "assistant"
        if any(self._in_view(row) for row, _ in later):  # The session knows how it ended.
            return []
        if is_answer and not says_something(self._turns.quotable(matched)):
            matched = self._turns.result_of(own.answer, self._subject) or matched
        if later:
            return [*later, (matched, "withdrawn" if outcome.withdrawn and is_answer else "origin")]
        if is_answer:
            return [*self._request(own, matched, is_best=is_best), (matched, "match")]
        return [(matched, "match"), *self._answer(own)]

    def _later_parts(self, own: Turn, outcome: Outcome) -> Iterator[tuple[Row, ThreadPart]]:
        last_answer = [self._turns.rows[passage.id] for passage in (outcome.ending or own).answer[:2]]
        if reversal := reversal_of(self._db, self._search, last_answer):
            yield reversal, "reversal"
        if outcome.ending and (conclusion := self._turns.result_of(outcome.ending.answer, self._subject)):
            yield conclusion, "conclusion"
        if outcome.correction and outcome.correction.prompt:
            yield self._turns.rows[outcome.correction.prompt[0].id], "correction"
        if outcome.attempt and (attempt := self._turns.result_of(outcome.attempt.answer, self._subject)):
            yield attempt, "withdrawn"

    def _request(self, turn: Turn, answer: Row, *, is_best: bool) -> Iterator[tuple[Row, ThreadPart]]:
        """Only if it says what the answer is about. A reply comes with its question anyway."""
        needed = answer["form"] != "reply" and (is_best or len(answer["text"].encode()) < _SELF_EXPLAINING_BYTES)
        for row in (self._turns.rows[passage.id] for passage in turn.prompt[:1] if needed):
            if row["form"] != "bulk" and shared_with(self._subject, row["text"]) and not self._in_view(row):
                yield row, "request"

    def _answer(self, turn: Turn) -> Iterator[tuple[Row, ThreadPart]]:
        """Not one that only says the prompt back."""
        new = turn.answer[0].terms.keys() - turn.prompt[0].terms.keys() if turn.answer else ()
        prompt = self._turns.rows[turn.prompt[-1].id]
        asked = prompt["form"] == "question" or prompt["turn"] in self._query.file_turns
        adds = asked or len(turn.answer) > 1 or len(new) >= self._scorer["excerpt"].bars["new_words_of_an_answer"]
        if adds and (row := self._turns.result_of(turn.answer, self._subject)) and not self._in_view(row):
            yield row, "answer"

    def _unranked(self, row: Row, matched: Row, match: Match) -> Match:
        """It comes with its thread's match, and is outdated with it if it is of the same turn."""
        previous = table.by_ids(self._db, [row["previous"]]).get(row["previous"]) if row["form"] == "reply" else None
        return Match(
            table.memory_of(row, match.memory.score),
            match.relevance,
            earlier=match.earlier and row["turn"] == matched["turn"],
            question=previous["text"] if previous and previous["state"] == "active" else None,
            speaker=row["speaker"],
            partial=self._turns.is_one_of_several(row),
            turn=row["turn"],
        )

    def _in_view(self, row: Row) -> bool:
        return self._query.has_in_view(row["session"], row["epoch"])


def _best_turns(ranked: Sequence[Found]) -> list[Found]:
    """A match of each. A session that comes back to a subject mostly revises it, so its later turns go first."""
    relevant = (one for one in ranked if one[1].relevance >= WORTH_INJECTING)
    best = list(unique_everseen(relevant, lambda one: one[0]["turn"] or one[0]["document"]))[:MOST_THREADS]
    newest_last = sorted(best, key=lambda one: (one[0]["epoch"], one[0]["id"]))
    by_session = map_reduce(newest_last, _session_of)
    return [by_session[_session_of(one)].pop() for one in best]


def _place(match: Match) -> tuple[int, int]:
    return match.thread or 0, _LEADING.index(match.part) if match.part in _LEADING else len(_LEADING)


def _message(row: Row) -> int:
    return int(row["id"] - row["passage"])


def _session_of(found: Found) -> str:
    return str(found[0]["session"] or found[0]["document"])
