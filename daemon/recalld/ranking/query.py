"""What a query asks for: its terms, and the dates and the speaker that it names."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from recalld.language import prompts
from recalld.language.dates import Period, periods_in
from recalld.language.rarity import rarity
from recalld.language.terms import is_cjk, query_terms
from recalld.ranking.scorer import SCORER
from recalld.search.encoder import Floats

_BARS = SCORER["rank"].bars
_MOST_TERMS = 46
_TERMS_TO_COVER = 16
_HEAD_BYTES, _TAIL_BYTES = 150, 80


class TermCounts(Protocol):
    """How many texts a collection has, and how many of them hold a term."""

    size: int

    def frequency(self, term: str) -> int: ...


@dataclass(frozen=True)
class ParsedQuery:
    """A query's terms, each with its share of the whole, and what else its wording shows."""

    terms: list[str]
    """Those that some memory holds."""
    shares: Floats
    """How much of the query each of them covers. The rest of it is words that no memory holds."""
    amounts: dict[str, float]
    """All of its own terms, with how much of a word each stands for."""
    matched_amounts: dict[str, float]
    """The same for those that some memory holds, and for their synonyms."""
    seeks_an_answer: bool
    """It is worded as a question, with or without the mark."""
    periods: list[Period]
    looks_back: bool
    """It is worded in the past, so its periods are what it asks about."""
    about_dates_alone: bool
    """It names hardly any subject besides, as "what did we do on Monday?" does."""
    speaker: str | None
    is_cjk: bool

    def covered_by(self, held: NDArray[np.bool_]) -> Floats:
        """For each row of flags, one a term, its share of the query."""
        # Not `@`: OpenBLAS reads stale memory beside a matrix of five columns, and NumPy then warns of a NaN.
        shares: Floats = np.vecdot(held, self.shares)
        return shares


def parse(
    text: str, today: date, speakers: Sequence[str], synonyms: Mapping[str, float], counts: TermCounts
) -> ParsedQuery:
    periods, undated = periods_in(text, today)
    amounts = query_terms(undated)
    subject_words = sum(amounts.values())
    if periods:
        amounts = {term: amount * _BARS["date_word"] for term, amount in query_terms(text).items()} | amounts
    looks_back = bool(periods) and prompts.looks_back(text)
    # "I need the port today" says when the work is, and nothing of when the answer was given.
    periods = [period for period in periods if looks_back or period.last < today]
    named = [name for name in speakers if (parts := query_terms(name).keys()) and parts <= amounts.keys()]
    for term in {term for name in named for term in query_terms(name)}:
        amounts[term] *= _BARS["speaker_word"]  # People seldom say their own name.
    worth = {
        term: amount * rarity(counts.frequency(term), counts.size) ** _BARS["rarity_power"]
        for term, amount in {**synonyms, **amounts}.items()
    }
    # No memory covers the whole of a long prompt, so only so much of it counts as the whole.
    whole = sum(sorted((worth[term] for term in amounts), reverse=True)[:_TERMS_TO_COVER]) or 1
    terms = sorted(filter(counts.frequency, worth), key=lambda term: -worth[term])[:_MOST_TERMS]
    return ParsedQuery(
        terms,
        np.array([worth[term] / whole for term in terms], np.float32),
        amounts,
        {term: amount for term, amount in {**synonyms, **amounts}.items() if counts.frequency(term)},
        prompts.seeks_an_answer(text),
        periods,
        looks_back,
        looks_back and subject_words <= _BARS["words_of_no_subject"],
        named[0] if len(named) == 1 else None,
        is_cjk(text),
    )


def to_encode(text: str) -> str:
    """A long prompt tends to open or to end with what it asks, and has its paste between."""
    encoded = text.encode()
    if len(encoded) <= _HEAD_BYTES + _TAIL_BYTES:
        return text
    return (encoded[:_HEAD_BYTES] + b" " + encoded[-_TAIL_BYTES:]).decode(errors="ignore")
