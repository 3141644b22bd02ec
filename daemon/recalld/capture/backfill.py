"""Take turns from a harness's history: add what was never heard, and withdraw what should not have stayed."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cache, partial
from sqlite3 import Row
from typing import Literal, NamedTuple

from more_itertools import map_reduce

from recalld.capture import outbox, turns
from recalld.capture.events import Event
from recalld.capture.gate import Gate
from recalld.capture.pairing import Unpaired
from recalld.capture.past_turns import RUNNING, PreparedMessage, PreparedTurn
from recalld.capture.turns import (
    ABORTED,
    BACKFILLED_PREFIX,
    COMPLETED,
    INTERRUPTED,
    UNDONE,
    Assembler,
    PreparedEvent,
    Tally,
)
from recalld.config.settings import Settings
from recalld.memory import projects
from recalld.memory.types import Project
from recalld.store.database import Connection, execute
from recalld.store.tombstones import IncomingText

# What became of a message. `withdrawn` counts stored ones that this run took back.
Fate = Literal["new", "known", "withdrawn", "aborted", "undone", "running", "held", "excluded", "other_projects"]

_TURNS = "SELECT turns.*, harness, name FROM turns JOIN sessions ON sessions.id = session"


class _Found(NamedTuple):
    """A past message, and the turn in which it was heard."""

    candidate: PreparedMessage
    turn: Row


def unheard_sessions(db: Connection, past_turns: Sequence[PreparedTurn]) -> dict[Project, list[str]]:
    """By project, the sessions of which no message has been captured."""
    heard = "SELECT 1 FROM sessions JOIN heard ON session = id WHERE name = ? AND harness = ?"
    unheard = defaultdict(list)
    for project, *session in dict.fromkeys((one.project, one.turn.session, one.turn.harness) for one in past_turns):
        if project and not db.execute(heard, session).fetchone():
            unheard[project].append(str(session[0]))
    return unheard


def take_in(
    db: Connection, settings: Settings, gate: Gate, past_turns: Sequence[PreparedTurn]
) -> list[tuple[PreparedTurn, Counter[Fate]]]:
    intake = _HistoryIntake(db, settings, gate)
    # Sure turns are matched first, so that an early "yes" does not take the place of a later one.
    ordered = sorted(past_turns, key=lambda each: not intake.unpaired(each).is_sure(each))
    fates = [(each, intake.take(each)) for each in ordered]
    intake.queue_ended()
    return fates


class _HistoryIntake:
    """Puts past turns through the assembler's rules. A session's project, clock and waiting turns stay as they are."""

    def __init__(self, db: Connection, settings: Settings, gate: Gate) -> None:
        self._db = db
        self._tombstones = gate.tombstones
        self._assembler = Assembler(db, settings, gate=gate)
        self._unpaired = cache(partial(Unpaired, db))
        self._ended: dict[int, None] = {}

    def unpaired(self, past: PreparedTurn) -> Unpaired:
        return self._unpaired(past.turn.harness, past.turn.session)

    def take(self, past: PreparedTurn) -> Counter[Fate]:
        likeness, outcome = self.unpaired(past).likeness(past), past.turn.outcome
        heard, misread = self._match(past, past.candidates, likeness), self._match(past, past.misread, likeness)
        holders = {found.turn["id"]: found.turn for found in (*heard, *misread)}
        if outcome == UNDONE:
            return Counter({"undone": len(past.candidates), "withdrawn": self._undo(past, heard, misread)})
        if any(turn["outcome"] == UNDONE for turn in (*holders.values(), *self._live_turn(past))):
            return Counter({"undone": len(past.candidates)})
        if outcome == RUNNING or any(turn["state"] == "open" for turn in holders.values()):
            return Counter({"known": len(heard), "running": len(past.candidates) - len(heard)})
        fates: Counter[Fate] = Counter({"withdrawn": self._withdraw(past, misread)})
        cancelled = [turn["id"] for turn in holders.values() if turn["outcome"] == ABORTED]
        if outcome == ABORTED or (cancelled and outcome != INTERRUPTED):
            fates["aborted"] = len(past.candidates)
            return fates
        for turn in cancelled:
            self._reopen(past, turn)
        known = {id(found.candidate) for found in heard if found.turn["id"] not in cancelled}
        missing = [candidate for candidate in past.candidates if id(candidate) not in known]
        fates["known"] = len(known)
        if missing:
            joined = next((turn["id"] for turn in holders.values() if _is_in_session(past, turn)), None)
            fates.update(self._store(past, missing, joined))
        if past.candidates and (past.work or past.turn.branch):
            self._keep_work(past)
        return fates

    def queue_ended(self) -> None:
        """Together, and the live turns are left to their batch."""
        outbox.queue_turns(self._db, map(self._turn, self._ended))

    def _match(self, past: PreparedTurn, candidates: Sequence[PreparedMessage], likeness: Counter[int]) -> list[_Found]:
        """Those that were heard before, by an earlier backfill or live."""
        found = []
        for candidate in candidates:
            turn = self._turn_holding(candidate)
            if not turn and (live := self.unpaired(past).pair(past, candidate, likeness)):
                self._account_for(candidate, *live)
                turn = self._turn_holding(candidate)
            if turn:
                found.append(_Found(candidate, turn))
        return found

    def _undo(self, past: PreparedTurn, heard: Sequence[_Found], misread: Sequence[_Found]) -> int:
        """Gives the number of messages withdrawn. What a fork undoes stays in the session that it was copied from."""
        whole = {turn["id"] for turn in self._live_turn(past)}
        own = [found for found in (*heard, *misread) if _is_in_session(past, found.turn)]
        for turn, count in Counter(found.turn["id"] for found in own).items():
            if count >= self._size(turn):
                whole.add(turn)
        withdrawn = self._withdraw(past, [found for found in own if found.turn["id"] not in whole])
        self._withdraw(past, misread)  # Or an export would still list them as the person's.
        for row in map(self._turn, whole):
            withdrawn += 0 if row["outcome"] in (ABORTED, UNDONE) else self._size(row["id"])
            self._assembler.discard(row, UNDONE)
        return withdrawn

    def _withdraw(self, past: PreparedTurn, heard: Sequence[_Found]) -> int:
        """Take messages out of their turns. Gives their number."""
        due = [found for found in heard if self._claim_withdrawal(past, found)]
        for turn, own in map_reduce(due, lambda found: found.turn["id"], lambda found: found.candidate).items():
            self._assembler.withdraw(self._turn(turn), [(one.message.role, one.masked) for one in own])
        return len(due)

    def _claim_withdrawal(self, past: PreparedTurn, found: _Found) -> bool:
        """True once for each message. It stays where its right reading could not be stored."""
        candidate, turn = found.candidate, self._turn(found.turn["id"])
        event = self._event(past, candidate)
        session = self._session(event, projects.by_id(self._db, turn["project"]))
        if turn["outcome"] in (ABORTED, UNDONE) or self._assembler.excludes(event, session):
            return False
        mark = f"withdrawn:{next(iter(candidate.fingerprints.values())).hex()}"
        if not self._db.execute("INSERT OR IGNORE INTO seen_events VALUES (?, ?)", (turn["session"], mark)).rowcount:
            return False
        self._forget_id(session, candidate)
        return True

    def _reopen(self, past: PreparedTurn, turn: int) -> None:
        """Live capture discarded a turn in which work had begun, so it is heard afresh."""
        row = self._turn(turn)
        self._db.execute("DELETE FROM heard WHERE session = ? AND turn = ?", (row["session"], turn))
        self._db.execute("DELETE FROM backfilled WHERE turn = ?", (turn,))
        self._db.execute("UPDATE turns SET outcome = ?, prompted = 0 WHERE id = ?", (INTERRUPTED, turn))
        for candidate in past.candidates:
            self._forget_id(self._session(self._event(past, candidate), past.project), candidate)
        self._unpaired.cache_clear()

    def _store(self, past: PreparedTurn, missing: Sequence[PreparedMessage], joined: int | None) -> Counter[Fate]:
        """`joined` is the session's turn that holds the other messages, and so takes these too."""
        turn = into = self._await_more(joined) if joined else None
        project = projects.by_id(self._db, into["project"]) if into else past.project
        project = project and projects.current(self._db, project)
        fates: Counter[Fate] = Counter()
        forgotten = None
        for candidate in missing:
            event, tally = self._event(past, candidate), Tally()
            if self._assembler.is_repeat(event):
                fates["known"] += 1
                continue
            session, digest = self._session(event, project), next(iter(candidate.fingerprints))
            if not self._was_forgotten_as_misread(past, event, session):
                self._assembler.take(PreparedEvent(event, project, candidate.masked), session, tally, into)
            fates["new" if tally.messages_kept else "excluded"] += 1
            if tally.messages_kept and (turn := turn or self._assembler.find_turn(session, event.turn)):
                self._account_for(candidate, turn["id"], digest)
            elif self._tombstones.bars(IncomingText("", event.time, session=event.session, parent=event.parent)):
                # A fork has copies of a forgotten session's messages, and knows them only if these are accounted for.
                forgotten = forgotten or self._closed_turn(session)
                self._account_for(candidate, forgotten, digest)
        if turn and turn["state"] == "open":
            self._assembler.end_turn(turn, past.turn.outcome)
            self._ended[turn["id"]] = None
        return fates

    def _keep_work(self, past: PreparedTurn) -> None:
        """Also for a turn that is stored already, as all are whose harness did not yet report its work."""
        turn = self._turn_holding(last := past.candidates[-1])
        if not (turn and turn["said"] and _is_in_session(past, turn)):
            return
        event = self._event(past, last).model_copy(update={"branch": turn["branch"] or past.turn.branch})
        session = self._session(event, projects.by_id(self._db, turn["project"]))
        answers = (one for one in past.candidates if one.message.role == "assistant")
        is_forgotten = any(self._assembler.is_forgotten(self._event(past, one), session, one.masked) for one in answers)
        if not (is_forgotten or self._assembler.excludes(event, session)):
            self._assembler.work.keep(turn, event, session, past.work)

    def _was_forgotten_as_misread(self, past: PreparedTurn, event: Event, session: Row) -> bool:
        readings = (one for one in past.misread if self._tombstones.all and one.message.time == event.time)
        return any(self._assembler.is_forgotten(self._event(past, one), session, one.masked) for one in readings)

    def _await_more(self, turn: int) -> Row:
        """What is added to a retained turn becomes one document, so that a question stays with its answer."""
        if self._db.execute("UPDATE turns SET state = 'ended' WHERE id = ? AND state = 'closed'", (turn,)).rowcount:
            self._ended[turn] = None
        return self._turn(turn)

    def _turn(self, turn: int) -> Row:
        return execute(self._db, f"{_TURNS} WHERE turns.id = ?", turn)[0]

    def _live_turn(self, past: PreparedTurn) -> list[Row]:
        """The one with its key, if there is one."""
        where = past.turn.session, past.turn.harness, past.turn.key
        return execute(self._db, f"{_TURNS} WHERE name = ? AND harness = ? AND key = ?", *where)

    def _turn_holding(self, candidate: PreparedMessage) -> Row | None:
        marks = ", ".join("?" * len(candidate.fingerprints))
        query = f"{_TURNS} JOIN backfilled ON turn = turns.id WHERE fingerprint IN ({marks})"
        return next(iter(execute(self._db, query, *candidate.fingerprints.values())), None)

    def _size(self, turn: int) -> int:
        """How many messages were heard in it."""
        query = "SELECT count(*) FROM heard WHERE session = (SELECT session FROM turns WHERE id = ?1) AND turn = ?1"
        return int(self._db.execute(query, (turn,)).fetchone()[0])

    def _account_for(self, candidate: PreparedMessage, turn: int, digest: bytes) -> None:
        row = (candidate.fingerprints[digest], turn, digest)
        self._db.execute("INSERT OR IGNORE INTO backfilled VALUES (?, ?, ?)", row)

    def _forget_id(self, session: Row, candidate: PreparedMessage) -> None:
        """Or what comes next under that id would pass for a resend."""
        self._db.execute(
            "DELETE FROM seen_events WHERE session = ? AND event = ?", (session["id"], candidate.message.id)
        )

    def _closed_turn(self, session: Row) -> int:
        turn: int = self._assembler.open_turn(session, None)["id"]
        self._db.execute("UPDATE turns SET state = 'closed', outcome = ? WHERE id = ?", (COMPLETED, turn))
        return turn

    def _event(self, past: PreparedTurn, candidate: PreparedMessage) -> Event:
        where = past.turn.model_dump(include={"harness", "session", "parent", "cwd"})
        return Event(type="message", turn=BACKFILLED_PREFIX + past.turn.key, **where, **dict(candidate.message))

    def _session(self, event: Event, named: Project | None) -> Row:
        """With `named` as its project, since of two columns with one name a row gives the first."""
        session: Row | None = self._db.execute(
            "SELECT coalesce(?, project) AS project, * FROM sessions WHERE name = ? AND harness = ?",
            (named and named.id, event.session, event.harness),
        ).fetchone()
        return session or turns.add_session(self._db, event, named, None, event.time.timestamp() if event.time else 0)


def _is_in_session(past: PreparedTurn, turn: Row) -> bool:
    return (turn["harness"], turn["name"]) == (past.turn.harness, past.turn.session)
