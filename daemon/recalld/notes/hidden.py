"""Private text and private keys that run over several entries of a notes file, and so cannot be masked one by one."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate

from recalld.client.redaction import secret_spans, without_private
from recalld.memory.outline import Outline, outline_of

_MAY_SPAN_ENTRIES = re.compile(r"(?i:<\s*+private)|PRIVATE KEY")
_TAG = re.compile(r"(?<!`)<\s*+(/?)\s*+private\b[^<>]*+>", re.IGNORECASE)


def outline_without_hidden(lines: Sequence[str]) -> tuple[Outline, set[int]]:
    """Such lines are read as a comment is: kept, and not given. They come second."""
    outline = outline_of(lines)
    holder = {at: one for one in outline.statements for at in range(one.first, one.stop)}
    hidden: set[int] = set()
    unclosed = None
    for first, last in _masked_lines(lines[: outline.stop]):
        if last == outline.stop:
            unclosed = first
        elif first < last and (first not in holder or last >= holder[first].stop):
            hidden.update(range(first, last + 1))
    if not hidden and unclosed is None:
        return outline, hidden
    shown = ["" if at in hidden else line for at, line in enumerate(lines)]
    return outline_of(shown if unclosed is None else [*shown[:unclosed], "<!--"]), hidden


def unpaired_tags(erased: str) -> str:
    """The lines that must stay in place of erased text, or the rest of a private passage would come to light."""
    depth = sum(-1 if closing else 1 for closing in _TAG.findall(erased))
    if depth > 0 and without_private(f"{erased}\n.").endswith("."):  # A mention, which hid nothing.
        return ""
    return "<private>\n" * depth + "</private>\n" * -depth


def _masked_lines(lines: Sequence[str]) -> Iterator[tuple[int, int]]:
    """The first and last line of each mask. One that is never closed ends on the line after the last."""
    if _MAY_SPAN_ENTRIES.search(text := "\n".join([*lines, "."])):
        ends = list(accumulate(len(line) + 1 for line in lines))
        yield from ((bisect_right(ends, start), bisect_right(ends, stop - 1)) for start, stop in secret_spans(text))
