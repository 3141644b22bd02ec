"""What a request must carry before anything is touched."""

import asyncio
from typing import Annotated, TypeVar

from pydantic import AfterValidator, Field, StrictBool, StringConstraints

from recalld.actions.services import Services
from recalld.actions.where import Where
from recalld.capture.gate import Gate
from recalld.capture.turns import kept_text
from recalld.errors import Invalid
from recalld.memory.fields import OptionalName
from recalld.memory.types import TierName

T = TypeVar("T")

# How long a caller waits for queued work before it is told that the work goes on.
PATIENCE_SECONDS = 20

Prose = Annotated[str, StringConstraints(max_length=10_000), AfterValidator(kept_text)]
"""Text that will be stored, and so is redacted."""
Limit = Annotated[int, Field(ge=1, le=1000)]


class Maintenance(Where):
    """A request about one tier, or about one item in it."""

    tier: TierName = "project"
    """What to act on: this project's memory, or the global tier."""
    id: OptionalName = None
    confirm: StrictBool = False
    """Must be true for an action that removes or changes something. Set it only if the user asked for that."""


def confirmed(request: Maintenance, action: str) -> None:
    if not request.confirm:
        message = f"`{action}` needs `confirm: true` (--confirm on the command line). Nothing was changed."
        raise Invalid(message, code="confirm_required")


async def may_keep_text(services: Services, where: Where) -> None:
    """Refuses during a pause, and in an ignored folder."""
    await asyncio.to_thread(Gate(services.db).require_open, where.cwd)


def given(value: T | None, name: str, action: str) -> T:
    if not value:
        raise Invalid(f"`{action}` needs `{name}`. Nothing was changed.", code=f"{name}_required")
    return value
