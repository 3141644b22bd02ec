"""What a model may know about the state of memory: nothing of other projects."""

from contextlib import suppress

from recalld.actions.base import Reply, Tool, action
from recalld.actions.services import Services
from recalld.actions.where import Where, project_to_read
from recalld.errors import TryLater
from recalld.memory.types import GLOBAL, MemoryType, TierName
from recalld.search.semantic import EncoderState
from recalld.upkeep import ledger
from recalld.upkeep.schedule import JobRun, last_runs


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


@action(
    "overview",
    tool=Tool(
        "memory_status",
        "Check whether long-term memory is working: health, counts by tier and type, queued work and warnings.",
        (),
        read_only=True,
    ),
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
