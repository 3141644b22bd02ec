"""Turn a request to forget into a tombstone, and list what it will take. Nothing is changed here."""

import asyncio
import json
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from sqlite3 import Row

from recalld.backends.embedded.local_store import LocalStore
from recalld.erasure.sweep import Sweep
from recalld.errors import NotFound
from recalld.language.acknowledgements import is_acknowledgement
from recalld.language.wording import plain_form
from recalld.memory import projects
from recalld.memory.backend import Backend, Sought
from recalld.memory.facts import StoredMemory
from recalld.memory.types import Project, Source, origin_of
from recalld.notes.transfer import FoundText
from recalld.store import lineage, phrases
from recalld.store.database import AMONG, Connection, Database, first_column
from recalld.store.phrases import Phrase
from recalld.store.tombstones import IncomingText, Tombstone


@dataclass(frozen=True)
class ErasureTarget:
    """A request to erase memories. Exactly one field is set."""

    ids: Sequence[str] = ()
    session: str | None = None
    project: str | None = None
    containing: str | None = None


@dataclass
class Plan:
    """An erasure's tombstone, and all that it will take."""

    tombstone: Tombstone = field(default_factory=Tombstone)
    memories: list[StoredMemory] = field(default_factory=list)
    along: list[StoredMemory] = field(default_factory=list)
    """Memories that go only because they share a server's document with one that was meant."""
    waiting: list[StoredMemory] = field(default_factory=list)
    note_versions: list[tuple[Project, str]] = field(default_factory=list)
    notes: list[FoundText] = field(default_factory=list)
    backups: list[Path] = field(default_factory=list)
    work: list[tuple[str, str]] = field(default_factory=list)
    """Commands, paths and branches, each with its project's label."""
    summaries: list[str] = field(default_factory=list)
    refusals: int = 0
    documents: int = 0
    rows: list[int] = field(default_factory=list)
    searched_through: int = 0


async def plan(db: Database, backend: Backend, target: ErasureTarget) -> Plan:
    planned = Plan()
    tombstone = planned.tombstone
    sought = await _aim(db, backend, target, tombstone)
    documents = await backend.server.erasure.find(sought) if backend.server else []
    tombstone.documents = [(document.bank, document.id) for document in documents]
    for document in documents:
        tombstone.mark("origin", origin_of(document.id))
    planned.documents = sum(not document.summary for document in documents)
    if target.session and not documents and not await db.read(_is_known, target.session):
        raise NotFound(f"There is no session {target.session!r}. `recalld recall --json` shows each memory's.")
    await db.read(_survey, planned)
    planned.summaries += [document.summary for document in documents if document.summary]
    await asyncio.to_thread(_list_remote, planned, sought, [held for one in documents for held in one.memories])
    return planned


async def _aim(db: Database, backend: Backend, target: ErasureTarget, tombstone: Tombstone) -> Sought:
    if target.containing:
        tombstone.phrases, tombstone.by_text = [Phrase.of(target.containing, tombstone.salt)], True
        return Sought(holds=tombstone.holds)
    if target.session:
        sessions = await db.read(_with_subagents, target.session)
        for session in sessions:
            tombstone.mark("session", session)
        return Sought(sessions=sessions)
    if target.project:
        project = await db.read(projects.existing, target.project)
        await db.read(_aim_at_projects, [project], tombstone)
        return Sought(project=project)
    records = await _with_sources(db, backend, target.ids)
    await db.read(_aim_at_records, records, tombstone)
    return Sought(records=records)


async def _with_sources(db: Database, backend: Backend, ids: Sequence[str]) -> list[StoredMemory]:
    """An observation would be made again from its facts, so they go with it."""
    found: dict[str, StoredMemory] = {}
    wanted = [*ids, *await db.read(_moved_twins, ids)]
    for tier in await db.read(projects.tiers):
        if not (left := [one for one in wanted if one not in found]):
            break
        records = await backend.facts.get(tier, left)
        wanted += (sources := [source for record in records for source in record.sources])  # In a later tier too.
        records += await backend.facts.get(tier, sources)
        records += await _pruned_repeats(db, backend, tier, records)
        found |= {record.id: record for record in records}
    if unknown := [one for one in ids if one not in found]:
        raise NotFound(f"No memory has the id {unknown[0]!r}. `recalld recall` shows ids. Nothing was erased.")
    return list(found.values())


async def _pruned_repeats(
    db: Database, backend: Backend, tier: Project, records: Sequence[StoredMemory]
) -> list[StoredMemory]:
    """They say the same, so they go too, where any other fact that was displaced comes back."""
    pruned = await backend.facts.get(tier, await db.read(_pruned_for, [record.id for record in records]))
    meant = {plain_form(record.text) for record in records}
    return [record for record in pruned if plain_form(record.text) in meant]


