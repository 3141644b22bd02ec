"""Find where one text quotes another."""

import re
from dataclasses import dataclass

from recalld.language import word_lists

_WORD = re.compile(r"[\u3400-\u9fff]|[^\W_\u3400-\u9fff]++")
_QUOTED = re.compile(r"[\"“「]([^\"“”「」]++)[\"”」]")
_FRAME = frozenset(_WORD.findall(" ".join(word_lists.words("attribution"))))
_LONGEST_SAVED_WORDS = 300
_LONGEST_CHARS = 10_000
_FEWEST_BYTES = 12
_FEWEST_WORDS = 3


@dataclass(frozen=True)
class Quotation:
    """The range of a typed text that a saved one repeats."""

    start: int
    stop: int
    is_exact: bool
    """It is in quotation marks, or all else only says whose words they are. If not, it is most of the saved text."""


def quotation_of(saved: str, typed: str) -> Quotation | None:
    """Whatever its case, marks and spacing."""
    saved, half = saved[:_LONGEST_CHARS], _LONGEST_CHARS // 2
    words = _words(saved)
    found = [*_WORD.finditer(typed, 0, half), *_WORD.finditer(typed, max(half, len(typed) - half))]
    stretch, at = _longest_shared(words[:_LONGEST_SAVED_WORDS], [word[0].casefold() for word in found])
    if len(stretch) < _FEWEST_WORDS or len(" ".join(stretch).encode()) < _FEWEST_BYTES:
        return None
    is_framed = set(words) <= _FRAME.union(word[0].casefold() for word in found)
    is_exact = any(_words(quoted) == stretch for quoted in _QUOTED.findall(saved))
    is_most = len(words) <= 2 * len(stretch)
    is_exact |= is_framed and (is_most or len(stretch) == len(found))
    start, stop = found[at].start(), found[at + len(stretch) - 1].end()
    return Quotation(start, stop, is_exact) if is_exact or is_most else None


def _longest_shared(words: list[str], among: list[str]) -> tuple[list[str], int]:
    """The longest run of `words` that `among` has too, and where it starts there."""
    joined = f" {' '.join(among)} "
    longest: list[str] = []
    for start in range(len(words)):
        while len(run := words[start : start + len(longest) + 1]) > len(longest) and f" {' '.join(run)} " in joined:
            longest = run
    return longest, joined.count(" ", 0, max(joined.find(f" {' '.join(longest)} "), 0))


def _words(text: str) -> list[str]:
    return [word.casefold() for word in _WORD.findall(text)]
