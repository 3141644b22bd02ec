"""Group a session's turns into threads: a request and its follow-ups."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import dropwhile, pairwise
from sqlite3 import Row

from more_itertools import split_when, takewhile_inclusive

from recalld.language.acknowledgements import is_trivial
from recalld.language.carrying_on import carry_on_in, left_open
from recalld.language.prompts import seeks_an_answer
from recalld.language.shell import purpose_of
from recalld.language.terms import query_terms
from recalld.language.turn_cues import has_cue
from recalld.memory.backend import Backend
from recalld.memory.turn_work import TurnWork
from recalld.ranking.excerpts import says_something
from recalld.ranking.scorer import SCORER
from recalld.ranking.threads import disputes, follows
from recalld.ranking.unhelpful import is_chore, is_routine_order
from recalld.store.database import Connection, Database, execute
from recalld.work import turns
from recalld.work.turns import OF_SESSION, TURNS, StoredTurn

_TURNS_AT_ONCE = 4
_MOST_TURNS = 30
_MOST_THREADS = 20
_FAREWELL_CHARS = 80
_OPENING_CHARS = 200
_IN_PROJECT = f"{OF_SESSION} AND +turns.project = ?"
_BACKWARDS = f"{_IN_PROJECT} AND (turns.said, turns.id) <= (?, ?) ORDER BY turns.said DESC, turns.id DESC LIMIT ?"
_NEXT = f"{_IN_PROJECT} AND (turns.said, turns.id) > (?, ?) ORDER BY turns.said, turns.id LIMIT 1"


@dataclass(frozen=True)
class Thread:
    """Some turns of one session, in order."""

    turns: Sequence[StoredTurn]

    @cached_property
    def steps(self) -> list[StoredTurn]:
        """Without farewells, and without orders to commit or push, which a later session must not take for its own."""
        return [turn for turn in self.turns if not _is_no_step(turn)]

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
            texts = [one.text for one in (*turn.answer[:2], *turn.answer[-1:])]
            is_brief_result = _has_acted(turn) and any(map(_has_words, texts))
            if is_brief_result or any(map(says_something, texts)) or any(left_open(text, 0) for text in texts):
                return turn
        return None

    @cached_property
    def last_results(self) -> list[StoredTurn]:
        """The ending and, if that only answers a question on the side, the steps back to the last piece of work."""
        back = dropwhile(lambda turn: turn is not self.ending, reversed(self.steps))
        return [
            turn for turn in takewhile_inclusive(_is_on_the_side, back) if turn.answer and not turn.answer_is_withheld
        ]

    @cached_property
    def work(self) -> TurnWork:
        """Without the commands that succeeded in a turn which went wrong."""
        done = [(turn, after) for turn, after in pairwise([*self.turns, None]) if turn and not turn.answer_is_withheld]
        files = {path: checksum for turn, _ in done for path, checksum in turn.work.files.items()}
        wrong = {turn.uid for turn, after in done if turn.work.commands and went_wrong(turn, after)}
        commands = [run for turn, _ in done for run in turn.work.commands if not (run.ok and turn.uid in wrong)]
        return TurnWork(files, commands, self.turns[-1].row["said"])

    @property
    def is_cut_short(self) -> bool:
        return bool(self.steps) and self.steps[-1].row["outcome"] != "completed"

    @property
    def has_substance(self) -> bool:
        """False of a greeting, of an order to ship, and of a fact that was only noted."""
        return self.is_work or bool(self.requests and (self.ending or self.is_cut_short))

    @cached_property
    def is_work(self) -> bool:
        """False also of a question that was answered, of small talk, and of a chore."""
        if any(_has_acted(turn) for turn in self.steps if not turn.answer_is_withheld):
            return True
        is_resumed = any(carry_on_in(turn.wording.prompt_opening) for turn in self.steps)
        tasks = (turn for turn in self.requests if not is_chore(turn.wording.prompt_opening, SCORER))
        return bool(self.ending) and (is_resumed or not all(map(_is_on_the_side, tasks)))


def went_wrong(turn: StoredTurn, following: StoredTurn | None) -> bool:
    """Whether its answer admits a failure, or the next turn finds it wrong."""
    admits = _answer_has_cue("admits_failure", turn)
    return admits or bool(following and disputes(turn.wording, following.wording, SCORER))


def _has_acted(turn: StoredTurn) -> bool:
    return bool(turn.work.files) or any(purpose_of(run.command) == "acts" for run in turn.work.commands)


def _is_on_the_side(turn: StoredTurn) -> bool:
    """It is a question, small talk or a fact that was only noted, and nothing was done for it."""
    prompt = turn.wording.prompt_opening
    answer = turn.wording.answer_opening
    is_noted = len(answer) <= _OPENING_CHARS and has_cue("only_notes", answer)
    is_talk = seeks_an_answer(prompt) or has_cue("only_talks", prompt) or is_noted
    return is_talk and not (_has_acted(turn) or _answer_has_cue("reports_a_change", turn))


def _answer_has_cue(name: str, turn: StoredTurn) -> bool:
    return any(has_cue(name, one.text) for one in (*turn.answer[:1], *turn.answer[-1:]))


def _is_no_step(turn: StoredTurn) -> bool:
    prompt = turn.wording.prompt_opening
    is_farewell = len(prompt) <= _FAREWELL_CHARS and has_cue("takes_leave", prompt) and not _has_acted(turn)
    return is_farewell or is_routine_order(prompt, SCORER)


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


async def that_went_wrong(db: Database, backend: Backend, uids: Sequence[str], *, for_block: bool) -> set[str]:
    """Of the turns with these uids."""
    pairs = await db.read(_with_the_next, uids)
    read = iter(await turns.read(db, backend, [row for pair in pairs for row in pair], for_block=for_block))
    found = [(next(read), next(read) if len(pair) > 1 else None) for pair in pairs]
    return await asyncio.to_thread(lambda: {turn.uid for turn, following in found if went_wrong(turn, following)})


def _with_the_next(db: Connection, uids: Sequence[str]) -> list[list[Row]]:
    own = [row for uid in uids for row in execute(db, f"{TURNS.format('INDEXED BY turns_by_uid')} AND uid = ?", uid)]
    return [[row, *execute(db, _NEXT, row["session"], row["project"], row["said"], row["id"])] for row in own]


def _follows(before: StoredTurn, turn: StoredTurn) -> bool:
    return not turn.prompt or _is_no_step(turn) or follows(before.wording, turn.wording, SCORER)


def says_what_is_wanted(prompt: str) -> bool:
    """False of "ok", "continue", "9" and "ls"."""
    carry_on = carry_on_in(prompt)
    return not is_trivial(prompt) and _has_words(prompt) and (not carry_on or carry_on.says_more)


def _has_words(text: str) -> bool:
    return sum(query_terms(text[:_OPENING_CHARS]).values()) >= SCORER["excerpt"].bars["fewest_words"]
