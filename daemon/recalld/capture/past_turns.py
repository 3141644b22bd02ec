"""Turns from a harness's history, as they are sent and as they are prepared for a transaction."""

import hashlib
import json
import re
from dataclasses import dataclass
from typing import Annotated

from pydantic import BaseModel, Field

from recalld.capture.turns import COMPLETED, MaskedText, message_digest
from recalld.memory.fields import Folder, Name, OptionalFolder, OptionalName, Time
from recalld.memory.types import Project, Role

RUNNING = "running"

_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


class PastMessage(BaseModel):
    """A message from a harness's history."""

    id: Name
    role: Role
    text: str
    time: Time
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


def prepared(turn: PastTurn, project: Project | None) -> PreparedTurn:
    """Redacting and hashing are slow, so they are done here and not in the transaction."""
    candidates = _prepared(turn, turn.messages)
    # Two readings that differ only within a secret are one.
    kept = {digest for candidate in candidates for digest in candidate.fingerprints}
    misread = [one for one in _prepared(turn, turn.misread) if kept.isdisjoint(one.fingerprints)]
    return PreparedTurn(turn, project, candidates, misread)


def _prepared(turn: PastTurn, messages: list[PastMessage]) -> list[PreparedMessage]:
    found = []
    for message in messages:
        if (masked := MaskedText(message.text, message.published_earlier)).kept:
            # A fork copies messages along with their UUIDs. Any other id holds within its session alone.
            scope = None if _UUID.match(message.id) else turn.session
            identity = json.dumps([turn.harness, scope, message.id]).encode()
            digests = (message_digest(message.role, form) for form in masked.forms)
            fingerprints = {digest: hashlib.blake2b(identity + digest, digest_size=16).digest() for digest in digests}
            found.append(PreparedMessage(message, masked, fingerprints))
    return found
