"""Judge what the server found. Its scores may reflect rank alone, so they cannot say that nothing fits."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from recalld.language.passages import passages
from recalld.language.terms import index_terms, query_terms
from recalld.memory.types import Match, Memory, Query
from recalld.ranking.chores import are_both_chores, likeness_to_chores
from recalld.search.encoder import Floats
from recalld.search.models import GRANITE, MINILM
from recalld.search.semantic import Semantic

_MOST_ENCODED = 24
_WORDS_WEIGHT = 0.2
_FEWEST_TERMS = 3  # One word in common proves little, even if it is the whole prompt.
_STEEPNESS = 20
# The evidence at which a memory is worth injecting. Each keeps about nine in ten of the unrelated prompts in
# benchmarks/data/coding-tuning.json silent.
_ENOUGH = {GRANITE.identity: 0.70, MINILM.identity: 0.49}
_ENOUGH_WORDS_ALONE = 0.4
_CHORE_WEIGHT = 3
_MOST_FOR_A_CHORE = 0.06


def judge(query: Query, memories: Sequence[Memory], semantic: Semantic) -> list[Match]:
    """Blocks while it encodes. Each memory is judged by the passage that has most of the query's terms."""
    weights = query_terms(query.text)
    best = [_best_passage(memory.text, weights) for memory in memories]
    cosines: list[float] = []
    for_a_chore = np.zeros(len(memories), np.float32)
    if (encoder := semantic.encoder) and memories:
        vectors = encoder.encode([query.text, *(passage for _share, passage in best[:_MOST_ENCODED])])
        cosines = (vectors[1:] @ vectors[0]).tolist()
        if query.for_block:
            for_a_chore = _for_a_chore(likeness_to_chores(vectors, encoder))
    matches = []
    for rank, (memory, (share, _passage)) in enumerate(zip(memories, best, strict=True)):
        signals, enough = {"keywords": share}, _ENOUGH_WORDS_ALONE
        if rank < len(cosines):
            signals = {"keywords": share * _WORDS_WEIGHT, "meaning": cosines[rank]}
            enough = _ENOUGH[semantic.model.identity] + float(for_a_chore[rank])
        matches.append(Match(memory, 1 / (1 + math.exp(_STEEPNESS * (enough - sum(signals.values())))), signals))
    return matches


def _for_a_chore(likeness: Floats) -> Floats:
    """How much more each memory needs. `likeness` is the prompt's and then theirs. The same chore of old is no help."""
    repeats = are_both_chores(likeness[0], likeness[1:])
    return np.where(repeats, 1, min(_CHORE_WEIGHT * likeness[0], _MOST_FOR_A_CHORE))


def _best_passage(text: str, weights: Mapping[str, float]) -> tuple[float, str]:
    def share(passage: str) -> float:
        return sum(weights.get(term, 0) for term in set(index_terms(passage))) / max(
            sum(weights.values()), _FEWEST_TERMS
        )

    return max(((share(passage), passage) for passage in passages(text) or [text]), key=lambda pair: pair[0])
