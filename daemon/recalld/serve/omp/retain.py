"""Store what is new in a retain. omp sends a session's whole transcript again each time."""

import asyncio
import contextlib
import hashlib
import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, StringConstraints, TypeAdapter

from recalld.actions.guards import tier_to_write
from recalld.actions.services import Services
from recalld.capture.events import AttributedEvent, Event
from recalld.capture.facts import queue_unless_forgotten
from recalld.capture.gate import Gate
from recalld.capture.journal import GROUP_EVENTS
from recalld.capture.turns import MaskedText, kept_text
from recalld.client import limits
from recalld.client.exclusions import Exclusions
from recalld.errors import TooLarge, TryLater
from recalld.memory import transcript
from recalld.memory.fields import OptionalName, Time, now
from recalld.memory.transcript import TranscriptPart
from recalld.memory.types import Author, Project
from recalld.serve.omp.banks import Bank
from recalld.serve.omp.prompts import typed_and_pasted
from recalld.store import counters, tombstones
from recalld.store.database import Connection

HARNESS = "omp"
_MOST_MESSAGES = 50_000
_STORING_SECONDS = 50  # omp gives up after 60.
_VECTOR_SECONDS = 5
# In `last-turn` mode a document is named after its session, with the time in milliseconds.
_EPOCH_SUFFIX = re.compile(r"(?<=.)-\d{13}$")
_TIME: TypeAdapter[datetime] = TypeAdapter(Time)
_RELATIVES = (
    "SELECT id FROM sessions WHERE harness = ? AND name != ? "
    "AND EXISTS (SELECT 1 FROM seen_events WHERE session = sessions.id AND event = ?)"
)
_SEEN = "SELECT 1 FROM seen_events WHERE session = ? AND event = ?"


def _written_or_unset(value: object) -> object:
    if isinstance(value, int | float):
        raise ValueError("must be written out, such as 2026-03-01T09:30:00+08:00")
    return None if value in ("", "unset") else value


# As Hindsight reads a time: one without an offset is in UTC.
RetainTime = Annotated[
    datetime | None,
    BeforeValidator(_written_or_unset),
    AfterValidator(lambda time: time and _TIME.validate_python(time if time.tzinfo else time.replace(tzinfo=UTC))),
]


class Metadata(BaseModel):
    """The metadata of an item, of which only the session is read."""

    session_id: OptionalName = None


class RetainItem(BaseModel):
    """A transcript or a fact to retain."""

    content: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
    timestamp: RetainTime = None
    document_id: OptionalName = None
    metadata: Metadata | None = None
    tags: list[str] | None = None

    @property
    def author(self) -> Author:
        """Of an item that is no transcript. omp's `retain` and `learn` tools name their session, and no document."""
        return "agent" if self.metadata and self.metadata.session_id and not self.document_id else "unknown"


class RetainBody(BaseModel):
    """A request to retain items."""

    items: list[RetainItem]
    in_background: bool | None = Field(default=None, alias="async")
    document_tags: list[str] | None = None
    operation_id: OptionalName = None


@dataclass(frozen=True)
class _ProjectItem:
    item: RetainItem
    project: Project
    label: str
    """As the client knows the project, which may have been renamed here."""


@dataclass
class _Intake:
    events: list[Event] = field(default_factory=list)
    timed_transcripts: list[list[Event]] = field(default_factory=list)
    facts: list[tuple[Project, MaskedText, datetime, Author]] = field(default_factory=list)
    skipped: Counter[str] = field(default_factory=Counter)


async def retain(bank: Bank, body: RetainBody) -> dict[str, Any]:
    """It is committed before the answer, with `async` too."""
    services = bank.services
    if len(body.items) > limits.REQUEST_EVENTS:
        raise TooLarge(f"A request holds at most {limits.REQUEST_EVENTS:,} items. Send several requests.")
    items = [await _with_project(bank, item, body.document_tags or ()) for item in body.items]
    intake = await asyncio.to_thread(_sort_out, Gate(services.db), items, body.operation_id)
    for events in intake.timed_transcripts:
        intake.events += await services.db.read(_without_inherited, events)
    for start in range(0, len(intake.events), GROUP_EVENTS):
        await services.journal.append(intake.events[start : start + GROUP_EVENTS])
    if intake.facts or intake.skipped:
        await services.db.write(_queue, intake, services.db.tombstones)
        services.outbox.wake()
    if not body.in_background:
        await _until_recallable(services)
    return {"success": True, "bank_id": bank.id, "items_count": len(body.items), "async": bool(body.in_background)}


async def _with_project(bank: Bank, item: RetainItem, common_tags: Sequence[str]) -> _ProjectItem:
    where = bank.where([*(item.tags or ()), *common_tags])
    return _ProjectItem(item, await tier_to_write(bank.services, where, "project"), where.project or "")


