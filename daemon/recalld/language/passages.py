"""Cut text at its natural joints. Every piece is verbatim."""

import re
from collections.abc import Callable, Iterator, Sequence, Set
from itertools import pairwise

from recalld.language.code import Code
from recalld.language.lists import COLONS, ITEM

# Bytes, since a Chinese character says about as much as three letters.
PASSAGE_BYTES = 700

_SENTENCE_END = re.compile(r"(?<=[.!?;])\s+|(?<=[。！？；])(?![”’」）])|\n")
_JOINTS = (re.compile(r"\n\s*\n"), re.compile(r"\n"), _SENTENCE_END, re.compile(r"[，、,]\s*|\s+"))
_SHORTEST_SENTENCE_BYTES = 24
# Stricter than a sentence's end: not `cd a; rm b` or `find . -delete`, nor between a lead-in and its list or code.
_STATEMENT_END = re.compile(
    r"(?<=[^\s.][.!?])(?<!\n\d\.) ++(?=[^\sa-z&|;<>-])|(?<=[。！？])(?![”’」）\s])"
    rf"|(?<=[^\s:：])[ \t\r]*+\n(?:[ \t\r]*+\n)*+(?![ \t]*+(?:{ITEM}|```|~~~))"
)


def passages(text: str, limit: int = PASSAGE_BYTES) -> list[str]:
    """Code that fits in one passage is not divided. One that starts with an indented line keeps the indentation."""
    found = []
    for start, stop in spans(text, limit, Code(text) if len(text.encode()) > limit else None):
        if piece := text[start:stop].rstrip():
            blank = len(piece) - len(piece.lstrip())
            line = text.rfind("\n", max(start - 1, 0), start + blank) + 1
            found.append(piece[line - start :] if line else piece if not start else piece[blank:])
    return found


def spans(text: str, limit: int = PASSAGE_BYTES, code: Code | None = None) -> Iterator[tuple[int, int]]:
    """Consecutive ranges of at most `limit` bytes, each ending at the strongest joint in its later part."""
    start = 0
    while start < len(text):
        stop = start + len(text[start : start + limit].encode()[:limit].decode(errors="ignore"))
        if stop < len(text):
            for joint in _JOINTS:
                if ends := [found.end() for found in joint.finditer(text, start + (stop - start + 2) // 3, stop)]:
                    stop = ends[-1]
                    break
            if code:
                stop = _before_code(text, code, start, stop, limit)
        yield start, stop
        start = stop


def _before_code(text: str, code: Code, start: int, stop: int, limit: int) -> int:
    """Move a cut back to the start of the widest code that it would divide and that a passage can hold."""
    for ranges in (code.lists, code.blocks, code.commands, code.inline):
        first, last = ranges.around(stop) or ranges.around(stop + 1) or (start, start)
        if first > start and last - first < limit and len(text[first:last].encode()) < limit:
            # The line that announces the code goes with it, if there is room.
            lead_in = text.rfind("\n", start, start + len(text[start:first].rstrip())) + 1
            announced = lead_in > start and text[lead_in:first].rstrip().endswith(COLONS)
            fits = announced and not ranges.around(lead_in) and len(text[lead_in:last].encode()) < limit
            return lead_in if fits else first
        if first == start and stop < last and len(text[first : min(last, first + limit)].encode()) < limit:
            return last
    return stop


def excerpt(text: str, chars: int, worth: Callable[[str], float]) -> str:
    """The statements of most worth, in their order. The best is whole, even if it is too long."""
    if len(text) <= chars:
        return text
    pieces = statements(text)
    kept: set[int] = set()
    for at in sorted(range(len(pieces)), key=lambda at: -worth(pieces[at])):
        if len(pieces[at]) <= chars or not kept:
            kept.add(at)
            chars -= len(pieces[at])
    return joined(pieces, kept)


def statements(text: str) -> list[str]:
    """Its sentences, lines and code blocks, each of which can be quoted alone. Joined, they are the text."""
    code = Code(text)
    ends = (found.end() for found in _STATEMENT_END.finditer(text))
    cuts = [0, *(at for at in ends if not (code.blocks.around(at) or code.inline.around(at))), len(text)]
    return [text[start:stop] for start, stop in pairwise(cuts) if start < stop]


def joined(pieces: Sequence[str], kept: Set[int]) -> str:
    """Some of a text's pieces, with a mark for each gap."""
    shown = ""
    for at in sorted(kept):
        if shown and at - 1 not in kept:
            shown = shown.rstrip() + (
                "\n…\n" if "\n" in (shown[-1], pieces[at - 1][-1]) else " … " if shown.endswith(" ") else "… "
            )
        shown += pieces[at]
    return shown.rstrip()


def sentences(text: str) -> list[str]:
    """A scrap too short to mean anything goes with its neighbour."""
    found: list[list[str]] = []
    last_size = 0
    for piece in filter(None, map(str.strip, _SENTENCE_END.split(text))):
        size = len(piece.encode())
        if found and min(last_size, size) < _SHORTEST_SENTENCE_BYTES:
            found[-1].append(piece)
            last_size += 1 + size
        else:
            found.append([piece])
            last_size = size
    return [" ".join(pieces) for pieces in found]
