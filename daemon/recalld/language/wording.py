"""Tell when two texts are the same, and find the figures and negations in one."""

import re
import unicodedata
from collections.abc import Iterator

import regex

from recalld.language import word_lists
from recalld.language.figures import figures_in
from recalld.language.terms import STOP_WORDS

_NEGATION = re.compile(word_lists.pattern("negation") + "|!=", re.ASCII)
_LITERAL = r"""```.*?```|``[^`]++``|`[^`]++`|"[^"\n]*+"|“[^“”]*+”|(?<!\w)'[^'\n]*+'(?!\w)"""
_PIECE = regex.compile(rf"\n[ \t]*+|[，。！？；：]|(?:{_LITERAL}|[^\s，。！？；：])++", regex.DOTALL)
_BLANK_LINES = regex.compile(r"\n(?:[ \t\r]*+\n)++")
_QUOTES_OR_SLASHES = regex.compile(r"""[`"“/\\]""")
_BESIDE_HAN = regex.compile(r"(?<=\p{Han})(?=[\p{L}\p{N}])|(?<=[\p{L}\p{N}])(?=\p{Han})")
# Only after a word: the dots of `git add .` and `./...` are arguments, and `:q!` is not `:q`.
_CLOSING_MARK = regex.compile(r"""(?<=[\w)\]`"”'%])[.,?;:]$|(?<=[\w)`"”%])(?=!++$)(?<=^[\w`"“(].*)!++""", regex.S)
_ASCII_MARKS = dict(zip("，。！？；：", ",.!?;:", strict=True))
_ORDINARY = regex.compile(r"\p{Lu}?\p{Ll}*+(?:['’]\p{Ll}++)?")
_STRESSED = frozenset(word_lists.words("stressed"))
_CONSTANTS = frozenset("true false none null nil".split())
_NAMING = frozenset(word_lists.words("naming"))


def plain_form(text: str) -> str:
    """Equal for texts that differ only in spacing, sentence punctuation and the case of ordinary words.

    Whatever could be part of a command, a name or a figure stays as it is, so in doubt two texts differ.
    """
    pieces = list(_pieces(text))
    names = not _NAMING.isdisjoint(word.lower() for word, _mark in pieces)
    plain = []
    for at, (word, mark) in enumerate(pieces):
        before, mark_before = pieces[at - 1] if at else ("", ".")
        after = pieces[at + 1][0] if at + 1 < len(pieces) else ""
        if word == "\n" and mark_before in (".", "!", "?"):
            continue
        opens = mark_before in (".", "!", "?") or before == "\n"
        ordinary = not word.islower() and _is_ordinary(word, "" if opens else before, names)
        plain.append((word.lower() if ordinary else word).replace("’", "'"))
        if mark and _mark_matters(word, mark, after):
            plain.append(f"\0{mark}")
    return " ".join(plain)


def _pieces(text: str) -> Iterator[tuple[str, str]]:
    """Each word, Chinese character, literal or line break with its indent, and the punctuation that closes it."""
    word = mark = ""
    for piece in _PIECE.findall(_BLANK_LINES.sub("\n", unicodedata.normalize("NFC", text).strip("\ufeff").strip())):
        if piece in _ASCII_MARKS and word and (not mark or mark == _ASCII_MARKS[piece]):
            mark = _ASCII_MARKS[piece]
            continue
        if word:
            yield word, mark
        closing = None if piece[-1].isalnum() else _CLOSING_MARK.search(piece)
        word, mark = (piece[: closing.start()], closing[0][0]) if closing else (piece, "")
        if not (word.isascii() or _QUOTES_OR_SLASHES.search(word)):
            *others, word = _BESIDE_HAN.split(word)
            yield from ((other, "") for other in others)
    if word:
        yield word, mark


def _is_ordinary(word: str, before: str, names: bool) -> bool:
    """Whether its case says nothing. `before` is empty at a sentence's start; `names` if the text names something."""
    lowered = word.lower()
    if before and not before.replace("'", "").isalpha():  # A unit after its figure, or a value after its flag.
        return lowered in _STRESSED
    if not _ORDINARY.fullmatch(word):
        return lowered in _STRESSED
    if not before:
        return True
    if lowered in _CONSTANTS:
        return False
    if lowered in STOP_WORDS:
        return lowered != "a"
    return len(word) > 2 and not names


def _mark_matters(word: str, mark: str, after: str) -> bool:
    """As in "No, deploy it", "三，四" and "println! here"."""
    if mark in "?;:":
        return True
    if not after:
        return False
    between_figures = word[-1].isnumeric() and after[0].isnumeric()
    return between_figures or bool(_NEGATION.search(_folded(word))) or (mark == "!" and after[0].islower())


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).lower().replace("’", "'")


def figures(text: str) -> tuple[str, ...]:
    """Its numbers, in digits or in words, and its weekdays, in order."""
    return tuple(figure.spelled for figure in figures_in(_folded(text)))


def negations(text: str) -> int:
    return len(_NEGATION.findall(_folded(text)))


def abbreviates(one: str, other: str) -> bool:
    """As "db" does "database", either way round."""
    short, long = sorted((one, other), key=len)
    letters = iter(long)
    return short[0] == long[0] and all(letter in letters for letter in short)
