"""One note, and how it is spelled as a list item. The spelling is that of dsh-memory-beta."""

import hashlib
import re
import unicodedata
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from typing import Literal

from recalld.client.redaction import redact
from recalld.memory.markdown import STAMP
from recalld.memory.outline import nested

NoteAuthor = Literal["human", "model"]

_KEYED = re.compile(r"`([^`\n]++)`(?:[^\S\n]*+(?:：|:(?=\s))|:)?+[^\S\n]*+(?:\n(?:[^\S\n]*+\n)*+)?(.+)", re.DOTALL)
_NEEDS_ITS_OWN_LINE = re.compile(r"\s|：|:(?!\S)|```|~~~|.*+\n++[ \t]")
_STAMP_LINE = re.compile(rf"\n[^\S\n]*+{STAMP.pattern}[^\S\n]*+(?=\n|\Z)")
_STAMP_IN_A_LINE = re.compile(rf" ?{STAMP.pattern}")
_DATE = re.compile(r"@(\d{4})[-/.](\d\d?)[-/.](\d\d?)")
_BY_MODEL = re.compile(r"\bsrc=model\b", re.IGNORECASE)
_KEYLESS = "key=none"
PLACED = "under=above"
"""In a stamp, it says that the entry belongs under the heading above it."""


@dataclass(frozen=True)
class Note:
    """A fact or rule that holds whatever the prompt."""

    key: str
    text: str
    author: NoteAuthor = "human"
    date: str | None = None
    keyed: bool = True
    """False if it has no key of its own. Its key then derives from its text."""
    under: str = ""
    """The headings, lead-in and outer items that it stands under: "force-push" needs its "Never"."""
    number: int | None = None
    """Its number in a numbered list."""

    @cached_property
    def identity(self) -> str:
        return identity(self.key)

    @cached_property
    def wording(self) -> str:
        if not self.keyed:
            return self.text
        return f"`{self.key}`" + ("\n" if _NEEDS_ITS_OWN_LINE.match(self.text) else " ") + self.text

    @property
    def meaning(self) -> tuple[str, str, int | None]:
        """What two notes share if they say the same in the same words."""
        return self.wording, self.under, self.number

    @cached_property
    def leads(self) -> str:
        """What the notes that stand under this one have as their `under`."""
        return nested(self.under, self.wording)

    @cached_property
    def masked(self) -> "Note":
        """Without the secrets that a person may have typed."""
        return replace(
            self,
            key=redact(self.key),
            text=masked_text(self.key, self.text) if self.keyed else _masked_below(self.under, self.text),
            under=self.under and redact(self.under),
        )

    def keyless(self, *, exact: bool = False) -> "Note":
        """With a key that derives from its words or, if `exact`, from all that sets it apart from a like note."""
        basis = "\n".join(map(str, self.meaning)) if exact else one_line(self.wording).casefold()
        digest = hashlib.sha256(basis.encode()).hexdigest()[:8]
        return replace(self, key=f"auto-{digest}", text=self.wording, keyed=False)

    def written(self, bullet: str = "- ", newline: str = "\n") -> str:
        """The item, without its last line's ending. One of several lines has its stamp on a line of its own."""
        marks = (
            self.date and f"@{self.date}",
            f"src={self.author}",
            not self.keyed and _KEYED.fullmatch(self.text) and _KEYLESS,
            self.date and self.under and PLACED,
        )
        stamp = f"<!-- {' '.join(mark for mark in marks if mark)} -->"
        first, *later = self.wording.split("\n")
        if not later:
            return f"{bullet}{first} {stamp}"
        margin = re.sub(r"\S", " ", bullet)
        return newline.join([bullet + first, *(line and margin + line for line in (*later, stamp))])


def masked_text(key: str, text: str) -> str:
    """A key such as `db.password` is the label of its text."""
    return _masked_after(key and f"{redact(key)}: ", text)


def _masked_below(under: str, text: str) -> str:
    """So is a heading or an outer item, for what stands alone under it."""
    return _masked_after(under and f"{redact(under.rpartition(' > ')[2])}:\n", text)


def _masked_after(label: str, text: str) -> str:
    text = redact(text)
    labelled = redact(label + text) if label else text
    return labelled.removeprefix(label) if labelled.startswith(label) else text


def identity(key: str) -> str:
    """Keys that differ only in case, width, or spaces around dots are one key."""
    parts = unicodedata.normalize("NFKC", key).casefold().split(".")
    return ".".join(filter(None, map(one_line, parts))) or key


def one_line(text: str) -> str:
    return " ".join(text.split())


def start_of(day: str | None) -> datetime | None:
    try:
        return datetime.fromisoformat(day or "").astimezone()
    except (ValueError, OverflowError):
        return None


def stamp_of(body: str) -> str:
    stamps: list[str] = STAMP.findall(body)
    return stamps[-1] if stamps else ""


def note_of(body: str, *, is_item: bool = True) -> Note | None:
    """The note that an entry's text spells. Only an item can have a key."""
    lines = _STAMP_IN_A_LINE.sub("", _STAMP_LINE.sub("", body)).split("\n")
    if not (wording := "\n".join(map(str.rstrip, lines)).strip()):
        return None
    stamp = stamp_of(body)
    author: NoteAuthor = "model" if _BY_MODEL.search(stamp) else "human"
    day = _DATE.match(stamp)
    date = f"{day[1]}-{int(day[2]):02}-{int(day[3]):02}" if day else None
    if is_item and _KEYLESS not in stamp and (keyed := _KEYED.fullmatch(wording)) and keyed[1].strip():
        return Note(one_line(keyed[1]), keyed[2], author, date)
    return Note("", wording, author, date, keyed=False).keyless()
