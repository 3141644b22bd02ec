"""Words that name something in a program: a function, a setting, a flag or a file."""

import re

NAME = r"(?:--|[$.@])?[A-Za-z_][A-Za-z0-9_]*+(?:(?:[-./#]|::|->)[$_A-Za-z0-9]++)*+"
"""A regular expression for one, with whatever qualifies it."""

_QUALIFIER = re.compile(r"[./#\\]|::|->")
_MARKS = re.compile(r"[-_$@?!]")
_CODE_SHAPE = re.compile(r"^[-$.@]|_|[a-z][A-Z]|[A-Z]{2}[a-z]{2}|\w\w[./#]\w|::|->")
_LONGEST_KEY = 64


def is_code_shaped(word: str) -> bool:
    """Whether it is written as no ordinary word is."""
    return bool(_CODE_SHAPE.search(word))


def name_key(name: str) -> str:
    """The same for `max_depth`, `maxDepth` and `--max-depth`. `_depth` is another name than `depth`."""
    private = name[: len(name) - len(name.lstrip("_"))]
    return (private + _MARKS.sub("", name).lower())[:_LONGEST_KEY]


def name_parts(name: str) -> list[str]:
    """`Cart.total` is `total` within `Cart`."""
    return [part for part in _QUALIFIER.split(name) if part]
