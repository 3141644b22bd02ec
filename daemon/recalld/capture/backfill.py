"""Take turns from a harness's history into the journal, leaving out what has been heard before."""

import hashlib
import json
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from sqlite3 import Row
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from recalld.capture import outbox
from recalld.capture.events import Event
from recalld.capture.gate import Gate
from recalld.capture.turns import ABORTED, Assembler, MaskedText, Tally, message_digest
from recalld.config.settings import Settings
from recalld.memory import projects
from recalld.memory.fields import Folder, Name, OptionalFolder, OptionalName, Time
from recalld.memory.types import Project, Role
from recalld.store.database import Connection
from recalld.store.tombstones import IncomingText

COMPLETED = "completed"
RUNNING = "running"

# What became of a message.
Fate = Literal["new", "known", "aborted", "running", "held", "excluded", "other_projects"]

_KEY_PREFIX = "history:"
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


class PastMessage(BaseModel):
    id: Name
    role: Role
    text: str
    time: Time
    published_earlier: str | None = None
    """What 0.1.0 would have sent as `text`, if that differs. It is hashed, and never stored."""


class PastTurn(BaseModel):
    harness: Name
    session: Name
    key: Annotated[str, Field(min_length=1, max_length=1000)]
    """A turn that is too large for one request comes in parts with one key."""
    cwd: OptionalFolder = None
    visited: list[Folder] = []
    """Other folders that the turn was in, or that its session was launched in. The ignore list applies to each."""
    parent: OptionalName = None
    outcome: Name = COMPLETED
    """The reason of its end, or `running`."""
    messages: list[PastMessage]


@dataclass(frozen=True)
class PreparedMessage:
    message: PastMessage
    masked: MaskedText
    fingerprints: dict[bytes, bytes]
    """By the digest of each form of its text. The first is of the form that is kept."""


@dataclass(frozen=True)
class PreparedTurn:
    turn: PastTurn
    project: Project | None
    candidates: list[PreparedMessage]


def placed(turn: PastTurn, project: Project | None) -> PreparedTurn:
    """Redacting and hashing are slow, so they are done here and not in the transaction."""
    candidates = []
    for message in turn.messages:
        if (masked := MaskedText(message.text, message.published_earlier)).kept:
            # A fork copies messages along with their UUIDs. Any other id holds within its session alone.
            scope = None if _UUID.match(message.id) else turn.session
            identity = json.dumps([turn.harness, scope, message.id]).encode()
            digests = (message_digest(message.role, form) for form in masked.forms)
            fingerprints = {digest: hashlib.blake2b(identity + digest, digest_size=16).digest() for digest in digests}
            candidates.append(PreparedMessage(message, masked, fingerprints))
    return PreparedTurn(turn, project, candidates)


def unheard_sessions(db: Connection, turns: Sequence[PreparedTurn]) -> dict[Project, list[str]]:
    """By project, the sessions of which no message has been captured."""
    heard = "SELECT 1 FROM sessions JOIN heard ON session = id WHERE name = ? AND harness = ?"
    unheard = defaultdict(list)
    for project, *session in dict.fromkeys((each.project, each.turn.session, each.turn.harness) for each in turns):
        if project and not db.execute(heard, session).fetchone():
            unheard[project].append(str(session[0]))
    return unheard


def take_in(
    db: Connection, settings: Settings, gate: Gate, turns: Sequence[PreparedTurn]
) -> list[tuple[PreparedTurn, Counter[Fate]]]:
    historian = _Historian(db, settings, gate, turns)
    # Whole turns are matched first, so that an early "yes" does not take the place of a later one.
    ordered = sorted(turns, key=lambda each: not historian.was_heard_whole(each))
    fates = [(each, historian.take(each)) for each in ordered]
    historian.release()
    return fates


