"""Read a session's turns with their texts and their work, from the journal and the back end."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from sqlite3 import Row

from more_itertools import map_reduce, split_when

from recalld.client.limits import shorten
from recalld.language.passages import passages
from recalld.memory.backend import Backend
from recalld.memory.facts import StoredMemory
from recalld.memory.turn_work import TurnWork
from recalld.memory.types import Project, Query, Role, Source, origin_of
from recalld.ranking import threads
from recalld.store.database import AMONG, Connection, Database, execute
from recalld.work import table

TURNS = (
    "SELECT turns.*, name, harness, parent, (SELECT label FROM projects WHERE id = turns.project) AS label "
    "FROM turns {} CROSS JOIN sessions ON sessions.id = session WHERE turns.said IS NOT NULL"
)
"""To be given the index to use, and further conditions."""
OF_SESSION = f"{TURNS.format('INDEXED BY turns_by_session')} AND session = ?"

_WAITING_CHARS = 6000
_WITHHELD = ("retracted", "superseded")


@dataclass(frozen=True)
class StoredTurn:
    """A turn with the passages of its messages, in order. One that has yet to reach the back end has no id."""

    row: Row
    passages: Sequence[StoredMemory]
    work: TurnWork
    answer_is_withheld: bool = False
    """Some of it has been retracted or superseded."""

    @property
    def uid(self) -> str:
        return str(self.row["uid"])

    @property
    def time(self) -> datetime:
        return self.passages[-1].time if self.passages else datetime.fromtimestamp(self.row["said"]).astimezone()

    @cached_property
    def messages(self) -> list[list[StoredMemory]]:
        return list(split_when(self.passages, lambda one, other: _message_of(one) != _message_of(other)))

    @cached_property
    def prompt(self) -> list[StoredMemory]:
        """The first message that the person typed, or else what they pasted."""
        own = [message for message in self.messages if message[0].role == "user"]
        return min(own, key=lambda message: message[0].pasted, default=[])

    @cached_property
    def answer(self) -> list[StoredMemory]:
        """The agent's last message, if the person has not spoken since."""
        return next((message for message in self.messages[-1:] if message[0].role == "assistant"), [])

    @cached_property
    def wording(self) -> threads.Turn:
        prompt, answer = ([threads.Passage(0, one.text) for one in side] for side in (self.prompt, self.answer))
        return threads.Turn(prompt, answer)


async def read(db: Database, backend: Backend, rows: Sequence[Row], *, for_block: bool = False) -> list[StoredTurn]:
    """The journal comes first, since a text leaves it only once the back end has it."""
    waiting, documents, work = await db.read(_in_the_home, rows)
    said = list(waiting)
    for project, retained in documents.items():
        said += await backend.said_in(project, retained, for_block=for_block)
    by_turn = map_reduce(sorted(said, key=lambda one: one.time), lambda one: origin_of(one.document or ""))
    return [_turn(row, by_turn.get(row["uid"], []), work[row["uid"]]) for row in rows]


def admitted(db: Connection, query: Query) -> list[Row]:
    """The latest of the project's turns that the query is narrowed to."""
    within = "AND turns.project = ? AND turns.said >= ? AND began <= ?"
    index, chosen = ("turns_by_uid", f"uid {AMONG}") if query.only_file_turns else ("turns_by_time", "?")
    select = f"{TURNS.format(f'INDEXED BY {index}')} AND {chosen} {within} ORDER BY turns.said DESC LIMIT ?"
    turns = json.dumps(query.file_turns) if query.only_file_turns else True
    return execute(db, select, turns, query.project.id, query.since, query.until, query.limit)


def _turn(row: Row, said: Sequence[StoredMemory], work: TurnWork) -> StoredTurn:
    shown = [one for one in said if one.role and one.state not in (*_WITHHELD, "aborted")]
    return StoredTurn(row, shown, work, any(one.role == "assistant" and one.state in _WITHHELD for one in said))


def _in_the_home(
    db: Connection, rows: Sequence[Row]
) -> tuple[list[StoredMemory], dict[Project, list[str]], dict[str, TurnWork]]:
    """The waiting passages, the retained documents, and the work. All are of the turn's own project."""
    waiting: list[StoredMemory] = []
    documents: dict[Project, list[str]] = {}
    for turn in rows:
        project = Project(turn["project"], turn["label"])
        journalled = execute(db, "SELECT * FROM journal INDEXED BY journal_by_turn WHERE turn = ?", turn["id"])
        waiting += (one for row in journalled if row["project"] == project.id for one in _waiting(row, turn, project))
        (retained,) = db.execute("SELECT documents FROM turns WHERE id = ?", (turn["id"],)).fetchone() or ("[]",)
        on_their_way = {row["document"] for row in journalled}
        own = [name for at, name in json.loads(retained) if at == project.id and name not in on_their_way]
        documents.setdefault(project, []).extend(own)
    return waiting, documents, table.of_turns(db, {turn["uid"]: turn["project"] for turn in rows})


def _waiting(row: Row, turn: Row, project: Project) -> list[StoredMemory]:
    by_agent = row["role"] == "assistant" or turn["parent"]
    role: Role = row["role"]
    where = datetime.fromisoformat(row["time"]), Source(session=turn["name"], event=row["event"]), turn["uid"], role
    return [
        StoredMemory(
            *("", project, text, "experience" if by_agent else "world", "active", *where),
            author="agent" if by_agent else row["author"],
            pasted=bool(row["pasted"]),
        )
        for text in passages(shorten(row["text"], _WAITING_CHARS, "\n\n…\n\n"))
    ]


def _message_of(passage: StoredMemory) -> tuple[object, ...]:
    return passage.role, passage.source.event, passage.time, passage.pasted
