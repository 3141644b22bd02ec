"""Read the part of a turn that bears on a query: what the person typed, and what the agent answered."""

import re
from collections.abc import Mapping
from functools import cached_property
from typing import NamedTuple

from recalld.language import word_lists
from recalld.language.assertions import Clause, clauses_in, reports_done, sentences_of
from recalld.language.change import Wording
from recalld.language.subjects import Subject, subject_of

_OBJECTS = re.compile(word_lists.pattern("objects"), re.ASCII)
BRIEF_BYTES = 300


class Statement(NamedTuple):
    """An asserted clause."""

    subject: Subject
    wording: Wording
    is_typed: bool
    is_brief: bool
    """Its whole message is brief."""


class Exchange:
    """The wording of one turn. Each part is read when it is first asked for."""

    def __init__(self, typed: str, answer: str, asked: Mapping[str, float]) -> None:
        """`asked` has the query's terms with their shares."""
        self._typed, self._answer = _about(typed, asked), _about(answer, asked)
        self.is_briefly_typed, self._is_briefly_answered = self._typed == typed, self._answer == answer
        self.whole = Wording(f"{self._typed}\n{self._answer}")

    @cached_property
    def objects(self) -> bool:
        """Whether the person turns down what came before, as in "no, the other one"."""
        return bool(_OBJECTS.search(self._typed.lower()))

    @cached_property
    def is_carried_out(self) -> bool:
        return reports_done(self._answer)

    @cached_property
    def claim(self) -> Wording:
        """What either side asserts."""
        return (
            _joined(self._typed_clauses + self._answer_clauses, is_asserted=True) if self.held_back.text else self.whole
        )

    @cached_property
    def held_back(self) -> Wording:
        """What either side only asks, proposes or denies."""
        return _joined(self._typed_clauses + self._answer_clauses, is_asserted=False)

    @cached_property
    def typed_claim(self) -> Wording:
        return _joined(self._typed_clauses, is_asserted=True)

    @cached_property
    def typed_held_back(self) -> Wording:
        return _joined(self._typed_clauses, is_asserted=False)

    @cached_property
    def statements(self) -> list[Statement]:
        typed = _statements(self._typed_clauses, is_typed=True, is_brief=self.is_briefly_typed)
        return typed + _statements(self._answer_clauses, is_typed=False, is_brief=self._is_briefly_answered)

    @cached_property
    def _typed_clauses(self) -> list[Clause]:
        return clauses_in(self._typed, asks_nothing=self.is_carried_out)

    @cached_property
    def _answer_clauses(self) -> list[Clause]:
        return clauses_in(self._answer)


def _statements(clauses: list[Clause], is_typed: bool, is_brief: bool) -> list[Statement]:
    return [
        Statement(subject_of(one.text), Wording(one.text), is_typed, is_brief) for one in clauses if one.is_asserted
    ]


def _joined(clauses: list[Clause], is_asserted: bool) -> Wording:
    return Wording("\n".join(one.text for one in clauses if one.is_asserted == is_asserted))


def _about(text: str, asked: Mapping[str, float]) -> str:
    """Of a long text, the sentences with most of the query's terms. The rest has words of change by chance."""
    if len(text.encode()) <= BRIEF_BYTES:
        return text
    lowered = text.lower()
    held = [(term, share) for term, share in asked.items() if term in lowered]
    sentences, room = sentences_of(text), BRIEF_BYTES
    kept: list[int] = []
    covered = [sum(share for term, share in held if term in one) for one in map(str.lower, sentences)]
    for at in sorted(range(len(sentences)), key=lambda at: -covered[at]):
        room -= len(sentences[at].encode())
        if kept and room < 0:
            break
        kept.append(at)
    return "\n".join(sentences[at] for at in sorted(kept))
