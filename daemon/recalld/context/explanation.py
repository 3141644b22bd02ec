"""A match as it is shown to someone who asks why."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field

from recalld.context.choice import MatchVerdict
from recalld.memory.types import Match, Memory, ThreadPart
from recalld.ranking.results import relevance_of

PromptOutcome = Literal[
    "injected", "carried_on", "nothing_relevant", "nothing_found", "trivial_prompt", "auto_recall_off"
]
"""What became of a prompt's matches. What is standing goes into the block whatever the prompt."""
RelevanceSource = Literal["reasons", "thread", "other_record", "ruled_out"]

_BROUGHT_BY_A_THREAD = ("request", "answer", "reversal", "conclusion", "correction")
# To a reader, each of these says the same as another reason.
_COUNTED_AS = {"meaning_of_a_subject": "meaning", "share_of_subject": "shared_words", "unheard_share": "unheard_words"}
_REASONS_A_SIDE = 3
_LEAST_ODDS = 0.2
_ROUNDING = 0.005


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
    relevance_from: RelevanceSource = "reasons"
    """Its own `reasons`, its thread's best match, or a record that it replaces or repeats. Or it is never given."""
    main_reasons: dict[str, float] = Field(default_factory=dict)
    """The few reasons that count most for it and against it, largest first. Empty unless its relevance is its own."""
    part: ThreadPart = "match"
    """Its place in its thread."""
    earlier: bool
    """A later memory appears to replace it."""
    verdict: MatchVerdict | None = None
    """Why it was put into the block or left out. None outside a block."""

    @classmethod
    def of(cls, match: Match, verdict: MatchVerdict | None = None) -> Self:
        source = _source_of(match)
        return cls(
            memory=match.memory,
            signals=dict(match.signals),
            relevance=round(match.relevance, 3),
            reasons=dict(match.reasons),
            relevance_from=source,
            main_reasons=_main(match.reasons) if source == "reasons" else {},
            part=match.part,
            earlier=match.earlier,
            verdict=verdict,
        )


def _source_of(match: Match) -> RelevanceSource:
    if match.part in _BROUGHT_BY_A_THREAD or "conclusion" in match.signals:
        return "thread"
    if match.reasons:
        own = relevance_of(sum(match.reasons.values()))
        if match.relevance == 0 < own:
            return "ruled_out"
        if abs(match.relevance - own) < _ROUNDING:
            return "reasons"
    elif match.thread is None:  # A note has no reasons to give.
        return "reasons"
    # What was never ranked has no signals, and came with its thread.
    return "other_record" if match.part == "match" and match.signals else "thread"


def _main(reasons: Mapping[str, float]) -> dict[str, float]:
    merged: dict[str, float] = defaultdict(float)
    for name, odds in reasons.items():
        merged[_COUNTED_AS.get(name, name)] += odds
    largest = sorted(merged, key=lambda name: -abs(merged[name]))
    sides = ([name for name in largest if merged[name] * sign >= _LEAST_ODDS] for sign in (1, -1))
    return {name: round(merged[name], 2) for side in sides for name in side[:_REASONS_A_SIDE]}
