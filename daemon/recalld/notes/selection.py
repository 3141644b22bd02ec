"""Which notes go into a prompt's block, and how they are shown there."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from recalld.config.notes import Notes
from recalld.memory.standing import Standing, StandingLine
from recalld.notes.format import Note

Origin = Literal["global", "project", "repository"]

_REMARK_CHARS = 800
_HEADINGS = {
    "global": "Notes for every project",
    "project": "Notes on this project",
    "repository": "The repository's notes, from whoever can commit to it",
}


@dataclass(frozen=True)
class Placed:
    """A note, with its secrets masked, and where it stands."""

    note: Note
    origin: Origin
    path: Path
    line: int
    under: str

    @property
    def rank(self) -> int:
        """The user's own words come first, then other people's, then a model's."""
        return 2 if self.note.author == "model" else int(self.origin == "repository")

    def shown(self) -> StandingLine:
        author = "repository" if self.origin == "repository" else "user" if self.note.author == "human" else "agent"
        label = ", ".join(filter(None, (self.note.date, author, self.under and f'under "{self.under}"')))
        return StandingLine(_HEADINGS[self.origin], self.note.wording, label)


def all_fit(notes: Sequence[Placed], limits: Notes) -> bool:
    return len(notes) <= limits.max_entries and sum(_size(placed.shown()) for placed in notes) <= limits.max_chars


def select(notes: Sequence[Placed], scores: Sequence[float], limits: Notes) -> Standing:
    """Ties fall the same way at every prompt, so a session is not fed further notes that have no bearing."""
    order = sorted(range(len(notes)), key=lambda at: notes[at].note.date or "9", reverse=True)
    order.sort(key=lambda at: (notes[at].rank, -scores[at]))
    lines: list[StandingLine] = []
    rest, keys, room = [], [], limits.max_chars
    for at in order:
        line = notes[at].shown()
        if len(lines) < limits.max_entries and _size(line) <= room:
            lines.append(line)
            room -= _size(line)
        else:
            rest.append(line)
            keys.append(notes[at].note.key)
    return Standing(lines, rest, _remark(keys))


def _size(line: StandingLine) -> int:
    return len(f"[{line.label}] {line.text}")


def _remark(keys: Sequence[str]) -> str:
    if not keys:
        return ""
    listed = ", ".join(keys)
    if len(listed) > _REMARK_CHARS:
        listed = listed[:_REMARK_CHARS].rpartition(", ")[0] + ", …"
    return f"{len(keys)} more note(s) did not fit; `memory` reads one by key, and `memory_search` finds them: {listed}"
