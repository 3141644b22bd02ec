"""Answer a question with no LLM: quote how the threads that bear on it ended."""

from collections.abc import Sequence

from recalld.language.message_kinds import asks
from recalld.language.passages import sentences
from recalld.memory.block import entry_of
from recalld.memory.summaries import Reflection
from recalld.memory.types import Match
from recalld.ranking.excerpts import shortened

_LABEL = "A digest of quoted evidence, the best thread first. No LLM wrote it."
_DIGEST_BYTES = 1500


def is_evidence(match: Match) -> bool:
    """A bare question fits a like question best of all, and answers nothing."""
    return not all(map(asks, sentences(match.memory.text)))


def evidence_for(question: str, matches: Sequence[Match]) -> list[Match]:
    """The parts of the best threads, shortened, as far as a digest has room. The first is given whatever its size."""
    kept: list[Match] = []
    room = _DIGEST_BYTES - len(_LABEL)
    for match in shortened([one for one in matches if one.thread is not None and is_evidence(one)], question):
        room -= len(entry_of(match).written().encode()) + len("\n")
        if room < 0 and kept:
            break
        kept.append(match)
    return kept


def digest_of(evidence: Sequence[Match]) -> Reflection:
    lines = [entry_of(match).written() for match in evidence]
    return Reflection("\n".join([_LABEL, *lines]) if lines else "", [one.memory for one in evidence], generated=False)
