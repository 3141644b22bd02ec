"""A bounded log of what prompts were told, what was held back, and why."""

import asyncio
import time
from collections import deque
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

from pydantic import BaseModel, ConfigDict

from recalld.client.exclusions import Exclusions
from recalld.client.limits import shorten
from recalld.client.redaction import redact, without_private
from recalld.context.builder import Context
from recalld.context.explanation import Explained, PromptOutcome
from recalld.memory.block import without_blocks
from recalld.memory.types import Project
from recalld.store.database import Connection, Database, persistently

KEPT_PER_SESSION = 50
KEPT_IN_ALL = 2000
KEPT_DAYS = 30
_EXCERPT_CHARS = 400
# Redaction sees this much of a prompt, so that the excerpt cannot end in half of a secret.
_REDACTED_CHARS = 20_000
_GATHER_SECONDS = 2


class Injection(BaseModel):
    """A prompt in the log, with its candidates and what became of each."""

    model_config = ConfigDict(use_attribute_docstrings=True)

    time: datetime
    session: str
    project: str
    """The label, or nothing for the global tier."""
    prompt: str | None
    """Its start, redacted. None where conversations are not captured."""
    outcome: PromptOutcome
    milliseconds: int
    bytes: int
    """The size of the block."""
    candidates: list[Explained]
    standing: list[str]
    """The notes and lines of mental models that were given."""
    recent: list[str] = []
    """What was given of where work stands."""
    withdrawn: int
    """How many standing lines the session was told no longer hold."""
    missing: list[str]
    """The parts that failed or were not ready by the deadline: `matches`, `recent`, `notes` or `models`."""


class LoggedSession(BaseModel):
    """A session that has prompts in the log."""

    session: str
    project: str
    time: datetime
    prompts: int


class Hour(BaseModel):
    """How many turns were retained, and how many blocks given, in one hour."""

    start: datetime
    turns: int
    injections: int


@dataclass(frozen=True)
class LoggedPrompt:
    """A prompt and its context, on their way into the log."""

    time: datetime
    session: str
    project: Project
    cwd: str | None
    prompt: str | None
    seconds: float
    context: Context
    from_a_server: bool = True
    """Its matches may then be unmasked. Those of the embedded store were masked when they were kept."""


class InjectionLog:
    """The log of recent prompts. It saves in the background, so that a prompt waits for no redaction or commit."""

    def __init__(self, home: Path, db: Database) -> None:
        self._home = home
        self._db = db
        self._unsaved: deque[LoggedPrompt] = deque(maxlen=KEPT_IN_ALL)
        self._added = asyncio.Event()
        self._saving = asyncio.Lock()

    def add(self, logged: LoggedPrompt) -> None:
        prompt = logged.prompt and without_private(logged.prompt)[:_REDACTED_CHARS]
        self._unsaved.append(replace(logged, prompt=prompt))
        self._added.set()

    async def run(self) -> None:
        while True:
            await self._added.wait()
            await asyncio.sleep(_GATHER_SECONDS)
            await persistently(self.save)

    async def save(self) -> None:
        async with self._saving:
            self._added.clear()
            if not (prompts := list(self._unsaved)):
                return
            await self._db.write(_append, await asyncio.to_thread(_entries, self._home, prompts))
            for logged in prompts:
                if self._unsaved and self._unsaved[0] is logged:
                    self._unsaved.popleft()

    async def clear(self) -> None:
        """For erasure. Excerpts are cut, so no search could find every piece of a text in them."""
        async with self._saving:
            self._unsaved.clear()
            await self._db.write(lambda db: db.execute("DELETE FROM injections"))


def latest(db: Connection, session: str | None, project: Project | None, limit: int) -> list[Injection]:
    rows = db.execute(
        "SELECT entry FROM injections WHERE id IN (SELECT id FROM injections WHERE (?1 IS NULL OR session = ?1) "
        "AND (?2 IS NULL OR project = ?2) ORDER BY id DESC LIMIT ?3) ORDER BY id DESC",
        (session, project and project.id, limit),
    )
    return [Injection.model_validate_json(entry) for (entry,) in rows]


