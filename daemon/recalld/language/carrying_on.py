"""Tell a prompt that asks to carry on with earlier work, and find what an answer leaves open."""

import re
from dataclasses import dataclass

from recalld.language import word_lists
from recalld.language.acknowledgements import is_acknowledgement
from recalld.language.answers import pieces_of_an_answer
from recalld.language.message_kinds import asks
from recalld.language.passages import joined
from recalld.language.turn_cues import has_cue, plain

_GOES_ON, _LAST_WORK, _ABOUT_CARRYING_ON, _LEAVES_OPEN = (
    re.compile(word_lists.pattern(name))
    for name in ("goes_on", "asks_for_the_last_work", "about_carrying_on", "leaves_open")
)
_MOST_CHARS = 200  # A longer prompt says by itself what is to be done.
_QUOTED = re.compile(r'`[^`]*+`|"[^"]*+"|“[^”]*+”')


@dataclass(frozen=True)
class CarryOn:
    """A prompt's wish to carry on."""

    names_the_past: bool
    """It asks for an earlier session's work in so many words. A bare "continue" may mean the present session's."""
    subject: str
    """What else it says."""


def carry_on_in(prompt: str) -> CarryOn | None:
    opening = _QUOTED.sub(" ", plain(prompt[:_MOST_CHARS]))
    rest, names_the_past = _LAST_WORK.subn(" ", opening)
    if not (names_the_past or (len(prompt) <= _MOST_CHARS and _GOES_ON.match(opening))):
        return None
    subject = _ABOUT_CARRYING_ON.sub(" ", _GOES_ON.sub(" ", rest))
    return CarryOn(bool(names_the_past), "" if is_acknowledgement(" ".join(subject.split())) else subject)


def left_open(passage: str, room: int) -> str:
    """The sentences that say what is still to do, with the lists that they announce. `room` is in bytes."""
    pieces = pieces_of_an_answer(passage)
    cued = {at for at, piece in enumerate(pieces) if "```" not in piece.text and _LEAVES_OPEN.search(plain(piece.text))}
    kept: set[int] = set()
    for at, piece in enumerate(pieces):
        is_announced = piece.lead_in in cued or (at - 1 in cued and pieces[at - 1].is_talk)
        if (is_announced or at in cued) and piece.text.strip() and (not piece.is_talk or asks(piece.text)):
            lead_in = at - 1 if piece.lead_in is None and is_announced else piece.lead_in
            wanted = {at} if lead_in is None else {at, lead_in}
            room -= sum(len(pieces[one].text.encode()) for one in wanted - kept)
            if kept and room < 0:
                break
            kept |= wanted
        elif is_announced and not piece.text.strip():
            cued.add(at)
    return joined([piece.text for piece in pieces], kept)


def closing_question(passage: str) -> str:
    """The question that an answer ends with, unless it only offers more help."""
    last = pieces_of_an_answer(passage)[-1:]
    return next((one.text.strip() for one in last if asks(one.text) and not has_cue("offers_any_help", one.text)), "")
