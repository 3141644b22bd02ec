"""Hear stored messages again, in the background: after an upgrade, and after the import of an export without rules."""

import asyncio
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

import structlog
from more_itertools import split_before

from recalld.errors import RecalldError
from recalld.memory import projects
from recalld.memory.archive import Archive, Bundle, Fact
from recalld.memory.corrections import standing_corrections
from recalld.memory.types import Project, origin_of
from recalld.rules import hearing, table
from recalld.rules.hearing import HeardQuote, Occasion
from recalld.search.priority import Priority
from recalld.store import counters, lineage
from recalld.store.database import Connection, Database, DatabaseDamaged
from recalld.store.tombstones import IncomingText, Tombstones
from recalld.upkeep import history

log = structlog.get_logger()

_RETRY_SECONDS = 30


@dataclass(frozen=True)
class _Message:
    project: Project
    text: str
    occasion: Occasion
    kept_on_request: bool
    memories: Sequence[str] = ()
    found: Sequence[HeardQuote] = ()


class Rehearer:
    """The task that does it. A pass that is cut short is made again, and no decision is undone by one."""

    def __init__(self, db: Database, archive: Archive, priority: Priority) -> None:
        self._db = db
        self._archive = archive
        self._priority = priority
        self._asked = asyncio.Event()
        self.done = asyncio.Event()

    async def run(self) -> None:
        while True:
            asked = self._asked.is_set()
            self._asked.clear()
            try:
                if asked or await self._db.read(counters.value, hearing.MARK) != hearing.VERSION:
                    await self._hear_all()
            except DatabaseDamaged:
                raise
            except RecalldError as error:  # The back end's own findings say what is wrong.
                log.warning("rehearing_failed", code=error.code)
                self.done.set()
                await asyncio.sleep(_RETRY_SECONDS)
                continue
            if not self._asked.is_set():
                self.done.set()
            await self._asked.wait()

    async def ask(self) -> None:
        """The mark is written, so that a restart takes it up too."""
        self.done.clear()
        self._asked.set()
        await self._db.write(counters.put, hearing.MARK, 0)

    async def _hear_all(self) -> None:
        await self._hear(await self._db.read(_journalled))
        async for bundles in self._archive.own_bundles():
            await self._hear(await self._db.read(_stored, bundles))
        if not self._asked.is_set():
            await self._db.write(counters.put, hearing.MARK, hearing.VERSION)

    async def _hear(self, messages: Sequence[_Message]) -> None:
        if messages:
            read = await asyncio.to_thread(lambda: [self._read(message) for message in messages])
            await self._db.write(_save, self._db.tombstones, read)

    def _read(self, message: _Message) -> _Message:
        self._priority.give_way()
        find = hearing.in_kept_fact if message.kept_on_request else hearing.in_message
        return replace(message, found=find(message.text, message.occasion.author))


def _journalled(db: Connection) -> list[_Message]:
    rows = db.execute(
        "SELECT journal.project, label, text, turn IS NULL, author, time, coalesce(uid, document), name, event "
        "FROM journal JOIN projects ON projects.id = journal.project LEFT JOIN turns ON turns.id = turn "
        "LEFT JOIN sessions ON sessions.id = turns.session "
        "WHERE NOT pasted AND parent IS NULL AND (turn IS NULL OR author = 'person')"
    )
    return [
        _Message(Project(project, label), text, Occasion(project, author, datetime.fromisoformat(time), *source), kept)
        for project, label, text, kept, author, time, *source in rows
    ]


def _stored(db: Connection, bundles: Sequence[Bundle]) -> list[_Message]:
    return [message for bundle in bundles for message in _messages(db, bundle)]


def _messages(db: Connection, bundle: Bundle) -> Iterator[_Message]:
    for passages in split_before(bundle.facts, lambda fact: not fact.passage):
        if passages[0].type != "world" or not (said := [*filter(None, (_as_said(db, bundle, f) for f in passages))]):
            continue
        first, kept_on_request = said[0], said[0].role is None and not bundle.session
        if not first.pasted and (kept_on_request or first.author != "agent"):
            source = origin_of(bundle.document), bundle.session, first.event
            occasion = Occasion(bundle.project.id, first.author, first.time, *source)
            text = "\n".join(fact.text for fact in said)
            yield _Message(bundle.project, text, occasion, kept_on_request, [fact.id for fact in said])


def _as_said(db: Connection, bundle: Bundle, fact: Fact) -> Fact | None:
    """Before any correction. The history then applies to its rules as it does to those that are heard live."""
    entries = history.rows(db, bundle.project, fact.id)
    if fact.state == "aborted" or (fact.state in ("retracted", "superseded") and not entries):
        return None
    if not (corrections := standing_corrections(entries)):
        return fact
    original = history.text_before(corrections[0], fact.type, fact.role, corrected=False)
    return replace(fact, **vars(original)) if original else None


def _save(db: Connection, tombstones: Tombstones, messages: Sequence[_Message]) -> None:
    for message in messages:
        wanted = {message.occasion.rule(one).id: one.state for one in message.found}
        earlier = (rule for rule in table.from_origins(db, [message.occasion.origin]) if rule.is_from_wording_alone)
        table.delete(db, [r for r in earlier if r.is_quoted_from(message.text) and wanted.get(r.id) != r.state])
        if message.found and not _was_erased(db, tombstones, message):
            occasion = replace(message.occasion, project=projects.current(db, message.project).id)
            hearing.record(db, occasion, message.found)


def _was_erased(db: Connection, tombstones: Tombstones, message: _Message) -> bool:
    """Since it was read."""
    if not tombstones.all:
        return False
    if message.memories:
        return any(one.has("memory", memory) for one in tombstones.all for memory in message.memories)
    said, project = message.occasion, lineage.of(db, projects.current(db, message.project).id)
    return tombstones.bars(IncomingText(message.text, said.time, project, said.session, said.event))
