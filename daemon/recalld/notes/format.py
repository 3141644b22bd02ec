"""A notes file: its entries, and changes to them.

A change splices the file's text, so whatever it does not concern stays as it was.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, groupby

from recalld.memory.markdown import END
from recalld.memory.outline import PLAIN_HEADING, Outline, OutlineItem, nested
from recalld.notes.hidden import outline_without_hidden
from recalld.notes.note import PLACED, Note, note_of, one_line, stamp_of

FREE_MARKER = "<!-- user-notes -->"
_BOM = "\ufeff"
_LINE = re.compile(r"(?=.)([^\r\n]*+)(\r\n|\r|\n|)", re.DOTALL)
_HEADER = re.compile(r"\A\s*+(?:<!-- dsh-memory:.*\s*+)?(?:# (?!.*<).*\s*+)?(?:<!-- scope-note -->\n.*)?")


@dataclass(frozen=True)
class NoteEntry:
    """A note and its range in the file's text."""

    note: Note
    line: int
    start: int
    end: int
    """Just before its last line's ending."""
    after: int
    bullet: str
    """Empty for a paragraph or a code block."""
    shares_key: bool = False
    """It starts like a later entry, which has the key."""


@dataclass
class NotesFile:
    """The text of a notes file, with the entries that it holds."""

    text: str
    entries: list[NoteEntry]
    _outline: Outline
    _starts: Sequence[int]
    """Where each line starts, and where the last one ends."""
    _hidden: set[int]
    """The lines of private text that runs over several entries."""

    @property
    def unclosed(self) -> int | None:
        """The line of a code block, comment or private text that is never closed."""
        return self._outline.stop + 1 if self._outline.unclosed else None

    @cached_property
    def current(self) -> dict[str, NoteEntry]:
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
        """A note that replaces another takes its place, and so its heading."""
        if entry := self.current.get(note.identity):
            written = replace(note, under=entry.note.under).written(entry.bullet or "- ", self.newline)
            return self.text[: entry.start] + written + self.text[entry.end :]
        return self.with_new([note])

    def with_new(self, notes: Iterable[Note]) -> str:
        """Each note stands under what it stood under before, and under nothing else."""
        notes, outline = list(notes), self._outline
        plain = [note for note in notes if not note.under]
        items = list(map(self._item, plain))
        ignore_a_title = all(note.date for note in plain) and all(item.startswith("- ") for item in items)
        line = outline.titled_line if ignore_a_title else outline.free_line
        ending = ["", PLAIN_HEADING] if (plain and line is None) or outline.top_heading else []
        if plain and line is None:
            ending += ["", *items]
        for under, group in groupby((note for note in notes if note.under), lambda note: note.under):
            ending += ["", f"## {under}{' ##' if under.endswith('#') else ''}", "", *map(self._item, group)]
        text = self.text
        if len(plain) < len(notes) or (plain and line is None):
            text = self._inserted(text, self._starts[outline.stop], ending)
        return text if line is None else self._inserted(text, self._starts[line], items)

    def without(self, entries: Iterable[NoteEntry]) -> str:
        """The entries come in the file's order."""
        kept, at = [], 0
        for entry in entries:
            kept.append(self.text[at : entry.start])
            at = entry.after
        return "".join(kept) + self.text[at:]

    def prose(self) -> str:
        """What people wrote besides entries and their headings: comments, front matter, private text, free text."""
        used = self._outline.lead_ins.union(*(range(one.first, one.stop) for one in self._outline.statements))
        lines = [line[1] for at, line in enumerate(_lines(self.text)) if at not in used or at in self._hidden]
        kept = (line for line in lines if not END.fullmatch(line.strip()) and line != PLAIN_HEADING)
        return _HEADER.sub("", "\n".join(kept)).strip()

    def with_prose(self, prose: str) -> str:
        """Add text to the free section, unless the file has it."""
        present = {line[1].strip() for line in _lines(self.text)}
        lines = [line[1] for line in _lines(prose)]
        if all(line.strip() in present for line in lines if line.strip()):
            return self.text
        is_open = self._starts[self._outline.stop] < len(self.text) and not self.unclosed
        return self._inserted(self.text, len(self.text), [*([""] if is_open else ["", FREE_MARKER]), *lines])

    def lacking(self, notes: Sequence[Note]) -> tuple[list[Note], list[Note]]:
        """Of notes from elsewhere, those to add, and those whose key has other text here."""
        own = [note.masked for note in self.notes]
        known = {note.meaning for note in own}
        # An export of format 1 may have a note on one line, and without its heading.
        flattened = {one_line(note.wording) for note in own}
        shared_starts = {note.text.split("`")[1] for note in (*own, *notes) if not note.keyed and note.text[0] == "`"}
        new, conflicting = [], []
        for note in notes:
            if note.meaning in known or (not note.under and note.wording in flattened):
                continue
            rival = self.current[note.identity].note.masked if note.keyed and note.identity in self.current else None
            if rival is None:
                new.append(note)
            elif rival.under != note.under or (not note.date and (note.key in shared_starts or " " in note.key)):
                # These backticks hold the start of a typed sentence, not a name that has one value.
                new += [note.keyless()] if rival.text != note.text or note.under else []
            elif rival.text != note.text:
                conflicting.append(note)
        return new, conflicting

    def _item(self, note: Note) -> str:
        bullet = "+ " if note.wording.startswith("-") else "- "  # A line of dashes alone would be a rule.
        return note.written(bullet if note.number is None else f"{note.number}. ", self.newline)

    def _inserted(self, text: str, at: int, lines: Sequence[str]) -> str:
        if not lines:
            return text
        before = text[:at] if text[:at] in ("", _BOM) or text[at - 1] in "\r\n" else text[:at] + self.newline
        if not lines[0] and before.endswith("\r"):  # A blank line's ending could fuse with the one before it.
            lines = lines[1:]
        ending = "\n" if self.newline == "\r" and text.startswith("\n", at) else self.newline
        return before + self.newline.join(lines) + ending + text[at:]


