"""Tell a prompt that asks to carry on with earlier work, and find what an answer leaves open."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from recalld.language import word_lists
from recalld.language.acknowledgements import is_acknowledgement
from recalld.language.answers import Piece, pieces_of_an_answer
from recalld.language.lists import is_label
from recalld.language.message_kinds import asks
from recalld.language.passages import joined
from recalld.language.turn_cues import has_cue, plain

_GOES_ON, _WHERE_WORK_STANDS, _EARLIER_SESSION, _ABOUT_CARRYING_ON = (
    re.compile(word_lists.pattern(name))
    for name in ("goes_on", "asks_where_work_stands", "names_an_earlier_session", "about_carrying_on")
)
_ENDS_A_CLAUSE, _LEAVES_OPEN, _DENIES_IT = (
    re.compile(word_lists.pattern(name)) for name in ("ends_a_clause", "leaves_open", "denies_it")
)
_COMMA = re.compile("[,，]")
_SENTENCE_END = re.compile(r"[.!?]+\s|[。！？\n]")
_MOST_CHARS = 200  # A longer prompt says by itself what is to be done.
_CODE_OR_TABLE = re.compile(r"```|~~~|^\s*\|")
_QUOTED = re.compile(r'`[^`]*+`|"[^"]*+"|“[^”]*+”')


@dataclass(frozen=True)
class CarryOn:
    """A prompt's wish to carry on."""

    names_the_past: bool
    """It means an earlier session's work, even in a session that has work of its own."""
    subject: str
    """What else its clause says."""
    says_more: bool
    """Some clause of the prompt has a subject, which memory may help with too."""


def carry_on_in(prompt: str) -> CarryOn | None:
    opening = _QUOTED.sub(" ", plain(prompt[:_MOST_CHARS]))
    sentences, last_clause = _SENTENCE_END.split(opening), _COMMA.split(opening)[-1]
    # Within a sentence, only a last clause that says no more counts: "my laptop crashed, please continue".
    if not _GOES_ON.sub("", last_clause).strip(" .!。！吧"):
        sentences.append(last_clause)
    for sentence in sentences:
        if found := _WHERE_WORK_STANDS.search(sentence) or (len(prompt) <= _MOST_CHARS and _GOES_ON.match(sentence)):
            before, after = (
                _ENDS_A_CLAUSE.split(side) for side in (sentence[: found.start()], sentence[found.end() :])
            )
            says_more = len(prompt) > _MOST_CHARS or bool(_subject_of(plain(prompt).replace(found[0], " ")))
            return CarryOn(bool(_EARLIER_SESSION.search(opening)), _subject_of(f"{before[-1]} {after[0]}"), says_more)
    return None


def _subject_of(rest: str) -> str:
    subject = " ".join(_ABOUT_CARRYING_ON.sub(" ", _GOES_ON.sub(" ", rest)).split())
    return "" if is_acknowledgement(subject) else subject


def left_open(passage: str, room: int) -> str:
    """The sentences that say what is still to do, with the lists that they announce. `room` is in bytes."""
    pieces = pieces_of_an_answer(passage)
    kept: set[int] = set()
    for wanted in _open_items(pieces):
        room -= sum(len(pieces[at].text.encode()) for at in wanted - kept)
        if kept and room < 0:
            break
        kept |= wanted
    return joined([piece.text for piece in pieces], kept)


def _open_items(pieces: Sequence[Piece]) -> Iterator[set[int]]:
    """The place of each, with that of the heading that it needs."""
    heading = None
    for at, piece in enumerate(pieces):
        line = piece.text.strip()
        is_heading = "\n" not in line and (line.startswith("#") or is_label(line))
        if is_heading and piece.lead_in is None:
            heading = at if _says_it_is_open(line) else None
        elif line and heading is not None and (piece.lead_in is not None or at == heading + 1) and "|" not in line[:1]:
            yield {heading, at}
        elif piece.lead_in is not None and _says_it_is_open(pieces[piece.lead_in].text):
            yield {piece.lead_in, at}
        elif not (asks(line) or (piece.is_talk and at < len(pieces) - 1)) and _says_it_is_open(line):
            yield {at} if piece.lead_in is None else {piece.lead_in, at}


def _says_it_is_open(piece: str) -> bool:
    """False of "if you still need it", and of "no open questions"."""
    found = None if _CODE_OR_TABLE.search(piece) else _LEAVES_OPEN.search(plain(piece))
    before = plain(piece)[: found.start()] if found else ""
    return bool(found) and not (has_cue("sets_a_condition", before) or _DENIES_IT.search(before))


def closing_question(passage: str) -> str:
    """The question that an answer ends with, unless it only offers more help."""
    last = pieces_of_an_answer(passage)[-1:]
    return next((one.text.strip() for one in last if asks(one.text) and not has_cue("offers_any_help", one.text)), "")
