"""Cut a file into passages that know their lines."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate

from recalld.client.redaction import MASK, secret_spans
from recalld.kb.outline import FileBlock, blocks, is_prose
from recalld.language.passages import PASSAGE_BYTES, spans

# A block is cut only when it is longer than this. Short ones are joined up to PASSAGE_BYTES.
_PARAGRAPH_BYTES = 900
_CODE_BYTES = 1600
_SCRAP_BYTES = 200
_DEEPEST_TRAIL = 6


@dataclass(frozen=True, slots=True)
class Passage:
    """A piece of a file, with its lines and the headings above it."""

    path: str
    start_line: int
    end_line: int
    heading: str
    text: str


def cut(path: str, text: str) -> list[Passage]:
    lines = masked(text).split("\n")
    ends = [0, *accumulate(len(line.encode()) + 1 for line in lines)]
    joined = _joined(blocks(path, lines), ends, is_prose(path))
    return [passage for block in joined for passage in _pieces(path, block, lines)]


def masked(text: str) -> str:
    """The text without its secrets, and with every line where it was."""
    pieces, at = [], 0
    for start, stop in secret_spans(text):
        pieces += [text[at:start], MASK, "\n" * text.count("\n", start, stop)]
        at = stop
    return "".join(pieces) + text[at:]


def _joined(found: Iterator[FileBlock], ends: Sequence[int], prose: bool) -> Iterator[FileBlock]:
    if (held := next(found, None)) is None:
        return
    for block in found:
        size, together = ends[held.stop] - ends[held.start], ends[block.stop] - ends[held.start]
        within = block.trail[: len(held.trail)] == held.trail
        if prose and held.heading and within:  # A heading goes with what follows it.
            held = replace(block, start=held.start)
        elif block.trail == held.trail and not block.heading and (together <= PASSAGE_BYTES or size < _SCRAP_BYTES):
            held = replace(held, stop=block.stop, code=held.code or block.code)
        elif not prose and size < _SCRAP_BYTES and together <= PASSAGE_BYTES:
            held = replace(held, stop=block.stop, trail=_shared(held.trail, block.trail))
        else:
            yield held
            held = block
    yield held


def _shared(one: tuple[str, ...], other: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(title for depth, title in enumerate(one, 1) if one[:depth] == other[:depth])


def _pieces(path: str, block: FileBlock, lines: Sequence[str]) -> Iterator[Passage]:
    text, line = "\n".join(lines[block.start : block.stop]), block.start + 1
    size = len(text.encode())
    ranges = [(0, len(text))] if size <= (_CODE_BYTES if block.code else _PARAGRAPH_BYTES) else spans(text)
    for start, stop in ranges:
        piece = text[start:stop]
        if body := piece.strip("\n").rstrip():
            first = line + len(piece) - len(piece.lstrip("\n"))
            yield Passage(path, first, first + body.count("\n"), " > ".join(block.trail[-_DEEPEST_TRAIL:]), body)
        line += piece.count("\n")
