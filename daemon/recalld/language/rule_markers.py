"""Find the markers that show a sentence to be lasting or passing."""

import re
from collections.abc import Iterable
from typing import Literal

from recalld.language import word_lists

RuleKind = Literal["convention", "pitfall", "preference", "decision"]

MARKERS: dict[str, RuleKind | None] = {
    "for_the_future": "convention",
    "absolute": "convention",
    "preference": "preference",
    "obligation": "convention",
    "choice": "decision",
    "prohibition": "convention",
    "universal": "convention",
    "warning": "pitfall",
    "hazard": "pitfall",
    **dict.fromkeys(("expectation", "directive", "narrative", "pointing", "progress", "passing")),
}
"""Each with the kind of rule that it points to, if any."""

_PATTERNS = {name: re.compile(word_lists.marker(name)) for name in MARKERS}


def markers_in(lowered: str, among: Iterable[str] = MARKERS) -> tuple[str, ...]:
    return tuple(name for name in among if _PATTERNS[name].search(lowered))
