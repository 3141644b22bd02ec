"""Payloads that could not be taken, set aside with their reason."""

import re
import time
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from pydantic import BaseModel

from recalld.capture.gate import Gate
from recalld.capture.stored_masks import redact_strings
from recalld.client import limits, redact
from recalld.health import Finding
from recalld.store import counters
from recalld.store.database import Connection
from recalld.store.lineage import Lineage
from recalld.store.tombstones import Tombstone, unescaped

_RECENT_SECONDS = 24 * 3600
_OVERSIZE_KEPT_BYTES = 64 * 1024
_KEPT_ROWS = 1000
_KEPT_BYTES = 64 * limits.MIB
_ORIGINS = 100  # Looking one up on the ignore list costs system calls.
_ORIGIN = re.compile(r'"(?:session|parent|project|cwd)"\s*+:\s*+"?([^",}]{1,4096})')
_ESCAPE = re.compile(r"\\u(?![dD][89a-fA-F]|00[01]|0022|005[cC])([0-9a-fA-F]{4})")


@dataclass(frozen=True)
class Refusal:
    """A payload that could not be taken, with the reason."""

    channel: str
    reason: str
    payload: bytes

    @cached_property
    def unmasked(self) -> str:
        text = self.payload[: _OVERSIZE_KEPT_BYTES if self._is_oversize else None].decode(errors="replace")
        # A secret can hide from the rules behind JSON escapes, or between the zero bytes of UTF-16.
        text = text.replace("\0", "").replace("\\/", "/")
        return _ESCAPE.sub(lambda escape: chr(int(escape[1], 16)), text)

    @cached_property
    def text(self) -> str:
        """What may be kept of the payload."""
        text = redact_payload(self.unmasked)
        return f"{text[:-1000]} [… cut by recalld]" if self._is_oversize else text  # The cut may have halved a secret.

    @property
    def _is_oversize(self) -> bool:
        return len(self.payload) > limits.EVENT_BYTES


class RefusedPayload(BaseModel):
    """A refusal as it is stored."""

    id: int
    time: datetime
    channel: str
    reason: str
    payload: str
    dismissed: bool


def redact_payload(payload: str) -> str:
    """Once as a whole, since a label may be a key, and the payload need not be JSON."""
    return redact(redact_strings(payload))


def set_aside(db: Connection, refusal: Refusal, gate: Gate, spooled: float | None) -> None:
    reason, text = refusal.reason, refusal.text
    origins = _origins(refusal.unmasked)[:_ORIGINS]
    verdicts = (gate.excludes(folder, spooled or time.time(), spooled) for folder in ["", *origins])
    if excluded := next(filter(None, verdicts), None):
        text = f"[not kept: {excluded}]"
    parts = {reason} if excluded else {reason, text, refusal.unmasked}
    if any(tombstone.holds_escaped(part) for tombstone in gate.tombstones.all for part in parts):
        reason, text = "It could not be taken.", "[not kept, since it holds forgotten text]"
    db.execute(
        "INSERT INTO refusals (time, channel, reason, size, payload) VALUES (?, ?, ?, ?, ?)",
        (time.time(), refusal.channel, reason, len(text), text),
    )
    counters.add(db, "skipped.refused")


def is_forgotten(payload: str, tombstone: Tombstone) -> bool:
    """Whether a payload, which need not be valid JSON, holds forgotten text or names a forgotten session or project."""
    return tombstone.holds_escaped(payload) or any(
        tombstone.has("session", origin) or tombstone.takes_project(Lineage(label))
        for origin in _origins(payload)
        for label in (origin.lower(), origin.lower().rstrip("/").rpartition("/")[2])
    )


def _origins(payload: str) -> list[str]:
    """The sessions, projects and folders that it names."""
    return [unescaped(origin) for origin in dict.fromkeys(_ORIGIN.findall(payload))]


def trim(db: Connection) -> None:
    db.execute(
        "DELETE FROM refusals WHERE id IN (SELECT id FROM (SELECT id, count(*) OVER newest AS position, "
        "sum(size) OVER newest AS total FROM refusals WINDOW newest AS (ORDER BY id DESC)) "
        "WHERE position > ? OR total > ?)",
        (_KEPT_ROWS, _KEPT_BYTES),
    )


def latest(db: Connection, limit: int) -> list[RefusedPayload]:
    rows = db.execute("SELECT * FROM refusals ORDER BY id DESC LIMIT ?", (limit,))
    return [RefusedPayload.model_validate(dict(row)) for row in rows]


def dismiss(db: Connection) -> int:
    return db.execute("UPDATE refusals SET dismissed = 1 WHERE NOT dismissed").rowcount


def findings(db: Connection) -> list[Finding]:
    count, _, reason = db.execute(
        "SELECT count(*), max(id), reason FROM refusals WHERE NOT dismissed AND time > ?",
        (time.time() - _RECENT_SECONDS,),
    ).fetchone()
    if not count:
        return []
    message = f"{count} payload(s) were refused in the last day. The latest: {reason}"
    return [Finding("refusals", message, "Read them with `recalld refusals`, then add --dismiss.")]
