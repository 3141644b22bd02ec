"""Read a question about a workspace: its words in both languages, and the names that it may be asking for."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from recalld.language import glossary, word_lists
from recalld.language.identifiers import NAME, is_code_shaped, name_parts
from recalld.language.prompts import word_to_define
from recalld.language.terms import index_terms, query_terms

_ASKING = frozenset(index_terms(" ".join(word_lists.words("asking"))))
_ASKING_WEIGHT = 0.2
_UNTRANSLATED_WEIGHT = 0.25
_MOST_CONCEPTS, _MOST_NAMES = 96, 24
_NAME = re.compile(NAME)
_LATIN_WORD = re.compile(r"[a-z0-9_'-]+")
_QUOTES = "`'\"“”‘’「」"


class Concept(NamedTuple):
    """One word of a question, with the terms that may stand for it."""

    terms: tuple[str, ...]
    weight: float


class AskedName(NamedTuple):
    """A word of a question that could be a name."""

    word: str
    parts: list[str]
    terms: list[str]
    weight: float
    marked: float
    """1 if it is written as code or quoted, a half if it has capitals that its place does not explain, else 0."""
    to_define: bool
    """Whether the question asks where it is defined."""


def readings(question: str) -> list[list[Concept]]:
    """Its words as typed, and then with the glossary's words in the other language, if it has any."""
    typed = list(_concepts(question))
    if all(concept.terms[0].isascii() for concept in typed):
        other = [Concept((*one.terms, *glossary.chinese_terms(one.terms[0])), one.weight) for one in typed]
    else:
        other = list(dict.fromkeys(_in_english(question)))
    return [reading[:_MOST_CONCEPTS] for reading in ([typed] if other == typed else [typed, other])]


def asked_names(question: str) -> list[AskedName]:
    text, names = unicodedata.normalize("NFKC", question), {}
    subject = word_to_define(text)
    for found in _NAME.finditer(text):
        word, before, after = found[0], text[: found.start()].rstrip(" "), text[found.end() : found.end() + 1]
        quoted = bool(before and after) and before[-1] in _QUOTES and after in _QUOTES
        capitals = word[1:] != word[1:].lower() or (word[0].isupper() and before[-1:] not in ".?!:" and len(word) > 1)
        marked = 1 if is_code_shaped(word) or quoted or after == "(" else capitals / 2
        terms = index_terms(word)
        names[word] = AskedName(
            word, name_parts(word), terms, _weight(terms) if marked < 1 else 1, marked, word == subject
        )
    return sorted(names.values(), key=lambda name: (-name.marked, -name.weight))[:_MOST_NAMES]


def word_pairs(question: str) -> list[str]:
    """Each word with the next, by which a pasted message is known."""
    return [" ".join(pair) for pair in pairwise(_LATIN_WORD.findall(question.lower())[:_MOST_CONCEPTS])]


def _concepts(text: str) -> Iterator[Concept]:
    return (Concept((term,), weight * _weight([term])) for term, weight in query_terms(text).items())


def _in_english(question: str) -> Iterator[Concept]:
    for piece, english in glossary.chinese_words(question):
        if english:
            yield Concept(tuple(english), _weight(english[:1]))
        else:
            for one in _concepts(piece):
                yield one if one.terms[0].isascii() else Concept(one.terms, one.weight * _UNTRANSLATED_WEIGHT)


def _weight(terms: list[str]) -> float:
    return _ASKING_WEIGHT if _ASKING.issuperset(terms) else 1
