"""What has been forgotten, as hashes. The file is apart from the database, so that no restore takes it back."""

import json
import re
import secrets
import time
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field, ValidationError

from recalld.durable import replacing
from recalld.errors import SetupError, StorageError
from recalld.store import phrases
from recalld.store.phrases import Phrase

TOMBSTONES_FILE = "tombstones.json"

_ESCAPES = re.compile(r'(?:\\u[0-9a-fA-F]{4}|\\["\\/bfnrt])++')

Kind = Literal["memory", "event", "text", "short text", "session", "project"]


@dataclass(frozen=True)
class Said:
    """A text that asks to be stored, with whatever is known of where it comes from."""

    text: str
    time: datetime | None
    """None counts as before every erasure."""
    project: str | None = None
    session: str | None = None
    event: str | None = None
    parent: str | None = None


class Tombstone(BaseModel):
    """One erasure."""

    time: float = Field(default_factory=time.time)
    salt: str = Field(default_factory=lambda: secrets.token_hex(8))
    phrases: list[Phrase] = []
    marks: set[str] = set()
    by_text: bool = False
    """Every stored memory that holds a phrase goes, and not only those that are marked."""
    pending: bool = True
    """The backups are still to be replaced."""
    documents: list[tuple[str, str]] = []
    """What a server is still to delete, by bank and id."""

    def mark(self, kind: Kind, *names: str | None) -> None:
        self.marks.add(self._digest(kind, names))

    def has(self, kind: Kind, *names: str | None) -> bool:
        return all(names) and self._digest(kind, names) in self.marks

    def touched(self, pieces: Sequence[str]) -> set[int]:
        return phrases.touched(pieces, self.phrases, self.salt)

    def holds(self, text: str | None) -> bool:
        """Whether the text is an erased one, or has an erased phrase in it."""
        return bool(text and (self.touched([text]) or self.has("text", phrases.squeezed(text))))

    def holds_escaped(self, text: str) -> bool:
        """For JSON, whole or broken."""
        return self.holds(text) or ("\\" in text and self.holds(unescaped(text)))

    def recognises(self, text: str) -> bool:
        """As `holds`, but also for an erased message too short to tell from a note or a name with the same words."""
        return self.holds(text) or self.has("short text", phrases.squeezed(text))

    def covers(self, said: Said) -> bool:
        """Whatever its time."""
        by_session = self.has("session", said.session) or self.has("session", said.parent)
        return by_session or self.has("project", said.project) or self.recognises(said.text)

    def bars(self, said: Said) -> bool:
        if self.has("event", said.session, said.event):
            return True
        return (said.time is None or said.time.timestamp() <= self.time) and self.covers(said)

    def _digest(self, kind: Kind, names: Sequence[str | None]) -> str:
        return phrases.digest("\0".join([kind, *map(str, names)]), self.salt)


class _Content(BaseModel):
    version: Literal[1] = 1
    erasures: Sequence[Tombstone]


class Tombstones:
    """Any thread may ask. Every method can block."""

    def __init__(self, home: Path) -> None:
        self.file = home / TOMBSTONES_FILE
        self.all: Sequence[Tombstone] = ()
        """The oldest first."""

    def load(self) -> None:
        try:
            self.all = _Content.model_validate_json(self.file.read_bytes()).erasures
        except FileNotFoundError:
            self.all = ()
        except (OSError, ValidationError) as error:
            cause = error.strerror if isinstance(error, OSError) else "it is damaged, or from a newer recalld"
            raise SetupError(
                f"{self.file} cannot be read: {cause}. Put a copy in its place, or remove it; without it, "
                "a backfill, an import or an old backup can bring back what was forgotten."
            ) from None

    def bars(self, said: Said) -> bool:
        """Whether storing it would bring back something forgotten."""
        return any(tombstone.bars(said) for tombstone in self.all)

    def follow_rename(self, old: str, new: str) -> None:
        """What a forgotten project said before stays out under its new label too."""
        if renamed := [tombstone for tombstone in self.all if tombstone.has("project", old)]:
            for tombstone in renamed:
                tombstone.mark("project", new)
            self.save(self.all)

    def save(self, erasures: Sequence[Tombstone]) -> None:
        try:
            with replacing(self.file) as stream:
                stream.write(_Content(erasures=erasures).model_dump_json().encode())
            self.all = erasures
        except OSError as error:
            raise StorageError(f"{self.file} cannot be written: {error.strerror}. Mend that and try again.") from None


def unescaped(text: str) -> str:
    return _ESCAPES.sub(lambda run: json.loads(f'"{run[0]}"'), text)
