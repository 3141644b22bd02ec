"""Score a workspace's passages, and decide whether a search has found anything.

No score means the same in two workspaces, so each feature is a share of the query or a contrast within the workspace.
"""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from recalld.language.prompts import is_about_tests
from recalld.ranking.scorer import SCORER, Features
from recalld.search.encoder import Floats
from recalld.search.vectors import closeness

RANK, INJECT = SCORER["rank.workspace"], SCORER["inject.workspace"]
TOP = 3
_RIVALS = 5
# A workspace of a few files has no background to contrast with, so some ordinary passages and rivals are assumed.
_ORDINARY_PASSAGES = 5
_TESTS = re.compile(r"(?:^|/)(?:tests?|__tests__|testdata|fixtures)/|(?:^|/)test_|[._](?:test|spec)\.\w+$")
_DATA = (".json", ".jsonl", ".csv", ".tsv", ".svg", ".snap", ".log")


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


def ordered(query: str, paths: Sequence[str], scores: Sequence[float]) -> list[tuple[int, float]]:
    """Positions with their final scores, best first, without the weak tail.

    Tests and data repeat the words of what they are about, and so do the passages of one file. Both give way a little.
    """
    about_tests = is_about_tests(query)
    taken: Counter[str] = Counter()
    final = []
    for at in sorted(range(len(paths)), key=lambda at: -scores[at]):
        path = paths[at]
        secondary = path.endswith(_DATA) or (not about_tests and _TESTS.search(path))
        kept = RANK.bars["each_repeat"] ** taken[path] * (RANK.bars["secondary"] if secondary else 1)
        final.append((at, max(scores[at], 0) * kept))
        taken[path] += 1
    final.sort(key=lambda entry: -entry[1])
    return [entry for entry in final if entry[1] >= RANK.bars["weakest_share"] * final[0][1]]