def blank(label: str) -> str:
    """A new file. The global tier's label is empty."""
    kind, title = ("project", f"Notes on {one_line(label)}") if label else ("user", "Notes for every project")
    return f"<!-- dsh-memory:{kind} v1 -->\n# {title}\n\n"


def parse(text: str) -> NotesFile:
    lines = _lines(text)
    outline, hidden = outline_without_hidden([line[1] for line in lines])
    starts = list(accumulate((len(line[0]) for line in lines), initial=int(text.startswith(_BOM))))
    entries = []
    typed_in = None
    for one in outline.statements:
        if note := note_of(one.text, is_item=bool(one.bullet)):
            stamp = stamp_of(one.text)
            appended = note.date and PLACED not in stamp and _may_be_appended(one, typed_in)
            typed_in = typed_in if stamp else one.section
            note = replace(note, under="" if appended else one.under, number=one.number)
            ends = lines[one.stop - 1].end(1), starts[one.stop]
            entries.append(NoteEntry(note, one.first + 1, starts[one.first], *ends, one.bullet))
    return NotesFile(text, _told_apart(entries), outline, starts, hidden)


def as_read(note: Note) -> Note | None:
    """The note as it would be read back from a file, with no stamp of its own making."""
    plain = replace(note, text="\n".join(line[1] for line in _LINE.finditer(note.text)), key=one_line(note.key))
    bare = note_of(plain.wording, is_item=note.keyed)
    read = bare and note_of(replace(bare, author=note.author, date=note.date).written(bullet=""))
    number = note.number if note.number in range(1000) else None
    return read and replace(read, under=nested("", " ".join(note.under.splitlines())), number=number)


def _lines(text: str) -> list[re.Match[str]]:
    return list(_LINE.finditer(text, int(text.startswith(_BOM))))


def _may_be_appended(item: OutlineItem, typed_in: int | None) -> bool:
    """Other programs add a dated item wherever the last list ends, whatever its heading says."""
    return item.bullet == "- " and (item.titled or item.section == typed_in)


def _told_apart(entries: Sequence[NoteEntry]) -> list[NoteEntry]:
    """Of entries with one key, the last keeps it. An earlier one gets its own, unless a program dated it."""
    holders: dict[str, NoteEntry] = {}
    distinct = []
    for entry in reversed(entries):
        for note in _namings(entry.note):
            holder = holders.setdefault(note.identity, entry)
            if holder.note.meaning == note.meaning or (note.keyed and note.date):
                break
        distinct.append(entry if note is entry.note else replace(entry, note=note, shares_key=entry.note.keyed))
    return distinct[::-1]


def _namings(note: Note) -> Iterator[Note]:
    yield note
    yield note.keyless()
    yield note.keyless(exact=True)
