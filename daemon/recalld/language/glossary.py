"""Words about software in Chinese and in English, as index terms of each other."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import pairwise

from recalld.language import word_lists
from recalld.language.terms import index_terms


def chinese_words(text: str) -> Iterator[tuple[str, list[str]]]:
    """The text in pieces, each with its English terms. What lies between the glossary's words has none."""
    for at, piece in enumerate(_words().split(text)):
        yield piece, _english()[piece] if at % 2 else []


def chinese_terms(english_term: str) -> list[str]:
    return _chinese().get(english_term, [])


@cache
def _english() -> dict[str, list[str]]:
    return {word: index_terms(english) for word, english in word_lists.table("glossary").items()}


@cache
def _words() -> re.Pattern[str]:
    return re.compile(f"({word_lists.any_of(_english())})")


@cache
def _chinese() -> dict[str, list[str]]:
    found: dict[str, list[str]] = defaultdict(list)
    for word, terms in _english().items():
        for term in terms:
            found[term] += map("".join, pairwise(word))
    return {term: list(dict.fromkeys(pairs)) for term, pairs in found.items()}
