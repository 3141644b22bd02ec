"""Cut a file into passages that know their lines."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import accumulate
from typing import NamedTuple

from recalld.client.redaction import MASK, secret_spans
from recalld.kb.file_kinds import FileKind, is_prose, kind_of
from recalld.kb.gist import gist_of
from recalld.kb.names import Name, names_in, spelled
from recalld.kb.outline import FileBlock, prose_blocks, source_blocks
from recalld.kb.parsing import Parsed, parse
from recalld.language.passages import PASSAGE_BYTES, spans

# A block is cut only when it is longer than this. Short ones are joined up to PASSAGE_BYTES, or in source further.
_PARAGRAPH_BYTES = 900
_CODE_BYTES = 1600
_JOINED_CODE_BYTES = 1200
_SCRAP_BYTES = 200
_DEEPEST_TRAIL = 6


class Passage(NamedTuple):
    """A piece of a file, with its lines and the headings above it."""

    path: str
    kind: FileKind
    start_line: int
    end_line: int
    heading: str
    names: str
    """Those that it introduces, as `names.spelled` gives them."""
    gist: str
    """What its vector is made from."""
    text: str


class _Piece(NamedTuple):
    lines: range
    trail: tuple[str, ...]
    text: str


def cut(path: str, text: str, parser: Callable[[str, str], Parsed] = parse) -> list[Passage]:
    text, kind, prose = masked(text), kind_of(path, text), is_prose(path)
    lines, parsed = text.split("\n"), parser(path, text)
    blocks = list(prose_blocks(path, lines) if prose else source_blocks(lines, parsed.definitions))
    ends = [0, *accumulate(len(line.encode()) + 1 for line in lines)]
    pieces = [piece for block in _joined(iter(blocks), ends, prose) for piece in _pieces(block, lines)]
    if not pieces:
        return []
    names: dict[int, list[Name]] = defaultdict(list)
    last_lines = [piece.lines[-1] for piece in pieces]
    for name in names_in(path, kind, lines, blocks, parsed.definitions):
        names[bisect_left(last_lines, name.line)].append(name)
    return [
        Passage(
            path, kind, one.lines.start + 1, one.lines.stop, " > ".join(one.trail), spelled(names[at]), gist, one.text
        )
        for at, (one, gist) in enumerate(zip(pieces, _gists(kind, pieces, parsed), strict=True))
    ]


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
    most = PASSAGE_BYTES if prose else _JOINED_CODE_BYTES
    for block in found:
        size, together = ends[held.stop] - ends[held.start], ends[block.stop] - ends[held.start]
        within = block.trail[: len(held.trail)] == held.trail
        if prose and held.heading and within:  # A heading goes with what follows it.
            held = replace(block, start=held.start)
        elif block.trail == held.trail and not block.heading and (together <= most or size < _SCRAP_BYTES):
            held = replace(held, stop=block.stop, code=held.code or block.code)
        elif not prose and size < _SCRAP_BYTES and together <= PASSAGE_BYTES:
            held = replace(held, stop=block.stop, trail=_shared(held.trail, block.trail))
        else:
            yield held
            held = block
    yield held


def _shared(one: tuple[str, ...], other: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(title for depth, title in enumerate(one, 1) if one[:depth] == other[:depth])


def _pieces(block: FileBlock, lines: Sequence[str]) -> Iterator[_Piece]:
    text, line = "\n".join(lines[block.start : block.stop]), block.start
    fits = len(text.encode()) <= (_CODE_BYTES if block.code else _PARAGRAPH_BYTES)
    for start, stop in [(0, len(text))] if fits else spans(text, _JOINED_CODE_BYTES if block.code else PASSAGE_BYTES):
        piece = text[start:stop]
        if body := piece.strip("\n").rstrip():
            first = line + len(piece) - len(piece.lstrip("\n"))
            yield _Piece(range(first, first + body.count("\n") + 1), block.trail[-_DEEPEST_TRAIL:], body)
        line += piece.count("\n")


def _gists(kind: FileKind, pieces: Sequence[_Piece], parsed: Parsed) -> Iterator[str]:
    """A piece with nothing of its own to say shares the gist, and so the vector, of the one before it."""
    gist, trail = "", None
    for piece in pieces:
        lines = list(zip(piece.lines, piece.text.split("\n"), strict=True))
        comments = [line for at, line in lines if at in parsed.comment_lines]
        if kind in ("test", "generated"):
            is_new = trail is None or (kind == "test" and piece.trail != trail and bool(parsed.definitions))
        else:
            is_new = piece.trail != trail or bool(comments) or not piece.trail or not parsed.definitions
        if is_new:
            gist = gist_of(
                kind, [*piece.trail, *comments, *(line for at, line in lines if at not in parsed.comment_lines)]
            )
        trail = piece.trail
        yield gist
