"""Judge which sentences of a person's message hold a lasting rule, with the `lasting` head."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

from recalld.language import rule_subjects, terms, word_lists
from recalld.language.plain_rules import is_for_this_task, plainly_stated, reads_as_a_document
from recalld.language.quoting import LONGEST_QUOTE_BYTES, Quote, quote_around
from recalld.language.remarks import Remark, remarks_in
from recalld.language.rule_cues import AGAINST_A_RULE, BESIDE_A_RULE, OF_A_RULE
from recalld.language.rule_subjects import bans_what_is_wanted, says_the_same, subject_of
from recalld.language.verbatim import quotation_of
from recalld.ranking.scorer import SCORER, Features, Head

__all__ = [
    "HEAD",
    "VERSION",
    "RuleReading",
    "clear_cache",
    "features_of",
    "probably_holds_a_rule",
    "quoted_rule",
    "rules_in",
    "says_the_same",
    "score_of",
    "subject_of",
    "with_repeats",
]

HEAD = SCORER["lasting"]
VERSION = word_lists.version_of(2, terms.VERSION, word_lists.VERSION, HEAD)
"""Stored messages are read again when this changes. Raise the number when code changes a reading."""

_LONGEST_CACHED_CHARS = 20_000
_WEIGHED_CUES = (*OF_A_RULE, *BESIDE_A_RULE, *AGAINST_A_RULE, "asks")
_LOCAL = frozenset({"only_here", "names_this_place"})
_INSISTS = frozenset(
    {"remember", "agent_memory", "told_before", "names_a_rule", "from_now_on", "for_good", "principle"}
)


@dataclass(frozen=True)
class RuleReading:
    """A part of a message that may be a lasting rule."""

    quote: str
    """Verbatim. If it stands, it has the rule's scope, lead-in and exceptions."""
    score: float
    """The log-odds that it is a lasting rule."""
    stands: bool
    """The person plainly stated it as lasting, in their own words."""
    everywhere: bool
    """They said that it holds in every project."""


@dataclass(frozen=True)
class _Message:
    remarks: Sequence[Remark]
    features: Sequence[Features]

    def scores(self, head: Head) -> list[float]:
        return [float(head.score(features)) for features in self.features]


def rules_in(text: str, *, head: Head = HEAD) -> tuple[RuleReading, ...]:
    """Every rule that stands, and the best other one that is worth keeping. No two overlap."""
    message = _read(text)
    remarks, scores = message.remarks, message.scores(head)

    def reading(quote: Quote, *, stands: bool) -> RuleReading:
        score = max(scores[at] for at in quote.remarks)
        return RuleReading(text[quote.start : quote.stop], score, stands, _everywhere(remarks, quote))

    plain = (at for at, features in enumerate(message.features) if features["plainly_stated"])
    standing = _standing_quotes(text, remarks, [at for at in plain if scores[at] >= head.bars["stands"]])
    readings = sorted((reading(quote, stands=True) for quote in standing), key=lambda one: -one.score)
    bar = head.bars["suggest" if standing else "for_a_repeat"]
    for at in sorted(range(len(remarks)), key=lambda at: -scores[at]):
        if scores[at] >= bar and _may_suggest(remarks[at]):
            quote = quote_around(text, remarks, at, at)
            if not any(map(quote.overlaps, standing)):
                return (*readings, reading(quote, stands=False))
    return tuple(readings)


def probably_holds_a_rule(text: str, *, head: Head = HEAD) -> bool:
    return any(reading.stands or reading.score >= head.bars["hint"] for reading in rules_in(text, head=head))


def score_of(text: str) -> float:
    """That of its best sentence. A text without prose has the bar `no_prose`."""
    return max(_read(text).scores(HEAD), default=HEAD.bars["no_prose"])


