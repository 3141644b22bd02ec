"""Decide a passage's form from its text and from what was said before it."""

from dataclasses import dataclass
from datetime import datetime
from sqlite3 import Row
from typing import NamedTuple, Self

from recalld.client.redaction import MASK
from recalld.language.message_kinds import Form, awaits_answer, corrects, form_of, is_short
from recalld.memory.types import Message
from recalld.ranking.rule_wording import rules_among
from recalld.store.database import Connection

IN_SESSION = (
    "SELECT * FROM memories INDEXED BY memories_by_session "
    "WHERE session = :session AND project = :project AND harness IS :harness AND state != 'aborted'"
)


@dataclass(frozen=True)
class PreparedPassage:
    """A passage with what its text alone says of its form. That is slow to work out, so it precedes a transaction."""

    uid: str
    message: Message
    number: int
    text: str
    alone: Form
    as_answer: Form

    @classmethod
    def of(cls, uid: str, message: Message, number: int, text: str) -> Self:
        if text == MASK:
            return cls(uid, message, number, text, "filler", "filler")
        rules = rules_among([text])
        return cls(uid, message, number, text, form_of(text, False, rules), form_of(text, True, rules))

    @classmethod
    def of_row(cls, row: Row, text: str) -> Self:
        said = datetime.fromisoformat(row["time"]), row["role"], row["speaker"]
        message = Message(text, row["type"], *said, pasted=bool(row["pasted"]))
        return cls.of(row["uid"], message, row["passage"], text)


class FormInContext(NamedTuple):
    """A passage's form, the id of the memory that it follows, and the text that it may answer."""

    form: Form
    previous: int | None
    question: str = ""


class Moment(NamedTuple):
    """A point in a session. Without an id it is after all that has its time."""

    project: int
    harness: str | None
    session: str | None
    turn: str | None
    epoch: float
    id: int = 2**62

    @classmethod
    def of(cls, row: Row) -> Self:
        return cls(*(row[name] for name in cls._fields))


def decide(db: Connection, passage: PreparedPassage, previous: Row | None) -> FormInContext:
    if previous is None:
        return FormInContext(passage.alone, None)
    message = passage.message
    if not passage.number and message.role == "user" and not message.pasted and corrects(passage.text):
        if previous["form"] == "filler":  # It puts right what was acknowledged.
            previous = _before(db, previous) or previous
        return FormInContext("reply", previous["id"], previous["text"])
    question = previous["text"] if (previous["role"], previous["speaker"]) != (message.role, message.speaker) else ""
    if passage.number and previous["form"] == "bulk" and is_short(passage.text):  # The tail of a paste.
        return FormInContext("bulk", previous["id"], question)
    return FormInContext(passage.as_answer if awaits_answer(question) else passage.alone, previous["id"], question)


def decide_again(db: Connection, passage: PreparedPassage, row: Row, *, corrected: bool) -> FormInContext:
    """For a stored passage. Where a correction or an erasure hides why it was a reply or a tail, it stays one."""
    previous, was_reply, short = _before(db, row), row["form"] == "reply", is_short(passage.text)
    if previous is None:
        was_tail = row["form"] == "bulk" and passage.number
        stays = (short and (was_reply or was_tail)) or row["form"] == passage.as_answer
        return FormInContext(row["form"] if row["previous"] and stays else passage.alone, row["previous"])
    if was_reply and corrected and short:
        return FormInContext("reply", previous["id"], previous["text"])
    last = last_said(db, Moment.of(row)) if was_reply else None
    passed_over = last and last["previous"] == previous["id"]  # `decide` took it for an acknowledgement.
    return decide(db, passage, last if passed_over else previous)


def last_said(db: Connection, before: Moment) -> Row | None:
    """What was last said before that moment: in its turn if part of that is here already, else in its session."""
    latest = f"{IN_SESSION} AND (epoch, id) < (:epoch, :id) ORDER BY epoch DESC, id DESC LIMIT 20"
    query = f"SELECT * FROM ({latest}) ORDER BY turn IS :turn DESC, epoch DESC, id DESC LIMIT 1"
    return next(db.execute(query, before._asdict()), None)


def said_after(db: Connection, after: Moment) -> Row | None:
    query = f"{IN_SESSION} AND (epoch, id) > (:epoch, :id) ORDER BY epoch, id LIMIT 1"
    return next(db.execute(query, after._asdict()), None)


def _before(db: Connection, row: Row) -> Row | None:
    return next(db.execute("SELECT * FROM memories WHERE id = ?", (row["previous"],)), None)
