"""How the daemon is doing: in full for its owner, and for an agent with nothing of other projects."""

import asyncio
import os
from contextlib import suppress
from datetime import datetime

from pydantic import BaseModel

from recalld import __version__
from recalld.actions.base import Reply, Request, Tool, action
from recalld.actions.guards import Where, project_to_read
from recalld.actions.services import Services
from recalld.capture import turns
from recalld.client import kept_out
from recalld.errors import TryLater
from recalld.health import Finding
from recalld.installation import Starter
from recalld.memory import llm
from recalld.memory.types import GLOBAL, MemoryType, TierName
from recalld.search.semantic import EncoderState
from recalld.store import counters
from recalld.store.database import Connection
from recalld.store.migrate import FORMAT_VERSION
from recalld.upkeep import ledger
from recalld.upkeep.schedule import JobRun, last_runs


class Stored(BaseModel):
    """The counts of what is stored."""

    messages: int
    """Captured and imported messages. Only erasure lowers it."""
    memories: int | None
    """What can be recalled now. None while the back end cannot be reached."""


class BacklogStatus(BaseModel):
    """The counts of waiting work."""

    open_turns: int
    ended_turns: int
    """Those that wait for their batch."""
    operations: int
    spool_files: int


class Status(Reply):
    """The daemon's health, counts and backlog."""

    healthy: bool
    findings: list[Finding]
    semantic: EncoderState
    stored: Stored
    backlog: BacklogStatus
    skipped: dict[str, int]
    """Events that were kept out of memory, by reason. `sessions_kept_out` counts whole sessions."""
    prompts: dict[str, int]
    """How context calls have fared since the daemon started."""
    harnesses: dict[str, datetime]
    """When each last sent an event."""
    jobs: list[JobRun]
    llm: llm.Usage
    backend: str
    version: str
    format: int
    home: str
    pid: int
    started_by: Starter
    installation: str
    """Differs for each install of the package, even of one version."""


@action("status", method="GET")
async def status(services: Services, _request: Request) -> Status:
    """Health, counts and backlog."""
    findings = await services.watch.findings()
    waiting = await services.db.read(turns.waiting)
    stored = Stored(messages=await services.db.read(counters.value, counters.STORED_MESSAGES), memories=None)
    with suppress(TryLater):
        stored.memories = await services.backend.count()
    return Status(
        healthy=not any(finding.problem for finding in findings),
        findings=findings,
        semantic=services.semantic.state,
        stored=stored,
        backlog=BacklogStatus(
            open_turns=waiting["open"],
            ended_turns=waiting["ended"],
            operations=(await services.outbox.backlog()).count,
            spool_files=len(await services.spool.waiting()),
        ),
        skipped=await _skipped(services),
        prompts=services.context_builder.outcomes,
        harnesses=await services.db.read(_last_events),
        jobs=await services.db.read(last_runs),
        llm=await services.db.read(llm.usage),
        backend=services.backend.name,
        version=__version__,
        format=FORMAT_VERSION,
        home=str(services.home),
        pid=os.getpid(),
        started_by=services.running.started_by,
        installation=services.running.stamp,
    )


async def _skipped(services: Services) -> dict[str, int]:
    sessions = await asyncio.to_thread(kept_out.count, str(services.home))
    return await services.db.read(counters.group, "skipped") | ({"sessions_kept_out": sessions} if sessions else {})


def _last_events(db: Connection) -> dict[str, datetime]:
    rows = db.execute("SELECT name, last_event FROM harnesses ORDER BY last_event DESC LIMIT 50")
    return {name or "unnamed": datetime.fromtimestamp(time).astimezone() for name, time in rows}


class Overview(Reply):
    """Health and counts, as one project may see them."""

    healthy: bool
    semantic: EncoderState
    backend: str
    project: str | None
    counts: dict[TierName, dict[MemoryType, int]] | None
    """What can be recalled. None while the back end cannot be reached."""
    queue: dict[str, int]
    """Unfinished background work, by state."""
    jobs: list[JobRun]
    warnings: list[str]
    """Codes alone, since a message can name another project. `recalld status` explains them."""
    notices: list[str]


@action("overview")
@Tool(
    "memory_status",
    "Check whether long-term memory is working: health, counts by tier and type, queued work and warnings.",
    (),
    read_only=True,
)
async def overview(services: Services, request: Where) -> Overview:
    """Health and counts, as seen from one project."""
    project = await project_to_read(services, request)
    findings = await services.watch.findings()
    problems = [finding.code for finding in findings if finding.problem]
    counts = None
    with suppress(TryLater):
        counts = {tier.tier_name: await services.upkeep.distiller.count_by_type(tier) for tier in (project, GLOBAL)}
    return Overview(
        healthy=not problems,
        semantic=services.semantic.state,
        backend=services.backend.name,
        project=project.label or None,
        counts=counts,
        queue=await services.db.read(ledger.tally, project),
        jobs=await services.db.read(last_runs),
        warnings=problems,
        notices=sorted({finding.code for finding in findings if not finding.problem}),
    )
