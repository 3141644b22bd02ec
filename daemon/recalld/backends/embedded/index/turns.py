"""Read a session's turns from the table, from one match on."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, groupby, takewhile
from sqlite3 import Row

from more_itertools import partition, split_when

from recalld.backends.embedded.forms import IN_SESSION, Moment
from recalld.language.answers import without_cut_code
from recalld.language.turn_cues import has_cue
from recalld.ranking.excerpts import Subject, says_something, worth_of
from recalld.ranking.threads import Passage, Turn
from recalld.store.database import Connection

# A repeat or a pruned message has its like elsewhere, and is still a step of its own thread.
_SAID = f"{IN_SESSION} AND state IN ('active', 'repeat', 'pruned')"
_BACKWARDS = f"{_SAID} AND (epoch, id) < (:epoch, :id) ORDER BY epoch DESC, id DESC LIMIT 60"
_ONWARDS = f"{_SAID} AND (epoch, id) > (:epoch, :id) ORDER BY epoch, id LIMIT 200"
_PASSAGES_AT_EACH_END = 3


class TurnReader:
    """The turns that one query has read, with their rows."""

    def __init__(self, db: Connection) -> None:
        self._db = db
        self.rows: dict[int, Row] = {}

    def turns_from(self, matched: Row) -> Iterator[Turn]:
        """Its own turn, and the later ones of its session. A fact that was kept on request is a turn by itself."""
        rows: Iterable[Row] = [matched]
        if matched["session"] and matched["turn"] and matched["role"]:
            moment = Moment.of(matched)._asdict()
            before = takewhile(lambda row: row["turn"] == matched["turn"], self._db.execute(_BACKWARDS, moment))
            rows = chain(
                [*list(before)[::-1], matched], (row for row in self._db.execute(_ONWARDS, moment) if row["role"])
            )
        reached = False
        for _, stored in groupby(rows, lambda row: row["turn"]):
            self.rows |= (said := {row["id"]: row for row in stored})
            for number, part in enumerate(split_when(said.values(), _begins_again)):
                if reached := reached or any(row["id"] == matched["id"] for row in part):
                    sides = partition(lambda row: row["role"] == "assistant", part)
                    prompt, answer = ([Passage(row["id"], row["text"]) for row in side] for side in sides)
                    yield Turn(prompt, answer, continues=number > 0)

    def result_of(self, answer: Sequence[Passage], subject: Subject) -> Row | None:
        """The passage that best carries it. A long answer has its result at its start or its end."""
        ends = [self.rows[one.id] for one in (*answer[:_PASSAGES_AT_EACH_END], *answer[-_PASSAGES_AT_EACH_END:])]
        told = {row["id"]: text for row in ends if (text := self.quotable(row))}
        ordered = list(told)
        if len(ordered) > 1:
            ordered.sort(key=lambda at: -worth_of(told[at], self.rows[at]["passage"], subject))
        return next((self.rows[at] for at in ordered if says_something(told[at])), None)

    def quotable(self, row: Row) -> str:
        before = (self.rows.get(row["id"] - back) for back in range(row["passage"], 0, -1))
        return without_cut_code(row["text"], (one["text"] for one in before if one))

    def is_one_of_several(self, row: Row) -> bool:
        following = self.rows.get(row["id"] + 1)
        return bool(row["passage"] or (following and following["passage"]))


def _begins_again(before: Row, row: Row) -> bool:
    if before["role"] != "assistant" or row["passage"]:
        return False
    return bool(row["role"] != "assistant" or has_cue("takes_back", row["text"]))
