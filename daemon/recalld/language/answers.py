"""Take a message apart for a short quotation: the pieces that can stand alone, and which of them are only talk."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import reduce
from itertools import pairwise

from recalld.language.code import Code, fence_after
from recalld.language.lists import ITEM, is_label
from recalld.language.message_kinds import asks
from recalld.language.passages import statements
from recalld.language.turn_cues import has_cue, has_value, split_before_shipping

_ITEM = re.compile(rf"([ \t]*+){ITEM}")
_HEADING = re.compile(r"#{1,6} |`[★─]|---+\s*$")
_LINE = re.compile(r"^.+", re.MULTILINE)
_STACK_FRAMES = re.compile(r"((?:^[ \t]++(?:at |File \"|/\S+:\d+).*+\n?)++)", re.MULTILINE)


@dataclass(frozen=True)
class Piece:
    """A sentence, a code block, or an item of a list with what is indented below it."""

    text: str
    lead_in: int | None = None
    """The place of the piece that announces its list, and that may be a "Never:"."""
    is_talk: bool = False
    """It is worth no room by itself: a heading, a lead-in, narration, an offer or the frames of a stack."""


def pieces_of_an_answer(answer: str) -> list[Piece]:
    """Joined, they are the answer."""
    pieces: list[Piece] = []
    for statement in statements(answer):
        parts, lead_in = _split_at_items_and_headings(statement), None
        for text, following in pairwise([*parts, ""]):
            if _ITEM.match(text):
                offered = lead_in is not None and has_cue("offers", pieces[lead_in].text)
                pieces.append(Piece(text, lead_in, offered))
            else:
                lead_in = len(pieces)
                announces = bool(following) and is_label(text.strip()) and "\n" not in text.strip()
                pieces.append(Piece(text, None, _is_talk(text) or (announces and not has_value(text))))
    return pieces


def pieces_of_a_prompt(prompt: str) -> list[Piece]:
    """A person's list stays whole."""
    parts = (part for statement in statements(prompt) for part in enumerate(_STACK_FRAMES.split(statement)))
    return [Piece(text, None, at % 2 == 1) for at, whole in parts if whole for text in split_before_shipping(whole)]


def without_cut_code(passage: str, passages_before: Iterable[str]) -> str:
    """Without a fenced block that began before it or ends after it, which would be half a command. It may be empty."""
    before = (line for text in passages_before if _has_fence(text) for line in text.split("\n"))
    fence = reduce(lambda open_, line: fence_after(line, open_), before, "")
    if not _has_fence(passage):
        return "" if fence else passage
    lines, start, stop, began_before = passage.split("\n"), 0, 0, bool(fence)
    for number, line in enumerate(lines, 1):
        if not (fence := fence_after(line, fence)):
            start, stop, began_before = number if began_before else start, number, False
    return "\n".join(lines[start:stop]).strip("\n")


def _has_fence(text: str) -> bool:
    return "```" in text or "~~~" in text


def _is_talk(piece: str) -> bool:
    if "\n" in (line := piece.strip()):
        return False
    if _HEADING.match(line):
        return True
    if has_cue("offers", line):
        return asks(line) or not has_value(line)
    return has_cue("narrates", line) and not has_value(line)


def _split_at_items_and_headings(statement: str) -> list[str]:
    if "\n" not in statement.strip():
        return [statement]
    code = Code(statement).blocks if _has_fence(statement) or "<<" in statement else None
    lines = [line for line in _LINE.finditer(statement) if not (code and code.around(line.start()))]
    items = {line.start(): len(item[1]) for line in lines if (item := _ITEM.match(line[0]))}
    outermost = min(items.values(), default=0)
    cuts = {at for at, depth in items.items() if depth == outermost}
    cuts.update(line.start() for line in lines if _HEADING.match(line[0]))
    return [statement[start:stop] for start, stop in pairwise(sorted({0, *cuts, len(statement)}))]
