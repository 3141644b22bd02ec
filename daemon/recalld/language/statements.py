"""Read a text as statements: the words of substance in each sentence, and which of them it denies."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import regex

from recalld.language import word_lists
from recalld.language.figures import in_digits
from recalld.language.terms import STOP_WORDS, index_terms

WordKind = Literal["figure", "name", "word", "character", "relation"]

_FRAMING = frozenset(index_terms(" ".join(word_lists.words("framing"))))
_UNSPACED_FRAMING = regex.compile(word_lists.pattern("framing"))
_RELATIONS = frozenset([*word_lists.words("relations"), "<", ">", "<=", ">="])
_SAYS_NOTHING = re.compile(word_lists.WORD_START + word_lists.pattern("says_nothing"), re.IGNORECASE | re.ASCII)
_MARKS = re.compile(r"[`*]|,(?<=\d,)(?=\d{3}(?!\d))")
_LIST_NUMBER = regex.compile(r"^[ \t]*+\d{1,3}[.)、] ", regex.MULTILINE)
_SENTENCE = regex.compile(r"(?:[^.!?。\n]|[.!?](?=[\w./-]))++[.!?。]*+")
_QUESTION = regex.compile(rf"(?:\?|{word_lists.pattern('question_particle')})[.!?。]*+\s*+$")
_CLAUSE = regex.compile(rf"[,;()—]|:\s|{word_lists.pattern('conjunction')}", regex.IGNORECASE)
_LETTER = r"[\w--\p{Han}]"
_TOKEN = regex.compile(
    rf"(?<![\w--\p{{Han}}])(?:-(?=\d)|v(?=\d))?\d++(?:[.:]\d++)*+(?![-_]\p{{L}})|[<>]=?|\p{{Han}}"
    rf"|(?:(?<![\w--\p{{Han}}])[-./~$]{{1,3}})?{_LETTER}++(?:[-./:@']{_LETTER}++)*+[+#]*+",
    regex.V1,
)
_IDENTIFIER = regex.compile(r"[\d_\-./:@+#$~]|.\p{Lu}")
_PER_UNIT = regex.compile(r"(?<=\d ?\p{L}{0,12})/(?=\p{L}++(?![/.]\w))")
_DENIES_CLAUSE = regex.compile(word_lists.pattern("denies_its_clause"), regex.IGNORECASE)
_DENIES_THE_REST = regex.compile(word_lists.pattern("denies_what_follows"), regex.IGNORECASE)
_LEFT_BEHIND = regex.compile(word_lists.pattern("old_value"), regex.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Word:
    """A word of substance, or one Chinese character."""

    term: str
    kind: WordKind
    denied: bool
    before: str
    """The token before it in its clause, whether of substance or not."""
    after: str


@dataclass(frozen=True)
class Statement:
    """The words of substance in one sentence."""

    words: tuple[Word, ...]
    asks: bool = False

    @cached_property
    def content(self) -> dict[str, Word]:
        """By term, in order, without relations such as "before"."""
        return {word.term: word for word in self.words if word.kind != "relation"}

    @cached_property
    def stances(self) -> frozenset[tuple[str, bool]]:
        """Each term, with whether it is denied."""
        return frozenset((word.term, word.denied) for word in self.words)

    @cached_property
    def relations(self) -> frozenset[str]:
        return frozenset(word.term for word in self.words if word.kind == "relation")


def normalised(text: str) -> str:
    """With numbers in digits and weekdays in English, and without Markdown's marks or a "don't forget"."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).replace("’", "'")
    return in_digits(_SAYS_NOTHING.sub("", _MARKS.sub("", text)))


def statements(text: str) -> list[Statement]:
    found = (
        Statement(tuple(word for clause in _CLAUSE.split(one) for word in _words(clause)), bool(_QUESTION.search(one)))
        for one in _SENTENCE.findall(_PER_UNIT.sub(" ", _LIST_NUMBER.sub("", normalised(text))))
    )
    return [statement for statement in found if statement.content]


def _words(clause: str) -> Iterator[Word]:
    denials = [found.span() for found in _LEFT_BEHIND.finditer(clause)]
    if rest := _DENIES_THE_REST.search(clause):
        denials.append((rest.start(), len(clause)))
    if _DENIES_CLAUSE.search(clause):
        denials = [(0, len(clause))]
    bare = clause
    for pattern in (_DENIES_CLAUSE, _DENIES_THE_REST, _UNSPACED_FRAMING):
        bare = pattern.sub(lambda found: " " * len(found[0]), bare)
    tokens = list(_TOKEN.finditer(clause if clause.isascii() else bare))
    spelled = ["", *(token[0].lower() for token in tokens), ""]
    for at, token in enumerate(tokens):
        if not bare[token.end() - 1].isspace() and (read := _read(token[0], at == 0, not clause.isascii())):
            denied = any(start <= token.start() < stop for start, stop in denials)
            yield Word(*read, denied, spelled[at], spelled[at + 2])


def _read(token: str, opens: bool, among_chinese: bool) -> tuple[str, WordKind] | None:
    lowered = token.lower()
    if lowered in _RELATIONS:
        return lowered, "relation"
    if lowered in STOP_WORDS:
        return None
    if token.lstrip("-v")[:1].isdigit() and token[-1].isdigit():
        return token.lstrip("v"), "figure"
    if len(token) == 1 and not token.isascii():
        return token, "character"
    if token.startswith("-"):
        return token, "name"
    word = lowered.removesuffix("'s")
    term = "".join(index_terms(word)[:1]) if word.isalpha() else word
    if not term or term in _FRAMING:
        return None
    return term, "name" if among_chinese or _IDENTIFIER.search(token) or (token[0].isupper() and not opens) else "word"
