"""See an erasure through. Its tombstone is saved first, and whatever is cut short is taken up again from that."""

import asyncio
import contextlib
import math
import time
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path

import structlog

from recalld.capture.spool import Spool
from recalld.client import layout
from recalld.context.injections import InjectionLog
from recalld.context.sessions import Sessions
from recalld.erasure import copies, displaced, leftovers, planning
from recalld.erasure.planning import ErasureTarget, Plan
from recalld.erasure.sweep import Sweep
from recalld.errors import RecalldError, TryLater, cause_of
from recalld.health import Finding
from recalld.memory.backend import Backend
from recalld.notes.files import file_of, own_files
from recalld.notes.transfer import FoundText, Transfer
from recalld.rules.rulebook import Rulebook
from recalld.store import counters
from recalld.store.database import Connection, Database, DatabaseDamaged
from recalld.store.tombstones import IncomingText, Tombstone
from recalld.upkeep import backups
from recalld.upkeep.jobs import Upkeep
from recalld.upkeep.pruning import SKETCH_FOLDER

log = structlog.get_logger()

_RETRY_SECONDS = 10
_SERVER_SECONDS = 2
_LOOK_SECONDS = 0.05


class Stage(IntEnum):
    """A step of an erasure that a database has been through."""

    ROWS_GONE = 1
    FILES_EDITED = 2
    SCRUBBED = 3


@dataclass
class Eraser:
    """The part that carries erasures out, one at a time."""

    _home: Path
    _db: Database
    _backend: Backend
    _rulebook: Rulebook
    _notes: Transfer
    _spool: Spool
    _sessions: Sessions
    _injections: InjectionLog
    _upkeep: Upkeep
    _writer_locks: Sequence[asyncio.Lock]
    """Background work waits while these are held, or it would write back what it had read before."""

    def __post_init__(self) -> None:
        self.alone = asyncio.Lock()
        """While it is held, nothing is erased and no project is moved. Its holder must not wait for upkeep."""
        self._unfinished = asyncio.Event()
        self._error: str | None = None

    async def catch_up(self) -> None:
        """Call before serving, so that nothing is recalled that a kill or a restore has left."""
        if not self._db.tombstones.all:
            return
        await self._db.write(_sweep_unknown, self._db.tombstones.all)
        with contextlib.suppress(RecalldError, OSError):  # `run` tries again, and reports it.
            await self._edit_files()
            await asyncio.wait_for(displaced.restore(self._db, self._upkeep.curator), _SERVER_SECONDS)
        self._unfinished.set()

    async def run(self) -> None:
        while True:
            await self._unfinished.wait()
            try:
                async with self.standstill():
                    await self._finish()
            except TryLater:
                await asyncio.sleep(_RETRY_SECONDS)

    async def preview(self, target: ErasureTarget) -> Plan:
        plan = await self._plan(target)
        plan.backups = await asyncio.to_thread(copies.holding, self._home, [plan.tombstone])
        return plan

    async def erase(self, target: ErasureTarget) -> Plan:
        async with self.standstill():
            plan = await self._plan(target)
            try:
                await self._db.write(self._lay, plan)
            finally:
                self._unfinished.set()
            plan.backups = await self._finish()
        # Many clients give times in whole seconds, and what they say next must be dated after the erasure.
        await asyncio.sleep(min(math.ceil(plan.tombstone.time) - time.time(), 1))
        return plan

    async def await_erasures(self) -> None:
        """Wait for an erasure that is under way, since it makes the indexes anew. One that is stuck is a finding."""
        while self._unfinished.is_set() and not self._error:  # noqa: ASYNC110 (either of two things ends it)
            await asyncio.sleep(_LOOK_SECONDS)

    async def findings(self) -> list[Finding]:
        if self._error:
            message = f"An erasure is not finished: {self._error}"
            return [Finding("erasure_unfinished", message, "Mend the cause. recalld keeps trying.")]
        return [Finding("erasing", "An erasure is under way.", "Wait.", False)] if self._unfinished.is_set() else []

    @contextlib.asynccontextmanager
    async def standstill(self) -> AsyncIterator[None]:
        """No background work and no other erasure runs meanwhile. Events are still journalled."""
        async with contextlib.AsyncExitStack() as held:
            # Upkeep can take minutes, in which requests must still get `alone`. With it, they may wait for a writer.
            for lock in (self._upkeep.lock, self.alone, *self._writer_locks):
                await held.enter_async_context(lock)
            yield

    async def clear_indexes(self) -> None:
        """Leave nothing of deleted or changed text in them. Call it in a standstill."""
        await self._backend.scrub()
        self._rulebook.clear_caches()
        if self._backend.server:  # The embedded back end may have been in use before.
            await asyncio.to_thread(leftovers.remove_memory_indexes, self._home)
        await asyncio.to_thread(leftovers.remove, self._home / SKETCH_FOLDER)

    async def _plan(self, target: ErasureTarget) -> Plan:
        plan = await planning.plan(self._db, self._backend, target)
        plan.notes = await self._erase_notes(plan.tombstone, dry_run=True)
        folder = self._home / layout.NOTES
        plan.notes += [FoundText(file_of(folder, tier.label), text) for tier, text in plan.note_versions]
        for note in plan.notes:
            plan.tombstone.mark_text(IncomingText(note.text, None))
        return plan

    def _lay(self, db: Connection, plan: Plan) -> None:
        """In the writer's thread, so that every event is either swept here or meets the tombstone."""
        plan.tombstone.time = time.time()
        self._db.tombstones.save([*self._db.tombstones.all, plan.tombstone])
        Sweep(db, plan.tombstone).apply(plan.rows, plan.searched_through)
        _reach(db, [plan.tombstone], Stage.ROWS_GONE)

    async def _finish(self) -> list[Path]:
        """Gives the backups that went."""
        try:
            try:
                await self._clear_server()
            finally:
                replaced = await self._clear_home()
            await displaced.restore(self._db, self._upkeep.curator)
        except DatabaseDamaged:
            raise
        except (RecalldError, OSError) as error:
            self._error = cause_of(error)
            log.warning("erasure_unfinished", code=getattr(error, "code", "os_error"))
            message = f"The erasure has begun but is not finished: {self._error} recalld keeps trying."
            raise TryLater(message, code="erasure_unfinished") from None
        self._error = None
        self._unfinished.clear()
        return replaced

    async def _clear_server(self) -> None:
        if not (server := self._backend.server):  # What is owed waits until the server is in use again.
            return
        if documents := [document for tombstone in self._db.tombstones.all for document in tombstone.documents]:
            await server.erasure.remove(documents)
            # Until now a prompt could have been given them, and logged.
            await self._amend([one for one in self._db.tombstones.all if one.documents], documents=[], pending=True)

    async def _clear_home(self) -> list[Path]:
        await self._db.write(_sweep_unknown, self._db.tombstones.all)
        await self._edit_files()
        pending = [tombstone for tombstone in self._db.tombstones.all if tombstone.pending]
        if unscrubbed := [*pending, *await self._short_of(Stage.SCRUBBED)]:
            await self._scrub()
            finished = [tombstone for tombstone in unscrubbed if not tombstone.pending]
            if unswept := await asyncio.to_thread(copies.made_too_soon, self._home, finished):
                await asyncio.to_thread(backups.replace, self._home, unswept)
            await self._db.write(_reach, unscrubbed, Stage.SCRUBBED)
        if not pending:
            return []
        if outdated := await asyncio.to_thread(copies.holding, self._home, pending):
            await asyncio.to_thread(backups.replace, self._home, outdated)
        await self._amend(pending, pending=False)
        return outdated

    async def _edit_files(self) -> None:
        for tombstone in await self._short_of(Stage.FILES_EDITED):
            await self._erase_notes(tombstone, dry_run=False)
            projects = (await self._db.write(_sweep_note_history, tombstone)).taken
            await asyncio.to_thread(leftovers.remove_spool_drafts, self._home, tombstone)
            if tombstone.pending and (tombstone.by_text or projects):
                await asyncio.to_thread(leftovers.remove_workspace_indexes, self._home)
            await self._db.write(_reach, [tombstone], Stage.FILES_EDITED)

    async def _erase_notes(self, tombstone: Tombstone, *, dry_run: bool) -> list[FoundText]:
        taken, searched = await self._db.read(leftovers.notes_reached, tombstone, self._home / layout.NOTES)
        found = await self._notes.erase_files(taken, dry_run=dry_run)
        found += await self._notes.erase(searched, tombstone.takes_note, dry_run=dry_run)
        files = await asyncio.to_thread(own_files, self._home / layout.NOTES) if tombstone.has_notes else []
        others = [file for file in files if file not in (*taken, *searched)]
        return found + await self._notes.erase(others, tombstone.marks_note, dry_run=dry_run)

    async def _scrub(self) -> None:
        await self._spool.drain()
        await self.clear_indexes()
        await self._sessions.drop_texts()  # First, since it keeps prompts in flight out of both records.
        await self._injections.clear()
        await self._db.scrub()

    async def _short_of(self, stage: Stage) -> list[Tombstone]:
        stages = await self._db.read(_stages)
        return [tombstone for tombstone in self._db.tombstones.all if stages.get(tombstone.salt, 0) < stage]

    async def _amend(self, tombstones: Sequence[Tombstone], **changes: object) -> None:
        salts = {tombstone.salt for tombstone in tombstones}
        amended = [one.model_copy(update=changes) if one.salt in salts else one for one in self._db.tombstones.all]
        await asyncio.to_thread(self._db.tombstones.save, amended)


