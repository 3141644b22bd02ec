"""The id that a note has among memories: `note:<origin>:<key>`."""

import shlex
from dataclasses import dataclass
from typing import Self, get_args

from recalld.errors import Invalid
from recalld.memory.types import TierName
from recalld.notes.files import TEAM_FILES
from recalld.notes.selection import NoteOrigin

_PREFIX = "note:"
_ORIGINS: dict[str, NoteOrigin] = {origin: origin for origin in get_args(NoteOrigin)}


@dataclass(frozen=True)
class NoteId:
    """The name of one note. It never names a project, so it reaches only the caller's own."""

    origin: NoteOrigin
    key: str

    def __str__(self) -> str:
        return f"{_PREFIX}{self.origin}:{self.key}"

    @classmethod
    def parse(cls, text: str | None) -> Self | None:
        """None for the id of anything else."""
        if not (found := cls.in_place_of_key(text)) and text and text.startswith(_PREFIX):
            raise Invalid("A note's id is `note:project:KEY`, `note:global:KEY` or `note:repository:KEY`.")
        return found

    @classmethod
    def in_place_of_key(cls, text: str | None) -> Self | None:
        """None unless it is a whole id, since a key may begin with `note:` too."""
        if not (text and text.startswith(_PREFIX)):
            return None
        origin, _, key = text.removeprefix(_PREFIX).partition(":")
        return cls(_ORIGINS[origin], key) if origin in _ORIGINS and key.strip() else None

    @property
    def tier(self) -> TierName:
        return "global" if self.origin == "global" else "project"

    def command(self, verb: str) -> str:
        """The `recalld notes` command for this note, as it can be typed."""
        options = ["--tier", "global"] * (self.origin == "global") + ["--"] * self.key.startswith("-")
        return shlex.join(["recalld", "notes", verb, *options, self.key])


def in_the_repository(file: str = TEAM_FILES[0]) -> Invalid:
    """The refusal to change a repository's note."""
    return Invalid(f"That note is the repository's, which recalld never changes. Edit {file}.", code="is_a_note")
