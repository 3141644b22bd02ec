"""The word lists of all languages, joined. `words/` has files for each, and `words/en.toml` explains them."""

import re
import tomllib
import zlib
from collections.abc import Iterable, Sequence
from functools import cached_property
from importlib.resources import files
from typing import Any

_FILES = sorted((file for file in (files(__package__) / "words").iterdir() if file.name.endswith(".toml")), key=str)
_LANGUAGES = [tomllib.loads(file.read_text("utf-8-sig")) for file in _FILES]
# From Thai on, less the punctuation, symbols and emoji that English text has too.
_UNSPACED = re.compile("[\u0e00-\u1dff\u2e80-\ud7ff\uf900-\ufaff\U00020000-\U0003ffff]")

WORD_START = r"(?<![a-z](?=[a-z]))(?=[^ -,:-@])"
"""Before a long pattern, it spares the search most positions: inside a word, or at a space or a mark."""


def words(name: str) -> list[str]:
    return [word.replace("_", " ") for text, _ in _entries("words", name) for word in text.split()]


def table(name: str) -> dict[str, str]:
    rows = (row.split("=") for text, _ in _entries("tables", name) for row in text.split())
    return {word.replace("_", " "): value for spellings, value in rows for word in spellings.split(",")}


def examples(name: str) -> list[str]:
    return [line.strip() for text, _ in _entries("examples", name) for line in text.strip().splitlines()]


def pattern(name: str) -> str:
    """A regular expression, in a group that captures nothing."""
    return _joined([text for text, _ in _entries("patterns", name)])


def marker(name: str, *, spaced_only: bool = False) -> str:
    """A regular expression for lower-cased text, which matches whole words where a language has spaces."""
    alternatives = []
    for text, language in _entries("markers", name):
        text, letter = text.replace("CLAUSE", language.get("clause", "^")), language.get("letter")
        if letter or not spaced_only:
            alternatives.append(f"(?<!{letter})(?:{text})(?!{letter})" if letter else text)
    return _joined(alternatives or ["(?!)"])


class Markers:
    """Some markers, compiled. Text in spaced scripts alone skips the others' markers, which saves a third."""

    def __init__(self, names: Sequence[str]) -> None:
        self._spaced = {name: re.compile(marker(name, spaced_only=True)) for name in names}

    def patterns_for(self, text: str) -> dict[str, re.Pattern[str]]:
        return self._spaced if text.isascii() or not _UNSPACED.search(text) else self._all

    @cached_property
    def _all(self) -> dict[str, re.Pattern[str]]:
        return {name: re.compile(marker(name)) for name in self._spaced}


def any_of(listed: Iterable[str]) -> str:
    """A regular expression for the longest of these words that fits. One in ASCII must end a word."""
    ordered = sorted(listed, key=len, reverse=True)
    initials = "".join(sorted({word[0] for word in ordered}))
    return f"(?=[{initials}])(?:" + "|".join(rf"{word}\b" if word.isascii() else word for word in ordered) + ")"


def version_of(*sources: object) -> int:
    """A number that changes with any of these, for data that is derived from them."""
    return zlib.crc32(repr(sources).encode())


def _entries(section: str, name: str) -> list[tuple[str, dict[str, Any]]]:
    if found := [(language[section][name], language) for language in _LANGUAGES if name in language.get(section, {})]:
        return found
    raise KeyError(f"No word list has `{name}` under [{section}].")


def _joined(alternatives: list[str]) -> str:
    return "(?:" + "".join("|".join(alternatives).split()).replace("_", " ") + ")"


VERSION = version_of(_LANGUAGES)
