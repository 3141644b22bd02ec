"""The word lists of all languages, joined. `words/` has a file for each, and `words/en.toml` explains them."""

import tomllib
import zlib
from importlib.resources import files
from typing import Any

_FILES = sorted((file for file in (files(__package__) / "words").iterdir() if file.name.endswith(".toml")), key=str)
_LANGUAGES = [tomllib.loads(file.read_text("utf-8-sig")) for file in _FILES]


def words(name: str) -> list[str]:
    return [word.replace("_", " ") for text, _ in _entries("words", name) for word in text.split()]


def examples(name: str) -> list[str]:
    return [line.strip() for text, _ in _entries("examples", name) for line in text.strip().splitlines()]


def pattern(name: str) -> str:
    """A regular expression, in a group that captures nothing."""
    return _joined([text for text, _ in _entries("patterns", name)])


def marker(name: str) -> str:
    """A regular expression for lower-cased text, which matches whole words where a language has spaces."""
    alternatives = []
    for text, language in _entries("markers", name):
        text, letter = text.replace("CLAUSE", language.get("clause", "^")), language.get("letter")
        alternatives.append(f"(?<!{letter})(?:{text})(?!{letter})" if letter else text)
    return _joined(alternatives)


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
