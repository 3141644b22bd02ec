"""Recall and reflect, in Hindsight's shapes."""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, Field, model_validator

from recalld.actions import recall as recalling
from recalld.actions.found import FoundMemory
from recalld.config.hindsight import PROJECT_TAG
from recalld.memory.block import indented
from recalld.memory.inert import inert
from recalld.memory.types import Budget, Memory, MemoryType, Scope
from recalld.serve.omp.banks import Bank
from recalld.serve.omp.retain import RetainTime

_MOST_RESULTS = 20
_USUAL_TOKENS = 4096


class QueryBody(BaseModel):
    """A query, with the tags that choose its project and scope."""

    query: str
    budget: Budget | None = None
    tags: list[str] | None = None
    tags_match: Literal["any", "all", "any_strict", "all_strict", "exact"] | None = None
    tag_groups: list[Any] | None = None

    @model_validator(mode="after")
    def _filter_can_be_kept(self) -> Self:
        """Other tags are not stored, and to ignore them would show what they were meant to hide."""
        if self.tag_groups:
            raise ValueError("`tag_groups` is not offered by recalld; give `tags` with one `project:<label>`")
        of_project = [tag.startswith(PROJECT_TAG) for tag in self.tags or ()]
        if not (all(of_project) or (any(of_project) and self.tags_match in (None, "any", "any_strict"))):
            raise ValueError("a filter by tags other than `project:<label>` is not offered by recalld")
        return self

    def request(self, bank: Bank) -> recalling.QueryRequest:
        # The global tier is what Hindsight would hold without tags.
        scope: Scope = "project_only" if self.tags and self.tags_match not in (None, "any", "all") else "project"
        # Hindsight's `low` still searches by meaning, and recalld's would not.
        budget: Budget = "high" if self.budget == "high" else "mid"
        label = bank.where(self.tags).project
        # Hindsight's shapes cannot say that a result is a note, or whose.
        return recalling.QueryRequest(project=label, query=self.query, scope=scope, budget=budget, notes=False)


class RecallBody(QueryBody):
    """A request to recall."""

    types: list[MemoryType] | None = None
    max_tokens: Annotated[int, Field(ge=0)] | None = None
    query_timestamp: RetainTime = None


async def recall(bank: Bank, body: RecallBody) -> dict[str, Any]:
    asked = dict(body.request(bank), as_of=body.query_timestamp, types=body.types)
    if body.max_tokens == 0:
        return {"results": []}
    request = recalling.RecallRequest(**asked, limit=_MOST_RESULTS, max_tokens=body.max_tokens or _USUAL_TOKENS)
    found = await recalling.recall(bank.services, request)
    # omp shows the text alone.
    shown = [one.model_copy(update={"text": _marks(one) + one.text}) for one in found.memories]
    return {"results": [_result(one, request.project) | {"scores": {"final": one.score}} for one in shown]}


async def reflect(bank: Bank, body: QueryBody) -> dict[str, Any]:
    request = body.request(bank)
    found = await recalling.reflect(bank.services, request)
    sources = [_result(source, request.project) for source in found.sources]
    return {"text": inert(found.answer), "based_on": {"memories": sources}}


def _marks(found: FoundMemory) -> str:
    return "(earlier) " * found.earlier + "(pasted) " * found.pasted


def _result(memory: Memory, label: str | None) -> dict[str, Any]:
    session = memory.source.session
    return {
        "id": memory.id,
        "text": indented(memory.text),  # omp makes it a list item in its system prompt, and escapes nothing.
        "type": memory.type,
        "mentioned_at": memory.time.isoformat(),
        "document_id": session,
        "metadata": {"author": memory.author} | ({"session_id": session} if session else {}),
        "tags": [f"{PROJECT_TAG}{label}"] if memory.tier == "project" else [],
    }
