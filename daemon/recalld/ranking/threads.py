"""Follow a turn through its session to the end of its thread: a request and its follow-ups."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

from recalld.language.acknowledgements import is_trivial
from recalld.language.message_kinds import asks, awaits_answer
from recalld.language.terms import index_terms, query_terms
from recalld.language.turn_cues import has_cue, prompt_cues
from recalld.ranking.common_terms import telling
from recalld.ranking.excerpts import Subject, says_something
from recalld.ranking.scorer import Features, Scorer
from recalld.ranking.unhelpful import is_routine_order

_MOST_FOLLOW_UPS = 8
_ASKING_CHARS = 300
_LOG_WORDS_OF_A_DECISION = math.log1p(1.5)


@dataclass(frozen=True)
class Passage:
    """A stored text, by its id."""

    id: int
    text: str

    @cached_property
    def terms(self) -> dict[str, float]:
        return dict.fromkeys(index_terms(self.text), 1.0)


@dataclass(frozen=True)
class Turn:
    """The passages of a prompt and of its answer. Either may have none."""

    prompt: Sequence[Passage]
    answer: Sequence[Passage]
    continues: bool = False
    """It is a further part of a stored turn: words typed in mid-turn, or an answer that takes one back."""

    @property
    def prompt_opening(self) -> str:
        return self.prompt[0].text if self.prompt else ""

    @property
    def answer_opening(self) -> str:
        return self.answer[0].text if self.answer else ""

    @cached_property
    def terms(self) -> frozenset[str]:
        """Of the passages that say what a turn is about: the first of each side, and the last."""
        return frozenset().union(
            *(passage.terms for passage in (*self.prompt[:1], *self.answer[:1], *self.answer[-1:]))
        )

    @cached_property
    def cues(self) -> dict[str, bool]:
        return prompt_cues(self.prompt_opening)

    @property
    def accepts(self) -> bool:
        """Its prompt is content with the answer before it, so any fault that it names is a new one."""
        return self.cues["confirms"] and not (self.cues["says_it_persists"] or self.cues["objects"])


@dataclass(frozen=True)
class Outcome:
    """What became of a turn later in its thread."""

    ending: Turn | None = None
    """The last follow-up whose answer says something. It is never before the correction."""
    correction: Turn | None = None
    """The last follow-up that found fault with the answer before it."""
    attempt: Turn | None = None
    """The follow-up whose answer the correction was about, if nothing has come of the correction."""
    withdrawn: bool = False
    """The turn's own answer was found wrong."""


def outcome_of(first: Turn, later: Iterable[Turn], subject: Subject, scorer: Scorer) -> Outcome:
    """Doubts add up along a thread, so it is followed only while the whole chain is likely."""
    outcome, previous, sureness = Outcome(), first, 1.0
    for turn in islice(later, _MOST_FOLLOW_UPS):
        if is_routine_order(turn.prompt_opening, scorer) and not has_cue("takes_back", turn.answer_opening):
            continue
        features = follow_up_features(previous, turn, scorer)
        sureness /= 1 if turn.continues else 1 + math.exp(-scorer["follows"].score(features))
        if sureness < scorer["follows"].bars["same_thread"]:
            break
        # A fault in a step that would not be shown is another matter.
        is_of_what_is_shown = previous in (first, outcome.ending, outcome.correction)
        if features["takes_back"] or (is_of_what_is_shown and _finds_fault(turn, features, scorer)):
            withdrawn = outcome.withdrawn or previous is first or bool(features["takes_back"])
            ending, attempt = (turn, None) if _has_a_result(turn) else (None, outcome.ending or outcome.attempt)
            outcome = Outcome(ending, turn, attempt, withdrawn)
        elif _carries_on(outcome, turn, features, is_of_what_is_shown) or _settles(
            first, turn, features, subject, scorer
        ):
            outcome = replace(outcome, ending=turn, attempt=None) if _has_a_result(turn) else outcome
        previous = turn
    return outcome


def follows(previous: Turn, turn: Turn, scorer: Scorer) -> bool:
    """Whether it is more likely a follow-up than a new request."""
    return bool(scorer["follows"].score(follow_up_features(previous, turn, scorer)) > 0)


def disputes(previous: Turn, turn: Turn, scorer: Scorer) -> bool:
    """Whether it finds the answer before it wrong."""
    features = follow_up_features(previous, turn, scorer)
    return scorer["follows"].score(features) > 0 and bool(
        features["takes_back"] or _finds_fault(turn, features, scorer)
    )


def _finds_fault(turn: Turn, features: Features, scorer: Scorer) -> bool:
    return not turn.accepts and scorer["corrects"].score(features) > scorer["follows"].bars["corrects"]


def _carries_on(outcome: Outcome, turn: Turn, features: Features, is_of_what_is_shown: bool) -> bool:
    """Whether it answers a doubt, or goes on with a fault that was still open."""
    doubts = is_of_what_is_shown and (features["objects"] or features["says_it_persists"])
    was_open = features["was_investigating"] or features["was_asked"] or features["after_a_failure"]
    return bool(turn.continues or doubts or (outcome.correction and was_open and not turn.accepts))


def _has_a_result(turn: Turn) -> bool:
    return any(says_something(passage.text) for passage in turn.answer[:2])


def _settles(first: Turn, turn: Turn, features: Features, subject: Subject, scorer: Scorer) -> bool:
    """Whether it decides what was proposed, or is still about what was asked. Sessions drift from step to step."""
    decides = (features["assents"] or features["bare"]) and not features["asks"] and not features["opens_a_subject"]
    before, now = (sum(amount for term, amount in subject.items() if term in one.terms) for one in (first, turn))
    return (
        bool(decides and features["new_words"] < _LOG_WORDS_OF_A_DECISION)
        or now >= scorer["follows"].bars["stays_on_subject"] * before > 0
    )


def follow_up_features(previous: Turn, turn: Turn, scorer: Scorer) -> Features:
    """For the heads `follows` and `corrects`."""
    prompt = turn.prompt_opening
    shared, new = _shared_and_new(query_terms(prompt), previous, scorer)
    answer_shared, answer_new = _shared_and_new(turn.answer[0].terms if turn.answer else {}, previous, scorer)
    before = previous.cues
    return turn.cues | {
        "asks": asks(prompt),
        "bare": is_trivial(prompt) and not prompt.startswith("/"),
        "shared_words": math.log1p(shared),
        "new_words": math.log1p(new),
        "answer_shares": answer_shared / (answer_shared + answer_new + 1),
        "takes_back": has_cue("takes_back", turn.answer_opening) and not (turn.accepts or turn.cues["opens_a_subject"]),
        "was_asked": awaits_answer(ending := previous.answer[-1].text[-_ASKING_CHARS:] if previous.answer else ""),
        "was_investigating": has_cue("investigates", ending),
        "after_a_failure": before["says_it_fails"] or before["says_it_persists"],
        "prior": 1,
    }


def _shared_and_new(terms: Mapping[str, float], previous: Turn, scorer: Scorer) -> tuple[float, float]:
    amounts = telling(terms, scorer)
    shared = sum(amount for term, amount in amounts.items() if term in previous.terms)
    return shared, sum(amounts.values()) - shared
