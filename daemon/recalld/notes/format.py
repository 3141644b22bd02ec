"""The Markdown format of a notes file, which is that of dsh-memory-beta.

A change splices the file's text, so whatever it does not concern stays as it was.
"""

import hashlib
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from recalld.client.limits import shorten
from recalld.client.redaction import redact

Author = Literal["human", "model"]

FREE_MARKER = "<!-- user-notes -->"
_BOM = "\ufeff"
_LINE = re.compile(r"(?=.)([^\r\n]*+)(\r\n|\r|\n|)", re.DOTALL)
_FREE = re.compile(r"<!--\s*+user-notes\s*+-->", re.IGNORECASE)
# Chinese is often typed with no space after the bullet.
_BULLET = re.compile(r"\s*+(?:(?:[-*+＊]|\d{1,3}[.)])\s++|(?:[•·●－]|\d{1,3}、)\s*+|-(?=[`\u4e00-\u9fff]))(?=\S)")
_RULE = re.compile(r"[-*_\s]++")
_FENCE = re.compile(r"`{3,}+(?!.*`)|~{3,}+")
_KEYED = re.compile(r"`([^`]++)`[\s:：]*+(.+)")
_STAMP = re.compile(r"<!--\s*+((?:@|src=)[^<>]*?)-->")
_DATE = re.compile(r"@(\d{4})[-/.](\d\d?)[-/.](\d\d?)")
_BY_MODEL = re.compile(r"\bsrc=model\b", re.IGNORECASE)
_HEADING = re.compile(r" {0,3}(#{1,6})\s++(\S.*)")
_OUTER_CHARS = 60
_MOST_OUTER = 3
_HEADER = re.compile(r"\A\s*+(?:<!-- dsh-memory:.*\s*+)?(?:# .*\s*+)?(?:<!-- scope-note -->\n.*)?")


@dataclass(frozen=True)
class Note:
    key: str
    text: str
    author: Author = "human"
    date: str | None = None
    keyed: bool = True
    """False if it was typed without a key. Its key then derives from its text."""

    @cached_property
    def identity(self) -> str:
        return identity(self.key)

    @property
    def wording(self) -> str:
        return f"`{self.key}` {self.text}" if self.keyed else self.text

    @cached_property
    def masked(self) -> "Note":
        """Without the secrets that a person may have typed."""
        return Note(redact(self.key), redact(self.text), self.author, self.date, self.keyed)

    def written(self) -> str:
        return f"{self.wording} <!-- {f'@{self.date} ' if self.date else ''}src={self.author} -->"


@dataclass(frozen=True)
class Entry:
    """A note and its place in the file's text."""

    note: Note
    line: int
    start: int
    body: int
    """Just after the bullet."""
    end: int
    """Just before its last line's ending."""
    after: int
    under: str = ""
    """The heading and outer items above an entry that was typed by hand: "force-push" needs its "Never"."""


@dataclass
class Document:
    text: str
    entries: list[Entry] = field(default_factory=list)
    parsed_to: int = 0
    """Where the free section or a block that is never closed starts, or else the end."""
    unclosed: int | None = None
    """The line of a code block or comment that is never closed."""

    @cached_property
    def current(self) -> dict[str, Entry]:
        """By identity. Of entries with one key, the last counts."""
        return {entry.note.identity: entry for entry in self.entries}

    @property
    def notes(self) -> list[Note]:
        return [entry.note for entry in self.current.values()]

    @property
    def newline(self) -> str:
        first = _LINE.match(self.text)
        return (first and first[2]) or "\n"

    def with_note(self, note: Note) -> str:
        if entry := self.current.get(note.identity):
            return self.text[: entry.body] + note.written() + self.text[entry.end :]
        return self.with_new([note])

    def with_new(self, notes: Iterable[Note]) -> str:
        at = self.entries[-1].after if self.entries else self.parsed_to
        ending = (
            "\n" if self.newline == "\r" and self.text.startswith("\n", at) else self.newline
        )  # Or they would fuse.
        added = "".join(f"- {note.written()}{ending}" for note in notes)
        return self._ended(self.text[:at]) + added + self.text[at:] if added else self.text

    def without(self, entries: Iterable[Entry]) -> str:
        """The entries come in the file's order."""
        kept, at = [], 0
        for entry in entries:
            kept.append(self.text[at : entry.start])
            at = entry.after
        return "".join(kept) + self.text[at:]

    def prose(self) -> str:
        """What people wrote besides entries."""
        lines = [line[1] for line in _LINE.finditer(self.without(self.entries).removeprefix(_BOM))]
        return _HEADER.sub("", "\n".join(line for line in lines if not _FREE.fullmatch(line.strip()))).strip()

    def with_prose(self, prose: str) -> str:
        """Add text to the free section, unless the file has it."""
        present = {line[1].strip() for line in _LINE.finditer(self.text)}
        lines = [line[1] for line in _LINE.finditer(prose)]
        if all(line.strip() in present for line in lines if line.strip()):
            return self.text
        opening = [""] if self.parsed_to < len(self.text) and not self.unclosed else ["", FREE_MARKER]
        return self._ended(self.text) + self.newline.join([*opening, *lines, ""])

    def _ended(self, text: str) -> str:
        return text if text in ("", _BOM) or text.endswith(("\n", "\r")) else text + self.newline


