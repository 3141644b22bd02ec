"""The named parts of a memory's score. docs/recall.md says what each is for and how the weights were found."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from recalld.backends.embedded.evidence import Evidence, beside
from recalld.backends.embedded.index.candidates import Pool
from recalld.backends.embedded.index.columns import FORMS, TYPES, code_of
from recalld.backends.embedded.reading import ParsedQuery
from recalld.search.encoder import Floats

Scores = NDArray[Any]

_USUAL_BYTES = 160
_HALF_LIFE_SECONDS = 90 * 86400


@dataclass(frozen=True)
class Case:
    pool: Pool
    evidence: Evidence
    reading: ParsedQuery
    now: float
    likeness_to_chores: float
    """The prompt's."""
    past_chores: Floats
    """That of each memory, if the prompt has any."""

    @cached_property
    def own_fit(self) -> Scores:
        return self.evidence.words + np.where(
            self.pool.rows["embedded"], self.evidence.sentence_meaning, self.evidence.words / 2
        )

    def is_form(self, form: str) -> Scores:
        flags: Scores = self.pool.rows["form"] == FORMS[form]
        return flags


def keywords(case: Case) -> Scores:
    """Words count for more where there is no vector to speak for the memory."""
    brevity = 1 / (0.6 + 0.4 * np.sqrt(case.pool.rows["bytes"] / _USUAL_BYTES))
    weight = np.where(case.pool.rows["embedded"], 1.0, 5.5)
    return np.asarray(weight * brevity * case.evidence.words)


def meaning(case: Case) -> Scores:
    """Across languages no words are shared, so close meaning has to count for them too."""
    evidence, foreign = case.evidence, case.pool.rows["wide"] != case.reading.wide
    for_words = 8 * foreign * np.maximum(evidence.turn_meaning - 0.15, 0) * (1 - evidence.turn_words)
    return np.asarray(1.5 * evidence.meaning + 2.2 * evidence.sentence_meaning + for_words)


def neighbours(case: Case) -> Scores:
    """A message is read with those around it, and an answer inherits from its question."""
    pool, evidence = case.pool, case.evidence
    answers = 1.1 * beside(pool.rows["asks"], pool.previous) + 2.7 * case.is_form("reply")
    together = 3 * evidence.nearby_words + 2.3 * evidence.turn_meaning + 2.7 * evidence.nearby_meaning
    return np.asarray(together + answers * beside(case.own_fit, pool.previous))


def session(case: Case) -> Scores:
    """A session that is about the subject lifts all of its messages."""
    names = np.where(case.pool.rows["session"], case.pool.rows["session"], case.pool.rows["id"])
    _, groups = np.unique(names, return_inverse=True)
    best = np.zeros(len(case.pool))
    np.maximum.at(best, groups, case.own_fit)
    return 2.5 * best[groups]


def dates(case: Case) -> Scores:
    return 5 * case.evidence.dated


def speaker(case: Case) -> Scores:
    spoke: Scores = case.pool.rows["speaker"] == code_of(case.reading.speaker)
    return spoke * (2.3 if case.reading.speaker else 0.0)


def substance(case: Case) -> Scores:
    """A scrap or a question says less than a statement, and the user's own words carry the decisions."""
    length: Scores = np.log(np.clip(case.pool.rows["bytes"], 40, 400) / _USUAL_BYTES)
    by_user: Scores = case.pool.rows["type"] != TYPES["experience"]
    return 1.0 * length - 0.8 * case.is_form("question") + 0.6 * by_user


def rule(case: Case) -> Scores:
    """A task seldom uses the words of the rule that it must keep."""
    return 1.1 * case.is_form("rule")


def junk(case: Case) -> Scores:
    return -4.0 * (case.is_form("bulk") | case.is_form("filler"))


def recency(case: Case) -> Scores:
    age: Scores = np.abs(case.now - case.pool.rows["epoch"])
    return 0.1 * 0.5 ** (age / _HALF_LIFE_SECONDS)


SIGNALS: dict[str, Callable[[Case], Scores]] = {
    signal.__name__: signal
    for signal in (keywords, meaning, neighbours, session, dates, speaker, substance, rule, junk, recency)
}
