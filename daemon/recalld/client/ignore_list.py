"""Read the ignore list as people type it. harnesses/dsh/ignore_list.mjs keeps to the same rules."""

from __future__ import annotations

import codecs
import io
import os
import re
import unicodedata

UNDECODED = "\ufffd"
ANY_DEPTH = "**"
WILDCARDS = frozenset(f"*?[{{{UNDECODED}")

# These stay text, since compiling one costs a hook more than the rest of this module, and most lists need none.
_INVISIBLE = "[\0\u200b-\u200f\u202a-\u202e\u2060\ufeff]"
_WIDE = str.maketrans("／＼～＃＊＄“”‘’＂＇", "/\\~#*$\"\"''\"'")
_PARTS = r"""(?:[-*] +)?(?:(["'`])(.*?)\1(\S*)|(.*?))[\s,;，；]*(?:\s(?:#|//|;).*)?"""
_HOME = r"^(?:~|\$HOME|\$\{HOME\})(?=/|$)"
_UNKNOWN_START = r"^(?:[A-Za-z]:|[$%][^/]*|~|\.+(?=/|$))"
_TOKEN = r"\{[^{}]*\}|\[[^\]]*\]|\*+|."


class IgnoreLine:
    """A line of the list, and the folders that it covers.

    A line that names a folder as it stands means just that. Any other also covers what it may have meant.
    """

    def __init__(self, number: int, text: str) -> None:
        self.number = number
        self.text = text
        literal = os.path.expanduser(text)
        self.literal = os.path.normpath(literal) if is_absolute(literal) else None
        self.folder: str | None = self.literal
        """Its meaning, which can hold wildcards."""
        self.is_anchored = True
        """False if it does not say where the folder is. It then covers such a folder anywhere."""
        if not (self.literal and os.path.isdir(self.literal)):
            self.folder, self.is_anchored = _meaning(text)
        exists = bool(self.folder and os.path.isdir(self.folder))
        self.has_wildcards = not exists and not WILDCARDS.isdisjoint(self.folder or "")
        # Two folders whose names differ in case alone stay two, where the file system tells them apart.
        self._form = str if exists and not os.path.isdir(str(self.folder).upper()) else folded
        meant = spellings(self.folder) if self.folder else set()
        as_typed = spellings(self.literal) if self.literal and self.literal != self.folder else set()
        self._prefixes = tuple(map(self._form, meant | as_typed))
        self._pattern = "|".join(map(pattern_of, meant)) if self.has_wildcards else None

    def covers(self, spelling: str) -> bool:
        """`spelling` is one of a folder's `spellings`."""
        path = self._form(spelling)
        return path.startswith(self._prefixes) or bool(self._pattern and re.match(self._pattern, path, re.DOTALL))

    def found(self) -> list[str]:
        """The folders on the disk that it names. What follows a `**` is not looked for, and stays as it is."""
        if not self.folder or os.path.isdir(self.folder):
            return [self.folder] if self.folder else []
        start, any_depth, rest = self.folder.partition(f"/{ANY_DEPTH}/")
        return [os.path.normpath(folder + any_depth + rest) for folder in descend(start)[0]]


def read(file: str) -> list[IgnoreLine]:
    try:
        with open(file, "rb") as stream:
            content = stream.read()
    except FileNotFoundError:
        return []
    texts = (_visible(text).strip() for text in split(content.decode(encoding_of(content), "replace")))
    return [
        IgnoreLine(number, text) for number, text in enumerate(texts, 1) if text and not text.startswith(("#", "＃"))
    ]


def encoding_of(content: bytes) -> str:
    """The byte order mark stays in the decoded text."""
    return {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}.get(content[:2], "utf-8")


def split(text: str) -> list[str]:
    """Into lines, each with its ending."""
    return io.StringIO(text, newline="").readlines()


def is_absolute(text: str) -> bool:
    return text.startswith("/") and "\0" not in text


def spellings(folder: str) -> set[str]:
    """As given and with links followed, each ending in a slash."""
    return {os.path.join(spell(folder), "") for spell in (os.path.normpath, os.path.realpath)}


def folded(text: str) -> str:
    return text if text.isascii() and text.islower() else unicodedata.normalize("NFKC", text).lower()


def pattern_of(folder: str) -> str:
    """A regular expression for the start of a folded path."""
    names = folded(folder).split("/")[1:]
    return "/" + "".join("(?:[^/]+/)*" if name == ANY_DEPTH else f"{_name_pattern(name)}/" for name in names if name)


def descend(folder: str) -> tuple[list[str], tuple[str, str] | None]:
    """The folders on the disk that fit. If there are none, the last that did, and the name that it lacks."""
    found = [""]
    for name in filter(None, folder.split("/")):
        if not (below := [path for parent in found for path in _fitting(parent, name) if os.path.isdir(path)]):
            return [], (f"{found[0]}/", name)
        found = below
    return found, None


def names_in(folder: str) -> list[str]:
    try:
        return sorted(os.listdir(folder))
    except OSError:
        return []


def _fitting(parent: str, name: str) -> list[str]:
    if os.path.isdir(path := f"{parent}/{name}"):
        return [path]
    pattern = re.compile(_name_pattern(folded(name)))
    return [f"{parent}/{entry}" for entry in names_in(f"{parent}/") if pattern.fullmatch(folded(entry))]


def _visible(text: str) -> str:
    return text if text.rstrip().isprintable() else re.sub(_INVISIBLE, "", text)


def _meaning(text: str) -> tuple[str | None, bool]:
    parts = re.fullmatch(_PARTS, text.translate(_WIDE))
    assert parts, "the pattern takes any line"
    path = (parts[2] + parts[3] if parts[1] else parts[4]).strip()
    if path.startswith("file:///"):
        from urllib.parse import unquote  # It is slow to import.

        path = unquote(path.removeprefix("file://")).replace("\0", "")
    path = re.sub(r"""\\([ '"()&#!$\[\]])""", r"\1", path).replace("\\", "/")
    path = re.sub(_HOME, lambda _: os.path.expanduser("~"), path)
    if not (is_anchored := path.startswith("/")):
        path = re.sub(_UNKNOWN_START, "", path)
    names = [name for name in path.split("/") if name not in ("", ".")]
    while names and not names[-1].strip("*"):
        names.pop()
    if not is_anchored and not names:
        return None, False
    return os.path.normpath("/" + "/".join(names if is_anchored else [ANY_DEPTH, *names])), is_anchored


def _name_pattern(name: str) -> str:
    if UNDECODED in name:  # It was saved in another encoding, so all that is known is that it is not ASCII.
        return r"[^/]*[^\x00-\x7f][^/]*"
    return "".join(map(_token_pattern, re.findall(_TOKEN, name)))


def _token_pattern(token: str) -> str:
    if token.startswith("*"):
        return "[^/]*"
    if token == "?":
        return "[^/]"
    if len(token) == 1:
        return re.escape(token)
    if token.startswith("{"):
        return f"(?:{'|'.join(_name_pattern(choice.strip()) for choice in token[1:-1].split(','))})"
    return _set_pattern(token[1:-1])


def _set_pattern(members: str) -> str:
    """Such as [0-9] or [!a]. A range that runs backwards holds nothing."""
    negated = members.startswith(("!", "^"))
    ranges = [(first, last or first) for first, last in re.findall(r"(.)(?:-(.))?", members[negated:])]
    listed = "".join(f"{re.escape(first)}-{re.escape(last)}" for first, last in ranges if first <= last)
    return f"[^/{listed}]" if negated else rf"[\x00{listed}]"
