"""Why a prompt was, or would be, given what it gets. The log can span every project, so no agent may read it."""

import contextlib

from recalld.actions.base import Reply, action
from recalld.actions.guards import Limit, Where, project_to_read
from recalld.actions.services import Services
from recalld.context import injections
from recalld.context.builder import Prompt
from recalld.context.explanation import Explained, PromptOutcome
from recalld.context.injections import Injection, LoggedSession
from recalld.errors import StorageError
from recalld.memory.fields import OptionalName, Time, now

_SESSIONS_LISTED = 100


class WhyRequest(Where):
    """A request for the log of recent prompts."""

    session: OptionalName = None
    limit: Limit = 20


class Why(Reply):
    """Recent prompts, with what each was given."""

    injections: list[Injection]
    """Newest first."""
    sessions: list[LoggedSession]
    """The latest sessions in the log, whichever was asked for."""


@action("why")
async def why(services: Services, request: WhyRequest) -> Why:
    """What recent prompts were given, what was held back, and the scores. Without a project: in all of them."""
    project = await services.projects.resolve(request.cwd, request.project)
    with contextlib.suppress(StorageError):
        await services.injections.save()
    return Why(
        injections=await services.db.read(injections.latest, request.session, project, request.limit),
        sessions=await services.db.read(injections.sessions, project, _SESSIONS_LISTED),
    )


class ExplainRequest(Where):
    """A prompt to try out. No session is affected."""

    prompt: str
    as_of: Time | None = None


class Explanation(Reply):
    """The block for a prompt, with the verdict on each candidate."""

    outcome: PromptOutcome
    """Of the matches. What is standing goes into the block whatever the prompt."""
    text: str = ""
    """The block that a new session would get."""
    candidates: list[Explained]
    missing: tuple[str, ...] = ()
    """The parts that failed or were not ready by the deadline: `matches`, `recent`, `notes` or `models`."""


@action("explain")
async def explain(services: Services, request: ExplainRequest) -> Explanation:
    """What a new session would be told for a prompt, and why."""
    project = await project_to_read(services, request)
    if not services.settings.now.switches(project.label).auto_recall:
        return Explanation(outcome="auto_recall_off", candidates=[])
    prompt = Prompt(request.prompt, project, request.as_of or now(), cwd=request.cwd)
    built = await services.context_builder.build(prompt, services.context_builder.deadline(None))
    candidates = [Explained.of(match, verdict) for match, verdict in built.block.verdicts]
    return Explanation(
        outcome=built.outcome, text=built.block.text, candidates=candidates, missing=tuple(built.missing)
    )
