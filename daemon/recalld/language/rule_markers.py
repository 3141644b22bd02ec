"""Find the markers that show a sentence to be lasting or passing."""

import re
from collections.abc import Iterable

from recalld.language import word_lists

MARKERS = """for_the_future absolute preference obligation choice prohibition universal warning hazard expectation
    directive narrative pointing progress passing""".split()

_PATTERNS = {name: re.compile(word_lists.marker(name)) for name in MARKERS}


def markers_in(lowered: str, among: Iterable[str] = MARKERS) -> tuple[str, ...]:
    return tuple(name for name in among if _PATTERNS[name].search(lowered))
