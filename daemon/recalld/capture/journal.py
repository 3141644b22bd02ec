"""The one way in for events. `append` returns only after the commit, and callers that wait share one."""

import asyncio
import time
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field

import structlog

from recalld.capture import refusals
from recalld.capture.events import Event
from recalld.capture.gate import Gate
from recalld.capture.outbox import Outbox
from recalld.capture.refusals import Refusal
from recalld.capture.turns import Assembler, MaskedText, PreparedEvent, Tally
from recalld.capture.work import WorkReader
from recalld.config.settings import LiveSettings, Settings
from recalld.errors import StorageError
from recalld.health import Finding
from recalld.memory.projects import Projects
from recalld.search.priority import Priority
from recalld.store.database import Connection, Database, persistently

log = structlog.get_logger()

GROUP_EVENTS = 500
_IDLE_CHECK_SECONDS = 5
_FRESH_SECONDS = 60
_QUICKLY_MASKED_CHARS = 20_000


@dataclass(frozen=True)
class _Delivery:
    items: Sequence[PreparedEvent | Refusal]
    spooled: float | None
    committed: asyncio.Future[Tally]


@dataclass
class Journal:
    """The writer of the journal, which commits events in groups."""

    _db: Database
    _settings: LiveSettings
    _projects: Projects
    _outbox: Outbox
    _priority: Priority
    _waiting: deque[_Delivery] = field(default_factory=deque)
    _arrived: asyncio.Event = field(default_factory=asyncio.Event)

    async def append(self, items: Sequence[Event | Refusal], spooled: float | None = None) -> Tally:
        """Commit all of the items, in order, or raise StorageError having committed none."""
        wheres = dict.fromkeys((item.cwd, item.project) for item in items if isinstance(item, Event))
        found = {where: await self._projects.resolve(*where) for where in wheres}  # Each looks at the disk.
        prepared = [
            PreparedEvent(item, found[item.cwd, item.project], spooled=spooled) if isinstance(item, Event) else item
            for item in items
        ]
        size = sum(len(item.text or "") if isinstance(item, Event) else len(item.payload) for item in items)
        if size > _QUICKLY_MASKED_CHARS:
            every_form = bool(self._db.tombstones.all)
            prepared = await asyncio.to_thread(lambda: [_masked_ahead(item, every_form) for item in prepared])
        if any(isinstance(item, Event) and _needs_the_disk(item, spooled) for item in items):
            reader = WorkReader()
            prepared = await asyncio.to_thread(lambda: [_with_work(item, reader) for item in prepared])
        delivery = _Delivery(prepared, spooled, asyncio.get_running_loop().create_future())
        self._waiting.append(delivery)
        self._arrived.set()
        return await delivery.committed

    async def run(self) -> None:
        while True:
            await self._arrived.wait()
            self._arrived.clear()
            while self._waiting:
                with self._priority.foreground():
                    await self._commit(self._next_group())

    async def watch_idleness(self) -> None:
        """Retain the part batches of quiet sessions, and the turns that will never end."""
        while True:
            await asyncio.sleep(min(self._settings.now.retain.idle_seconds / 2, _IDLE_CHECK_SECONDS))
            await persistently(self._release_idle)

    async def release_ended(self) -> None:
        """Queue every ended turn, however small its batch."""
        await self._db.write(lambda db: Assembler(db, self._settings.now).release_ended())
        self._outbox.wake()

    async def findings(self) -> list[Finding]:
        return [*await self._db.read(refusals.findings), *await asyncio.to_thread(Gate(self._db).findings)]

    async def _release_idle(self) -> None:
        if await self._db.read(lambda db: Assembler(db, self._settings.now).idle_sessions()):
            await self._db.write(lambda db: Assembler(db, self._settings.now).release_idle())
            self._outbox.wake()

    def _next_group(self) -> list[_Delivery]:
        group: list[_Delivery] = []
        size = 0
        while self._waiting and size < GROUP_EVENTS:
            group.append(self._waiting.popleft())
            size += len(group[-1].items)
        return group

    async def _commit(self, group: list[_Delivery]) -> None:
        try:
            tallies = await self._db.write(_record, self._settings.now, Gate(self._db), group)
        except StorageError as error:
            log.warning("journal_unavailable")
            for delivery in group:
                if not delivery.committed.done():
                    delivery.committed.set_exception(error)
            return
        for delivery, tally in zip(group, tallies, strict=True):
            if not delivery.committed.done():
                delivery.committed.set_result(tally)
        self._outbox.wake()


def _masked_ahead(item: PreparedEvent | Refusal, every_form: bool) -> PreparedEvent | Refusal:
    """In the transaction, masking a long text would hold up every other write."""
    if isinstance(item, Refusal):
        _cached = item.text
    elif item.event.text and not item.event.synthetic:
        masked = MaskedText(item.event.text)
        _forms = every_form and masked.forms
        _heard = item.event.author == "person" and masked.heard
        return item._replace(masked=masked)
    return item


def _needs_the_disk(event: Event, spooled: float | None) -> bool:
    return bool(event.files or event.commands) or _lacks_its_branch(event, spooled)


def _lacks_its_branch(event: Event, spooled: float | None) -> bool:
    """The checkout tells it only for what has just been said."""
    is_fresh = not spooled and not (event.time and abs(time.time() - event.time.timestamp()) > _FRESH_SECONDS)
    return bool(is_fresh and event.type == "message" and event.cwd and not event.branch)


def _with_work(item: PreparedEvent | Refusal, reader: WorkReader) -> PreparedEvent | Refusal:
    if isinstance(item, Refusal):
        return item
    event = item.event
    if _lacks_its_branch(event, item.spooled):
        event = event.model_copy(update={"branch": reader.branch_at(event.cwd or "")})
    said = event.time.timestamp() if event.time else item.spooled or time.time()
    return item._replace(event=event, work=reader.of_event(event, said))


def _record(db: Connection, settings: Settings, gate: Gate, group: list[_Delivery]) -> list[Tally]:
    assembler = Assembler(db, settings, gate=gate)
    tallies = [Tally() for _ in group]
    refused = 0
    for delivery, tally in zip(group, tallies, strict=True):
        for item in delivery.items:
            if isinstance(item, PreparedEvent):
                assembler.accept(item, tally)
            else:
                refusals.set_aside(db, item, gate, delivery.spooled)
                refused += 1
    if refused:
        refusals.trim(db)
        log.warning("payloads_set_aside", count=refused)
    return tallies
