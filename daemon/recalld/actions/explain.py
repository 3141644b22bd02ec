"""Try a prompt out, and say why each memory would or would not be injected. No session is affected."""

from recalld.actions.base import Reply, action
from recalld.actions.services import Services
from recalld.actions.where import Where, project_to_read
from recalld.context.builder import Prompt
from recalld.context.explanation import Explained, PromptOutcome
from recalld.memory.fields import Time, now


class ExplainRequest(Where):
    """A prompt to try out."""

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
    """The parts that failed or were not ready by the deadline: `matches`, `notes` or `models`."""


@action("explain")
async def explain(services: Services, request: ExplainRequest) -> Explanation:
    """What a new session would be told for a prompt, and why."""
    project = await project_to_read(services, request)
    if not services.settings.now.switches(project.label).auto_recall:
        return Explanation(outcome="auto_recall_off", candidates=[])
    prompt = Prompt(request.prompt, project, request.as_of or now(), cwd=request.cwd)
    advice = await services.advisor.advise(prompt, services.advisor.deadline(None))
    candidates = [Explained.of(match, verdict) for match, verdict in advice.composition.verdicts]
    return Explanation(
        outcome=advice.outcome, text=advice.composition.text, candidates=candidates, missing=tuple(advice.missing)
    )
