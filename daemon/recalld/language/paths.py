"""Find the files that a text names."""

import re

_PATH = re.compile(
    r"(?<![\w./-])(?:[\w.\[\]+-]*+/)*+(?:[\w.\[\]+-]*\.[A-Za-z]\w*+|[A-Z]\w*file\b|(?<=/)[\w-]++)(?![\w/(])", re.ASCII
)
_WORD = re.compile(r"[^\s`'\"()<>,;:@，。；：？！（）“”]++")
_MOST_CHARS = 1024


def paths_in(text: str) -> list[str]:
    """Whatever has the look of a file's name or path. Chinese may stand right beside one, or be a part of it."""
    words = [word.rstrip(".?!") for word in _WORD.findall(text) if len(word) <= _MOST_CHARS]
    words = [word for word in words if "." in word or "/" in word or "file" in word]
    found = [path for word in words for path in _PATH.findall(word)]
    found += (word for word in words if not word.isascii())
    return list(dict.fromkeys(path.removeprefix("./") for path in found))
