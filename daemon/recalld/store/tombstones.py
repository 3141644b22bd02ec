"""What has been forgotten, as hashes. The file is apart from the database, so that no restore takes it back."""

import json
import math
import re
import secrets
import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import product
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field, ValidationError

from recalld.durable import replacing
from recalld.errors import SetupError, StorageError
from recalld.store import phrases
from recalld.store.lineage import Lineage
from recalld.store.phrases import Phrase

TOMBSTONES_FILE = "tombstones.json"

_ESCAPES = re.compile(r'(?:\\u[0-9a-fA-F]{4}|\\["\\/bfnrt])++')

# Only tombstones of version 1 have marks of the kind `text`.
TombstoneKind = Literal[
    "memory", "event", "message", "copy", "time", "minute", "text", "short text",
    "session", "project", "uid", "other uid", "place", "origin", "rule", "note", "work",
]  # fmt: skip

_NO_SESSION = "-"
# An event id that starts with a UUID or a long hash is the same in two sessions only if one is a fork of the other.
_UNIQUE_ID = re.compile(r"[0-9a-f]{8}(-?[0-9a-f]{4}){3}")
# A hook and a transcript date one message a little differently. Nearer to the erasure, it may have been said anew.
_WELL_AHEAD_SECONDS = 180


@dataclass(frozen=True)
class Carrier:
    """The export or file that a text comes in."""

    written: datetime | None = None
    """Nothing in it is later, whatever its date."""
    erasures: Collection[str] = ()
    """The salts of the tombstones that had been carried out on it."""


@dataclass(frozen=True)
class IncomingText:
    """A text that asks to be stored, with whatever is known of where it comes from."""

    text: str
    time: datetime | None
    """None if it is not known."""
    project: Lineage | None = None
    session: str | None = None
    event: str | None = None
    parent: str | None = None
    folder: str | None = None
    """The folder by which its project was found."""
    memory: str | None = None
    """Its id, if it has been stored before."""
    leeway: timedelta = timedelta()
    """How much later than `time` it may have been said. A note has only a day."""
    carrier: Carrier = Carrier()

    @property
    def period(self) -> tuple[float, float]:
        """The earliest and the latest that it can have been said, in seconds since the epoch."""
        written = self.carrier.written.timestamp() if self.carrier.written else None
        if self.time is None:
            return -math.inf, written or -math.inf
        earliest, limit = self.time.timestamp(), written or math.inf
        return min(earliest, limit), min(earliest + self.leeway.total_seconds(), limit)


