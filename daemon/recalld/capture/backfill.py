"""Take turns from a harness's history into the journal, leaving out what has been heard before."""

import hashlib
import json
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial
from sqlite3 import Row
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from recalld.capture import outbox, turns
from recalld.capture.events import Event
from recalld.capture.gate import Gate
from recalld.capture.turns import ABORTED, COMPLETED, Assembler, MaskedText, PreparedEvent, Tally, message_digest
from recalld.config.settings import Settings
from recalld.memory import projects
from recalld.memory.fields import Folder, LenientFlag, Name, OptionalFolder, OptionalName, Time
from recalld.memory.types import Project, Role
from recalld.store.database import Connection
from recalld.store.tombstones import IncomingText

RUNNING = "running"

# What became of a message.
Fate = Literal["new", "known", "aborted", "running", "held", "excluded", "other_projects"]

_KEY_PREFIX = "history:"
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


class PastMessage(BaseModel):
    """A message from a harness's history."""

    id: Name
    role: Role
    text: str
    time: Time
    pasted: LenientFlag = False
    published_earlier: str | None = None
    """What 0.1.0 would have sent as `text`, if that differs. It is hashed, and never stored."""


class PastTurn(BaseModel):
    """A turn from a harness's history."""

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
    """A past message, masked and hashed."""

    message: PastMessage
    masked: MaskedText
    fingerprints: dict[bytes, bytes]
    """By the digest of each form of its text. The first is of the form that is kept."""


@dataclass(frozen=True)
class PreparedTurn:
    """A past turn with its project and its prepared messages."""

    turn: PastTurn
    project: Project | None
    candidates: list[PreparedMessage]


def prepared(turn: PastTurn, project: Project | None) -> PreparedTurn:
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
    # Whole turns are matched first, so that an early "yes" does not take the place of a later one.
    ordered = sorted(past_turns, key=lambda each: not intake.was_heard_whole(each))
    fates = [(each, intake.take(each)) for each in ordered]
    outbox.queue_turns(db, intake.ended.values())  # Together, and the live turns are left to their batch.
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


class _HistoryIntake:
    """Puts past turns through the assembler's rules. A session's project, clock and waiting turns stay as they are."""

    def __init__(self, db: Connection, settings: Settings, gate: Gate) -> None:
        self._db = db
        self._tombstones = gate.tombstones
        self._assembler = Assembler(db, settings, gate=gate)
        self._unpaired = cache(partial(_Unpaired, db))
        self.ended: dict[int, Row] = {}

    def was_heard_whole(self, past: PreparedTurn) -> bool:
        return len(past.candidates) in self._unpaired(past.turn.harness, past.turn.session).likeness(past).values()

    def take(self, past: PreparedTurn) -> Counter[Fate]:
        missing, matched = self._match(past)
        if past.turn.outcome == ABORTED or any(turn["outcome"] == ABORTED for turn in matched):
            return Counter({"aborted": len(past.candidates)})
        fates: Counter[Fate] = Counter({"known": len(past.candidates) - len(missing)})
        if past.turn.outcome == RUNNING or any(turn["state"] == "open" for turn in matched):
            fates["running"] = len(missing)
        elif missing:
            session = (past.turn.harness, past.turn.session)
            joined = next((turn for turn in matched if (turn["harness"], turn["name"]) == session), None)
            fates.update(self._store(past, missing, joined))
        return fates

    def _match(self, past: PreparedTurn) -> tuple[list[PreparedMessage], list[Row]]:
        """The messages that were never heard, and the turns that hold the others."""
        unpaired = self._unpaired(past.turn.harness, past.turn.session)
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

    def _store(self, past: PreparedTurn, missing: Sequence[PreparedMessage], joined: Row | None) -> Counter[Fate]:
        """`joined` is the session's turn that holds the other messages, and so takes these too."""
        common = past.turn.model_dump(include={"harness", "session", "parent", "cwd"})
        common["turn"] = _KEY_PREFIX + past.turn.key
        project = projects.by_id(self._db, joined["project"]) if joined else past.project
        project = project and projects.current(self._db, project)
        fates: Counter[Fate] = Counter()
        turn, forgotten = joined, None
        for candidate in missing:
            event, tally = Event(type="message", **common, **dict(candidate.message)), Tally()
            if self._assembler.is_repeat(event):
                fates["known"] += 1
                continue
            session, digest = self._session(event, project), next(iter(candidate.fingerprints))
            self._assembler.take(PreparedEvent(event, project, candidate.masked), session, tally, joined)
            fates["new" if tally.said else "excluded"] += 1
            if tally.said and (turn := turn or self._assembler.find_turn(session, event.turn)):
                self._account_for(candidate, turn["id"], digest)
            elif self._tombstones.bars(IncomingText("", event.time, session=event.session, parent=event.parent)):
                # A fork has copies of a forgotten session's messages, and knows them only if these are accounted for.
                forgotten = forgotten or self._closed_turn(session)
                self._account_for(candidate, forgotten, digest)
            if joined:  # Its list of documents has grown.
                joined = self._db.execute("SELECT * FROM turns WHERE id = ?", (joined["id"],)).fetchone()
        if turn and turn["state"] == "open":
            self._assembler.end_turn(turn, past.turn.outcome)
            self.ended[turn["id"]] = turn
        return fates

    def _closed_turn(self, session: Row) -> int:
        turn: int = self._assembler.open_turn(session, None)["id"]
        self._db.execute("UPDATE turns SET state = 'closed', outcome = ? WHERE id = ?", (COMPLETED, turn))
        return turn

    def _session(self, event: Event, named: Project | None) -> Row:
        """With `named` as its project, since of two columns with one name a row gives the first."""
        session: Row | None = self._db.execute(
            "SELECT coalesce(?, project) AS project, * FROM sessions WHERE name = ? AND harness = ?",
            (named and named.id, event.session, event.harness),
        ).fetchone()
        return session or turns.add_session(self._db, event, named, None, event.time.timestamp() if event.time else 0)