def quoted_rule(saved: str, typed: str) -> RuleReading | None:
    """The person's whole sentences with their scope, if what a model `saved` quotes the message that they `typed`."""
    if (found := quotation_of(saved, typed)) is None:
        return None
    start, stop, message = found.start, found.stop, _read(typed)
    remarks = message.remarks
    touched = [at for at, one in enumerate(remarks) if one.sentence.start < stop and start < one.sentence.stop]
    stated = [at for at in touched if "asks" not in remarks[at].cues and not remarks[at].is_borrowed]
    if not stated or stated != touched or not all(remarks[at].sentence.is_whole for at in stated):
        return None
    quote = quote_around(typed, remarks, stated[0], stated[-1], 2 * LONGEST_QUOTE_BYTES)
    own_words = subject_of(" ".join(remarks[at].sentence.plain for at in stated))
    in_prose = any(remarks[at].sentence.has_own_words(start, stop) for at in stated)
    if not (quote.is_complete and own_words and in_prose and quote.start <= start and stop <= quote.stop):
        return None
    # A fact about the work often reuses the words of the order that led to it.
    cues = [remarks[at].cues for at in stated]
    if not found.is_exact and all(one.isdisjoint(OF_A_RULE) for one in cues):
        return None
    if any(map(is_for_this_task, cues)) or bans_what_is_wanted(saved, typed[quote.start : quote.stop]):
        return None
    scores = message.scores(HEAD)
    score = max(scores[at] for at in stated)
    return RuleReading(typed[quote.start : quote.stop], score, True, _everywhere(remarks, quote))


def with_repeats(score: float, sessions: int) -> float:
    """The score of what was said in so many sessions. The gain levels off, so that no count makes a rule of a chore."""
    return score + HEAD.bars["most_from_repeats"] * (1 - 1 / max(sessions, 1))


def features_of(text: str) -> Iterator[tuple[Remark, Features]]:
    """What the head weighs, for each sentence."""
    message = _read(text)
    return zip(message.remarks, message.features, strict=True)


def clear_cache() -> None:
    """Drop the texts that were read lately."""
    _cached_message.cache_clear()
    rule_subjects.clear_cache()


def _read(text: str) -> _Message:
    return _cached_message(text) if len(text) <= _LONGEST_CACHED_CHARS else _message(text)


def _message(text: str) -> _Message:
    remarks = remarks_in(text)
    insisting = sum(bool(remark.cues & _INSISTS) for remark in remarks)
    of_the_message = {"prior": 1, "sentences": math.log(len(remarks) or 1), "document": reads_as_a_document(remarks)}
    features = [
        {cue: 1 for cue in _WEIGHED_CUES if cue in remark.cues}
        | of_the_message
        | {
            "plainly_stated": is_plain,
            "worded_as_a_rule": not remark.cues.isdisjoint(OF_A_RULE),
            "borrowed": remark.is_borrowed,
            "insists_elsewhere": insisting > bool(remark.cues & _INSISTS),
            "few_words": len(remark.sentence.plain.encode(errors="replace")) < 20,
        }
        for remark, is_plain in zip(remarks, plainly_stated(remarks), strict=True)
    ]
    return _Message(remarks, features)


_cached_message = lru_cache(maxsize=32)(_message)


def _may_suggest(remark: Remark) -> bool:
    is_worded_so = not remark.cues.isdisjoint((*OF_A_RULE, "code_style", "makes_sure"))
    may_last = not (remark.is_borrowed or is_for_this_task(remark.cues))
    return is_worded_so and may_last and bool(subject_of(remark.sentence.plain))


def _standing_quotes(text: str, remarks: Sequence[Remark], plain: Sequence[int]) -> list[Quote]:
    """Rules that need the same lead-in or exception are quoted together."""
    quotes: list[Quote] = []
    for at in plain:
        quote = quote_around(text, remarks, at, at)
        if shared := [earlier for earlier in quotes if earlier.overlaps(quote)]:
            numbers = [number for one in (*shared, quote) for number in one.remarks]
            quote = quote_around(text, remarks, min(numbers), max(numbers)) if quote.is_complete else quote
        if _can_stand(remarks, quote):
            quotes = [*(earlier for earlier in quotes if not earlier.overlaps(quote)), quote]
    return quotes


def _can_stand(remarks: Sequence[Remark], quote: Quote) -> bool:
    quoted = [remarks[at] for at in quote.remarks]
    limited = any(one.is_borrowed or is_for_this_task(one.cues) for one in quoted)
    return quote.is_complete and not limited


def _everywhere(remarks: Sequence[Remark], quote: Quote) -> bool:
    lead_in = remarks[quote.remarks[0]].lead_in
    said = [remarks[at].cues for at in (*quote.remarks, *(() if lead_in is None else (lead_in,)))]
    return any("everywhere" in cues for cues in said) and not any(cues & _LOCAL for cues in said)