def _pruned_for(db: Connection, ids: Sequence[str]) -> list[str]:
    rows = db.execute(
        "WITH RECURSIVE pruned(id) AS (SELECT value FROM json_each(?) UNION SELECT memory FROM history "
        "JOIN pruned ON replaced_by = pruned.id WHERE action = 'prune') SELECT id FROM pruned",
        (json.dumps(list(ids)),),
    )
    return [uid for (uid,) in rows if uid not in ids]


def _moved_twins(db: Connection, ids: Sequence[str]) -> list[str]:
    """A fact that was moved to the global tier left a retired copy in its project."""
    moves = db.execute("SELECT memory, replaced_by FROM history WHERE action = 'move' AND replaced_by IS NOT NULL")
    return [twin for pair in moves if not set(pair).isdisjoint(ids) for twin in pair]


def _aim_at_projects(db: Connection, tiers: Collection[Project], tombstone: Tombstone) -> None:
    known = lineage.of_all(db)
    for tier in tiers:
        tombstone.mark_project(known.pop(tier.id), projects.former_labels(db, tier))
    for other in known.values():
        tombstone.mark_other_project(other)


def _aim_at_records(db: Connection, records: Sequence[StoredMemory], tombstone: Tombstone) -> None:
    tombstone.by_id = True
    _aim_at_projects(db, {record.project for record in records}, tombstone)
    ids = [record.id for record in records]
    for uid in (*ids, *LocalStore(db).exact_repeats(ids)):
        tombstone.mark("memory", uid)
    earlier = f"SELECT old_text FROM history WHERE old_text IS NOT NULL AND memory {AMONG}"
    texts = {*(record.text for record in records), *first_column(db, earlier, json.dumps(ids))}
    tombstone.phrases = [Phrase.of(text, tombstone.salt) for text in texts if phrases.is_distinctive(text)]
    for text in texts:
        if not (phrases.is_distinctive(text) or is_acknowledgement(text)):  # One "yes" must not bar every other.
            tombstone.mark("short text", phrases.squeezed(text))


def _is_known(db: Connection, session: str) -> bool:
    return bool(projects.of_session(db, session)) or LocalStore(db).has_session(session)


def _with_subagents(db: Connection, session: str) -> list[str]:
    children = "SELECT sessions.name FROM sessions JOIN family ON parent = family.name"
    query = f"WITH RECURSIVE family(name) AS (VALUES (?) UNION {children}) SELECT name FROM family"
    return first_column(db, query, session)


def _survey(db: Connection, planned: Plan) -> None:
    tombstone = planned.tombstone
    sweep = Sweep(db, tombstone)
    planned.searched_through = LocalStore(db).latest_id()
    planned.refusals = len(sweep.refused())
    planned.summaries = [row["name"] for row in sweep.summaries()]
    journalled, stored = sweep.journalled(), list(sweep.stored())
    memories = [row for message in stored for row in message]
    for turn in (losing := sweep.losing_work(memories, journalled)):
        tombstone.mark("work", turn)
    planned.work = sweep.work(losing).texts()
    for rule in sweep.rules(memories, journalled):
        tombstone.mark("rule", rule.id)
        if rule.decided:
            tombstone.mark_note(f"`{rule.note_key}` {rule.text}")
    planned.waiting = [_record(row, "") for row in journalled]
    for message in stored:
        records = [_record(row, row["uid"]) for row in message]
        planned.rows += [row["id"] for row in message]
        planned.memories += records
        if len(records) > 1:  # It comes again whole.
            _mark(tombstone, replace(records[0], text="".join(record.text for record in records)))
    planned.note_versions = [(Project(row["project"], row["label"]), row["text"]) for row in sweep.note_versions()]
    for record in (*planned.memories, *planned.waiting):
        _mark(tombstone, record)


def _list_remote(planned: Plan, sought: Sought, held: Sequence[StoredMemory]) -> None:
    ids = {record.id for record in sought.records}
    for record in held:
        meant = sought.holds(record.text) if sought.holds else not ids or record.id in ids
        (planned.memories if meant else planned.along).append(record)
        _mark(planned.tombstone, record)


def _mark(tombstone: Tombstone, record: StoredMemory) -> None:
    source = record.source
    tombstone.mark_text(
        IncomingText(record.text, record.time, session=source.session, event=source.event, memory=record.id)
    )


def _record(row: Row, uid: str) -> StoredMemory:
    source = Source(session=row["session"], event=row["event"])
    project, time = Project(row["project"], row["label"]), datetime.fromisoformat(row["time"])
    return StoredMemory(uid, project, row["text"], "world", "active", time, source)
