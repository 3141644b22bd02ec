"""The SQL of the `memories` table. Its triggers tell the indexes of every write."""

import hashlib
import json
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from sqlite3 import Row

from recalld.backends.embedded import forms, repeats
from recalld.backends.embedded.forms import FormInContext, PreparedPassage
from recalld.language.message_kinds import is_short
from recalld.language.passages import passages
from recalld.memory.facts import NewText
from recalld.memory.summaries import StandingRule
from recalld.memory.types import Document, Memory, Project, Source
from recalld.store.database import AMONG, Connection, execute

# Columns for a query on `memories`: the project's label, and as JSON the uids of the facts that an observation cites.
LABEL = "(SELECT label FROM projects WHERE projects.id = memories.project) AS label"
CITED = "(SELECT json_group_array(f.uid) FROM evidence JOIN memories f ON f.id = fact WHERE observation = memories.id)"
PreparedDocument = tuple[Document, Sequence[PreparedPassage]]


def prepare(document: Document, between: Callable[[], None] = lambda: None) -> PreparedDocument:
    """Blocks. `between` is called before each passage."""
    prepared = []
    for position, message in enumerate(document.messages):
        for number, text in enumerate(passages(message.text)):
            between()
            uid = digest([document.project.id, document.id, (position, number)]).hex()[:20]
            prepared.append(PreparedPassage.of(uid, message, number, text))
    return document, prepared


def insert(db: Connection, documents: Iterable[PreparedDocument]) -> list[Row]:
    """Gives the new rows. A document that is here already has none."""
    rows = []
    for document, prepared in documents:
        if prepared and not has_document(db, document.project, document.id):
            rows += _insert_document(db, document, prepared)
    return rows


def has_document(db: Connection, project: Project, document: str) -> bool:
    query = "SELECT 1 FROM memories INDEXED BY memories_by_document WHERE document = ? AND project = ?"
    return bool(db.execute(query, (document, project.id)).fetchone())


def rewrite(db: Connection, row: Row, new: NewText) -> None:
    passage = PreparedPassage.of_row(row, new.text)
    decided = forms.decide_again(db, passage, row, corrected=True)
    db.execute(
        "UPDATE memories SET text = ?, author = ?, pasted = ?, form = ?, previous = ?, fingerprint = ?, "
        "state = 'active', replaced_by = NULL WHERE id = ?",
        (new.text, new.author, new.pasted, decided.form, decided.previous, _fingerprint(passage, decided), row["id"]),
    )


def link(db: Connection, row: Row, previous: Row | None) -> None:
    """Give a stored passage another predecessor, which can change what it is a repeat of."""
    passage = PreparedPassage.of_row(row, row["text"])
    decided = forms.decide(db, passage, previous)
    fingerprint = _fingerprint(passage, decided)
    change = "UPDATE memories SET form = ?, previous = ?, fingerprint = ? WHERE id = ?"
    db.execute(change, (decided.form, decided.previous, fingerprint, row["id"]))
    if fingerprint != row["fingerprint"]:
        if row["state"] == "repeat":  # The next consolidation folds it again if it still is one.
            db.execute(repeats.SET_STATE, ("active", None, row["id"]))
        repeats.release(db, [row])


def put_observation(db: Connection, tier: Project, rule: StandingRule) -> int:
    """Gives the id of its row. It belongs to no conversation."""
    fingerprint = digest(["observation", tier.id, rule.text.split()])
    uid, said = fingerprint.hex()[:20], (rule.time.isoformat(), rule.time.timestamp())
    db.execute(
        "INSERT INTO memories (uid, project, type, time, epoch, document, passage, form, fingerprint, text, author) "
        "VALUES (?, ?, 'observation', ?, ?, ?, 0, 'statement', ?, ?, ?) ON CONFLICT DO UPDATE "
        "SET time = excluded.time, epoch = excluded.epoch, author = excluded.author "
        "WHERE epoch != excluded.epoch OR author != excluded.author",
        (uid, tier.id, *said, f"observation-{uid}", fingerprint, rule.text, rule.author),
    )
    return int(db.execute("SELECT id FROM memories WHERE uid = ?", (uid,)).fetchone()[0])


def of_origin(db: Connection, origin: str) -> list[Row]:
    """The facts of a turn, whose documents are named after it, or of one document."""
    named = "document >= ?1 AND document < ?1 || '.' AND (document = ?1 OR length(?1) >= 32)"
    return execute(db, f"SELECT * FROM memories INDEXED BY memories_by_document WHERE {named} ORDER BY id", origin)


