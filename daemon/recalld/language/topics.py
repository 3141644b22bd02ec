"""Name what a clause is about, with one term for each thing however it is spelled, and know which things are rivals."""

from collections.abc import Container, Iterable, Iterator
from typing import NamedTuple

import regex

from recalld.language import word_lists
from recalld.language.terms import STOP_WORDS, index_terms


class Topic(NamedTuple):
    """A word of substance, a number or one Chinese character, by its range in a clause."""

    term: str
    start: int
    stop: int
    is_name: bool


class Rivals(NamedTuple):
    """Things of which one is chosen."""

    members: frozenset[str]
    job: frozenset[str]
    """The terms for what they do, which a text about one of them need not spell out."""
    are_tools: bool
    """A tool implies its subject. A value, such as "English", says nothing without one."""


def _stem(word: str) -> str:
    return "".join(index_terms(word)[-1:]) if word.isalpha() else word


def _stems(listed: str) -> tuple[str, ...]:
    return tuple(map(_stem, listed.split(",")))


def _rivals(name: str, are_tools: bool) -> list[Rivals]:
    rows = (row.split("=") for row in word_lists.words(name))
    return [Rivals(frozenset(_stems(members)), frozenset(_stems(job)), are_tools) for members, job in rows]


_IDLE = STOP_WORDS.union(word_lists.words("no_subject"))
_IDLE_STEMS = frozenset(_stem(word) for word in word_lists.words("no_subject") if not word.endswith(("ed", "ing")))
_SAME = {spelling: _stems(terms) for spelling, terms in word_lists.table("same_thing").items()}
_SAME_BY_STEM = {_stem(spelling): terms for spelling, terms in _SAME.items() if spelling.isascii()}
_GENERAL = frozenset(map(_stem, word_lists.words("general_nouns")))
SUBJECT_NOUNS = frozenset(map(_stem, word_lists.words("subject_nouns")))
_RIVALS = [*_rivals("rival_tools", True), *_rivals("rival_values", False)]
_RIVALS_OF = {
    term: tuple(one for one in _RIVALS if term in one.members) for rivals in _RIVALS for term in rivals.members
}
_PHRASES = [spelling.replace(" ", "[ _-]") for spelling in _SAME if " " in spelling]
_TOKEN = regex.compile(
    rf"(?P<listed>\b(?:{'|'.join(_PHRASES)})\b|\L<unspaced>|[\u4e00-\u9fff])"
    r"|v?(?P<number>\d++(?:[.:]\d++)*+)(?:[a-z]{1,3}\b|(?![\w/]|-\d))"
    r"|(?P<identifier>(?:--|[.~/#@]++)\w[\w./-]*(?<![.])|[\w-]+(?:[_./:@]+[\w-]+)+/?|\w+/|[a-z-]+\d[\w-]*)"
    r"|[a-z]++(?:'[a-z]++)?",
    regex.ASCII | regex.IGNORECASE,
    unspaced=[word for word in (*_SAME, *_IDLE) if not word.isascii()],
)


def topics_in(clause: str, literals: Container[str]) -> Iterator[Topic]:
    """A word among `literals`, or an English one among Chinese, is a name even if it is as common as "any"."""
    among_chinese = not clause.isascii()
    for token in _TOKEN.finditer(clause):
        word = token[0]
        capitalised = word[1:] != word[1:].lower() or (word[0].isupper() and token.start() > 1)
        literal = word in literals or (among_chinese and word.isascii())
        is_name = token.lastgroup == "identifier" or capitalised or literal
        for term in _terms(token) or ((word.lower(),) if literal else ()):
            yield Topic(term, *token.span(), not token["number"] and (is_name or term in _RIVALS_OF))


def _terms(token: regex.Match[str]) -> tuple[str, ...]:
    word = token[0].lower()
    if token["number"]:
        return (token["number"],)
    if same := _SAME.get(word.replace("-", " ").replace("_", " ")):
        return same
    if word in _IDLE:
        return ()
    if token.lastgroup:
        return (word.strip("/"),)
    stem = _stem(word.partition("'")[0])
    return () if not stem or stem in _IDLE_STEMS else _SAME_BY_STEM.get(stem, (stem,))


def rivals_of(term: str) -> tuple[Rivals, ...]:
    return _RIVALS_OF.get(term, ())


def weight(terms: Iterable[str]) -> float:
    """How many words they come to. A Chinese character is half of one, and so is a noun as general as "file"."""
    return sum(0.5 if term in _GENERAL or not term.isascii() else 1 for term in terms)


def specific(terms: frozenset[str]) -> frozenset[str]:
    return terms - _GENERAL
