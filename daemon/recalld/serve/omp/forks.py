"""A fork of an omp session has a new id, and begins with the messages of the old one."""

from collections.abc import Sequence

from recalld.capture.events import Event
from recalld.store.database import Connection

_RELATIVES = (
    "SELECT id FROM sessions WHERE harness = ? AND name != ? "
    "AND EXISTS (SELECT 1 FROM seen_events WHERE session = sessions.id AND event = ?)"
)
_SEEN = "SELECT 1 FROM seen_events WHERE session = ? AND event = ?"


def without_inherited(db: Connection, events: Sequence[Event]) -> list[Event]:
    """Of one transcript's events, whose ids must derive from their times, those that no other session has had."""
    if not events:
        return []
    first = events[0]
    relatives = [row[0] for row in db.execute(_RELATIVES, (first.harness, first.session, first.id))]
    return [event for event in events if not any(db.execute(_SEEN, (one, event.id)).fetchone() for one in relatives)]
