"""Group a session's turns into threads: a request and its follow-ups."""

from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from sqlite3 import Row

from more_itertools import split_when

from recalld.language.acknowledgements import is_trivial
from recalld.language.carrying_on import carry_on_in
from recalld.language.prompts import seeks_an_answer
from recalld.language.shell import purpose_of
from recalld.language.terms import query_terms
from recalld.memory.backend import Backend
from recalld.memory.turn_work import TurnWork
from recalld.ranking.excerpts import says_something
from recalld.ranking.scorer import SCORER
from recalld.ranking.threads import follows
from recalld.ranking.unhelpful import is_chore, is_routine_order
from recalld.store.database import Database, execute
from recalld.work import turns
from recalld.work.turns import TURNS, StoredTurn

_TURNS_AT_ONCE = 4
_MOST_TURNS = 12
_MOST_THREADS = 8
_OPENING_CHARS = 200
_BACKWARDS = (
    f"{TURNS.format('INDEXED BY turns_by_session')} AND session = ? AND +turns.project = ? "
    "AND (turns.said, turns.id) <= (?, ?) ORDER BY turns.said DESC, turns.id DESC LIMIT ?"
)


@dataclass(frozen=True)
class Thread:
    """Some turns of one session, in order."""

    turns: Sequence[StoredTurn]

    @cached_property
    def steps(self) -> list[StoredTurn]:
        """Without the orders to commit or push, which a later session must not take for its own."""
        return [turn for turn in self.turns if not is_routine_order(turn.wording.prompt_opening, SCORER)]

    @cached_property
    def requests(self) -> list[StoredTurn]:
        """The steps whose prompts say what is wanted."""
        return [turn for turn in self.steps if says_what_is_wanted(turn.wording.prompt_opening)]

    @cached_property
    def ending(self) -> StoredTurn | None:
        """The last step whose answer says something. None if a later answer has been taken back."""
        for turn in reversed(self.steps):
            if turn.answer_is_withheld:
                return None
            if any(says_something(one.text) for one in (*turn.answer[:2], *turn.answer[-1:])):
                return turn
        return None

    @cached_property
    def work(self) -> TurnWork:
        done = [turn.work for turn in self.turns if not turn.answer_is_withheld]
        files = {path: checksum for work in done for path, checksum in work.files.items()}
        return TurnWork(files, [run for work in done for run in work.commands], self.turns[-1].row["said"])

    @property
    def is_cut_short(self) -> bool:
        return bool(self.steps) and self.steps[-1].row["outcome"] != "completed"

    @property
    def has_substance(self) -> bool:
        """False of a greeting, of an order to ship, and of a fact that was only noted."""
        is_resumed = any(carry_on_in(turn.wording.prompt_opening) for turn in self.steps)
        was_answered = self.ending and (self.requests or is_resumed)
        return bool(self._has_acted or was_answered or (self.requests and self.is_cut_short))

    @property
    def is_work(self) -> bool:
        """False also of a question that was answered, and of a chore."""
        asked = [turn.wording.prompt_opening for turn in self.requests]
        tasks = [text for text in asked if not (seeks_an_answer(text) or is_chore(text, SCORER))]
        return self._has_acted or bool(tasks and self.ending)

    @property
    def _has_acted(self) -> bool:
        done = [turn.work for turn in self.steps if not turn.answer_is_withheld]
        return any(work.files or any(purpose_of(run.command) == "acts" for run in work.commands) for work in done)


def threads_of(session: Sequence[StoredTurn]) -> list[Thread]:
    return [Thread(part) for part in split_when(session, lambda before, turn: not _follows(before, turn))]


async def ending_with(db: Database, backend: Backend, latest: Sequence[Row]) -> AsyncIterator[Thread]:
    """The first few threads that these turns end. Only as many turns are read as each thread needs."""
    known: dict[int, StoredTurn] = {}
    taken: set[int] = set()
    count = 0
    for last in latest:
        if last["id"] in taken or count == _MOST_THREADS:
            continue
        where = last["session"], last["project"], last["said"], last["id"], _MOST_TURNS
        rows, backwards = await db.read(execute, _BACKWARDS, *where), list[StoredTurn]()
        for at, row in enumerate(rows):
            if row["id"] not in known:
                read = await turns.read(db, backend, rows[at : at + _TURNS_AT_ONCE], for_block=True)
                known |= {turn.row["id"]: turn for turn in read}
            if row["id"] in taken or (backwards and not _follows(known[row["id"]], backwards[-1])):
                break
            backwards.append(known[row["id"]])
            taken.add(row["id"])
        if backwards:
            count += 1
            yield Thread(backwards[::-1])


def _follows(before: StoredTurn, turn: StoredTurn) -> bool:
    prompt = turn.wording.prompt_opening
    return not prompt or is_routine_order(prompt, SCORER) or follows(before.wording, turn.wording, SCORER)


def says_what_is_wanted(prompt: str) -> bool:
    """False of "ok", "continue", "9" and "ls"."""
    carry_on = carry_on_in(prompt)
    words = sum(query_terms(carry_on.subject if carry_on else prompt[:_OPENING_CHARS]).values())
    return not is_trivial(prompt) and words >= SCORER["excerpt"].bars["fewest_words"]
