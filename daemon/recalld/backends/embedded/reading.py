"""What a query asks for: its terms, and the dates and the speaker that it names."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np
from numpy.typing import NDArray

from recalld.backends.embedded.index.columns import WIDE_BYTES
from recalld.language import prompts
from recalld.language.dates import Period, periods_in
from recalld.language.passages import sentences
from recalld.language.terms import query_terms
from recalld.search.encoder import Floats
from recalld.search.keywords import Search

_MOST_TERMS = 46
_TERMS_TO_COVER = 16
_RARITY_POWER = 1.3
_UNSEEN_MEMORIES = 20
_DATE_WORD_WEIGHT = 0.3
_SPEAKER_WORD_WEIGHT = 0.1
_WORDS_OF_NO_SUBJECT = 2.5
_FOLLOW_UP_BYTES = 80
_BORROWED_CHARS = 300
_LONG_PROMPT_BYTES = 160


@dataclass(frozen=True)
class ParsedQuery:
    terms: list[str]
    """Those that some memory holds."""
    shares: Floats
    """How much of the query each of them covers. The rest of it is words that no memory holds."""
    periods: list[Period]
    looks_back: bool
    """It is worded in the past, so its periods are what it asks about."""
    about_dates_alone: bool
    """It names hardly any subject besides, as "what did we do on Monday?" does."""
    speaker: str | None
    wide: bool

    def covered_by(self, held: NDArray[np.bool_]) -> Floats:
        """For each row of flags, one a term, its share of the query."""
        # Not `@`: OpenBLAS reads stale memory beside a matrix of five columns, and NumPy then warns of a NaN.
        shares: Floats = np.vecdot(held, self.shares)
        return shares


def read(
    text: str,
    today: date,
    speakers: Sequence[str],
    synonyms: Mapping[str, float],
    search: Search,
) -> ParsedQuery:
    periods, undated = periods_in(text, today)
    weights = query_terms(undated)
    subject_words = sum(weights.values())
    if periods:
        weights = {term: weight * _DATE_WORD_WEIGHT for term, weight in query_terms(text).items()} | weights
    looks_back = bool(periods and prompts.looks_back(text))
    # "I need the port today" says when the work is, and nothing of when the answer was given.
    periods = [period for period in periods if looks_back or period.last < today]
    named = [name for name in speakers if (parts := query_terms(name).keys()) and parts <= weights.keys()]
    for term in {term for name in named for term in query_terms(name)}:
        weights[term] *= _SPEAKER_WORD_WEIGHT  # People seldom say their own name.
    worth = {term: weight * rarity(search, term) ** _RARITY_POWER for term, weight in {**synonyms, **weights}.items()}
    # No memory covers the whole of a long prompt, so only so much of it counts as the whole.
    whole = sum(sorted((worth[term] for term in weights), reverse=True)[:_TERMS_TO_COVER]) or 1
    terms = sorted(filter(search.frequency, worth), key=lambda term: -worth[term])[:_MOST_TERMS]
    return ParsedQuery(
        terms,
        np.array([worth[term] / whole for term in terms], np.float32),
        periods,
        looks_back,
        looks_back and subject_words <= _WORDS_OF_NO_SUBJECT,
        named[0] if len(named) == 1 else None,
        len(text.encode()) > WIDE_BYTES * len(text),
    )


def rarity(search: Search, term: str) -> float:
    """A small store says little about which words are common, so it counts as part of a larger one."""
    return math.log((search.size + _UNSEEN_MEMORIES) / (max(search.frequency(term), 1) + 0.5))


def other_wordings(prompt: str, previous_turn: str) -> Iterator[str]:
    """What to try when nothing fits a prompt as it stands."""
    size = len(prompt.encode())
    if previous_turn and size <= _FOLLOW_UP_BYTES and (prompts.refers_back(prompt) or len(query_terms(prompt)) <= 1):
        yield f"{previous_turn.partition(chr(10))[0][:_BORROWED_CHARS]} {prompt}"
    elif size >= _LONG_PROMPT_BYTES and len(parts := sentences(prompt)) > 1:
        yield from (parts[-1], parts[0])  # A long prompt tends to end, or else to open, with what it asks.
