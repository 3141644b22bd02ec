"""A match as it is shown to someone who asks why."""

from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field

from recalld.context.choice import MatchVerdict
from recalld.memory.types import Match, Memory, ThreadPart

PromptOutcome = Literal["injected", "nothing_relevant", "nothing_found", "trivial_prompt", "auto_recall_off"]
"""What became of a prompt's matches. What is standing goes into the block whatever the prompt."""


class Explained(BaseModel):
    """A match with the reasons for its score."""

    model_config = ConfigDict(use_attribute_docstrings=True)

    memory: Memory
    signals: dict[str, float]
    """The parts of its score. Their names and number may change between releases."""
    relevance: float
    """From 0 to 1. At 0.5 it is worth injecting."""
    reasons: dict[str, float] = Field(default_factory=dict)
    """The parts of its relevance, as log-odds. Their names and number may change between releases."""
    part: ThreadPart = "match"
    """Its place in its thread."""
    earlier: bool
    """A later memory appears to replace it."""
    verdict: MatchVerdict | None = None
    """Why it was put into the block or left out. None outside a block."""

    @classmethod
    def of(cls, match: Match, verdict: MatchVerdict | None = None) -> Self:
        return cls(
            memory=match.memory,
            signals=dict(match.signals),
            relevance=round(match.relevance, 3),
            reasons=dict(match.reasons),
            part=match.part,
            earlier=match.earlier,
            verdict=verdict,
        )
