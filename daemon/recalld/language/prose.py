"""Find the sentences that a person typed, among the code, logs and quotations of a message."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, pairwise

from recalld.language import word_lists
from recalld.language.code import fence_after
from recalld.language.lists import BULLET, COLONS
from recalld.language.passages import spans

_HEAD_CHARS = 5000
_TAIL_CHARS = 1000
_HEAD_SENTENCES = 40
_TAIL_SENTENCES = 6
_LONGEST_SENTENCE_BYTES = 400
_HIDDEN = "\ue000"
_LITERAL = re.compile(
    r"`[^`\n]++`|(?<![A-Za-z0-9])\"(?=\S)[^\"]{0,1500}+\"|“[^“”]{0,1500}+”|「[^「」]{0,500}+」|‘[^‘’\n]{0,300}+’(?!\w)"
    r"|(?<![A-Za-z0-9])'(?=\S)(?:[^'\n]|'(?=[a-z])){1,300}+'|https?://[!-~]+(?<![.,)])"
    r"|<([a-z][\w-]{2,30}+)>(?s:.{0,3000}?)</\1>"
)
# A mark after a space, as in `find . -delete`, or inside a word ends nothing.
_SENTENCE = re.compile(
    r"(?:[^.!?。！？]| [.!]++(?= [^A-Z])|(?<= )[.!]++(?= [^A-Z])|[.!?]++(?=[!-)+-~\ue000])|(?<=e\.g)\.|(?<=i\.e)\."
    r"|(?<=etc)\.(?= [a-z])|(?<=\bvs)\.)++[.!?。！？]*+\**+"
)
_NOT_PROSE = re.compile(
    r"^\s*+(?:[>|$│⏺⎿]|//|/\*|--|@@|\+\+\+)|[{}(\[]\s*$|\);\s*$| = |^\W*+\d\d[-:/\d]{4}|(?:Error|Exception): "
    r"|^\W*+(?:INFO|WARN(?:ING)?|DEBUG|ERROR|FAIL(?:ED)?|npm (?:ERR|WARN)|(?:error|warning|hint|fatal):)(?!\w)|\w:\d++:"
)
_TOPIC_SHIFT = re.compile(word_lists.pattern("topic_shift"))
_INDENTED = re.compile(r" {4}|\t")
_HEADING = re.compile(r"\s*+#{1,6} ")
_STAND_IN = re.compile(f"{_HIDDEN}+")


@dataclass(frozen=True)
class Sentence:
    """A sentence of prose, by its range in a text."""

    start: int
    stop: int
    masked: str
    """As long as the range, with a private character for each one that it only quotes."""
    plain: str
    """In lower case, with an x for each thing that it only quotes."""
    paragraph: int
    """Where its paragraph starts."""
    line: int
    """Where its line starts."""
    is_item: bool
    is_heading: bool
    is_whole: bool
    """False for a piece of a sentence too long to quote."""

    @property
    def announces(self) -> bool:
        return self.is_heading or self.plain.endswith(COLONS)

    def has_own_words(self, start: int, stop: int) -> bool:
        """Whether a range of the text holds any of its words that are not in quotation marks."""
        return any(map(str.isalpha, self.masked[max(start - self.start, 0) : max(stop - self.start, 0)]))


def sentences_in(text: str) -> list[Sentence]:
    """Of a long text, only those at its start and its end, where people put their own words around a paste."""
    found = list(islice(_sentences(text, 0, _HEAD_CHARS), _HEAD_SENTENCES))
    read = found[-1].stop if len(found) == _HEAD_SENTENCES else _HEAD_CHARS
    tail = text.find("\n", max(read, len(text) - _TAIL_CHARS)) + 1
    if tail and not (text.count("```", 0, tail) % 2 or text.count("~~~", 0, tail) % 2):
        found += list(_sentences(text, tail, len(text)))[-_TAIL_SENTENCES:]
    return found


def _sentences(text: str, start: int, stop: int) -> Iterator[Sentence]:
    window = _LITERAL.sub(lambda literal: _HIDDEN * len(literal[0]), _without_fences(text[start:stop]))
    paragraph = start
    for line in window.split("\n"):
        if not line.strip():
            paragraph = start + len(line) + 1
        elif not _NOT_PROSE.search(line) and ((item := BULLET.match(line)) or not _INDENTED.match(line)):
            heading = _HEADING.match(line)
            for first, last, is_whole in _ranges(text, line, start, mark.end() if (mark := item or heading) else 0):
                masked = line[first:last]
                plain = _STAND_IN.sub("x", masked).lower().replace("’", "'").replace("*", "")
                is_whole &= start + last < stop or stop >= len(text)
                yield Sentence(
                    start + first, start + last, masked, plain, paragraph, start, bool(item), bool(heading), is_whole
                )
        start += len(line) + 1


def _ranges(text: str, line: str, offset: int, start: int) -> Iterator[tuple[int, int, bool]]:
    shifts = [shift.end() for shift in _TOPIC_SHIFT.finditer(line, start)]
    for found in (one for part in pairwise([start, *shifts, len(line)]) for one in _SENTENCE.finditer(line, *part)):
        typed = text[offset + found.start() : offset + found.end()].encode(errors="replace").decode()
        pieces = list(spans(typed, _LONGEST_SENTENCE_BYTES))
        for first, last in pieces:
            piece = found[0][first:last]
            if any(map(str.isalpha, piece)):
                at = found.start() + first
                yield at + len(piece) - len(piece.lstrip()), at + len(piece.rstrip()), len(pieces) == 1


def _without_fences(text: str) -> str:
    """Fenced code is blanked, and everything keeps its position."""
    if "```" not in text and "~~~" not in text:
        return text
    lines, fence = [], ""
    for line in text.split("\n"):
        was_open, fence = fence, fence_after(line, fence)
        lines.append(" " * len(line) if was_open or fence else line)
    return "\n".join(lines)
