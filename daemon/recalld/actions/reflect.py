"""Answer a question from memory."""

from recalld.actions.base import Reply, Tool, action
from recalld.actions.services import Services
from recalld.actions.where import Where, project_to_read
from recalld.client.redaction import search_text
from recalld.errors import Invalid
from recalld.memory.fields import Time, now
from recalld.memory.types import Budget, Memory, Query, Scope


class ReflectRequest(Where):
    query: str
    """The question."""
    scope: Scope = "project"
    """`project` reads this project and the global tier; `project_only` and `global` read one of them."""
    budget: Budget = "mid"
    as_of: Time | None = None


class Reflected(Reply):
    found: bool
    answer: str
    generated: bool
    """True if an LLM wrote the answer, and false for a digest of quotations."""
    sources: list[Memory]


@action(
    "reflect",
    tool=Tool(
        "memory_reflect",
        "Ask long-term memory a question, and get one short answer with its dated sources, or word that nothing "
        "was found. Use memory_recall for the records themselves.",
        ("query", "scope"),
        read_only=True,
    ),
)
async def reflect(services: Services, request: ReflectRequest) -> Reflected:
    """An answer with its sources."""
    project = await project_to_read(services, request)
    if not (text := search_text(request.query)):
        raise Invalid("`query` is empty. Ask a question.")
    found = await services.backend.reflect(
        Query(text, project, request.as_of or now(), request.scope, budget=request.budget)
    )
    return Reflected(
        found=bool(found.answer),
        answer=found.answer or "Not found: memory holds nothing on this.",
        generated=found.generated,
        sources=list(found.sources),
    )