def delete(db: Connection, project: Project, uids: Sequence[str]) -> int:
    query = f"DELETE FROM memories WHERE uid {AMONG} AND +project = ? RETURNING project, fingerprint"
    rows = db.execute(query, (json.dumps(list(uids)), project.id)).fetchall()
    repeats.regroup(db, rows)
    return len(rows)


def delete_project(db: Connection, project: Project) -> int:
    db.execute("DELETE FROM summaries WHERE project = ?", (project.id,))
    return db.execute("DELETE FROM memories WHERE project = ?", (project.id,)).rowcount


def by_ids(db: Connection, ids: Iterable[int]) -> dict[int, Row]:
    return {row["id"]: row for row in db.execute(f"SELECT * FROM memories WHERE id {AMONG}", (json.dumps(list(ids)),))}


def of_document(db: Connection, project: Project, document: str) -> list[Memory]:
    query = "SELECT * FROM memories INDEXED BY memories_by_document WHERE document = ? AND project = ? ORDER BY id"
    return [memory_of(row) for row in db.execute(query, (document, project.id))]


def count(db: Connection) -> int:
    return int(db.execute("SELECT count(*) FROM memories WHERE state = 'active'").fetchone()[0])


def changes(db: Connection, after: int, limit: int) -> list[Row]:
    """The memories that changed since a revision, as they are now. A deleted one has NULL columns."""
    return db.execute(
        "SELECT number, memory, memories.project, state, type, epoch, text FROM revisions "
        "LEFT JOIN memories ON id = memory WHERE number > ? ORDER BY number LIMIT ?",
        (after, limit),
    ).fetchall()


def latest_id(db: Connection) -> int:
    return int(db.execute("SELECT coalesce(max(id), 0) FROM memories").fetchone()[0])


def latest_revision(db: Connection) -> int:
    return int(db.execute("SELECT coalesce(max(number), 0) FROM revisions").fetchone()[0])


def latest_project(db: Connection) -> int | None:
    """The one that changed last, the global tier aside."""
    row = db.execute("SELECT project FROM revisions WHERE project != 0 ORDER BY number DESC LIMIT 1").fetchone()
    return int(row[0]) if row else None


def tier_revision(db: Connection, tier: Project) -> int:
    return int(db.execute("SELECT coalesce(max(number), 0) FROM revisions WHERE project = ?", (tier.id,)).fetchone()[0])


def memory_of(row: Row, score: float = 0) -> Memory:
    return Memory(
        id=row["uid"],
        text=row["text"],
        type=row["type"],
        tier="project" if row["project"] else "global",
        time=datetime.fromisoformat(row["time"]),
        score=score,
        source=Source(session=row["session"], event=row["event"]),
        author=row["author"],
        pasted=row["pasted"],
    )


def _insert_document(db: Connection, document: Document, prepared: Sequence[PreparedPassage]) -> list[Row]:
    """Messages that come late, as from a backfill, are linked into their session by their times."""
    rows: list[Row] = []
    previous = following = None
    for passage in prepared:
        epoch = passage.message.time.timestamp()
        if not rows or (following and epoch >= following["epoch"]):
            if following:
                link(db, following, previous)
            moment = forms.Moment(document.project.id, document.harness, document.session, document.turn, epoch)
            previous, following = forms.last_said(db, moment), forms.said_after(db, moment)
        rows.append(previous := _insert_passage(db, document, passage, forms.decide(db, passage, previous)))
    if following:
        link(db, following, previous)
    return rows


def _insert_passage(db: Connection, document: Document, passage: PreparedPassage, decided: FormInContext) -> Row:
    message = passage.message
    return execute(
        db,
        "INSERT INTO memories (uid, passage, text, form, previous, fingerprint, "
        "type, time, epoch, role, speaker, event, author, pasted, document, project, harness, session, turn) "
        "VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING *",
        *(passage.uid, passage.number, passage.text),
        *(decided.form, decided.previous, _fingerprint(passage, decided)),
        *(message.type, message.time.isoformat(), message.time.timestamp()),
        *(message.role, message.speaker, message.event, message.author, message.pasted),
        *(document.id, document.project.id, document.harness, document.session, document.turn),
    )[0]


def _fingerprint(passage: PreparedPassage, decided: FormInContext) -> bytes:
    # "Yes, do that" says the same again only if it answers the same. A short statement may be an answer too.
    message = passage.message
    leans = decided.form in ("reply", "filler") or (is_short(passage.text) and message.role == "assistant")
    return digest([message.type, message.speaker, passage.text.split(), decided.question.split() if leans else None])


def digest(parts: object) -> bytes:
    return hashlib.blake2b(json.dumps(parts).encode(), digest_size=12).digest()