def _sort_out(gate: Gate, items: Sequence[_ProjectItem], operation: str | None) -> _Intake:
    if sum(entry.item.content.count("[role: ") for entry in items) > _MOST_MESSAGES:
        raise TooLarge(f"A request holds at most {_MOST_MESSAGES:,} messages. Set omp's `retainMode` to `last-turn`.")
    intake, ignored = _Intake(), _ignored_by_name(gate.exclusions)
    for entry in items:
        item, folder = entry.item, ignored.get(entry.label) or ignored.get(entry.project.label)
        messages = transcript.split(item.content)
        is_transcript = any(said.role for said in messages)
        if not is_transcript:
            gate.require_open(folder)  # Someone asked for it to be kept, and must hear that it was not.
            if len(item.content.encode()) > limits.EVENT_BYTES:
                raise TooLarge(f"An item is larger than {limits.EVENT_BYTES // limits.MIB} MiB. Send it in parts.")
        if reason := gate.exclusions.reason(folder):
            intake.skipped[reason] += 1
        elif is_transcript and all(said.time for said in messages):
            intake.timed_transcripts.append([*_events(entry, messages, operation, gate.exclusions)])
        elif is_transcript or item.document_id or operation:
            intake.events += _events(entry, messages, operation, gate.exclusions)
        elif (masked := MaskedText(item.content)).kept:
            intake.facts.append((entry.project, masked, item.timestamp or now(), item.author))
        else:
            intake.skipped["empty"] += 1
    return intake


def _ignored_by_name(exclusions: Exclusions) -> dict[str, str]:
    """A client names no folder, so an ignored one, or a repository directly in it, is told by its name."""
    folders = [Path(folder) for folder in exclusions.folders]
    repositories = [git.parent for folder in folders for git in folder.glob("*/.git")]
    return {found.name.lower(): str(found) for found in (*folders, *repositories)}


def _events(
    entry: _ProjectItem, messages: Sequence[TranscriptPart], operation: str | None, exclusions: Exclusions
) -> Iterator[Event]:
    """Each id derives from what was said and when, so the journal knows a message that comes again."""
    item = entry.item
    named = (item.metadata and item.metadata.session_id) or _EPOCH_SUFFIX.sub("", item.document_id or "")
    common = {"harness": HARNESS, "session": named or operation or _digest(item.content), "project": entry.label}
    occurrences: Counter[str] = Counter()
    turn = None
    for said in messages:
        digest = _digest(entry.label, said.role, said.time and said.time.timestamp(), said.text)
        occurrences[digest] += 1
        event = f"{digest}-{occurrences[digest]}"
        if turn and said.role == "user":
            yield Event(type="turn/end", id=f"{turn}-end", turn=turn, **common)
        turn = turn if turn and said.role != "user" else event
        if not (said.time and exclusions.paused_at(said.time.timestamp())):
            where = common | {"turn": turn, "time": _local(said, item.timestamp)}
            yield from _messages(item, said, event, where)
    if turn:
        yield Event(type="turn/end", id=f"{turn}-end", turn=turn, **common)
        yield Event(type="session/end", **common)  # The client has done the batching already.


def _messages(item: RetainItem, said: TranscriptPart, event: str, where: Mapping[str, object]) -> Iterator[Event]:
    fields = {"type": "message", "role": said.role or "user", "id": event, **where}
    # Without a transcript nobody is known to have typed it, and a model can write a transcript's marks itself.
    if not said.role or item.author == "agent":
        yield AttributedEvent(text=_fitted(said.text), known_author=item.author, **fields)
        return
    typed, pastes = typed_and_pasted(said.text) if said.role == "user" else (said.text, [])
    if typed:
        yield Event(text=_fitted(typed), pasted=said.pasted, **fields)
    for number, paste in enumerate(pastes, 1):
        yield Event(text=_fitted(paste), pasted=True, **fields | {"id": f"{event}+{number}"})


def _without_inherited(db: Connection, events: Sequence[Event]) -> list[Event]:
    """A fork of a session has a new id, and begins with the old one's messages. Their times give them the same ids."""
    relatives = [row[0] for one in events[:1] for row in db.execute(_RELATIVES, (one.harness, one.session, one.id))]
    return [event for event in events if not any(db.execute(_SEEN, (one, event.id)).fetchone() for one in relatives)]


def _local(said: TranscriptPart, began: datetime | None) -> datetime | None:
    """omp times each message in UTC, and only the session's start with the user's offset."""
    if said.time and began and not said.time.utcoffset():
        return said.time.astimezone(began.tzinfo)
    return said.time or began


def _fitted(text: str) -> str:
    """A cut could leave half of a secret, which no rule would know."""
    return text if len(text.encode()) <= limits.EVENT_BYTES else limits.shorten(kept_text(text), limits.MESSAGE_CHARS)


def _digest(*parts: object) -> str:
    return hashlib.blake2b(json.dumps(parts).encode(), digest_size=10).hexdigest()


def _queue(db: Connection, intake: _Intake, forgotten: tombstones.Tombstones) -> None:
    for project, masked, time, author in intake.facts:
        if not queue_unless_forgotten(db, forgotten, project, masked, time, author):
            counters.add(db, "skipped.forgotten")
    for reason, count in intake.skipped.items():
        counters.add(db, f"skipped.{reason}", count)


async def _until_recallable(services: Services) -> None:
    try:
        async with asyncio.timeout(_STORING_SECONDS):
            await services.outbox.drain()
            await services.backend.await_indexes(fully=False)
    except TimeoutError:
        raise TryLater("It is safe, but cannot be recalled yet. `recalld status` says what holds it up.") from None
    with contextlib.suppress(TimeoutError):  # A backlog of vectors can take minutes.
        async with asyncio.timeout(_VECTOR_SECONDS):
            await services.backend.await_indexes()
