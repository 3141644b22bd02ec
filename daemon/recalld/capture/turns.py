"""Assemble events into turns. It all happens in the journal's transaction, so a restart loses no state."""

import hashlib
import time
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cache, cached_property, partial
from itertools import starmap
from sqlite3 import Row
from typing import NamedTuple

from recalld.capture import earlier_masks, outbox
from recalld.capture.events import Event
from recalld.capture.gate import Gate
from recalld.capture.work import WorkKeeper
from recalld.client import redact
from recalld.config.settings import Settings, Switches
from recalld.memory import projects
from recalld.memory.block import without_blocks
from recalld.memory.fields import now
from recalld.memory.turn_work import TurnWork
from recalld.memory.types import Project, wording_digest
from recalld.rules import hearing
from recalld.rules.hearing import HeardQuote, Occasion
from recalld.store import counters, lineage
from recalld.store.database import Connection
from recalld.store.tombstones import IncomingText, Tombstones
from recalld.work import table as work_table

ABORTED = "aborted"
COMPLETED = "completed"
INTERRUPTED = "interrupted"
UNDONE = "aborted by undo"
"""Unlike an aborted turn, one with this outcome is never brought back by a backfill."""
UNENDED = "unended"
UNENDED_AFTER_SECONDS = 12 * 3600
HISTORY_PREFIX = "history:"
"""Of the key of any turn that a backfill stored."""
BACKFILLED_PREFIX = f"{HISTORY_PREFIX}turn:"
"""Of one that goes on with its live key. In 0.1.0 it went on with a message's id, which can look the same."""


@dataclass
class Tally:
    """The counts and texts of the events in one delivery."""

    accepted: int = 0
    duplicates: int = 0
    skipped: int = 0
    """Those of the accepted events that a switch or a rule kept out of memory."""
    messages_kept: int = 0


def kept_text(text: str) -> str:
    return redact(without_blocks(text)).strip()


class MaskedText:
    """A text as it is kept, and the other forms in which a hash or a tombstone may know it. Both are slow to make."""

    def __init__(self, text: str, published_earlier: str | None = None) -> None:
        """Masks cannot be undone, so a client that has masked `text` may add what 0.1.0 would have sent."""
        self.kept = kept_text(text)
        self._source = published_earlier or text

    @cached_property
    def forms(self) -> list[str]:
        """As it is kept, as 0.1.0 kept it, and as the upgrade then left it."""
        earlier = earlier_masks.redact(without_blocks(self._source)).strip()
        upgraded = earlier if earlier == self.kept else kept_text(earlier)
        return list(dict.fromkeys(filter(None, [self.kept, earlier, upgraded])))

    @cached_property
    def heard(self) -> list[HeardQuote]:
        """The rules and changes in it, if the person typed it."""
        return hearing.in_message(self.kept)

    def is_barred(self, tombstones: Tombstones, said: IncomingText) -> bool:
        """`said` tells where and when it was said."""
        return bool(tombstones.all) and any(tombstones.bars(replace(said, text=form)) for form in self.forms)


def message_digest(role: str, text: str) -> bytes:
    """Recognises a message that comes again under another id. `text` is the kept text."""
    return hashlib.blake2b(f"{role}\n{' '.join(text.split())}".encode(), digest_size=16).digest()


class PreparedEvent(NamedTuple):
    """An event, with what was worked out for it before the transaction."""

    event: Event
    project: Project | None
    """What the event's own `cwd` or `project` stands for."""
    masked: MaskedText | None = None
    spooled: float | None = None
    """The time of its spool file."""
    work: TurnWork = TurnWork()


