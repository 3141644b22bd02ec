"""Recognise a routine prompt about the code in hand, by its likeness to the examples in the word lists."""

import numpy as np
from numpy.typing import NDArray

from recalld.ranking.scorer import SCORER
from recalld.search.encoder import Encoder, Floats

_BARS = SCORER["inject"].bars
_NEAREST = 3


def likeness_to_chores(meanings: Floats, encoder: Encoder) -> Floats:
    """0 for most texts, and up to about 0.2 for a chore. Running, building and deploying are procedures, not chores."""
    chores = np.sort(meanings @ encoder.chores.T)[..., -_NEAREST:]
    procedure = (meanings @ encoder.procedures.T).max(axis=-1) > np.maximum(chores[..., -1], _BARS["like_a_procedure"])
    return np.where(procedure, 0, np.maximum(chores.mean(axis=-1) - _BARS["like_a_chore"], 0))


def are_both_chores(one: Floats | float, other: Floats | float) -> NDArray[np.bool_]:
    """Of two likenesses. That "commit this" was said and done before is no help."""
    both: NDArray[np.bool_] = np.minimum(one, other) > _BARS["surely_a_chore"]
    return both
