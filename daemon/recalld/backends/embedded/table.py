"""The SQL of the `memories` table. Its triggers tell the indexes of every write."""

import hashlib
import json
from collections.abc import Container, Iterable, Iterator, Sequence
from datetime import datetime
from sqlite3 import Row

from recalld.backends.embedded import repeats
from recalld.language import message_kinds
from recalld.language.passages import passages
from recalld.memory.types import Document, Memory, Message, Project, Source
from recalld.ranking.lasting import rules_among
from recalld.store.database import Connection

_AMONG = "IN (SELECT value FROM json_each(?))"
_PREVIOUS = "id, role, speaker, text, form, previous"


def passages_of(documents: Sequence[Document]) -> Iterator[str]:
    return (text for document in documents for message in document.messages for text in passages(message.text))


def insert(db: Connection, documents: Sequence[Document], rules: Container[str]) -> None:
    for document in documents:
        known = "SELECT 1 FROM memories INDEXED BY memories_by_document WHERE document = ? AND project = ?"
        if db.execute(known, (document.id, document.project.id)).fetchone():
            continue
        previous = _last_before(db, document)
        for position, message in enumerate(document.messages):
            for number, text in enumerate(passages(message.text)):
                previous = _insert_passage(db, document, message, (position, number), text, previous, rules)


def withdraw(db: Connection, project: Project, document: str) -> None:
    rows = db.execute(
        "UPDATE memories INDEXED BY memories_by_document SET state = 'aborted', replaced_by = NULL "
        "WHERE document = ? AND project = ? RETURNING project, fingerprint",
        (document, project.id),
    )
    repeats.regroup(db, rows.fetchall())


def rewrite(db: Connection, memory: int, text: str) -> None:
    """It keeps its place in the conversation, so a short answer still has its question."""
    row = db.execute("SELECT * FROM memories WHERE id = ?", (memory,)).fetchone()
    message = Message(text, row["type"], datetime.fromisoformat(row["time"]), row["role"], row["speaker"])
    previous = db.execute(f"SELECT {_PREVIOUS} FROM memories WHERE id = ?", (row["previous"],)).fetchone()
    question = _question(previous, message)
    if row["form"] == "reply" and previous and message_kinds.is_short(text):
        form: message_kinds.Form = "reply"
        question = previous["text"]
    else:
        form = message_kinds.form_of(text, message_kinds.awaits_answer(question), rules_among([text]))
    db.execute(
        "UPDATE memories SET text = ?, form = ?, fingerprint = ?, state = 'active', replaced_by = NULL WHERE id = ?",
        (text, form, _fingerprint(message, text, form, question), memory),
    )


def put_observation(db: Connection, tier: Project, text: str, facts: Sequence[int]) -> int:
    """Gives the id of its row, which is dated by its newest fact. It belongs to no conversation."""
    fingerprint = digest(["observation", tier.id, text.split()])
    uid = fingerprint.hex()[:20]
    db.execute(
        "INSERT INTO memories (uid, project, type, time, epoch, document, passage, form, fingerprint, text) "
        f"SELECT ?, project, 'observation', time, epoch, ?, 0, 'statement', ?, ? FROM memories WHERE id {_AMONG} "
        "ORDER BY epoch DESC LIMIT 1 ON CONFLICT DO UPDATE SET time = excluded.time, epoch = excluded.epoch "
        "WHERE epoch != excluded.epoch",
        (uid, f"observation-{uid}", fingerprint, text, json.dumps(list(facts))),
    )
    return int(db.execute("SELECT id FROM memories WHERE uid = ?", (uid,)).fetchone()[0])


def delete(db: Connection, project: Project, uids: Sequence[str]) -> int:
    query = f"DELETE FROM memories WHERE uid {_AMONG} AND +project = ? RETURNING project, fingerprint"
    rows = db.execute(query, (json.dumps(list(uids)), project.id)).fetchall()
    repeats.regroup(db, rows)
    return len(rows)


def delete_project(db: Connection, project: Project) -> int:
    db.execute("DELETE FROM summaries WHERE project = ?", (project.id,))
    return db.execute("DELETE FROM memories WHERE project = ?", (project.id,)).rowcount


def by_ids(db: Connection, ids: Iterable[int]) -> dict[int, Row]:
    return {row["id"]: row for row in db.execute(f"SELECT * FROM memories WHERE id {_AMONG}", (json.dumps(list(ids)),))}


def of_document(db: Connection, project: Project, document: str) -> list[Memory]:
    query = "SELECT * FROM memories INDEXED BY memories_by_document WHERE document = ? AND project = ? ORDER BY id"
    return [memory_of(row) for row in db.execute(query, (document, project.id))]


