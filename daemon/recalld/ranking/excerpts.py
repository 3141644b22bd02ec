"""Choose the sentences of a message that are worth a block's room."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

from recalld.language.answers import Piece, pieces_of_a_prompt, pieces_of_an_answer, without_cut_code
from recalld.language.passages import joined, passages
from recalld.language.terms import index_terms, query_terms
from recalld.language.turn_cues import has_cue, has_value
from recalld.memory.types import Match
from recalld.ranking.common_terms import telling
from recalld.ranking.scorer import SCORER
from recalld.ranking.unhelpful import is_routine_order

_HEAD = SCORER["excerpt"]
_BRIEF_PARTS = ("request", "correction")

Subject = Mapping[str, float]
"""The terms of what was asked, with how much each tells."""


def says_something(answer: str) -> bool:
    """False of "Great." and "Updated.", and of an answer that only narrates or offers."""
    told = (piece.text for piece in pieces_of_an_answer(answer) if not piece.is_talk)
    return any(has_value(piece) or _substance(piece) >= _HEAD.bars["fewest_words"] for piece in told)


def shortened(matches: Sequence[Match], asked: str) -> list[Match]:
    """Each with what is shown of it."""
    subject, sized = telling(query_terms(asked), SCORER), zip(matches, rooms_of(matches), strict=True)
    return [match if match.shown_is_final else _with_shown(match, room, subject) for match, room in sized]


def rooms_of(matches: Sequence[Match]) -> list[float]:
    """In bytes. They share one room, of which results and the best thread get most."""
    bars = _HEAD.bars
    shares = [
        (bars["share_of_a_prompt"] if match.part in _BRIEF_PARTS else 1)
        * (bars["share_of_the_best"] if match.thread == matches[0].thread else 1)
        for match in matches
    ]
    return [min(bars["bytes_in_all"] * share / sum(shares), bars["most_bytes"]) for share in shares]


def best_passage(subject: Subject, text: str) -> str:
    """The one that holds most of what was asked. It stands for a text that a server gives whole."""
    pieces = passages(text) or [text]
    return max(pieces, key=lambda piece: shared_with(subject, piece)) if len(pieces) > 1 else text


def worth_of(answer: str, place: int, subject: Subject) -> float:
    """Of a whole passage, beside the others of its message. `place` counts them from 0."""
    return float(_HEAD.score(_features(answer, place, subject, by_agent=True) | {"length": 0}))


def result_among(answer: Sequence[str], subject: Subject) -> tuple[int, str]:
    """The place of the passage that best carries it, and its text. A long answer has its result at its start or end."""
    told = [without_cut_code(passage, answer[:at]) for at, passage in enumerate(answer)]
    told = told if any(told) else list(answer)
    worths = {at: worth_of(text, min(at, len(told) - 1 - at), subject) for at, text in enumerate(told) if text}
    ordered = sorted(worths, key=lambda at: -worths[at])
    best = next((at for at in ordered if says_something(told[at])), ordered[0])
    return best, told[best]


def shared_with(subject: Subject, text: str) -> float:
    return sum(subject.get(term, 0) for term in dict.fromkeys(index_terms(text)))


def excerpt_of(text: str, room: float, subject: Subject, *, by_agent: bool) -> str:
    """An agent's talk and a person's order to ship go even if there is room, so it may be empty."""
    pieces = pieces_of_an_answer(text) if by_agent else pieces_of_a_prompt(text)
    may_order = not (by_agent or has_cue("tells_a_procedure", text))
    wanted = [at for at, one in enumerate(pieces) if not (one.is_talk or (may_order and _orders(one.text)))]
    worths = {at: _HEAD.score(_features(pieces[at].text, place, subject, by_agent)) for place, at in enumerate(wanted)}
    return joined([piece.text for piece in pieces], _fitting(pieces, worths, room))


def _with_shown(match: Match, room: float, subject: Subject) -> Match:
    text, by_agent = best_passage(subject, match.shown or match.memory.text), match.memory.type == "experience"
    if not by_agent and match.part not in _BRIEF_PARTS:  # One sentence may set the scope of the others.
        room = max(room, _HEAD.bars["whole_prompt_bytes"])
    shown = excerpt_of(text, room, subject, by_agent=by_agent) or text
    return replace(match, shown=None if shown.strip() == match.memory.text.strip() else shown)


def _orders(piece: str) -> bool:
    return is_routine_order(piece, SCORER)


def _fitting(pieces: Sequence[Piece], worths: Mapping[int, float], room: float) -> set[int]:
    """The best is whole even if it is too long, and a scrap is never alone. An item comes with its lead-in."""
    kept: set[int] = set()
    used = 0
    for at in sorted(worths, key=lambda at: -worths[at]):
        needed = {at, lead_in} if (lead_in := pieces[at].lead_in) is not None else {at}
        size = sum(len(pieces[one].text.encode()) for one in needed - kept)
        if not kept or used + size <= room or (used < _HEAD.bars["scrap_bytes"] and size <= 2 * room):
            kept |= needed
            used += size
    return kept


def _features(piece: str, place: int, subject: Subject, by_agent: bool) -> dict[str, float]:
    terms = dict.fromkeys(index_terms(piece), 1.0)
    return {
        "shared_words": math.log1p(sum(amount for term, amount in subject.items() if term in terms)),
        "substance": math.log1p(min(sum(telling(terms, SCORER).values()), _HEAD.bars["ample_words"])),
        "gives_a_result": by_agent and has_cue("gives_a_result", piece),
        "takes_back": by_agent and has_cue("takes_back", piece),
        "has_a_value": has_value(piece),
        "is_code": "```" in piece or "~~~" in piece or piece.startswith("|"),
        "opens_a_prompt": not by_agent and not place,
        "place": math.log1p(place),
        "length": max(math.log(len(piece.encode()) / _HEAD.bars["usual_bytes"]), 0),
    }


def _substance(piece: str) -> float:
    return sum(telling(dict.fromkeys(index_terms(piece), 1.0), SCORER).values())