def identity(key: str) -> str:
    """Keys that differ only in case, width, or spaces around dots are one key."""
    parts = unicodedata.normalize("NFKC", key).casefold().split(".")
    return ".".join(filter(None, map(one_line, parts))) or key


def one_line(text: str) -> str:
    return " ".join(text.split())


def blank(label: str) -> str:
    """A new file. The global tier's label is empty."""
    kind, title = ("project", f"Notes on {one_line(label)}") if label else ("user", "Notes for every project")
    return f"<!-- dsh-memory:{kind} v1 -->\n# {title}\n\n"


class _Outline:
    """The headings, lead-in and list items that enclose the line being read. Each has a depth, in that order."""

    _LEAD_IN = 7

    def __init__(self) -> None:
        self._open: list[tuple[int, str]] = []
        self._begun = False

    def read(self, line: str) -> None:
        """Any line that is no item."""
        if heading := _HEADING.match(line):
            is_title = len(heading[1]) == 1 and not self._begun
            self._enter(len(heading[1]), "" if is_title else heading[2].rstrip("# \t"))
        elif (prose := line.strip()) and not line[0].isspace() and not prose.startswith(("<!--", "---")):
            self._enter(self._LEAD_IN, prose if prose.rstrip("*_").endswith((":", "：")) else "")

    def above_item(self, line: str, note: Note) -> str:
        """A dated entry was written by a program, which adds it wherever the list ends."""
        indent = line[: len(line) - len(line.lstrip())]
        self._enter(self._LEAD_IN + 1 + len(indent.expandtabs(4)), note.wording)
        return "" if note.date else " > ".join(filter(None, (text for _, text in self._open[-1 - _MOST_OUTER : -1])))

    def _enter(self, depth: int, text: str) -> None:
        while self._open and self._open[-1][0] >= depth:
            self._open.pop()
        self._open.append((depth, shorten(one_line(redact(text)).strip("*_:： "), _OUTER_CHARS)))
        self._begun = True


def parse(text: str) -> Document:
    lines = list(_LINE.finditer(text, int(text.startswith(_BOM))))
    document = Document(text, parsed_to=len(text))
    outline = _Outline()
    at = 0
    while at < len(lines):
        line = lines[at]
        if _FREE.fullmatch(line[1].strip()):
            document.parsed_to = line.start()
            break
        if bullet := _bullet(line[1]):
            last = at
            while last + 1 < len(lines) and _continues(lines[last + 1][1]):
                last += 1
            body = line.start() + bullet.end()
            if note := _note(text[body : lines[last].end(1)]):
                under = outline.above_item(line[1], note)
                ends = lines[last].end(1), lines[last].end()
                document.entries.append(Entry(note, at + 1, line.start(), body, *ends, under))
        elif (closing := _block_end(lines, at)) is None:
            document.parsed_to, document.unclosed = line.start(), at + 1
            break
        else:
            outline.read(line[1])
            last = closing
        at = last + 1
    return document


def _bullet(line: str) -> re.Match[str] | None:
    return None if _RULE.fullmatch(line) else _BULLET.match(line)


def _continues(line: str) -> bool:
    """An indented line belongs to the entry above it."""
    bare = line.strip()
    if not (bare and line[0].isspace()) or _bullet(line) or _FENCE.match(bare) or _RULE.fullmatch(bare):
        return False
    return not bare.startswith("<!--") or bool(_STAMP.fullmatch(bare))


def _block_end(lines: list[re.Match[str]], first: int) -> int | None:
    """The last line of the code block, comment or front matter that starts here. Any other line ends itself."""
    opening = lines[first][1].strip()
    rest = ((at, lines[at][1].strip()) for at in range(first + 1, len(lines)))
    if fence := _FENCE.match(opening):
        return next((at for at, line in rest if line.startswith(fence[0]) and not line.strip(opening[0])), None)
    if opening.startswith("<!--") and opening.count("<!--") > opening.count("-->"):
        return next((at for at, line in rest if line.count("-->") > line.count("<!--")), None)
    if first == 0 and opening == "---":
        return next((at for at, line in rest if line == "---"), first)  # Unclosed, it is only a rule.
    return first


def _note(body: str) -> Note | None:
    stamps = _STAMP.findall(body)
    if not (wording := one_line(_STAMP.sub("", body))):
        return None
    stamp = stamps[-1] if stamps else ""
    author: Author = "model" if _BY_MODEL.search(stamp) else "human"
    day = _DATE.match(stamp)
    date = f"{day[1]}-{int(day[2]):02}-{int(day[3]):02}" if day else None
    if (keyed := _KEYED.fullmatch(wording)) and keyed[1].strip():
        return Note(keyed[1].strip(), keyed[2], author, date)
    derived = hashlib.sha256(wording.casefold().encode()).hexdigest()[:8]
    return Note(f"auto-{derived}", wording, author, date, keyed=False)


def as_read(note: Note) -> Note | None:
    """The note as it would be read back from a file: on one line, and with no stamp of its own making."""
    return _note(note.written())
