"""What goes into a back end, and what comes out."""

import hashlib
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from pydantic import BaseModel

from recalld.memory.turn_work import ShownWork

MemoryType = Literal["world", "experience", "observation"]
Role = Literal["user", "assistant"]
Author = Literal["person", "agent", "unknown"]
TierName = Literal["project", "global"]
Scope = Literal["project", "project_only", "global"]
Budget = Literal["low", "mid", "high"]
ThreadPart = Literal["match", "request", "answer", "reversal", "conclusion", "correction", "origin", "withdrawn"]
"""`request` and `answer` are the rest of the match's turn. A match whose thread went on is the `origin` of what came
later, or `withdrawn` if that found it wrong."""
Unhelpful = Literal["routine_order", "boilerplate"]

FACT_TYPES: tuple[MemoryType, ...] = ("world", "experience")
_ORIGIN = re.compile(r"(?:fact-)?[0-9a-f]{32}(?![0-9a-f])")


@dataclass(frozen=True)
class Project:
    """A project, or the global tier."""

    id: int
    label: str

    @property
    def tier_name(self) -> TierName:
        return "project" if self.id else "global"


GLOBAL = Project(0, "")


@dataclass(frozen=True)
class Message:
    """One text from the person or the agent, or one that was kept on request."""

    text: str
    type: MemoryType
    time: datetime
    role: Role | None = None
    speaker: str | None = None
    event: str | None = None
    author: Author = "unknown"
    pasted: bool = False


def wording_digest(role: str, text: str) -> str:
    """Names a message to a back end, which may hold it in pieces and without the white space between them."""
    return hashlib.blake2b(f"{role}\n{''.join(text.split())}".encode(), digest_size=16).hexdigest()


@dataclass(frozen=True)
class Document:
    """The unit of retention: a turn, a late part of one, or a fact kept on request. It never changes."""

    id: str
    project: Project
    messages: tuple[Message, ...]
    harness: str | None = None
    session: str | None = None
    turn: str | None = None


def origin_of(document: str) -> str:
    """A turn's documents are named after it, and so are the parts into which a server or an export cuts one."""
    return found[0] if (found := _ORIGIN.match(document)) else document


class Source(BaseModel):
    """The session and the event that a memory came from."""

    session: str | None = None
    event: str | None = None


class Memory(BaseModel):
    """A stored text, as recall gives it."""

    id: str
    text: str
    type: MemoryType
    tier: TierName
    time: datetime
    score: float
    source: Source
    author: Author = "unknown"
    pasted: bool = False
    """The person pasted it, so its author is unknown."""


@dataclass(frozen=True)
class EndedRule:
    """A rule that the person has ended, which its message still states."""

    quote: str
    time: datetime
    """When it was ended."""
    source: Source
    """The message that ended it, which may quote it."""


@dataclass(frozen=True)
class Query:
    """A request to search the memories."""

    text: str
    project: Project
    as_of: datetime
    scope: Scope = "project"
    types: tuple[MemoryType, ...] = FACT_TYPES
    limit: int = 10
    budget: Budget = "mid"
    for_block: bool = False
    """It is a prompt, and only what is worth injecting will be used."""
    in_threads: bool = False
    """The best matches come first, each with the other parts of its thread."""
    own_session: tuple[str, float] | None = None
    """A session and an epoch time. What it has said since is still in its view, so is left out."""
    ended_rules: tuple[EndedRule, ...] = ()
    files: tuple[str, ...] = ()
    """The edited files that it is about."""
    file_turns: tuple[str, ...] = ()
    """The uids of the turns that edited them, newest first. The best of these are among the matches."""
    only_file_turns: bool = False
    since: float = -math.inf
    until: float = math.inf
    """Epoch times, between which a match was said."""

    @property
    def is_narrowed(self) -> bool:
        return self.only_file_turns or self.since > -math.inf or self.until < math.inf

    def admits(self, turn: str | None, epoch: float) -> bool:
        return self.since <= epoch <= self.until and (not self.only_file_turns or turn in self.file_turns)

    def has_in_view(self, session: str | None, epoch: float) -> bool:
        """Whether the asking session is the one that spoke then, and has not been compacted since."""
        own, since = self.own_session or (None, 0)
        return bool(own) and session == own and epoch >= since

    @property
    def project_ids(self) -> tuple[int, ...]:
        return {
            "project": tuple({self.project.id, GLOBAL.id}),
            "project_only": (self.project.id,),
            "global": (GLOBAL.id,),
        }[self.scope]


@dataclass(frozen=True)
class Match:
    """A recalled memory, with what the back end knows about its bearing on the query."""

    memory: Memory
    relevance: float
    """From 0 to 1 and comparable across queries and stores, unlike the score. At 0.5 it is worth injecting."""
    signals: Mapping[str, float] = field(default_factory=dict)
    """Each ranking signal's part of the score."""
    earlier: bool = False
    """A later match appears to replace it."""
    question: str | None = None
    """What it answers, if it means little alone."""
    speaker: str | None = None
    partial: bool = False
    """It is one passage of a longer message."""
    retracted: bool = False
    """It is `earlier` because a part of it was taken back, and nothing replaces that."""
    reasons: Mapping[str, float] = field(default_factory=dict)
    """The parts of its relevance, as log-odds."""
    unhelpful: Unhelpful | None = None
    """Why it is never given, however well it fits."""
    thread: int | None = None
    """The rank of its thread, if it is a part of one of the best."""
    part: ThreadPart = "match"
    shown: str | None = None
    """The part of its text that a block gives, if that is not all of it."""
    shown_is_final: bool = False
    """Its back end has shortened it, since only that knows who said which part."""
    turn: str | None = None
    """The uid of its turn."""
    work: ShownWork = field(default_factory=ShownWork)
