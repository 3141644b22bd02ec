"""Carry what has been heard in each session, so that a resend or a backfill stores nothing a second time."""

import json
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime
from sqlite3 import Row

from recalld.export.lines import SavedDocument, SavedSession, SavedTurn, WaitingMessage
from recalld.memory.archive import Bundle
from recalld.memory.turn_work import TurnWork
from recalld.memory.types import Project
from recalld.store.database import Connection, first_column, grouped
from recalld.work import table as work_table

_SESSIONS_AT_ONCE = 50
_TURNS_IN_A_LINE = 200
_EVENTS_IN_A_LINE = 2000


class SessionReader:
    """A cursor over the sessions, which gives a few at a time as lines."""

    def __init__(self) -> None:
        self._after = 0
        self.waiting_documents: set[str] = set()
        """Those that the waiting messages will become, perhaps before the export is over."""

    def next(self, db: Connection) -> list[SavedSession]:
        select = "SELECT sessions.*, label FROM sessions JOIN projects ON projects.id = project WHERE sessions.id > ?"
        rows = db.execute(f"{select} AND project ORDER BY sessions.id LIMIT ?", (self._after, _SESSIONS_AT_ONCE))
        return [line for session in rows.fetchall() for line in self._lines(db, session)]

    def _lines(self, db: Connection, session: Row) -> Iterator[SavedSession]:
        self._after = session["id"]
        bare = SavedSession(
            project=session["label"],
            name=session["name"],
            harness=session["harness"] or None,
            parent=session["parent"],
            last_event=datetime.fromtimestamp(session["last_event"], UTC),
        )
        turns = list(self._turns(db, session["id"]))
        events = first_column(db, "SELECT event FROM seen_events WHERE session = ?", session["id"])
        parts = max(-(-len(turns) // _TURNS_IN_A_LINE), -(-len(events) // _EVENTS_IN_A_LINE), 1)
        for part in range(parts):
            share = {"turns": turns[part * _TURNS_IN_A_LINE : (part + 1) * _TURNS_IN_A_LINE]}
            yield bare.model_copy(update=share | {"events": events[part::parts]})

    def _turns(self, db: Connection, session: int) -> Iterator[SavedTurn]:
        heard = grouped(db, "SELECT turn, digest FROM heard WHERE session = ?", session)
        select = "SELECT turns.*, label FROM turns JOIN projects ON projects.id = project WHERE session = ?"
        turns = db.execute(f"{select} AND project ORDER BY turns.id", (session,)).fetchall()
        work = work_table.of_turns(db, {turn["uid"]: turn["project"] for turn in turns})
        for turn in turns:
            pairs = db.execute("SELECT fingerprint, digest FROM backfilled WHERE turn = ?", (turn["id"],))
            yield SavedTurn(
                id=turn["uid"],
                project=turn["label"],
                key=turn["key"],
                outcome=turn["outcome"],
                open=turn["state"] == "open",
                prompted=turn["prompted"],
                documents=[document for _project, document in json.loads(turn["documents"])],
                heard=[digest.hex() for digest in heard[turn["id"]]],
                backfilled=[(fingerprint.hex(), digest.hex()) for fingerprint, digest in pairs],
                waiting=[] if turn["state"] == "closed" else self._waiting(db, turn),
                began=turn["began"] and datetime.fromtimestamp(turn["began"], UTC),
                said=turn["said"] and datetime.fromtimestamp(turn["said"], UTC),
                branch=turn["branch"],
                files=tuple(work[turn["uid"]].files),
                commands=tuple(work[turn["uid"]].commands),
            )

    def _waiting(self, db: Connection, turn: Row) -> list[WaitingMessage]:
        rows = db.execute("SELECT * FROM journal WHERE turn = ? ORDER BY NOT leads, id", (turn["id"],)).fetchall()
        self.waiting_documents.update(f"{turn['uid']}-{row['id']}" for row in rows)
        return [WaitingMessage(**dict(row, pasted=bool(row["pasted"]))) for row in rows]


def restore(db: Connection, lines: Sequence[SavedSession], projects: Mapping[str, Project]) -> None:
    """The text of their waiting messages must be fit to keep."""
    for saved in lines:
        name = (saved.name, saved.harness or "")
        db.execute(
            "INSERT OR IGNORE INTO sessions (name, harness, parent, project, last_event) VALUES (?, ?, ?, ?, ?)",
            (*name, saved.parent, projects[saved.project].id, saved.last_event.timestamp()),
        )
        (session,) = first_column(db, "SELECT id FROM sessions WHERE name = ? AND harness = ?", *name)
        db.executemany("INSERT OR IGNORE INTO seen_events VALUES (?, ?)", [(session, event) for event in saved.events])
        known = set(first_column(db, "SELECT uid FROM turns WHERE session = ?", session))
        for turn in saved.turns:
            if turn.id not in known:
                _add_turn(db, session, turn, projects[turn.project])


def heard_apart(db: Connection, bundle: Bundle) -> bool:
    """True if this store captured the same events by itself, in a turn of its own."""
    name = (bundle.session, bundle.harness or "")
    row = bundle.turn and db.execute("SELECT id FROM sessions WHERE name = ? AND harness = ?", name).fetchone()
    if not row or db.execute("SELECT 1 FROM turns WHERE session = ? AND uid = ?", (row[0], bundle.turn)).fetchone():
        return False
    seen = "SELECT 1 FROM seen_events WHERE session = ? AND event = ?"
    return all(db.execute(seen, (row[0], fact.event)).fetchone() for fact in bundle.facts)


def _add_turn(db: Connection, session: int, turn: SavedTurn, project: Project) -> None:
    state = "open" if turn.open else "ended" if turn.waiting else "closed"
    documents = json.dumps([[project.id, document] for document in turn.documents])
    rows = db.execute(
        "INSERT OR IGNORE INTO turns (uid, session, key, project, state, outcome, prompted, documents) "
        "VALUES (?, ?, ?, ?, ?, ?, ?, ?) RETURNING id",
        (turn.id, session, turn.key, project.id, state, turn.outcome, turn.prompted, documents),
    ).fetchall()
    for (added,) in rows:  # None if this store has a turn of its own under the key.
        db.executemany(
            "INSERT INTO heard VALUES (?, ?, ?)", [(session, bytes.fromhex(one), added) for one in turn.heard]
        )
        db.executemany(
            "INSERT OR IGNORE INTO backfilled VALUES (?, ?, ?)",
            [(bytes.fromhex(fingerprint), added, bytes.fromhex(digest)) for fingerprint, digest in turn.backfilled],
        )
        db.executemany(
            "INSERT INTO journal (turn, project, event, role, speaker, text, time, author, pasted) "
            "VALUES (:turn, :project, :event, :role, :speaker, :text, :time, :author, :pasted)",
            [dict(m) | {"turn": added, "project": project.id, "time": m.time.isoformat()} for m in turn.waiting],
        )
        _add_work(db, added, turn, project)


def _add_work(db: Connection, added: int, turn: SavedTurn, project: Project) -> None:
    for time in filter(None, (turn.began, turn.said, *(message.time for message in turn.waiting))):
        work_table.set_said(db, added, time.timestamp())
    if turn.branch:
        work_table.set_branch(db, added, turn.branch)
    if turn.said:
        work = TurnWork(dict.fromkeys(turn.files), turn.commands)
        work_table.add(db, added, project.id, work, turn.said.timestamp())


def date_turn(db: Connection, bundle: Bundle) -> None:
    """An export of release 0.1.0 has a turn's times only in its messages."""
    epochs = [fact.time.timestamp() for fact in bundle.facts if fact.state != "aborted"]
    for turn in first_column(db, "SELECT id FROM turns WHERE uid = ?", bundle.turn) if epochs else ():
        work_table.set_said(db, turn, min(epochs))
        work_table.set_said(db, turn, max(epochs))


def drop_work(db: Connection, documents: Sequence[tuple[SavedDocument, Bundle]]) -> None:
    """Of the turns whose answers were left out of their bundles, since they have been forgotten here."""
    for line, bundle in documents:
        kept = {fact.id for fact in bundle.facts}
        if any(memory.role == "assistant" and memory.id not in kept for memory in line.memories):
            work_table.drop(db, first_column(db, "SELECT id FROM turns WHERE uid = ?", line.turn))