class Assembler:
    """The rules by which events become turns, for the length of one transaction."""

    def __init__(
        self, db: Connection, settings: Settings, clock: Callable[[], float] = time.time, gate: Gate | None = None
    ) -> None:
        """Without a gate, no pause, ignored folder or tombstone applies."""
        self._gate = gate
        self._db = db
        self._settings = settings
        self._now = clock()
        # A run of events mostly repeats one session and project, and the transaction keeps them from changing.
        self._current = cache(partial(projects.current, db))
        self._project = cache(partial(projects.by_id, db))
        self._lineage = cache(partial(lineage.of, db))
        self.work = WorkKeeper(db, settings, gate)
        self._touched: dict[tuple[str, str], tuple[dict[str, object], Row]] = {}

    def accept(self, prepared: PreparedEvent, tally: Tally) -> None:
        """Take a live event, which also sets its session's project, folder and clock."""
        event, named, spooled = prepared.event, prepared.project, prepared.spooled
        if not (is_repeat := self.is_repeat(event)) and event.text and not (prepared.masked or event.synthetic):
            prepared = prepared._replace(masked=MaskedText(event.text))
        if is_repeat or self._was_backfilled(prepared):
            tally.duplicates += 1
            return
        if spooled and not event.time:
            event = event.model_copy(update={"time": datetime.fromtimestamp(spooled).astimezone()})
            prepared = prepared._replace(event=event)
        self.take(prepared, self._touch_session(event, named and self._current(named)), tally)

    def take(self, prepared: PreparedEvent, session: Row, tally: Tally, into: Row | None = None) -> None:
        """Apply an event that is no repeat. A message goes `into` that turn, or else into the one that it names."""
        event = prepared.event
        tally.accepted += 1
        if not (skipped := self.excludes(event, session, prepared.spooled)):
            if event.id is not None:
                self._db.execute("INSERT INTO seen_events VALUES (?, ?)", (session["id"], event.id))
            if event.type == "message" and event.undone:
                self._take_back(prepared, session)
            elif event.type == "message":
                skipped = self._add_message(prepared, session, tally, into)
            else:
                self._apply_boundary(event, session)
        elif event.type == "turn/end":  # Its turn may have begun before the switch was turned.
            self._end_live(event, session, self.find_turn(session, event.turn))
        if skipped:
            tally.skipped += 1
            counters.add(self._db, f"skipped.{skipped}")

    def excludes(self, event: Event, session: Row, spooled: float | None = None) -> str | None:
        """The pause, ignored folder or switch that keeps the event out."""
        said = event.time.timestamp() if event.time else self._now
        reason = self._gate.excludes(event.cwd or session["folder"], said, spooled) if self._gate else None
        return reason or _excluded_by(self._settings.switches(self._project(session["project"]).label), session)

    def idle_sessions(self) -> list[Row]:
        """Sessions whose waiting turns are due. Either way round, since the clock may have been set back."""
        return self._db.execute(
            "SELECT session, abs(:now - last_event) >= :unended AS abandoned FROM turns INDEXED BY waiting_turns "
            "JOIN sessions ON sessions.id = session WHERE state != 'closed' "
            "AND abs(:now - last_event) >= iif(state = 'open', :unended, :idle) GROUP BY session",
            {"now": self._now, "unended": UNENDED_AFTER_SECONDS, "idle": self._settings.retain.idle_seconds},
        ).fetchall()

    def release_idle(self) -> None:
        for session, abandoned in self.idle_sessions():
            if abandoned:
                self._abandon(session)
            self._release(session)

    def release_ended(self) -> None:
        waiting = "SELECT DISTINCT session FROM turns WHERE state != 'closed' AND state = 'ended'"
        for (session,) in self._db.execute(waiting).fetchall():
            self._release(session)

    def is_repeat(self, event: Event) -> bool:
        seen = "SELECT 1 FROM sessions JOIN seen_events ON session = id WHERE name = ? AND harness = ? AND event = ?"
        return bool(self._db.execute(seen, (event.session, event.harness or "", event.id)).fetchone())

    def _was_backfilled(self, prepared: PreparedEvent) -> bool:
        """Whether a backfill has taken this message for its turn before the event came."""
        event, masked = prepared.event, prepared.masked
        if not (event.turn and masked) or event.undone:
            return False
        query = (
            "SELECT 1 FROM sessions JOIN turns ON session = sessions.id JOIN backfilled ON turn = turns.id "
            "WHERE name = ? AND harness = ? AND key IN (?, ?) AND state != 'open' AND digest = ?"
        )
        keys, digest = (event.turn, BACKFILLED_PREFIX + event.turn), message_digest(event.role or "", masked.kept)
        return bool(self._db.execute(query, (event.session, event.harness or "", *keys, digest)).fetchone())

    def _touch_session(self, event: Event, named: Project | None) -> Row:
        key = (event.harness or "", event.session)
        values: dict[str, object] = {
            "name": event.session,
            "harness": event.harness or "",
            "parent": event.parent,
            "project": named.id if named else None,
            "folder": event.cwd,
            "now": self._now,
        }
        if (touched := self._touched.get(key)) and touched[0] == values:
            return touched[1]
        self._db.execute("INSERT OR REPLACE INTO harnesses VALUES (:harness, :now)", values)
        rows = self._db.execute(
            "UPDATE sessions SET last_event = :now, parent = coalesce(:parent, parent), "
            "project = coalesce(:project, project), folder = coalesce(:folder, folder) "
            "WHERE name = :name AND harness = :harness RETURNING *",
            values,
        ).fetchall()
        session: Row = rows[0] if rows else add_session(self._db, event, named, event.cwd, self._now)
        self._touched[key] = values, session
        return session

    def _apply_boundary(self, event: Event, session: Row) -> None:
        match event.type:
            case "turn/start":
                known = self.find_turn(session, event.turn) if event.turn else None
                started = known or self.open_turn(session, event.turn)
                self.work.keep_branch(started, event, session)
                if self._abandon(session["id"], before=started["id"]):
                    self._release(session["id"], self._settings.retain.every_n_turns)
            case "turn/end":
                if turn := self.find_turn(session, event.turn):
                    self.work.keep_branch(turn, event, session)
                self._end_live(event, session, turn or (self.open_turn(session, event.turn) if event.turn else None))
            case "session/end":
                self._abandon(session["id"])
                self._release(session["id"])

    def _add_message(self, prepared: PreparedEvent, session: Row, tally: Tally, into: Row | None) -> str | None:
        """Gives the reason if it was skipped."""
        event = prepared.event
        if event.synthetic:
            return "synthetic"
        masked = prepared.masked or MaskedText(event.text or "")
        if not (text := masked.kept):
            return self._add_work_alone(prepared, session)
        if self.is_forgotten(event, session, masked):
            return "forgotten"
        digest = message_digest(event.role or "", text)
        turn = into or self.find_turn(session, event.turn) or self.open_turn(session, event.turn)
        leads = event.role == "user" and turn["state"] != "open" and not turn["prompted"]
        self._db.execute("INSERT INTO heard VALUES (?, ?, ?)", (session["id"], digest, turn["id"]))
        if turn["outcome"] in (ABORTED, UNDONE):
            return ABORTED
        if event.role == "user" and not turn["prompted"]:
            self._db.execute("UPDATE turns SET prompted = 1 WHERE id = ?", (turn["id"],))
        speaker, said = event.name and redact(event.name), event.time or now()
        whose = event.author, event.pasted
        self._db.execute(
            "INSERT INTO journal (turn, project, event, role, speaker, text, time, leads, author, pasted) "
            "VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (turn["id"], session["project"], event.id, event.role, speaker, text, said.isoformat(), leads, *whose),
        )
        if event.author == "person" and not session["parent"]:
            occasion = Occasion(session["project"], "person", said, turn["uid"], event.session, event.id)
            hearing.record(self._db, occasion, masked.heard)
        self.work.keep(turn, event, session, prepared.work)
        work_table.set_said(self._db, turn["id"], said.timestamp())
        tally.messages_kept += 1
        if turn["state"] == "closed":
            outbox.queue_turns(self._db, [turn])
        return None

    def _add_work_alone(self, prepared: PreparedEvent, session: Row) -> str | None:
        """A turn that was cut short has no answer to carry it."""
        event = prepared.event
        if not prepared.work:
            return "empty"
        turn = self.find_turn(session, event.turn) or self.open_turn(session, event.turn)
        if turn["outcome"] in (ABORTED, UNDONE):
            return ABORTED
        if self.work.keep(turn, event, session, prepared.work):
            work_table.set_said(self._db, turn["id"], (event.time or now()).timestamp())
        return None

    def is_forgotten(self, event: Event, session: Row, masked: MaskedText) -> bool:
        if not (self._gate and (erased := self._gate.tombstones).all):
            return False
        return any(self._is_erased(event, session, form, erased) for form in masked.forms)

    def _is_erased(self, event: Event, session: Row, text: str, tombstones: Tombstones) -> bool:
        digest = message_digest(event.role or "", text)
        project, folder = self._lineage(session["project"]), None if event.project else event.cwd
        said = IncomingText(text, event.time or now(), project, event.session, event.id, session["parent"], folder)
        if tombstones.bars(said):
            return True
        # The same words in the same turn, or with nothing to tell them from the first, are a resend.
        resent = self._db.execute(
            "SELECT 1 FROM heard JOIN turns ON turns.id = turn WHERE heard.session = ? AND digest = ? "
            "AND (key = ? OR ?)",
            (session["id"], digest, event.turn, not (event.id or event.time or event.turn)),
        ).fetchone()
        return bool(resent) and any(tombstone.recognises(said) for tombstone in tombstones.all)

    def find_turn(self, session: Row, key: str | None) -> Row | None:
        turn: Row | None = self._db.execute(
            "SELECT * FROM turns WHERE session = ?1 AND key = ?2"
            if key
            else "SELECT * FROM turns INDEXED BY waiting_turns "
            "WHERE session = ?1 AND state != 'closed' AND state = 'open' AND ?2 IS NULL ORDER BY id DESC",
            (session["id"], key),
        ).fetchone()
        return turn

    def open_turn(self, session: Row, key: str | None) -> Row:
        turn: Row = self._db.execute(
            "INSERT INTO turns (uid, session, key, project, state) VALUES (?, ?, ?, ?, 'open') RETURNING *",
            (uuid.uuid4().hex, session["id"], key, session["project"]),
        ).fetchall()[0]
        return turn

    def end_turn(self, turn: Row, outcome: str) -> None:
        self._db.execute(
            "UPDATE turns SET outcome = ?, state = iif(state = 'open', 'ended', state) WHERE id = ?",
            (redact(outcome), turn["id"]),
        )

    def discard(self, turn: Row, outcome: str) -> None:
        """With ABORTED or UNDONE."""
        if turn["outcome"] not in (ABORTED, UNDONE):
            dropped = self._db.execute("DELETE FROM journal WHERE turn = ?", (turn["id"],)).rowcount
            counters.add(self._db, f"skipped.{ABORTED}", dropped)
            outbox.queue_withdrawal(self._db, turn)
            hearing.take_back(self._db, turn["uid"])
            work_table.drop_turns(self._db, [turn["id"]])
        if turn["outcome"] != UNDONE:
            self._db.execute("UPDATE turns SET state = 'closed', outcome = ? WHERE id = ?", (outcome, turn["id"]))

    def withdraw(self, turn: Row, messages: Sequence[tuple[str, MaskedText]]) -> None:
        """Take messages with these roles and texts out of a turn, whether they are waiting or have been retained."""
        forms = [(role, form) for role, masked in messages for form in masked.forms]
        digests = set(starmap(message_digest, forms))
        for row in self._db.execute("SELECT id, role, text FROM journal WHERE turn = ?", (turn["id"],)).fetchall():
            if message_digest(row["role"], row["text"]) in digests:
                self._db.execute("DELETE FROM journal WHERE id = ?", (row["id"],))
        outbox.queue_withdrawal(self._db, turn, list(starmap(wording_digest, forms)))
        hearing.take_back(self._db, turn["uid"], [form for role, form in forms if role == "user"])
        if any(role == "assistant" for role, _ in messages):
            work_table.drop(self._db, [turn["id"]])

    def _take_back(self, prepared: PreparedEvent, session: Row) -> None:
        event = prepared.event
        role, masked = event.role or "", prepared.masked or MaskedText(event.text or "")
        if turn := self.find_turn(session, event.turn):
            heard = session["id"], message_digest(role, masked.kept), turn["id"]
            if self._db.execute("DELETE FROM heard WHERE session = ? AND digest = ? AND turn = ?", heard).rowcount:
                self.withdraw(turn, [(role, masked)])

    def _end_live(self, event: Event, session: Row, turn: Row | None) -> None:
        if event.reason == ABORTED:
            # A session that was backfilled can be resumed, and then rewound.
            backfilled = event.undone and event.turn and self.find_turn(session, BACKFILLED_PREFIX + event.turn)
            for one in filter(None, (turn, backfilled or None)):
                self.discard(one, UNDONE if event.undone else ABORTED)
        elif turn and turn["outcome"] not in (ABORTED, UNDONE):
            self.end_turn(turn, event.reason or COMPLETED)
            self._release(turn["session"], self._settings.retain.every_n_turns)

    def _abandon(self, session: int, before: int = 2**62) -> int:
        return self._db.execute(
            "UPDATE turns INDEXED BY waiting_turns SET state = 'ended', outcome = ? "
            "WHERE session = ? AND state != 'closed' AND state = 'open' AND id < ?",
            (UNENDED, session, before),
        ).rowcount

    def _release(self, session: int, at_least: int = 1) -> None:
        """Queue the session's ended turns, if there are that many."""
        ended = self._db.execute(
            "SELECT * FROM turns INDEXED BY waiting_turns "
            "WHERE session = ? AND state != 'closed' AND state = 'ended' ORDER BY id",
            (session,),
        ).fetchall()
        if len(ended) >= at_least:
            outbox.queue_turns(self._db, ended)


def add_session(db: Connection, event: Event, named: Project | None, folder: str | None, last_event: float) -> Row:
    project = named or projects.of_own_session(db, event.harness or "", event.session)
    session: Row = db.execute(
        "INSERT INTO sessions (harness, name, parent, project, folder, last_event) "
        "VALUES (?, ?, ?, ?, ?, ?) RETURNING *",
        (event.harness or "", event.session, event.parent, project.id, folder, last_event),
    ).fetchall()[0]
    return session


def _excluded_by(switches: Switches, session: Row) -> str | None:
    if not switches.enabled:
        return "disabled"
    if not switches.write_enabled:
        return "write_disabled"
    if not switches.auto_retain:
        return "auto_retain_off"
    return "subagent" if session["parent"] and not switches.include_subagents else None


def waiting(db: Connection) -> dict[str, int]:
    """How many turns are open, and how many have ended and wait for their batch."""
    rows = db.execute("SELECT state, count(*) FROM turns WHERE state != 'closed' GROUP BY state")
    return {"open": 0, "ended": 0} | {row[0]: row[1] for row in rows}
