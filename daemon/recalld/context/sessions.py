"""What each session has been told."""

import asyncio
import hashlib
import time
from collections import deque
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from functools import partial

from cachetools import LRUCache

from recalld.store.database import Connection, Database, persistently

# A part of the block ("matches", "rules", "notes", "models", "recent" or "hint") and the digest of a text.
GivenKey = tuple[str, bytes]

_SESSIONS_IN_MEMORY = 1000
_KEPT_SECONDS = 90 * 86400


def digest(text: str) -> bytes:
    return hashlib.blake2b(text.strip().encode(), digest_size=12).digest()


@dataclass
class AlreadyGiven:
    """What a session has been given since its view was last reset."""

    since: float = 0
    """When the session's view was last reset by compaction."""
    given: dict[GivenKey, str | None] = field(default_factory=dict)


class Sessions:
    """What each session was given. It saves in the background, so no prompt waits for a commit."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._given: LRUCache[str, AlreadyGiven] = LRUCache(_SESSIONS_IN_MEMORY)
        self._unsaved: deque[Callable[[Connection], None]] = deque(maxlen=10_000)
        self._changed = asyncio.Event()
        self._saving = asyncio.Lock()
        self.generation = 0
        """It changes when `drop_texts` begins and ends. What was read in an earlier one may have been erased."""

    async def already_given(self, session: str) -> AlreadyGiven:
        while session not in self._given:
            generation = self.generation
            already = await self._db.read(_load, session)
            if generation == self.generation:
                self._given.setdefault(session, already)
        return self._given[session]

    def reset(self, session: str) -> None:
        self._given[session] = already = AlreadyGiven(since=time.time())
        self._save_later(partial(_reset, session=session, at=already.since))

    def record(self, session: str, given: dict[GivenKey, str | None], withdrawn: Collection[GivenKey]) -> None:
        if already := self._given.get(session):
            already.given = {key: text for key, text in already.given.items() if key not in withdrawn} | given
        self._save_later(partial(_record, session=session, given=given, withdrawn=withdrawn))

    async def drop_texts(self) -> None:
        """For erasure. A standing line may quote in any form, so all go, and those that hold are given again."""
        self.generation += 1
        await self.save()
        await self._db.write(lambda db: db.execute("DELETE FROM given WHERE text IS NOT NULL"))
        self.generation += 1
        for already in self._given.values():
            already.given = {key: text for key, text in already.given.items() if text is None}

    async def run(self) -> None:
        while True:
            await self._changed.wait()
            await persistently(self.save)

    async def save(self) -> None:
        async with self._saving:
            self._changed.clear()
            changes = list(self._unsaved)
            await self._db.write(lambda db: [change(db) for change in changes])
            for change in changes:
                if self._unsaved and self._unsaved[0] is change:
                    self._unsaved.popleft()

    def _save_later(self, change: Callable[[Connection], None]) -> None:
        self._unsaved.append(change)
        self._changed.set()


def is_subagent(db: Connection, session: str | None) -> bool:
    return bool(db.execute("SELECT 1 FROM sessions WHERE name = ? AND parent IS NOT NULL", (session,)).fetchone())


def trim(db: Connection) -> None:
    """Forget what was given to sessions that have long been silent."""
    db.execute(
        "DELETE FROM given WHERE session IN (SELECT session FROM given GROUP BY session HAVING max(time) < ?)",
        (time.time() - _KEPT_SECONDS,),
    )


def _load(db: Connection, session: str) -> AlreadyGiven:
    reset = db.execute("SELECT time FROM resets WHERE session = ?", (session,)).fetchone()
    rows = db.execute("SELECT part, digest, text FROM given WHERE session = ?", (session,))
    return AlreadyGiven(reset[0] if reset else 0, {(part, key): text for part, key, text in rows})


def _reset(db: Connection, session: str, at: float) -> None:
    db.execute("DELETE FROM given WHERE session = ?", (session,))
    db.execute("INSERT OR REPLACE INTO resets VALUES (?, ?)", (session, at))


def _record(db: Connection, session: str, given: dict[GivenKey, str | None], withdrawn: Collection[GivenKey]) -> None:
    db.executemany(
        "DELETE FROM given WHERE session = ? AND part = ? AND digest = ?",
        [(session, *key) for key in withdrawn],
    )
    db.executemany(
        "INSERT OR REPLACE INTO given (session, part, digest, text, time) VALUES (?, ?, ?, ?, ?)",
        [(session, *key, text, time.time()) for key, text in given.items()],
    )
