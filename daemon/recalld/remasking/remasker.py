"""See to it that a home has been through the present rules, after an upgrade or a restore."""

import asyncio
import hashlib
import json
import threading
import time
from collections import deque
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path
from sqlite3 import Row

import structlog

from recalld.client import layout
from recalld.client.redaction import RULES_FILE
from recalld.erasure import leftovers
from recalld.erasure.eraser import Eraser
from recalld.errors import RecalldError, cause_of
from recalld.health import Finding
from recalld.remasking.rows import mask_backup, mask_notes, mask_rows
from recalld.search.priority import Priority
from recalld.store import operations
from recalld.store.database import Connection, Database, DatabaseDamaged, execute, first_column
from recalld.store.tombstones import Tombstone
from recalld.upkeep import backups
from recalld.upkeep.jobs import CONSOLIDATE

log = structlog.get_logger()

_START_SECONDS = 3
_RETRY_SECONDS = 30


class Remasker:
    """The task that masks a home's old text: rows before anything is served, and files in the background."""

    def __init__(self, db: Database, priority: Priority, eraser: Eraser) -> None:
        self._home = db.file.parent
        self._db = db
        self._priority = priority
        self._eraser = eraser
        self._steps: deque[Callable[[], Awaitable[object]]] = deque()
        self._unmasked: list[str] = []
        self._error: str | None = None
        self._stopping = threading.Event()

    async def catch_up(self) -> None:
        """Call after the eraser's, since a tombstone knows a text as it was stored."""
        began = time.monotonic()
        rules = hashlib.blake2b(await asyncio.to_thread(Path(RULES_FILE).read_bytes), digest_size=8).hexdigest()
        if not (states := await self._db.read(execute, "SELECT * FROM masking WHERE rules = ?", rules)):
            await asyncio.to_thread(leftovers.remove_workspace_indexes, self._home)
        state = states[0] if states else await self._db.write(_mask_database, rules)
        if state["unmasked_copies"] is not None:
            self._unmasked = json.loads(state["unmasked_copies"])
            return
        newest_first = (await asyncio.to_thread(backups.existing, self._home))[::-1]
        self._steps += [self._clear_indexes] if state["changed"] else []
        self._steps += [self._mask_files, self._db.scrub]
        self._steps += [*(partial(self._mask_backup, backup) for backup in newest_first), self._finish]
        while self._steps and time.monotonic() - began < _START_SECONDS and await self._take_step():
            pass

    async def run(self) -> None:
        try:
            while self._steps:
                if not await self._take_step():
                    await asyncio.sleep(_RETRY_SECONDS)
        finally:
            self._stopping.set()

    async def findings(self) -> list[Finding]:
        if self._error:
            message = f"Secrets that were stored earlier may still be on disk: {self._error}"
            return [Finding("masking_unfinished", message, "Mend the cause. recalld keeps trying.")]
        if self._steps:
            return [Finding("masking", "Secrets are being masked in the indexes and the backups.", "Wait.", False)]
        return [
            Finding("backup_unmasked", f"Secrets could not be masked in {folder}.", "Delete it if you can.", False)
            for name in self._unmasked
            if (folder := self._home / backups.BACKUP_FOLDER / name).exists()
        ]

    async def _take_step(self) -> bool:
        """Every step can be repeated, so after a kill they are all taken again."""
        try:
            await self._steps[0]()
        except DatabaseDamaged:
            raise
        except (RecalldError, OSError) as error:
            if len(self._steps) > 1:  # It holds up no other step but the last.
                step = self._steps.popleft()
                self._steps.insert(-1, step)
            self._error = cause_of(error)
            log.warning("masking_unfinished", code=getattr(error, "code", "os_error"))
            return False
        self._error = None
        self._steps.popleft()
        return True

    async def _clear_indexes(self) -> None:
        async with self._eraser.standstill():
            await self._eraser.clear_indexes()

    async def _mask_files(self) -> None:
        """The spool's whole files are masked as they are taken in."""
        await asyncio.to_thread(leftovers.remove_spool_drafts, self._home, Tombstone())
        async with self._eraser.alone:
            await self._db.write(mask_notes, self._home / layout.NOTES)

    async def _mask_backup(self, backup: Path) -> None:
        async with self._eraser.alone:  # An erasure would miss the copy that is being worked on.
            if not await asyncio.to_thread(mask_backup, self._home, backup, self._give_way):
                self._unmasked.append(backup.name)

    def _give_way(self) -> None:
        if self._stopping.is_set():  # Or the thread would keep the process alive.
            raise InterruptedError
        self._priority.give_way()

    async def _finish(self) -> None:
        unmasked = self._unmasked + await asyncio.to_thread(_other_copies, self._home)
        await self._db.write(execute, "UPDATE masking SET unmasked_copies = ?", json.dumps(unmasked))
        self._unmasked = unmasked


def _mask_database(db: Connection, rules: str) -> Row:
    if changed := mask_rows(db):
        operations.add_unless_waiting(db, CONSOLIDATE)  # What was distilled from those memories went with their text.
    owed = any(first_column(db, "DELETE FROM masking RETURNING changed AND unmasked_copies IS NULL"))
    return execute(db, "INSERT INTO masking VALUES (?, ?, NULL) RETURNING *", rules, changed or owed)[0]


def _other_copies(home: Path) -> list[str]:
    """Such as a damaged database that a restore set aside. It is kept as it is."""
    return sorted(folder.name for folder in set(backups.copies(home)).difference(backups.existing(home)))
