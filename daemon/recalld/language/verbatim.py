"""Find where one text quotes another."""

import re

_WORD = re.compile(r"[\u3400-\u9fff]|[^\W_\u3400-\u9fff]++")
_QUOTED = re.compile(r"[\"“「]([^\"“”「」]++)[\"”」]")
_LONGEST_SAVED_WORDS = 300
_LONGEST_CHARS = 10_000
_LONGEST_FRAME_WORDS = 8
_FEWEST_BYTES = 12
_FEWEST_WORDS = 3


def quoted_range(saved: str, typed: str) -> tuple[int, int] | None:
    """The range of `typed` that `saved` repeats, whatever its case, marks and spacing.

    Apart from a short frame, the stretch must be most of `saved`, or all that it has in quotation marks.
    """
    saved, half = saved[:_LONGEST_CHARS], _LONGEST_CHARS // 2
    words = _words(saved)
    found = [*_WORD.finditer(typed, 0, half), *_WORD.finditer(typed, max(half, len(typed) - half))]
    stretch, at = _longest_shared(words[:_LONGEST_SAVED_WORDS], [word[0].casefold() for word in found])
    if len(stretch) < _FEWEST_WORDS or len(" ".join(stretch).encode()) < _FEWEST_BYTES:
        return None
    rest = len(words) - len(stretch)
    is_most = rest <= len(stretch) or (rest <= _LONGEST_FRAME_WORDS and len(stretch) == len(found))
    in_marks = any(_words(quoted) == stretch for quoted in _QUOTED.findall(saved))
    return (found[at].start(), found[at + len(stretch) - 1].end()) if is_most or in_marks else None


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
