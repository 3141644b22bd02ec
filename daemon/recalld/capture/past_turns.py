"""Turns from a harness's history, as they are sent and as they are prepared for a transaction."""

import hashlib
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import Annotated

from pydantic import BaseModel, Field

from recalld.capture.turns import COMPLETED, MaskedText, message_digest
from recalld.capture.work import WorkReader
from recalld.memory.fields import Folder, LenientFlag, Name, OptionalFolder, OptionalName, Time
from recalld.memory.turn_work import Branch, Commands, Files, TurnWork
from recalld.memory.types import Project, Role
from recalld.store.phrases import squeezed

RUNNING = "running"

_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


class PastMessage(BaseModel):
    """A message from a harness's history."""

    id: Name
    role: Role
    text: str
    time: Time
    pasted: LenientFlag = False
    published_earlier: str | None = None
    """What 0.1.0 would have sent as `text`, if that differs. It is hashed, and never stored."""


class PastTurn(BaseModel):
    """A turn from a harness's history."""

    harness: Name
    session: Name
    key: Annotated[str, Field(min_length=1, max_length=1000)]
    """The `turn` of its live events, if the history shows it. A turn too large for one request comes in parts."""
    cwd: OptionalFolder = None
    visited: list[Folder] = []
    """Other folders that the turn was in, or that its session was launched in. The ignore list applies to each."""
    parent: OptionalName = None
    outcome: Name = COMPLETED
    """The reason of its end, or `running`."""
    messages: list[PastMessage]
    misread: list[PastMessage] = []
    """What 0.1.0 wrongly took for the person's words. A message with the same time is its right reading."""
    branch: Branch = None
    files: Files = ()
    commands: Commands = ()


@dataclass(frozen=True)
class PreparedMessage:
    """A past message, masked and hashed."""

    message: PastMessage
    masked: MaskedText
    fingerprints: dict[bytes, bytes]
    """By the digest of each form of its text. The first is of the form that is kept."""


@dataclass(frozen=True)
class PreparedTurn:
    """A past turn with its project and its prepared messages."""

    turn: PastTurn
    project: Project | None
    candidates: list[PreparedMessage]
    misread: list[PreparedMessage]
    work: TurnWork


def prepared(turn: PastTurn, project: Project | None, corrected: Sequence[str]) -> PreparedTurn:
    """Redacting and hashing are slow, so they are done here and not in the transaction.

    `corrected` are the texts of the turn's session that have been retracted or corrected.
    """
    candidates = _prepared(turn, turn.messages)
    # Two readings of one line that differ only within a secret are one.
    kept = {fingerprint for candidate in candidates for fingerprint in candidate.fingerprints.values()}
    misread = [one for one in _prepared(turn, turn.misread) if kept.isdisjoint(one.fingerprints.values())]
    # A right reading would bring back what the person has put right, so such a line stays as it is stored.
    left = {one.message.time for one in misread if _overlaps(one, corrected)}
    left &= {one.message.time for one in candidates}
    candidates, misread = ([one for one in part if one.message.time not in left] for part in (candidates, misread))
    said = max((message.time.timestamp() for message in turn.messages), default=0)
    return PreparedTurn(
        turn, project, candidates, misread, WorkReader().read(turn.files, turn.commands, turn.cwd, said)
    )


def is_copied_with_its_id(message_id: str) -> bool:
    """A fork copies messages along with their UUIDs. Any other id holds within its session alone."""
    return bool(_UUID.match(message_id))


def _overlaps(message: PreparedMessage, texts: Sequence[str]) -> bool:
    """A memory is a passage of a message or, on a server, a whole turn."""
    pairs = product(map(squeezed, message.masked.forms), map(squeezed, texts))
    return any(text in form or form in text for form, text in pairs)


def _prepared(turn: PastTurn, messages: list[PastMessage]) -> list[PreparedMessage]:
    found = []
    for message in messages:
        if (masked := MaskedText(message.text, message.published_earlier)).kept:
            scope = None if is_copied_with_its_id(message.id) else turn.session
            identity = json.dumps([turn.harness, scope, message.id]).encode()
            digests = (message_digest(message.role, form) for form in masked.forms)
            fingerprints = {digest: hashlib.blake2b(identity + digest, digest_size=16).digest() for digest in digests}
            _heard = message.role == "user" and masked.heard  # Read here, so that the writer need not.
            found.append(PreparedMessage(message, masked, fingerprints))
    return found