class _Unpaired:
    """The messages of one session that were captured live, and that no message of its history stands for yet."""

    def __init__(self, db: Connection, harness: str, session: str) -> None:
        self._left: defaultdict[bytes, Counter[int]] = defaultdict(Counter)
        self._outcomes: dict[int, str | None] = {}
        for digest, turn, outcome, left in db.execute(
            "SELECT digest, turn, outcome, count(*) - "
            "(SELECT count(*) FROM backfilled WHERE backfilled.turn = heard.turn AND backfilled.digest = heard.digest) "
            "FROM sessions JOIN heard ON heard.session = sessions.id JOIN turns ON turns.id = turn "
            "WHERE name = ? AND harness = ? AND coalesce(key, '') NOT GLOB ? GROUP BY digest, turn",
            (session, harness, f"{_KEY_PREFIX}*"),
        ):
            if left > 0:
                self._left[digest][turn] = left
                self._outcomes[turn] = outcome

    def likeness(self, past: PreparedTurn) -> Counter[int]:
        """For each live turn, how many of the past turn's messages it holds."""
        holders = Counter(turn for candidate in past.candidates for turn in self._holders(candidate))
        if past.turn.outcome in (ABORTED, RUNNING):  # The prompt may have been tried again, and answered.
            return Counter({turn: count for turn, count in holders.items() if self._outcomes[turn] != COMPLETED})
        return holders

    def pair(self, candidate: PreparedMessage, likeness: Counter[int], aborted: bool) -> tuple[int, bytes] | None:
        """Use up one occurrence of a message. Gives its turn, and the digest under which it was heard."""
        holders = self._holders(candidate)
        turn = max(
            (turn for turn in holders if turn in likeness),
            key=lambda turn: (likeness[turn], (self._outcomes[turn] == ABORTED) == aborted, -turn),
            default=None,
        )
        if turn is None:
            return None
        left = self._left[holders[turn]]
        left[turn] -= 1
        if not left[turn]:
            del left[turn]
        return turn, holders[turn]

    def _holders(self, candidate: PreparedMessage) -> dict[int, bytes]:
        return {turn: digest for digest in candidate.fingerprints for turn in self._left.get(digest, ())}


