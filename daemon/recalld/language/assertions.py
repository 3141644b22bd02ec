"""Tell what a text asserts from what it only asks, proposes or denies."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from recalld.language import word_lists

_SENTENCE = re.compile(r"(?:[^.!?。！？\n]|[.!?](?=[\w./-]))++[.!?。！？]*+", re.ASCII)
_CLAUSE_BREAK = re.compile(rf"(?<=[,;:])\s|(?<=[，；—])|(?={word_lists.pattern('conjunction')})", re.ASCII)
_BEGINS_A_QUESTION = re.compile(word_lists.pattern("begins_a_question"))
_SUPPOSES = re.compile(word_lists.WORD_START + word_lists.pattern("supposes"), re.ASCII)
_NOT_ASSERTED = re.compile(
    f"{word_lists.WORD_START}(?:{word_lists.pattern('proposes')}|{word_lists.pattern('denies_a_change')})", re.ASCII
)
_CARRIED_OUT = re.compile(word_lists.pattern("carried_out"), re.ASCII)
_LONGEST_TAG_BYTES = 18


class Clause(NamedTuple):
    """A clause in lower case."""

    text: str
    is_asserted: bool
    """It states or orders something."""


def sentences_of(text: str) -> list[str]:
    return _SENTENCE.findall(text)


def clauses_in(text: str, asks_nothing: bool = False) -> list[Clause]:
    """With `asks_nothing`, a question counts as the order that it turned out to be."""
    sentences = sentences_of(text.lower().replace("’", "'"))
    return [clause for sentence in sentences for clause in _clauses(sentence, asks_nothing)]


def reports_done(answer: str) -> bool:
    """Whether it says "Done" or "I moved it", which makes an order of "can you move it?"."""
    return bool(_CARRIED_OUT.search(answer.lower()))


def _clauses(sentence: str, asks_nothing: bool) -> Iterator[Clause]:
    texts = [text for text in _CLAUSE_BREAK.split(sentence) if text.strip()]
    certain = len(texts) if asks_nothing else _before_the_question(texts)
    for at, text in enumerate(texts):
        if at < certain and _SUPPOSES.search(text):
            certain = at
        yield Clause(text, at < certain and not _NOT_ASSERTED.search(text))


def _before_the_question(clauses: list[str]) -> int:
    """How many clauses come before it: one in "we moved to pnpm, can you fix CI?", none in "it moved, right?"."""
    for at, clause in enumerate(clauses):
        if _BEGINS_A_QUESTION.match(clause):
            return at if len("".join(clauses[at:]).encode()) > _LONGEST_TAG_BYTES else 0
    return 0 if clauses and clauses[-1].endswith(("?", "？")) else len(clauses)
