"""Background work, as users see it."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal, Protocol

from recalld.memory.types import Project

WorkState = Literal["pending", "running", "done", "failed", "cancelled"]


@dataclass(frozen=True)
class Work:
    """A piece of background work, of the daemon or of a server."""

    id: str
    kind: str
    state: WorkState
    attempts: int
    created: datetime
    updated: datetime | None = None
    next_attempt: datetime | None = None
    error: str | None = None


class RemoteWork(Protocol):
    """Work that a server does by itself. The daemon's own is in the `operations` table."""

    async def all(self, tier: Project, state: WorkState | None, limit: int) -> list[Work]:
        """Newest first."""

    async def retry(self, tier: Project, work: str) -> bool:
        """False if the id is unknown. Work that is running or done raises `not_retryable` (409)."""

    async def delete(self, tier: Project, work: str) -> bool:
        """Cancel it, then remove it. False if the id is unknown. May raise `holds_unretained_turns` (409)."""

    async def sweep(self) -> None:
        """Retry what has failed, within a bound. Called every few minutes."""
