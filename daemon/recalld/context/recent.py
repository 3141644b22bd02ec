"""Where work stands: the latest threads, as a session is told of them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, Protocol

from recalld.language.carrying_on import CarryOn
from recalld.memory import block
from recalld.memory.block import HEADINGS, BlockEntry
from recalld.memory.turn_work import ShownWork
from recalld.memory.types import Match, Project, Query

Occasion = Literal["opening", "carrying_on", "compacted"]
RecentPart = Literal["asked", "last asked", "ended", "left open"]


@dataclass(frozen=True)
class RecentThread:
    """What is shown of one thread."""

    last_turn: str
    time: datetime
    parts: Sequence[tuple[RecentPart, Match]]
    branch: str | None
    is_cut_short: bool
    """Its last turn was not finished."""
    work: ShownWork


@dataclass(frozen=True)
class Recent:
    """The threads that a prompt is given, newest first, and why."""

    occasion: Occasion
    threads: Sequence[RecentThread] = ()


@dataclass(frozen=True)
class RecentQuery:
    """A prompt that may be told where work stands."""

    project: Project
    as_of: datetime
    session: str | None
    cwd: str | None
    branch: str | None
    """Without one, that of `cwd`."""
    has_a_prompt: bool
    carry_on: CarryOn | None
    is_first: bool
    """Nothing has been asked since the session began, or since it was last compacted."""
    in_view_since: float
    is_a_subagents: bool


class WorkSource(Protocol):
    """The source of what turns did, and of where work stands."""

    async def recent(self, asked: RecentQuery) -> Recent | None: ...

    async def with_named_files(self, query: Query) -> Query:
        """With the turns that edited the files that its text names."""

    async def beside(self, query: Query, matches: Sequence[Match], cwd: str | None) -> list[Match]:
        """The same matches, some with their turn's work."""


def entries_of(thread: RecentThread, occasion: Occasion) -> Iterator[BlockEntry]:
    heading = HEADINGS["own work" if occasion == "compacted" else "recent"]
    last_prompt = max((at for at, (part, _) in enumerate(thread.parts) if part.endswith("asked")), default=None)
    for at, (part, match) in enumerate(thread.parts):
        remarks: list[str] = [part]
        if thread.branch and not at:
            remarks.append(f"on branch {block.name_in_a_label(thread.branch)}")
        if thread.is_cut_short and at == last_prompt:
            remarks.append("not finished")
        if thread.work.changed and not thread.work.files and at == len(thread.parts) - 1:
            remarks.append(block.FILES_CHANGED)
        yield block.entry_of(match, heading, remarks)
    yield from block.entries_of_work(thread.work, heading, thread.time, lists_files=True)
