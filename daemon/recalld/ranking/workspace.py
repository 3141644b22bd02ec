"""Score a workspace's passages, and decide whether a search has found anything.

No score means the same in two workspaces, so each feature is a share of the query or a contrast within the workspace.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from recalld.ranking.scorer import SCORER, Features
from recalld.search.encoder import Floats
from recalld.search.vectors import closeness

RANK, INJECT = SCORER["rank.workspace"], SCORER["inject.workspace"]
TOP = 3
_RIVALS = 5
# A workspace of a few files has no background to contrast with, so some ordinary passages and rivals are assumed.
_ORDINARY_PASSAGES = 5


def meanings(cosines: Floats, usual: float) -> Floats:
    """How near each of a workspace's passages is to the query: 0 for their average, 1 for the query itself."""
    return closeness(cosines, (cosines.sum() + _ORDINARY_PASSAGES * usual) / (len(cosines) + _ORDINARY_PASSAGES))


def guessed_meanings(keywords: Floats) -> Floats:
    """For passages without a vector, what is usual at their keyword scores."""
    return np.interp(keywords, (0, 1), (RANK.bars["least_guess"], RANK.bars["most_guess"])).astype(np.float32)


def passage_features(keywords: Floats, meaning: Floats, translated: NDArray[np.bool_]) -> Features:
    """A passage in another script than the query shares no words, so closeness beyond the usual stands in for them."""
    stand_in = np.maximum(keywords, meaning - RANK.bars["translated"])
    return {"keywords": np.where(translated, stand_in, keywords), "meaning": meaning}


def search_features(paths: Sequence[str], scores: Floats, meaning: Floats, cover: float, translated: bool) -> Features:
    """Of a search whose passages are given best first.

    `cover` is the share of the query's words in or beside a top passage. `translated` is said of the best passage.
    """
    by_file: dict[str, float] = {}
    for path, score in zip(paths, scores.tolist(), strict=True):
        by_file.setdefault(path, score)
    best, *rivals = by_file.values()
    rivals += [min(best, *rivals, INJECT.bars["ordinary_rival"])] * _RIVALS
    nearest = float(meaning[:TOP].max())
    cover = max(cover, nearest / INJECT.bars["translated"]) if translated else cover
    return {"prior": 1, "lead": best - sum(rivals[:_RIVALS]) / _RIVALS, "cover": cover, "meaning": nearest}


def is_found(features: Features, exactness: float) -> bool:
    """`exactness` is the most of the query, by rarity, that one passage holds. What many files say has no lead."""
    return bool(exactness >= INJECT.bars["nearly_all"] or INJECT.score(features) >= 0)