def sweep_beside_kept_notes(db: Connection, tombstones: Sequence[Tombstone]) -> None:
    """For a restored database. Finished erasures have been through the notes, so what they hold now is newer."""
    finished = [tombstone for tombstone in tombstones if not tombstone.pending]
    _sweep_unknown(db, finished)
    stages = _stages(db)
    _reach(db, [one for one in finished if stages[one.salt] < Stage.FILES_EDITED], Stage.FILES_EDITED)


def _stages(db: Connection) -> dict[str, int]:
    return dict(db.execute("SELECT tombstone, stage FROM erasures"))


def _reach(db: Connection, tombstones: Sequence[Tombstone], stage: Stage) -> None:
    db.executemany("INSERT OR REPLACE INTO erasures VALUES (?, ?)", [(one.salt, stage) for one in tombstones])


def _sweep_note_history(db: Connection, tombstone: Tombstone) -> Sweep:
    """Until its file is edited, a note can be replaced or removed, which puts its text in the history."""
    sweep = Sweep(db, tombstone)
    sweep.drop_note_versions()
    return sweep


def _sweep_unknown(db: Connection, tombstones: Sequence[Tombstone]) -> None:
    stages, created = _stages(db), counters.value(db, "marks.upkeep_began")
    for tombstone in (one for one in tombstones if one.salt not in stages):
        if created > tombstone.time and not tombstone.pending:  # A new database, beside notes that were said anew.
            _reach(db, [tombstone], Stage.SCRUBBED)
        else:
            Sweep(db, tombstone).apply()
            _reach(db, [tombstone], Stage.ROWS_GONE)
