"""Find where one text quotes another."""

import re
from difflib import SequenceMatcher

_WORD = re.compile(r"[\u3400-\u9fff]|[^\W_\u3400-\u9fff]++")
_QUOTED = re.compile(r"[\"“「](.+)[\"”」]", re.DOTALL)
_LONGEST_SAVED_WORDS = 300
_LONGEST_TYPED_CHARS = 20_000
_LONGEST_FRAME_WORDS = 8
_FEWEST_BYTES = 12
_FEWEST_WORDS = 3


def quoted_range(saved: str, typed: str) -> tuple[int, int] | None:
    """The range of `typed` that `saved` repeats, whatever its case, marks and spacing.

    Apart from a short frame, the stretch must be most of `saved`, or all that it has in quotation marks.
    """
    words = _words(saved[:_LONGEST_TYPED_CHARS])[:_LONGEST_SAVED_WORDS]
    half = _LONGEST_TYPED_CHARS // 2
    found = [*_WORD.finditer(typed, 0, half), *_WORD.finditer(typed, max(half, len(typed) - half))]
    match = SequenceMatcher(None, words, [word[0].casefold() for word in found], autojunk=False).find_longest_match()
    stretch = words[match.a : match.a + match.size]
    if match.size < _FEWEST_WORDS or len(" ".join(stretch).encode()) < _FEWEST_BYTES:
        return None
    rest = len(words) - match.size
    is_most = rest <= match.size or (rest <= _LONGEST_FRAME_WORDS and match.size == len(found))
    in_marks = (quoted := _QUOTED.search(saved[:2000])) and _words(quoted[1]) == stretch
    return (found[match.b].start(), found[match.b + match.size - 1].end()) if is_most or in_marks else None


def _words(text: str) -> list[str]:
    return [word.casefold() for word in _WORD.findall(text)]
