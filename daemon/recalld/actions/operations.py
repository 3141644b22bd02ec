"""See and steer background work."""

from typing import Literal

from recalld.actions.base import Reply, Tool, action
from recalld.actions.guards import Limit, Maintenance, confirmed, given, tier_to_read, tier_to_write
from recalld.actions.services import Services
from recalld.memory.types import TierName
from recalld.memory.work import Work, WorkState


class OperationsRequest(Maintenance):
    """A request to list, retry or delete background work."""

    action: Literal["list", "retry", "delete"]
    state: WorkState | None = None
    """List only those in this state."""
    limit: Limit = 20
    all_projects: bool = False
    """Reach the daemon's work for every project."""


class Operations(Reply):
    """A list of background work, newest first."""

    operations: list[Work]


@action("operations")
@Tool(
    "memory_operations",
    "Background work on long-term memory: `list` it with attempts and errors, `retry` one by `id`, "
    "or `delete` one, which cancels it first and needs `confirm`.",
    ("action", "tier", "id", "state", "limit", "confirm"),
    destructive=True,
)
async def operations(services: Services, request: OperationsRequest) -> Operations | Reply:
    """List, retry or delete background work."""
    named: TierName = "global" if request.all_projects else request.tier
    own = await (tier_to_read if request.action == "list" else tier_to_write)(services, request, named)
    tier, ledger = None if request.all_projects else own, services.upkeep.ledger
    if request.action == "list":
        return Operations(operations=await ledger.all(tier, request.state, request.limit))
    if request.action == "retry":
        await ledger.retry(tier, given(request.id, "id", "retry"))
        services.outbox.wake()
        services.upkeep.wake()
    else:
        confirmed(request, "delete")
        await ledger.delete(tier, work := given(request.id, "id", "delete"))
        services.upkeep.cancel(work)
    return Reply()
