"""Which notes go into a prompt's block, and how they are shown there."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Literal

from recalld.config.settings import NotesSettings
from recalld.context.standing import Standing, StandingLine
from recalld.memory.block import HEADINGS
from recalld.notes.note import Note

NoteOrigin = Literal["global", "project", "repository"]

_Group = tuple[str, str | int]

_REMARK_CHARS = 800


@dataclass(frozen=True)
class ScopedNote:
    """A note with its secrets masked, and the file that it is from."""

    note: Note
    origin: NoteOrigin
    path: Path
    line: int

    @property
    def rank(self) -> int:
        """The user's own words come first, then other people's, then an agent's."""
        return 2 if self.note.author == "model" else int(self.origin == "repository")

    def shown(self) -> StandingLine:
        author = "repository" if self.origin == "repository" else "user" if self.note.author == "human" else "agent"
        number = "" if self.note.number is None else f"{self.note.number}. "
        label = ", ".join(filter(None, (self.note.date, author)))
        text, binds = number + self.note.wording, author == "user"
        return StandingLine(HEADINGS[self.origin], text, label, under=self.note.under, binds=binds)


def all_fit(notes: Sequence[ScopedNote], limits: NotesSettings) -> bool:
    if len(notes) > limits.max_entries or sum(len(scoped.note.text) for scoped in notes) > limits.max_chars:
        return False
    return _size([scoped.shown() for scoped in notes], set()) <= limits.max_chars


def select(notes: Sequence[ScopedNote], scores: Sequence[float], limits: NotesSettings) -> Standing:
    """Ties fall the same way at every prompt, so a session is not fed further notes that have no bearing."""
    order = sorted(range(len(notes)), key=lambda at: notes[at].note.date or "9", reverse=True)
    order.sort(key=lambda at: (notes[at].rank, -scores[at]))
    lines = [scoped.shown() for scoped in notes]
    below = defaultdict(list)
    for at, line in enumerate(lines):
        if line.under:
            below[line.heading, line.under].append(at)

    def with_its_items(at: int) -> Iterator[int]:
        """An item's inner items may be its conditions, so it is not given without them."""
        yield at
        if below and (inner := notes[at].note.leads) != lines[at].under:
            for item in below.get((lines[at].heading, inner), ()):
                yield from with_its_items(item) if len(inner) > len(lines[at].under) else [item]

    chosen: dict[_Group, list[int]] = {}
    taken: set[int] = set()
    room = limits.max_chars
    for at in order:
        if at in taken or len(taken) == limits.max_entries or len(lines[at].text) > room:
            continue
        wanted = [one for one in islice(with_its_items(at), limits.max_entries + 1) if one not in taken]
        fits = len(taken) + len(wanted) <= limits.max_entries
        if fits and (size := _size([lines[one] for one in wanted], set(chosen))) <= room:
            room -= size
            taken.update(wanted)
            for one in wanted:
                chosen.setdefault(_group(lines[one], one), []).append(one)
    rest = [at for at in order if at not in taken]
    given = [lines[at] for group in chosen.values() for at in sorted(set(group))]
    return Standing(given, [lines[at] for at in rest], _remark([notes[at].note.key for at in rest]))


def _group(line: StandingLine, at: int) -> _Group:
    """Notes under one lead-in are given together, in the order of their file."""
    return line.heading, line.under or at


def _size(lines: Sequence[StandingLine], begun: set[_Group]) -> int:
    size = 0
    for line in lines:
        entry = line.entry
        size += len(entry.written(entry if (line.heading, line.under) in begun else None)) - len("- ")
        begun.add((line.heading, line.under))
    return size


def _remark(keys: Sequence[str]) -> str:
    if not keys:
        return ""
    listed = ", ".join(keys)
    if len(listed) > _REMARK_CHARS:
        listed = listed[:_REMARK_CHARS].rpartition(", ")[0] + ", …"
    return f"{len(keys)} more note(s) did not fit; `memory` reads one by key, and `memory_search` finds them: {listed}"
