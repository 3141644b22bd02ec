"""Order the passages of an answer so that a few of them say the most."""

import re
from collections import Counter
from collections.abc import Sequence

from recalld.language.prompts import is_about_tests
from recalld.ranking.workspace import RANK

_TESTS = re.compile(r"(?:^|/)(?:tests?|__tests__|testdata|fixtures)/|(?:^|/)test_|[._](?:test|spec)\.\w+$")
_DATA = (".json", ".jsonl", ".csv", ".tsv", ".svg", ".snap", ".log")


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
