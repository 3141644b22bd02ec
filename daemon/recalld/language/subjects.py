"""Tell when two like sentences are about different things: staging's database, and production's."""

import re
from collections.abc import Iterable, Set
from itertools import pairwise

from recalld.language import word_lists
from recalld.language.change import Wording, first_change
from recalld.language.terms import index_terms
from recalld.language.wording import abbreviates

Subject = frozenset[str]
"""The terms of what a clause is about. Chinese counts by its characters."""

_IDLE_WORDS = word_lists.words("beside_a_subject")
_IDLE = re.compile("|".join(rf"\b{word}\b" if word.isascii() else word for word in _IDLE_WORDS), re.ASCII)
_CHANGES_ITS_OBJECT = re.compile(word_lists.pattern("changes_its_object"), re.ASCII)
_ENDS_AN_OBJECT = re.compile(word_lists.pattern("ends_an_object"), re.ASCII)
_ENDS_A_SUBJECT = re.compile(word_lists.pattern("ends_a_subject"), re.ASCII)
_COUNTERPARTS = [
    [[frozenset(index_terms(name)) for name in thing.split("/")] for thing in row.split(",")]
    for row in word_lists.words("counterparts")
]
_COUNTERPART_TERMS = frozenset(term for row in _COUNTERPARTS for names in row for name in names for term in name)
_WORD = re.compile(r"[a-z]++|[^a-z\s]")
_MOST_WORDS = 5


def subject_of(clause: str) -> Subject:
    """The "staging database" of "we moved the staging database to 6543". Empty if it is "it", or cannot be told."""
    if (verb := _CHANGES_ITS_OBJECT.search(clause)) and not named_in(clause[: verb.start()]):
        start, ends = verb.end(), [_ENDS_AN_OBJECT.search(clause, verb.end())]
    else:
        change = first_change(clause)  # One that ends the clause, as "instead" may, comes after its value.
        start, ends = (
            0,
            [_ENDS_A_SUBJECT.search(clause), change if change and named_in(clause[change.end() :]) else None],
        )
    subject = named_in(clause[start : min((end.start() for end in ends if end), default=0)])
    return subject if words_in(subject) <= _MOST_WORDS else frozenset()


def words_in(terms: Iterable[str]) -> float:
    return sum(1 if term.isascii() else 0.5 for term in terms)


def lacking(subject: Iterable[str], terms: Set[str]) -> Subject:
    """Those of a subject's terms that are not among `terms`, in full or for short."""
    return frozenset(term for term in subject if term not in terms and not _has_another_spelling(term, terms))


def swaps_a_qualifier(old: Wording, new: Wording, asked: Set[str]) -> bool:
    """Whether `new` says "browser tests" and never "unit", where `old` and the query say "unit tests"."""
    meant = [(word, head) for word, head in _compounds(old) if {word, head} <= asked]
    heads = {head for word, head in meant if lacking([word], new.terms)}
    return bool(heads) and any(head in heads and lacking([word], old.terms | asked) for word, head in _compounds(new))


def _compounds(wording: Wording) -> list[tuple[str, str]]:
    """The terms of each two words of substance that stand side by side."""
    return [pair for pair in pairwise(map(_term_in_a_compound, _WORD.findall(wording.lowered))) if all(pair)]


def _term_in_a_compound(word: str) -> str:
    is_adverb = word.endswith("ly")
    return "" if len(word) == 1 or is_adverb or first_change(word) else "".join(named_in(word))


def names_a_counterpart(old: Set[str], new: Set[str], asked: Set[str]) -> bool:
    """Whether the query and the old text name one of a set such as frontend and backend, and the new one another."""
    for row in _COUNTERPARTS if _COUNTERPART_TERMS & asked & old else ():
        if meant := _among(row, asked) & _among(row, old):
            named = _among(row, new)
            if not named & meant and named - _among(row, old):
                return True
    return False


def _among(row: list[list[frozenset[str]]], terms: Set[str]) -> set[int]:
    return {at for at, names in enumerate(row) if any(name <= terms for name in names)}


def named_in(phrase: str) -> Subject:
    return frozenset(term for term in index_terms(_IDLE.sub(" ", phrase)) if term.isascii() or len(term) == 1)


def _has_another_spelling(term: str, terms: Set[str]) -> bool:
    """As "db" has in "database", and "config" in "configuration"."""
    for other in terms if term.isascii() and term.isalpha() else ():
        short, long = sorted((term, other), key=len)
        if other.isalpha() and (abbreviates(short, long) if len(short) == 2 else long.startswith(short) and short[1:]):
            return True
    return False