def count(db: Connection) -> int:
    return int(db.execute("SELECT count(*) FROM memories WHERE state = 'active'").fetchone()[0])


def changes(db: Connection, after: int, limit: int) -> list[Row]:
    """The memories that changed since a revision, as they are now. A deleted one has NULL columns."""
    return db.execute(
        "SELECT number, memory, memories.project, state, type, form, speaker, text FROM revisions "
        "LEFT JOIN memories ON id = memory WHERE number > ? ORDER BY number LIMIT ?",
        (after, limit),
    ).fetchall()


def latest_revision(db: Connection) -> int:
    return int(db.execute("SELECT coalesce(max(number), 0) FROM revisions").fetchone()[0])


def latest_project(db: Connection) -> int | None:
    """The one that changed last, the global tier aside."""
    row = db.execute("SELECT project FROM revisions WHERE project != 0 ORDER BY number DESC LIMIT 1").fetchone()
    return int(row[0]) if row else None


def tier_revision(db: Connection, tier: Project) -> int:
    return int(db.execute("SELECT coalesce(max(number), 0) FROM revisions WHERE project = ?", (tier.id,)).fetchone()[0])


def identity(db: Connection) -> str:
    """Tells this store from any other, so that an index made from another is not used."""
    return str(db.execute("SELECT store FROM identity").fetchone()[0])


def memory_of(row: Row, score: float = 0) -> Memory:
    return Memory(
        id=row["uid"],
        text=row["text"],
        type=row["type"],
        tier="project" if row["project"] else "global",
        time=datetime.fromisoformat(row["time"]),
        score=score,
        source=Source(session=row["session"], event=row["event"]),
    )


def _last_before(db: Connection, document: Document) -> Row | None:
    """The end of the document's own turn if part of that is here already, else the end of its session."""
    row: Row | None = db.execute(
        f"SELECT {_PREVIOUS} FROM (SELECT * FROM memories INDEXED BY memories_by_session "
        "WHERE session = ? AND project = ? AND harness IS ? ORDER BY id DESC LIMIT 20) "
        "WHERE state != 'aborted' ORDER BY turn IS ? DESC, id DESC LIMIT 1",
        (document.session, document.project.id, document.harness, document.turn),
    ).fetchone()
    return row


def _said_something(db: Connection, row: Row) -> Row:
    """The memory itself or, if it only acknowledges, what it acknowledges."""
    if row["form"] != "filler":
        return row
    return db.execute(f"SELECT {_PREVIOUS} FROM memories WHERE id = ?", (row["previous"],)).fetchone() or row


def _insert_passage(
    db: Connection,
    document: Document,
    message: Message,
    place: tuple[int, int],
    text: str,
    previous: Row | None,
    rules: Container[str],
) -> Row:
    question = _question(previous, message)
    form = message_kinds.form_of(text, message_kinds.awaits_answer(question), rules)
    if previous and place[1]:
        form = "bulk" if previous["form"] == "bulk" and message_kinds.is_short(text) else form  # The tail of a paste.
    elif previous and message.role == "user" and message_kinds.corrects(text):
        previous = _said_something(db, previous)
        form, question = "reply", previous["text"]
    row: Row = db.execute(
        "INSERT INTO memories (uid, project, type, time, epoch, role, speaker, harness, session, event, turn, "
        "document, passage, previous, form, fingerprint, text) "
        f"VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING {_PREVIOUS}",
        (
            digest([document.project.id, document.id, place]).hex()[:20],
            document.project.id,
            message.type,
            message.time.isoformat(),
            message.time.timestamp(),
            message.role,
            message.speaker,
            document.harness,
            document.session,
            message.event,
            document.turn,
            document.id,
            place[1],
            previous["id"] if previous else None,
            form,
            _fingerprint(message, text, form, question),
            text,
        ),
    ).fetchall()[0]
    return row


def _question(previous: Row | None, message: Message) -> str:
    """What the other side said just before."""
    answers = previous and (previous["role"], previous["speaker"]) != (message.role, message.speaker)
    return previous["text"] if previous and answers else ""


def _fingerprint(message: Message, text: str, form: message_kinds.Form, question: str) -> bytes:
    # "Yes, do that" says the same again only if it answers the same. A short statement may be an answer too.
    leans = form in ("reply", "filler") or (message_kinds.is_short(text) and message.role == "assistant")
    return digest([message.type, message.speaker, text.split(), question.split() if leans else None])


def digest(parts: object) -> bytes:
    return hashlib.blake2b(json.dumps(parts).encode(), digest_size=12).digest()
