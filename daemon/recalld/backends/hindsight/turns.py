"""Quote from a memory that is a piece of a transcript, as a server without an LLM keeps it, with who said what."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby

from more_itertools import split_before

from recalld.backends.hindsight.documents import Said, labelled
from recalld.language.message_kinds import asks, is_short
from recalld.language.passages import PASSAGE_BYTES, passages
from recalld.language.terms import query_terms
from recalld.memory.types import Match, Memory
from recalld.ranking.common_terms import telling
from recalld.ranking.excerpts import Subject, best_passage, excerpt_of, result_among, rooms_of, shared_with
from recalld.ranking.rule_wording import rules_among
from recalld.ranking.scorer import MOST_THREADS, SCORER
from recalld.ranking.unhelpful import is_chore, is_routine_order

_BARS = SCORER["excerpt"].bars
_OF_THE_PERSON = ("user", "pasted")
_CHORE_ANSWER_BYTES = 100  # A longer one may have found something.


def as_judged(memory: Memory, messages: Sequence[Said]) -> Memory:
    """The gate knows an old order or a chore only without its answer and the labels."""
    prompts = [one.text for one in messages if one.role in _OF_THE_PERSON]
    if not prompts or messages[0].role != "user":
        return memory
    is_brief = all(len(one.text.encode()) <= _CHORE_ANSWER_BYTES for one in messages)
    routine = all(is_routine_order(one, SCORER) or (is_brief and is_chore(one, SCORER)) for one in prompts)
    return memory.model_copy(update={"text": prompts[0]}) if routine else memory


def with_turns_shortened(matches: Sequence[Match], messages: Mapping[str, Sequence[Said]], asked: str) -> list[Match]:
    """`messages` is by id. A match outside the threads is shortened too, since a correction may give it a place."""
    if not (threads := [match for match in matches if match.thread is not None]):
        return list(matches)
    subject, least_room = telling(query_terms(asked), SCORER), _BARS["bytes_in_all"] / MOST_THREADS
    rooms = dict(zip((match.memory.id for match in threads), rooms_of(threads), strict=True))
    return [_shortened(one, messages[one.memory.id], rooms.get(one.memory.id, least_room), subject) for one in matches]


def _shortened(match: Match, messages: Sequence[Said], room: float, subject: Subject) -> Match:
    if _is_one_plain_text(match.memory, messages):
        return match
    turns = list(split_before(_merged(messages), lambda one: one.role == "user"))
    if len(match.memory.text.encode()) > room:  # Of equals, the later.
        turns = [max(reversed(turns), key=lambda turn: shared_with(subject, labelled(turn)))]
    if not (shown := labelled([one for turn in turns for one in _quoted(turn, room, subject) if one.text])):
        return replace(match, thread=None)
    return replace(match, shown=None if shown == match.memory.text else shown, shown_is_final=True)


def _is_one_plain_text(memory: Memory, messages: Sequence[Said]) -> bool:
    """A long text of nobody's with no marks is not: it is mostly from the middle of an answer."""
    roles = [one.role for one in messages]
    if roles == [""]:
        return memory.author != "unknown" or memory.pasted or len(memory.text.encode()) <= PASSAGE_BYTES
    return not roles or (roles in (["user"], ["pasted"]) and messages[0].text == memory.text)


def _merged(messages: Sequence[Said]) -> Iterator[Said]:
    for role, run in groupby(messages, lambda one: one.role):
        yield Said(role, "\n\n".join(one.text for one in run))


def _quoted(turn: Sequence[Said], room: float, subject: Subject) -> Iterator[Said]:
    """The prompt is brief unless it is what fits best. The answer has the rest of the room, and at least half."""
    best, left = max(reversed(turn), key=lambda one: shared_with(subject, one.text)), room
    for one in turn:
        if one.role == "user":
            own_room = max(room / 2, _BARS["whole_prompt_bytes"]) if one is best or len(turn) == 1 else room / 3
            text = _of_a_prompt(one.text, own_room, subject)
        elif one.role == "pasted":
            wanted = one is best or len(one.text.encode()) <= room / 3
            text = excerpt_of(best_passage(subject, one.text), room / 2, subject, by_agent=False) if wanted else ""
        elif is_short(one.text) and asks(turn[0].text):  # Here "Sure." is no mere talk.
            text = one.text
        else:
            text = excerpt_of(result_among(passages(one.text), subject)[1], max(left, room / 2), subject, by_agent=True)
        left -= len(text.encode())
        yield Said(one.role, text.strip())


def _of_a_prompt(prompt: str, room: float, subject: Subject) -> str:
    """A rule about shipping reads like an order to ship."""
    passage = best_passage(subject, prompt)
    return excerpt_of(passage, room, subject, by_agent=False) or (passage if passage in rules_among([passage]) else "")
