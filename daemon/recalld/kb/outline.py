"""Find a file's blocks (paragraphs, code blocks, definitions) and the headings that they stand under."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from recalld.kb.file_kinds import MARKDOWN
from recalld.kb.parsing import Definition

_TITLE_CHARS = 120

_HASHED = re.compile(r" {0,3}(#{1,6})[ \t]+(\S.*)")
_EQUALLED = re.compile(r"(={1,6}) +(\S.*)")
_UNDERLINE = re.compile(r"([=\-~^\"*#+])\1{2,}\s*")
_FENCE = re.compile(r"\s*(`{3,}(?=[^`]*$)|~{3,})")


@dataclass(slots=True)
class FileBlock:
    """A paragraph, heading or run of code in a file."""

    start: int
    stop: int
    """Indexes of lines, as in a slice."""
    trail: tuple[str, ...]
    code: bool = False
    heading: bool = False


class _Trail:
    def __init__(self) -> None:
        self._levels: list[int] = []
        self.titles: tuple[str, ...] = ()

    def leave(self, level: int) -> None:
        while self._levels and self._levels[-1] >= level:
            self._levels.pop()
            self.titles = self.titles[:-1]

    def enter(self, level: int, title: str) -> None:
        self.leave(level)
        self._levels.append(level)
        self.titles = (*self.titles, title.strip()[:_TITLE_CHARS])


def prose_blocks(path: str, lines: Sequence[str]) -> Iterator[FileBlock]:
    return _Prose(PurePosixPath(path.lower()).suffix, lines).blocks()


class _Prose:
    def __init__(self, suffix: str, lines: Sequence[str]) -> None:
        self._lines = lines
        self._markdown = suffix in MARKDOWN
        self._marked = _EQUALLED if suffix == ".adoc" else _HASHED
        self._underlines = ["=", "-"] if self._markdown else []
        self._trail = _Trail()

    def blocks(self) -> Iterator[FileBlock]:
        if at := self._front_matter_end():
            yield FileBlock(0, at, ())
        while at < len(self._lines):
            if self._lines[at].strip():
                block = self._fenced(at) or self._heading(at) or self._paragraph(at)
                yield block
                at = block.stop
            else:
                at += 1

    def _front_matter_end(self) -> int:
        lines = self._lines
        return lines.index("---", 1) + 1 if self._markdown and lines[0] == "---" and "---" in lines[1:100] else 0

    def _fence(self, at: int) -> str | None:
        fence = _FENCE.match(self._lines[at])
        return fence[1] if fence and (self._markdown or fence[1][0] == "`") else None

    def _fenced(self, at: int) -> FileBlock | None:
        if not (fence := self._fence(at)):
            return None
        for end in range(at + 1, len(self._lines)):
            if (line := self._lines[end].strip()).startswith(fence) and not line.strip(fence[0]):
                return FileBlock(at, end + 1, self._trail.titles, code=True)
        return FileBlock(at, len(self._lines), self._trail.titles, code=True)

    def _heading(self, at: int) -> FileBlock | None:
        lines = self._lines
        if marked := self._marked.match(lines[at]):
            title = marked[2].rstrip()
            self._trail.enter(len(marked[1]), bare if (bare := title.rstrip("#")).endswith(" ") else title)
            return FileBlock(at, at + 1, self._trail.titles, heading=True)
        title_at = at + 1 if not self._markdown and _UNDERLINE.fullmatch(lines[at]) else at
        rule = _UNDERLINE.fullmatch(lines[title_at + 1]) if title_at + 1 < len(lines) else None
        if not rule or not lines[title_at].strip() or (self._markdown and rule[1] not in self._underlines):
            return None
        if (style := rule[1] * (1 + title_at - at)) not in self._underlines:
            self._underlines.append(style)
        self._trail.enter(self._underlines.index(style) + 1, lines[title_at])
        return FileBlock(at, title_at + 2, self._trail.titles, heading=True)

    def _paragraph(self, at: int) -> FileBlock:
        lines, end = self._lines, at + 1
        while end < len(lines) and lines[end].strip() and not self._marked.match(lines[end]) and not self._fence(end):
            end += 1
        return FileBlock(at, end, self._trail.titles)


def source_blocks(lines: Sequence[str], definitions: Sequence[Definition]) -> Iterator[FileBlock]:
    """Runs of lines between blank ones, divided where a function or a type begins or ends."""
    trails: list[tuple[str, ...]] = [()] * len(lines)
    starts = set()
    for one in definitions:
        if not one.is_value:
            trails[one.lines.start : one.lines.stop] = [one.trail] * len(one.lines)
            starts.add(one.lines.start)
    block = None
    for at, line in enumerate(lines):
        blank = not line.strip()
        if block and (blank or at in starts or trails[at] != block.trail):
            yield block
            block = None
        if not blank:
            block = block or FileBlock(at, at, trails[at], code=True, heading=at in starts)
            block.stop = at + 1
    if block:
        yield block
