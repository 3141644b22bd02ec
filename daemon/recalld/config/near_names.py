"""Find what a mistyped label or folder may have meant."""

import os
import re
from collections.abc import Iterable
from difflib import SequenceMatcher

from recalld.client import ignore_list

_LEAST_SIMILARITY = 0.75
_WORD = re.compile(r"[^\W_]+")


def near(typed: str, names: Iterable[str]) -> list[str]:
    """The names that differ from it by a slip, by punctuation, or by words at the end. The nearest first."""
    words = _words(typed)
    letters = "".join(words)
    # However short a name is, one of its characters can be wrong.
    least = min(_LEAST_SIMILARITY, 1 - 1 / max(len(letters), 2)) - 1e-9
    found = {}
    for name in names:
        other = _words(name)
        similarity = SequenceMatcher(None, letters, "".join(other)).ratio()
        if words and other and (similarity >= least or words[: len(other)] == other[: len(words)]):
            found[name] = similarity
    return sorted(found, key=found.__getitem__, reverse=True)


def near_folders(missing: str) -> list[str]:
    """The folders on the disk that are near the first missing part of a path."""
    if not (lacking := ignore_list.descend(missing)[1]):
        return []
    parent, name = lacking
    # `.cache` is no slip for `cache`.
    entries = [entry for entry in ignore_list.names_in(parent) if entry.startswith(".") == name.startswith(".")]
    return [parent + entry for entry in near(name, entries) if os.path.isdir(parent + entry)]  # noqa: PTH112


def _words(name: str) -> list[str]:
    return _WORD.findall(ignore_list.folded(name))