def sessions(db: Connection, project: Project | None, limit: int) -> list[LoggedSession]:
    rows = db.execute(
        "SELECT session, label AS project, max(time) AS time, count(*) AS prompts FROM injections "
        "JOIN projects ON projects.id = injections.project WHERE ?1 IS NULL OR projects.id = ?1 "
        "GROUP BY session ORDER BY 3 DESC LIMIT ?2",
        (project and project.id, limit),
    )
    return [LoggedSession.model_validate(dict(row)) for row in rows]


def activity(db: Connection) -> list[Hour]:
    rows = db.execute(
        "SELECT hour * 3600 AS start, turns, injections FROM activity WHERE hour >= ? ORDER BY hour",
        (_oldest_kept() // 3600,),
    )
    return [Hour.model_validate(dict(row)) for row in rows]


def _oldest_kept() -> float:
    return time.time() - KEPT_DAYS * 86400


def _entries(home: Path, prompts: list[LoggedPrompt]) -> list[tuple[Project, Injection]]:
    try:
        exclusions = Exclusions(home)
        excluded = [exclusions.reason(one.cwd) or exclusions.paused_at(one.time.timestamp()) for one in prompts]
    except OSError:
        excluded = [True] * len(prompts)
    kept = [replace(one, prompt=None) if private else one for one, private in zip(prompts, excluded, strict=True)]
    return [(logged.project, _entry(logged)) for logged in kept]


def _entry(logged: LoggedPrompt) -> Injection:
    block = logged.context.block
    candidates = [Explained.of(match, verdict) for match, verdict in block.verdicts]
    for candidate in candidates:
        text = (
            _excerpt(candidate.memory.text) if logged.from_a_server else shorten(candidate.memory.text, _EXCERPT_CHARS)
        )
        candidate.memory = candidate.memory.model_copy(update={"text": text})
    return Injection(
        time=logged.time,
        session=logged.session,
        project=logged.project.label,
        prompt=logged.prompt and redact(without_blocks(logged.prompt)).strip()[:_EXCERPT_CHARS],
        outcome=logged.context.outcome,
        milliseconds=round(logged.seconds * 1000),
        bytes=len(block.text.encode()),
        candidates=candidates,
        standing=[_excerpt(line.text) for line in block.standing],
        recent=[_excerpt(match.shown or match.memory.text) for thread in block.recent for _, match in thread.parts],
        withdrawn=len(block.withdrawn),
        missing=list(logged.context.missing),
    )


def _excerpt(text: str) -> str:
    """A server's memories, and notes typed by hand, have not been through redaction."""
    return shorten(redact(text), _EXCERPT_CHARS)


def _append(db: Connection, entries: list[tuple[Project, Injection]]) -> None:
    for project, entry in entries:
        db.execute(
            "INSERT INTO injections (time, session, project, entry) VALUES (?, ?, ?, ?)",
            (entry.time.timestamp(), entry.session, project.id, entry.model_dump_json()),
        )
        if entry.bytes:
            db.execute(
                "INSERT INTO activity (hour, injections) VALUES (?, 1) "
                "ON CONFLICT (hour) DO UPDATE SET injections = injections + 1",
                (int(entry.time.timestamp()) // 3600,),
            )
    beyond = "DELETE FROM injections WHERE id IN (SELECT id FROM injections {} ORDER BY id DESC LIMIT -1 OFFSET ?)"
    for session in {entry.session for _project, entry in entries}:
        db.execute(beyond.format("WHERE session = ?"), (session, KEPT_PER_SESSION))
    db.execute(beyond.format(""), (KEPT_IN_ALL,))
    db.execute("DELETE FROM injections WHERE time < ?", (_oldest_kept(),))
    db.execute("DELETE FROM activity WHERE hour < ?", (_oldest_kept() // 3600,))