class _Historian(Assembler):
    """Every rule of the assembler applies, but a session's project, clock and waiting turns stay as they are."""

    def __init__(self, db: Connection, settings: Settings, gate: Gate, turns: Sequence[PreparedTurn]) -> None:
        super().__init__(db, settings, gate=gate)
        self._unpaired: dict[tuple[str, str], _Unpaired] = {}
        self._joined: Row | None = None
        self._made: dict[int, Row] = {}

    def was_heard_whole(self, past: PreparedTurn) -> bool:
        return len(past.candidates) in self._unpaired_of(past.turn).likeness(past).values()

    def take(self, past: PreparedTurn) -> Counter[Fate]:
        missing, matched = self._match(past)
        fates: Counter[Fate] = Counter()
        if past.turn.outcome == ABORTED or any(turn["outcome"] == ABORTED for turn in matched):
            fates["aborted"] = len(past.candidates)
            return fates
        fates["known"] = len(past.candidates) - len(missing)
        if past.turn.outcome == RUNNING or any(turn["state"] == "open" for turn in matched):
            fates["running"] = len(missing)
        elif missing:
            own = (
                turn for turn in matched if (turn["harness"], turn["name"]) == (past.turn.harness, past.turn.session)
            )
            self._joined = next(own, None)
            fates.update(self._store(past, missing))
        return fates

    def release(self) -> None:
        outbox.queue_turns(self._db, self._made.values())

    def _unpaired_of(self, turn: PastTurn) -> _Unpaired:
        if (key := (turn.harness, turn.session)) not in self._unpaired:
            self._unpaired[key] = _Unpaired(self._db, *key)
        return self._unpaired[key]

    def _match(self, past: PreparedTurn) -> tuple[list[PreparedMessage], list[Row]]:
        """The messages that were never heard, and the turns that hold the others."""
        unpaired = self._unpaired_of(past.turn)
        likeness = unpaired.likeness(past)
        missing, matched = [], []
        for candidate in past.candidates:
            turn = self._turn_holding(candidate)
            if not turn and (live := unpaired.pair(candidate, likeness, past.turn.outcome == ABORTED)):
                self._account_for(candidate, *live)
                turn = self._turn_holding(candidate)
            if turn:
                matched.append(turn)
            else:
                missing.append(candidate)
        return missing, matched

    def _turn_holding(self, candidate: PreparedMessage) -> Row | None:
        fingerprints = list(candidate.fingerprints.values())
        turn: Row | None = self._db.execute(
            "SELECT turns.*, harness, name FROM backfilled JOIN turns ON turns.id = turn "
            f"JOIN sessions ON sessions.id = session WHERE fingerprint IN ({', '.join('?' * len(fingerprints))})",
            fingerprints,
        ).fetchone()
        return turn

    def _account_for(self, candidate: PreparedMessage, turn: int, digest: bytes) -> None:
        row = (candidate.fingerprints[digest], turn, digest)
        self._db.execute("INSERT OR IGNORE INTO backfilled VALUES (?, ?, ?)", row)

    def _store(self, past: PreparedTurn, missing: Sequence[PreparedMessage]) -> Counter[Fate]:
        common = past.turn.model_dump(include={"harness", "session", "parent", "cwd"})
        common["turn"] = _KEY_PREFIX + past.turn.key
        project = projects.by_id(self._db, self._joined["project"]) if self._joined else past.project
        fates: Counter[Fate] = Counter()
        turn, forgotten = self._joined, None
        for candidate in missing:
            event, tally = Event(type="message", **common, **dict(candidate.message)), Tally()
            self._redacted = {candidate.message.text: candidate.masked}  # Two may differ in their other forms alone.
            self.accept(event, project, tally)
            fates["new" if tally.said else "known" if tally.duplicates else "excluded"] += 1
            if tally.said and (turn := turn or self._find_turn(self._touch_session(event, project), event.turn)):
                self._account_for(candidate, turn["id"], next(iter(candidate.fingerprints)))
            elif tally.skipped and self._is_of_forgotten_session(event):
                forgotten = forgotten or self._closed_turn(self._touch_session(event, project))
                self._account_for(candidate, forgotten, next(iter(candidate.fingerprints)))
            if self._joined:  # Its list of documents has grown.
                self._joined = self._db.execute("SELECT * FROM turns WHERE id = ?", (self._joined["id"],)).fetchone()
        if turn and turn["state"] == "open":
            self.accept(Event(type="turn/end", reason=past.turn.outcome, **common), project, Tally())
            self._made[turn["id"]] = turn
        return fates

    def _is_of_forgotten_session(self, event: Event) -> bool:
        """A fork has copies of its messages, which are known for what they are only if these are accounted for."""
        said = IncomingText("", event.time, session=event.session, parent=event.parent)
        return bool(self._gate and self._gate.tombstones.bars(said))

    def _closed_turn(self, session: Row) -> int:
        turn: int = self._open(session, None)["id"]
        self._db.execute("UPDATE turns SET state = 'closed', outcome = ? WHERE id = ?", (COMPLETED, turn))
        return turn

    def _touch_session(self, event: Event, named: Project | None) -> Row:
        values = {"harness": event.harness, "name": event.session, "parent": event.parent}
        session: Row | None = self._db.execute(
            "SELECT coalesce(:project, project) AS project, * FROM sessions WHERE name = :name AND harness = :harness",
            values | {"project": named.id if named else None},
        ).fetchone()
        if session:
            return session  # Of two columns with one name, a row gives the first.
        project = named or projects.of_own_session(self._db, event.harness or "", event.session)
        created: Row = self._db.execute(
            "INSERT INTO sessions (harness, name, parent, project, last_event) "
            "VALUES (:harness, :name, :parent, :project, :time) RETURNING *",
            values | {"project": project.id, "time": event.time.timestamp() if event.time else 0},
        ).fetchall()[0]
        return created

    def _find_turn(self, session: Row, key: str | None) -> Row | None:
        return self._joined or super()._find_turn(session, key)

    def _release_if_full(self, session: int) -> None:
        """`release` queues the past turns together, and leaves the live ones to their batch."""
