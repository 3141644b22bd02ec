"""Turn text into index terms. Stored text and queries go through the same steps, and neither is syntax."""

import threading
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise

import regex
import Stemmer

from recalld.language import word_lists

STOP_WORDS = frozenset(word_lists.words("stop"))
# Raise this when the terms of a text change, stop words included, so that keyword indexes are rebuilt.
VERSION = 1

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_WORD = rf"[[\p{{L}}\p{{N}}\p{{M}}]--[{_UNSPACED}]]++"
_TOKEN = regex.compile(
    rf"(?P<run>[{_UNSPACED}]++)|(?P<name>\b[a-zA-Z](?:\+\+|#)(?![a-zA-Z]))|{_WORD}(?:[-_./:@'’]++{_WORD})*+",
    regex.V1,
)
_WORDS = regex.compile(rf"{_WORD}(?:['’]{_WORD})*+", regex.V1)
_HUMPS = regex.compile(r"(?<=\p{Ll})(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll}{2})|(?<=\p{L}{3})(?=\d)")
_ACCENTS = regex.compile(r"[\u0300-\u036f\u0591-\u05c7\u064b-\u0652]")
# Normalising sorts a run of marks in quadratic time. No script stacks more than 30 (Unicode's stream-safe limit).
_PILED_MARKS = regex.compile(r"([\p{M}\uff9e\uff9f]{30})[\p{M}\uff9e\uff9f]++")
_HAN = regex.compile(r"\p{Han}")
_CJK = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}]")
_NAME = regex.compile(r"\b[A-Z][a-z]\w+", regex.ASCII)
_UNFOLDED = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe", "’": "'"})
_LONGEST_TERM = 64
_LONGEST_CACHED = 16
_CHARACTER_WEIGHT = 0.3
_JOINT_WEIGHT = 0.15
_stemmers = threading.local()


def index_terms(text: str) -> list[str]:
    """No term spans white space, so most text can be looked up a word at a time."""
    found: list[str] = []
    for piece in text.split():
        found += _cached_piece_terms(piece) if len(piece) <= _LONGEST_CACHED else _piece_terms(piece)
    return found


def _piece_terms(piece: str) -> tuple[str, ...]:
    return tuple(term for term, _weight in _weighted_terms(piece))


_cached_piece_terms = lru_cache(maxsize=30_000)(_piece_terms)


def query_terms(text: str) -> dict[str, float]:
    """Each distinct term, with how much of a word it stands for."""
    weights: dict[str, float] = {}
    for term, weight in _weighted_terms(text):
        weights[term] = max(weight, weights.get(term, 0))
    return weights


def has_words(text: str) -> bool:
    return any(map(str.isalnum, text))


def names(text: str) -> frozenset[str]:
    """The terms of its capitalised words."""
    return frozenset(index_terms(" ".join(_NAME.findall(text))))


def is_cjk(text: str) -> bool:
    """Whether over a tenth of it is Chinese, Japanese or Korean. The rest may well be code and names."""
    return not text.isascii() and len(_CJK.findall(text)) > len(text) / 10


def _weighted_terms(text: str) -> Iterator[tuple[str, float]]:
    if not text.isascii():
        text = unicodedata.normalize("NFKC", _PILED_MARKS.sub(r"\1", text))
    for token in _TOKEN.finditer(text):
        if token.lastgroup == "run":
            yield from _run_terms(token[0])
        elif token.lastgroup == "name":
            yield token[0].lower(), 1
        elif len(token[0]) <= _LONGEST_TERM:
            yield from _cached_word_terms(token[0])
        else:
            yield from _word_terms(token[0])


def _run_terms(run: str) -> Iterator[tuple[str, float]]:
    """Scripts without spaces give overlapping pairs. A Han character is often a word by itself too."""
    for first, second in pairwise(run):
        if (pair := first + second) not in STOP_WORDS:
            joint = first in STOP_WORDS or second in STOP_WORDS
            yield pair, _JOINT_WEIGHT if joint else 1
    for character in run:
        if (len(run) == 1 or _HAN.match(character)) and character not in STOP_WORDS:
            yield character, 1 if len(run) == 1 else _CHARACTER_WEIGHT


def _word_terms(token: str) -> tuple[tuple[str, float], ...]:
    """An identifier or a path counts by its parts, and as a whole however its parts were joined."""
    words = _WORDS.findall(token)
    parts = [_fold(part) for word in words for part in _HUMPS.split(word)]
    terms = [_stem(part) for part in parts if part not in STOP_WORDS]
    if len(parts) > 1:
        humped = [_fold(word) for word in words if len(words) > 1 and _HUMPS.search(word)]
        joint = "." if token[0].isdigit() else ""  # Version 1.12 is not version 11.2.
        terms += map(_stem, [*humped, joint.join(parts)])
    return tuple((term[:_LONGEST_TERM], 1) for term in terms if term)


# Source code has many distinct pieces around few words, and is a third quicker with this second cache.
_cached_word_terms = lru_cache(maxsize=10_000)(_word_terms)


def _fold(word: str) -> str:
    if word.isascii():
        return word.lower()
    bare = _ACCENTS.sub("", unicodedata.normalize("NFD", word.casefold()))
    return unicodedata.normalize("NFC", bare).translate(_UNFOLDED)


def _stem(word: str) -> str:
    language = "russian" if "а" <= word[:1] <= "я" else "english"
    if not hasattr(_stemmers, language):  # A stemmer must stay on one thread.
        setattr(_stemmers, language, Stemmer.Stemmer(language, 0))
    return str(getattr(_stemmers, language).stemWord(word[:_LONGEST_TERM]))
