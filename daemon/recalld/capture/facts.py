"""Take in a fact that someone asked to keep."""

from datetime import datetime

from recalld.capture import outbox
from recalld.capture.turns import MaskedText
from recalld.memory import projects
from recalld.memory.facts import NewText
from recalld.memory.fields import now
from recalld.memory.types import Author, Project
from recalld.store import lineage
from recalld.store.database import Connection
from recalld.store.tombstones import IncomingText, Tombstones


def queue_unless_forgotten(
    db: Connection, forgotten: Tombstones, project: Project, masked: MaskedText, time: datetime | None, author: Author
) -> tuple[int, str] | None:
    """In the writer's thread, so that the fact is either swept by an erasure or meets its tombstone."""
    project, time = projects.current(db, project), time or now()
    if masked.is_barred(forgotten, IncomingText(masked.kept, time, lineage.of(db, project.id))):
        return None
    return outbox.queue_fact(db, project, NewText(masked.kept, author), time)
