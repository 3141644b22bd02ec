"""Choose the sentences of a message that are worth a block's room."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from recalld.language.acknowledgements import is_acknowledgement
from recalld.language.passages import excerpt_of, passages, statements
from recalld.language.terms import index_terms, query_terms
from recalld.language.turn_cues import has_cue, literals_in
from recalld.memory.types import Match
from recalld.ranking.common_terms import telling
from recalld.ranking.scorer import SCORER
from recalld.ranking.unhelpful import is_routine_order

_HEAD = SCORER["excerpt"]

Subject = Mapping[str, float]
"""The terms of what was asked, with how much each tells."""


def says_something(answer: str) -> bool:
    """False of "Great.", and of an answer that only narrates or offers."""
    return not is_acknowledgement(answer) and not all(map(_is_talk, statements(answer)))


def shortened(matches: Sequence[Match], asked: str) -> list[Match]:
    """Each with what is shown of it. They share one room, of which results and the best thread get most."""
    bars, subject = _HEAD.bars, telling(query_terms(asked), SCORER)
    shares = [
        (bars["share_of_a_prompt"] if match.part in ("request", "correction") else 1)
        * (bars["share_of_the_best"] if match.thread == matches[0].thread else 1)
        for match in matches
    ]
    rooms = [min(bars["bytes_in_all"] * share / sum(shares), bars["most_bytes"]) for share in shares]
    return [_with_shown(match, int(room), subject) for match, room in zip(matches, rooms, strict=True)]


def _with_shown(match: Match, room: int, subject: Subject) -> Match:
    """Whole statements. An agent's talk and a person's order to ship go even if there is room."""
    text, by_agent = match.memory.text, match.memory.type == "experience"
    if not by_agent and match.part not in ("request", "correction"):
        room = max(room, int(_HEAD.bars["whole_prompt_bytes"]))  # A sentence may set the scope of the others.
    pieces = statements(best_passage(subject, text))
    unwanted = _is_talk if by_agent else partial(is_routine_order, scorer=SCORER)
    wanted = [at for at, piece in enumerate(pieces) if not unwanted(piece)] or range(len(pieces))
    worths = {at: _worth(pieces[at], place, subject, by_agent) for place, at in enumerate(wanted)}
    shown = excerpt_of(pieces, worths, room, lambda piece: len(piece.encode()))
    return match if shown.strip() == text.strip() else replace(match, shown=shown)


def best_passage(subject: Subject, text: str) -> str:
    """The one that holds most of what was asked. It stands for a text that a server gives whole."""
    pieces = passages(text) or [text]
    return max(pieces, key=lambda piece: _shared(piece, subject)) if len(pieces) > 1 else text


def worth_of(passage: str, place: int, subject: Subject, *, by_agent: bool) -> float:
    """That of its best statement. `place` counts from the start of its message."""
    pieces = (piece for piece in statements(passage) if not (by_agent and _is_talk(piece)))
    return max((_worth(piece, place, subject, by_agent) for piece in pieces), default=-math.inf)


def _is_talk(piece: str) -> bool:
    """Narration, an offer or a heading, unless it holds a value or gives a cause."""
    if "\n" not in piece.strip() and piece.lstrip().startswith(("#", "`★", "`─", "---")):
        return True
    if has_cue("offers", piece) and "\n" not in piece.strip():
        return True
    return has_cue("narrates", piece) and not (
        literals_in(piece) or any(map(str.isdigit, piece[8:])) or "\n" in piece.strip()
    )


def _worth(piece: str, place: int, subject: Subject, by_agent: bool) -> float:
    features = {
        "shared_words": math.log1p(_shared(piece, subject)),
        "gives_a_result": by_agent and has_cue("gives_a_result", piece),
        "takes_back": by_agent and has_cue("takes_back", piece),
        "has_a_value": bool(literals_in(piece)) or any(map(str.isdigit, piece)),
        "is_code": piece.lstrip().startswith(("```", "~~~", "|")),
        "place": math.log1p(place),
        "length": max(math.log(len(piece.encode()) / _HEAD.bars["usual_bytes"]), 0),
    }
    return float(_HEAD.score(features))


def _shared(text: str, subject: Subject) -> float:
    return sum(subject.get(term, 0) for term in dict.fromkeys(index_terms(text)))
