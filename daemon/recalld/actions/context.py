"""The block to inject for a prompt."""

import asyncio
from collections.abc import Callable
from datetime import datetime
from functools import partial
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, Field, PrivateAttr

from recalld.actions.base import Reply, action
from recalld.actions.found import WithWork, work_fields
from recalld.actions.guards import Where
from recalld.actions.services import Services
from recalld.capture.gate import Gate
from recalld.context import sessions
from recalld.context.builder import Prompt
from recalld.context.injections import LoggedPrompt
from recalld.context.recent import RecentPart, RecentThread
from recalld.memory import projects
from recalld.memory.fields import OptionalFolder, OptionalName, Time, now
from recalld.memory.turn_work import Branch
from recalld.memory.types import GLOBAL, Author, Memory, Project, Source


class ContextRequest(Where):
    """A request for the block to inject beside a prompt."""

    prompt: str
    session: OptionalName = None
    """Without one, the prompt is tried out and nothing counts as given."""
    parent: OptionalName = None
    """A subagent's parent session."""
    said_in: OptionalFolder = None
    """The folder that the session is at work in, if that is not `cwd`. The ignore list applies to it."""
    branch: Branch = None
    """The branch that the session is on. Without one, that of `cwd`."""
    max_bytes: Annotated[int, Field(ge=0)] | None = None
    deadline_ms: Annotated[int, Field(ge=0)] | None = None
    reset: bool = False
    """The session's history was compacted, so everything may be given again."""
    as_of: Time | None = None
    tools: Annotated[bool, BeforeValidator(lambda value: value is not False)] = True
    """False if the session's model cannot call `memory_retain`. It is then never asked to save a rule."""


class StandingItem(BaseModel):
    """A rule, a note, or a line of a mental model that is in the block."""

    text: str
    source: Source | None = Field(default=None, exclude_if=lambda source: source is None)
    under: str | None = Field(default=None, exclude_if=lambda under: under is None)
    """The headings and lead-in that the text has to be read with."""
    author: Author | None = Field(default=None, exclude_if=lambda author: author is None)
    """For a rule, and for a line of a mental model."""


class ShownMemory(Memory):
    """A message, or a passage of one, that is in the block."""

    shown: str | None = Field(default=None, exclude_if=lambda shown: shown is None)
    """The part of `text` that is in the block, if that is not all of it."""


class ShownMatch(ShownMemory, WithWork):
    """A match that is in the block, with the part of its turn's work that is."""


class RecentMessage(ShownMemory):
    """A message that tells where work stands."""

    part: RecentPart


class RecentItem(WithWork):
    """A thread that tells where work stands."""

    time: datetime
    branch: str | None
    messages: list[RecentMessage]


class ContextReply(Reply):
    """The block for a prompt, with what it holds."""

    text: str = ""
    memories: list[ShownMatch] = Field(default_factory=list)
    standing: list[StandingItem] = Field(default_factory=list)
    recent: list[RecentItem] = Field(default_factory=list)
    """What the block shows of where work stands, newest first."""
    rule_hint: bool = False
    """The block asks the model to save a rule that the prompt may state."""
    notice: str | None = Field(default=None, exclude_if=lambda notice: notice is None)
    """A line for the person, not for the agent. It comes once a session, after an hour of ill health."""
    _on_delivery: list[Callable[[], None]] = PrivateAttr(default_factory=list)

    def delivered(self) -> None:
        for record in self._on_delivery:
            record()


@action("context")
async def context(services: Services, request: ContextRequest) -> ContextReply:
    """What a prompt should be told, or nothing."""
    asked, generation = now(), services.sessions.generation
    deadline = services.context_builder.deadline(request.deadline_ms)
    if request.reset and request.session:
        services.sessions.reset(request.session)
    try:
        async with asyncio.timeout_at(deadline):
            project = await _project_of_prompt(services, request)
    except TimeoutError:
        services.context_builder.outcomes["missed_deadline"] += 1
        return ContextReply()
    if project is None:
        return ContextReply()
    as_of, can_save = request.as_of or asked, partial(_can_save_a_rule, services, request, project)
    where = request.session, request.max_bytes, request.cwd, can_save, request.branch, bool(request.parent)
    prompt = Prompt(request.prompt, project, as_of, *where)
    built = await services.context_builder.build(prompt, deadline)
    block = built.block
    reply = ContextReply(
        text=block.text,
        rule_hint=block.rule_hint,
        memories=[ShownMatch(**dict(one.memory), shown=one.shown, **work_fields(one.work)) for one in block.matches],
        recent=[_recent_item(thread) for thread in block.recent],
        standing=[
            StandingItem(text=line.text, source=line.source, under=line.under or None, author=line.author)
            for line in block.standing
        ],
    )
    if request.session:
        switches = services.settings.now.switches(project.label)
        wording = request.prompt if switches.auto_retain and switches.write_enabled else None
        folder = request.said_in or request.cwd
        seconds, from_a_server = (now() - asked).total_seconds(), services.backend.server is not None
        logged = LoggedPrompt(asked, request.session, project, folder, wording, seconds, built, from_a_server)
        reply._on_delivery.append(partial(_record, services, logged, generation))
        if notice := services.watch.notice(request.session):
            reply.notice = notice
            reply._on_delivery.append(partial(services.watch.warned, request.session))
    return reply


def _recent_item(thread: RecentThread) -> RecentItem:
    messages = [RecentMessage(**dict(match.memory), shown=match.shown, part=part) for part, match in thread.parts]
    return RecentItem(time=thread.time, branch=thread.branch, messages=messages, **work_fields(thread.work))


def _record(services: Services, logged: LoggedPrompt, generation: int) -> None:
    """Not if an erasure has overtaken the prompt, since that would write the erased text back."""
    if generation == services.sessions.generation:
        services.context_builder.delivered(logged.session, logged.context.block)
        services.injections.add(logged)


async def _can_save_a_rule(services: Services, request: ContextRequest, project: Project) -> bool:
    """Only if the prompt is the person's and is captured, since what is saved must be found to quote it."""
    switches = services.settings.now.switches(project.label)
    if not (request.tools and switches.write_enabled and switches.auto_retain) or project == GLOBAL or request.parent:
        return False
    if await asyncio.to_thread(lambda: Gate(services.db).exclusions.reason(request.said_in or request.cwd)):
        return False
    return not await services.db.read(sessions.is_subagent, request.session)


async def _project_of_prompt(services: Services, request: ContextRequest) -> Project | None:
    """None if a switch says to stay silent."""
    project = await services.projects.resolve(request.cwd, request.project)
    if project is None and request.session:
        project = await services.db.read(projects.of_session, request.session)
    project = project or GLOBAL
    switches = services.settings.now.switches(project.label)
    if not (switches.enabled and switches.auto_recall):
        return None
    if not switches.include_subagents and (
        request.parent or await services.db.read(sessions.is_subagent, request.session)
    ):
        return None
    return project
