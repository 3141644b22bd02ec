"""What each part of the daemon reports to status."""

from dataclasses import dataclass
from typing import Protocol


@dataclass(frozen=True)
class Finding:
    """Something the user should know. A problem makes the daemon unhealthy; a mere notice does not."""

    code: str
    message: str
    remedy: str
    problem: bool = True


class Reporter(Protocol):
    """A part of the daemon that has findings for status."""

    async def findings(self) -> list[Finding]: ...
