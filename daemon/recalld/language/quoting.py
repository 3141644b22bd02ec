"""Find the sentences of prose in a message, and the part of it to quote so that one of them can be understood."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from recalld.language import word_lists
from recalld.language.code import Code, fence_after
from recalld.language.lists import BAN, BULLET, COLONS, is_label
from recalld.language.message_kinds import asks
from recalld.language.rule_markers import markers_in

LONGEST_QUOTE_BYTES = 330
_QUOTE_BYTES = 200
_BARE_BYTES = 36  # A shorter sentence says too little alone.
# A mark in backticks, or after a space as in `find . -delete`, ends nothing.
_SENTENCE = re.compile(
    r"(?:`[^`\n]++`| [.!]++(?= [^A-Z])|[^.!?。！？\n]"
    r"|[.!?](?=[^\s.!?])|(?<=e\.g)\.|(?<=i\.e)\.|\.(?=\.))++[.!?。！？]*+"
)
_ITEM_START = re.compile(r"\s*(?:(?:[-*•]|\d+[.)、])\s+)?")
_NOT_PROSE = re.compile(
    r"^(?:\s{4}|\t|\s*(?:[>|$]|#+ |//|--))|[{};(\[]\s*$| = |^\W*\d\d[-:/\d]{4}|(?:Error|Exception): "
)
_LITERAL = re.compile(r"`[^`]*`|\"[^\"]*\"|(?<=“)[^”]*")
_LEANING = re.compile(word_lists.marker("leaning"))


@dataclass(frozen=True)
class Sentence:
    """A sentence of prose, by its range in a text."""

    start: int
    stop: int
    plain: str
    """In lower case, and without what it only quotes."""
    markers: tuple[str, ...]


def prose_of(text: str) -> list[Sentence]:
    """Its statements: no question, code, log or quoted mail."""
    sentences = list(_sentences(text))
    if sentences and sentences[-1].plain.endswith(COLONS) and text.rstrip().endswith(COLONS):
        sentences.pop()  # What it announces is in the next passage.
    return sentences


def with_neighbours(
    text: str, sentences: Sequence[Sentence], best: int, wanted: Sequence[bool], *, all_if_short: bool
) -> Sequence[Sentence]:
    """The best sentence, with the neighbours that it needs and, as far as there is room, those that are wanted."""

    def fits(first: int, last: int, limit: int = LONGEST_QUOTE_BYTES) -> bool:
        if first < 0 or last >= len(sentences):
            return False
        span = text[sentences[first].start : sentences[last].stop]
        return len(span.encode()) <= limit and "```" not in span

    if all_if_short and fits(0, len(sentences) - 1):
        return sentences
    first = last = best
    bare = len(sentences[best].plain.encode()) < _BARE_BYTES
    if (bare or _LEANING.search(sentences[best].plain)) and fits(first - 1, last):
        first -= 1
    if sentences[last].plain.endswith(COLONS) and fits(first, last + 1):
        last += 1
    while fits(first, last + 1, _QUOTE_BYTES) and (wanted[last + 1] or (bare and last == best)):
        last += 1
    while fits(first - 1, last, _QUOTE_BYTES) and wanted[first - 1]:
        first -= 1
    return sentences[first : last + 1]


def quote_of(text: str, sentences: Sequence[Sentence]) -> str:
    """The sentences with the rest of a command that they hold, the code that they announce, and their "Never:"."""
    code, start, stop = Code(text), sentences[0].start, sentences[-1].stop
    announces = text[start:stop].endswith(COLONS)
    start, stop = (code.commands.around(start) or (start,))[0], (code.commands.around(stop) or (stop,))[-1]
    if announces:
        below = len(text) - len(text[stop:].lstrip())
        if (block := code.blocks.around(below + 1)) and len(text[start : block[1]].encode()) <= LONGEST_QUOTE_BYTES:
            stop = block[1]
    *above, own = text[:start].split("\n")
    if BULLET.match(own + "x"):
        lead_in = next((line for line in reversed(above) if _leads_a_list(line)), "")
        if BAN.search(lead_in) and (is_label(lead_in.strip()) or lead_in.startswith("#")):
            start = text.rindex(lead_in + "\n", 0, start)
    return text[start:stop]


def _sentences(text: str) -> Iterator[Sentence]:
    fence, offset = "", 0
    for line in text.splitlines(keepends=True):
        was_open, fence = fence, fence_after(line, fence)
        if not (was_open or fence or _NOT_PROSE.search(line)):
            item = _ITEM_START.match(line)
            for found in _SENTENCE.finditer(line, item.end() if item else 0):
                if (sentence := found[0].strip()) and not asks(sentence):
                    start = offset + found.start() + found[0].index(sentence)
                    plain = _LITERAL.sub("x", sentence).lower().replace("’", "'")
                    yield Sentence(start, start + len(sentence), plain, markers_in(plain))
        offset += len(line)


def _leads_a_list(line: str) -> bool:
    if BULLET.match(line):
        return line.rstrip().endswith(COLONS)
    return bool(line) and not line[0].isspace()
