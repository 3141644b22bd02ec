"""The one measure of how much a term says."""

import math
from functools import lru_cache

_UNSEEN_TEXTS = 20  # A small collection says little about which words are common, so it counts as part of a larger one.


@lru_cache(4096)
def rarity(holders: int, size: int) -> float:
    """For a term that so many of `size` texts hold. It is always above 0, and highest for one holder or none."""
    return math.log((size + _UNSEEN_TEXTS) / (max(holders, 1) + 0.5))
