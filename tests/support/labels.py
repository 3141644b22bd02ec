"""The labels of a block's entries, and of a digest's."""

import re

_ID = re.compile(r"^(- \[[^\]\n]*), id [^\]\s]+\]", re.MULTILINE)


def without_ids(text):
    """A memory's id depends on all that was stored before it, so few tests can expect one."""
    return _ID.sub(r"\1]", text)


def without_opening(block):
    """A block without what it says of where work stands. Empty if that was all."""
    rest = re.sub(r"(?m)^## Where work stands\n(?:(?:- |  ).*\n)*", "", block)
    return rest if "\n## " in rest else ""
