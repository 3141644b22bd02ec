"""Find the files that a text names."""

import re

# A folder may be named as web frameworks do: `app/(shop)/[id]/page.tsx`.
_PATH = re.compile(
    r"(?<![\w./-])(?:(?:[\w.\[\]+-]*+|\([\w-]++\))/)*+"
    r"(?:[\w.\[\]+-]*\.[A-Za-z]\w*+|[A-Z]\w*file\b|(?<=/)[\w-]++)(?![\w/(])",
    re.ASCII,
)
_IN_ANY_SCRIPT = re.compile(r"[\w./-]+\.[A-Za-z][A-Za-z0-9]*+")
_FROM_A_LETTER = re.compile(r"[A-Za-z][A-Za-z0-9_.-]*+/.*")
_WORD = re.compile(r"[^\s`'\"<>,;:@，。；：？！（）“”]++")
_WITH_SPACES = re.compile(r"[`\"]([^`\"\n]* [^`\"\n]*\.\w+)[`\"]")
_MOST_CHARS = 300


def paths_in(text: str) -> list[str]:
    """Whatever has the look of a file's name or path. Chinese may stand right beside one, or be a part of it."""
    words = [word.rstrip(".?!") for word in _WORD.findall(text) if len(word) <= _MOST_CHARS]
    words = [word for word in words if "." in word or "/" in word or "file" in word]
    found = [*(path for word in words for path in _PATH.findall(word)), *_WITH_SPACES.findall(text)]
    unspaced = [path for word in words if not word.isascii() for path in _IN_ANY_SCRIPT.findall(word)]
    found += [*unspaced, *(end for path in unspaced for end in _FROM_A_LETTER.findall(path))]
    return list(dict.fromkeys(path.removeprefix("./") for path in found))
