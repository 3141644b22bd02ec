"""Find the code and lists in a text, so that it is not cut where a part would say something else."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property

from recalld.language.lists import ITEM

FENCE = re.compile(r"`{3,}+(?!.*`)|~{3,}+")

_OPENING = re.compile(rf"[ \t]*+(?:{ITEM} *+)?({FENCE.pattern})")
_HEREDOC = re.compile(r"(?<!<)<<[-~]? ?(['\"]?)([A-Z_][A-Z_0-9]*+)\1(?!\w)")
_UNFINISHED = ("\\", "&&", "||", " |")
_INDENTED = re.compile(rf"[ \t]++(?!{ITEM})\S")
_LED_LIST = re.compile(rf"^[^\n]++(?:(?<=[:：*])|(?<=[:：*]\r))(?:\r?\n)++(?:[ \t]*+{ITEM}[^\n]*+\n?)++", re.MULTILINE)
_INLINE = re.compile(r"``[^\n]{1,1000}?``|`[^`\n]++`|\"[^\"\n]*+\"|(?<!\w)'[^'\n]*+'(?!\w)")


class Code:
    """The ranges of a text that belong together, from the widest kind to the narrowest."""

    def __init__(self, text: str) -> None:
        self._text = text

    @cached_property
    def lists(self) -> "_Ranges":
        """Lists with the line that announces them, which may be a "Never:"."""
        return _Ranges(found.span() for found in _LED_LIST.finditer(self._text))

    @cached_property
    def blocks(self) -> "_Ranges":
        """Fenced blocks, and lines with the indented lines below them. They take in `commands`."""
        return _Ranges(_runs(self._text, whole_blocks=True))

    @cached_property
    def commands(self) -> "_Ranges":
        """Heredocs, and lines that are continued."""
        return _Ranges(_runs(self._text, whole_blocks=False))

    @cached_property
    def inline(self) -> "_Ranges":
        """What is in backticks or quotation marks."""
        return _Ranges(found.span() for found in _INLINE.finditer(self._text))


class _Ranges:
    def __init__(self, ranges: Iterator[tuple[int, int]]) -> None:
        self._ranges = list(ranges)

    def around(self, at: int) -> tuple[int, int] | None:
        """The range that a cut at this position would divide."""
        before = bisect_right(self._ranges, (at, 0))
        return self._ranges[before - 1] if before and at < self._ranges[before - 1][1] else None


def fence_after(line: str, fence: str) -> str:
    """The fence that is open after a line, given the one that was open before it. Empty if none is."""
    if fence:
        return "" if (bare := line.strip()).startswith(fence) and not bare.strip(fence[0]) else fence
    return opening[1] if (opening := _OPENING.match(line)) else ""


def _runs(text: str, *, whole_blocks: bool) -> Iterator[tuple[int, int]]:
    """Each run of two or more lines, up to the end of its last line's text."""
    lines = text.split("\n")
    last_of = {line.strip(): number for number, line in enumerate(lines)}
    start = stop = at = count = 0
    fence = word = previous = ""
    for number, line in enumerate(lines):
        bare = line.strip()
        if bare:
            if not (fence or word or previous.endswith(_UNFINISHED) or (whole_blocks and _INDENTED.match(line))):
                if count > 1:
                    yield start, stop
                start, count = at, 0
            stop, count = at + len(line.rstrip()), count + 1
        if word:
            word = "" if bare == word else word
        elif whole_blocks and (fence or _OPENING.match(line)):
            fence = fence_after(line, fence)
        elif (heredoc := _HEREDOC.search(line)) and last_of.get(heredoc[2], 0) > number:
            word = heredoc[2]
        previous = "" if bare.startswith("|") else bare  # A table's row ends with a bar too.
        at += len(line) + 1
    if count > 1:
        yield start, stop