class Tombstone(BaseModel):
    """One erasure, as salted hashes of what it named and of what it took."""

    time: float = Field(default_factory=time.time)
    salt: str = Field(default_factory=lambda: secrets.token_hex(8))
    phrases: list[Phrase] = []
    marks: set[str] = set()
    by_text: bool = False
    """Every stored memory that holds a phrase goes, and not only those that are marked."""
    by_id: bool = False
    """The marked projects do not go. They are where the phrases count."""
    by_label: bool = False
    """It is of version 1, which cannot tell its project from a later one with that label."""
    has_places: bool = False
    has_notes: bool = False
    """Some notes are marked, so the notes files are searched whether or not there is a phrase."""
    pending: bool = True
    """The backups are still to be looked through."""
    documents: list[tuple[str, str]] = []
    """What a server is still to delete, by bank and id."""

    def mark(self, kind: TombstoneKind, *names: str | None) -> None:
        self.marks.add(self._digest(kind, names))

    def has(self, kind: TombstoneKind, *names: str | None) -> bool:
        return bool(self.marks) and all(names) and self._digest(kind, names) in self.marks

    def mark_project(self, project: Lineage, former_labels: Sequence[str]) -> None:
        for label in (project.label, *former_labels):
            self.mark("project", label)
        for uid in project.uids:
            self.mark("uid", uid)
        for place in project.places:
            self.mark("place", place)
        self.has_places |= bool(project.places)

    def mark_other_project(self, project: Lineage) -> None:
        for uid in project.uids:
            if not self.has("uid", uid):
                self.mark("other uid", uid)

    def pin(self, project: Lineage) -> None:
        """Record whether it is a marked project, so that no later change of its label changes the answer."""
        if not self._marks_project(project):
            self.mark_other_project(project)
        else:
            for uid in project.uids:
                self.mark("uid", uid)

    def mark_text(self, said: IncomingText) -> None:
        """Mark an erased text, so that it is known again where it was said and nowhere else."""
        text = phrases.squeezed(said.text)
        self.mark("message", said.session or _NO_SESSION, text)
        if said.memory:
            self.mark("memory", said.memory)
        if said.event:
            self.mark("event", said.session, said.event)
        if _UNIQUE_ID.match(said.event or ""):
            self.mark("copy", said.event, text)
        if said.time and (dated := said.time.timestamp()) > self.time:
            self.mark("time", str(dated))
            self.mark("minute", str(dated // 60))

    def takes_project(self, project: Lineage | None, folder: str | None = None) -> bool:
        return not self.by_id and project is not None and self._marks_project(project, folder)

    def searches(self, project: Lineage | None, folder: str | None = None) -> bool:
        """Whether its phrases count there."""
        return not self.by_id or project is None or self._marks_project(project, folder)

    def touched(self, pieces: Sequence[str]) -> set[int]:
        return phrases.touched(pieces, self.phrases, self.salt)

    def holds(self, text: str | None) -> bool:
        """Whether the text has an erased phrase in it."""
        return bool(text and self.touched([text]))

    def takes_work(self, turn: str) -> bool:
        """Whether the files and commands of the turn with this uid go, since its answer did."""
        return self.has("work", turn) or self.has("origin", turn)

    def takes_note(self, wording: str) -> bool:
        return self.holds(wording) or self.marks_note(wording)

    def mark_note(self, wording: str) -> None:
        self.mark("note", phrases.squeezed(wording))
        self.has_notes = True

    def marks_note(self, wording: str) -> bool:
        """Whether it is what an erased rule was accepted as."""
        return self.has_notes and self.has("note", phrases.squeezed(wording))

    def holds_escaped(self, text: str) -> bool:
        """For JSON, whole or broken."""
        return self.holds(text) or ("\\" in text and self.holds(unescaped(text)))

    def recognises(self, said: IncomingText) -> bool:
        """Whether it says what was erased, in a place that it was erased from, whatever its time."""
        text = phrases.squeezed(said.text)
        if self.has("copy", said.event, text) or self.marks_note(said.text):
            return True
        is_message = self.has("message", said.session or _NO_SESSION, text)
        if is_message and (said.session or self._is_in_marked_project(said)):
            return True
        known = self.holds(said.text) or self.has("text", text) or self.has("short text", text)
        return known and self.searches(said.project, said.folder)

    def may_follow(self, said: IncomingText) -> bool:
        """Whether the erasure may have come after it, even if it is dated later."""
        if self.salt in said.carrier.erasures:
            return False
        if said.time is None or said.period[0] <= self.time:
            return True
        dated = said.time.timestamp()
        minutes = (dated // 60 + step for step in (-1, 0, 1) if dated > self.time + _WELL_AHEAD_SECONDS)
        return self.has("time", str(dated)) or any(self.has("minute", str(minute)) for minute in minutes)

    def bars(self, said: IncomingText) -> bool:
        # The other passages of a long message have its event's id too, and may have stayed.
        if self.has("memory", said.memory) if said.memory else self.has("event", said.session, said.event):
            return True
        if not self.may_follow(said):
            return False
        by_session = self.has("session", said.session) or self.has("session", said.parent)
        # In a later export the label may be another project's. What was erased is still known by its own marks.
        relabelled = self.by_label and said.carrier.written and said.carrier.written.timestamp() > self.time
        named = by_session or (not relabelled and self.takes_project(said.project, said.folder))
        return (named and said.period[1] <= self.time) or self.recognises(said)

    def _is_in_marked_project(self, said: IncomingText) -> bool:
        """Also if that has since been merged with another."""
        return said.project is not None and (
            self._marks_project(said.project) or any(self.has("uid", uid) for uid in said.project.uids)
        )

    def _marks_project(self, project: Lineage, folder: str | None = None) -> bool:
        """By the surest sign that both have: an id, a place, or the label."""
        marked, other = (any(self.has(kind, uid) for uid in project.uids) for kind in ("uid", "other uid"))
        if marked and other:  # Two have been merged.
            return self.has("place", folder)
        if marked or other:
            return marked
        if self.has_places and project.places:
            return any(self.has("place", place) for place in project.places)
        return self.has("project", project.label)

    def _digest(self, kind: TombstoneKind, names: Sequence[str | None]) -> str:
        return phrases.digest("\0".join([kind, *map(str, names)]), self.salt)


class _Content(BaseModel):
    version: Literal[1, 2] = 2
    erasures: Sequence[Tombstone]


class Tombstones:
    """The home's file of tombstones. Any thread may ask, and every method can block."""

    def __init__(self, home: Path) -> None:
        self.file = home / TOMBSTONES_FILE
        self.all: Sequence[Tombstone] = ()
        """The oldest first."""

    def load(self) -> None:
        try:
            content = _Content.model_validate_json(self.file.read_bytes())
            for tombstone in content.erasures:
                tombstone.by_label |= content.version == 1
            self.all = content.erasures
        except FileNotFoundError:
            self.all = ()
        except (OSError, ValidationError) as error:
            cause = error.strerror if isinstance(error, OSError) else "it is damaged, or from a newer recalld"
            raise SetupError(
                f"{self.file} cannot be read: {cause}. Put a copy in its place, or remove it; without it, "
                "a backfill, an import or an old backup can bring back what was forgotten."
            ) from None

    def bars(self, said: IncomingText) -> bool:
        """Whether storing it would bring back something forgotten."""
        return any(tombstone.bars(said) for tombstone in self.all)

    def bars_work(self, turn: str) -> bool:
        return any(tombstone.takes_work(turn) for tombstone in self.all)

    def pin(self, projects: Sequence[Lineage]) -> None:
        """Call before projects are renamed or merged."""
        for tombstone, project in product((one for one in self.all if not one.by_text), projects):
            tombstone.pin(project)
        if self.all:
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
