"""What a query asks for: its terms, and the dates and the speaker that it names."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from recalld.language import prompts
from recalld.language.dates import Period, periods_in
from recalld.language.passages import sentences
from recalld.language.rarity import rarity
from recalld.language.terms import is_cjk, query_terms
from recalld.memory.types import Match, Query
from recalld.ranking.scorer import SCORER, WORTH_INJECTING
from recalld.search.encoder import Floats

_BARS = SCORER["rank"].bars
_MOST_TERMS = 46
_TERMS_TO_COVER = 16
_FOLLOW_UP_BYTES = 80
_BORROWED_CHARS = 300
_LONG_PROMPT_BYTES = 160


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
        periods,
        looks_back,
        looks_back and subject_words <= _BARS["words_of_no_subject"],
        named[0] if len(named) == 1 else None,
        is_cjk(text),
    )


def in_any_wording(query: Query, find: Callable[[Query], list[Match]]) -> list[Match]:
    """A query's matches. A prompt that nothing fits is tried in other wordings, which need more proof."""
    found = find(query)
    if query.for_block and not any(match.relevance >= WORTH_INJECTING for match in found):
        for wording in _other_wordings(query.text, query.background):
            others = find(replace(query, text=wording))
            if any(match.relevance >= SCORER["inject"].bars["in_other_wording"] for match in others):
                return others
    return found


def _other_wordings(prompt: str, previous_turn: str) -> Iterator[str]:
    size = len(prompt.encode())
    if previous_turn and size <= _FOLLOW_UP_BYTES and (prompts.refers_back(prompt) or len(query_terms(prompt)) <= 1):
        yield f"{previous_turn.partition(chr(10))[0][:_BORROWED_CHARS]} {prompt}"
    elif size >= _LONG_PROMPT_BYTES and len(parts := sentences(prompt)) > 1:
        yield from (parts[-1], parts[0])  # A long prompt tends to end, or else to open, with what it asks.
