"""Tell whether a statement says in which projects it holds."""

import re

from recalld.language import word_lists

_EVERYWHERE, _HERE = (re.compile(word_lists.marker(name)) for name in ("everywhere", "names_this_place"))


def names_every_project(text: str) -> bool:
    return bool(_EVERYWHERE.search(text.lower()))


def names_this_project(text: str) -> bool:
    return bool(_HERE.search(text.lower()))
