"""Send one turn the whole way, from the journal to recall, in a project that is then removed."""

import asyncio
import time
import uuid
from typing import Annotated

from pydantic import Field

from recalld.actions.base import Reply, Request, action
from recalld.actions.services import Services
from recalld.backends.embedded.local_store import LocalStore
from recalld.capture.events import Event
from recalld.capture.gate import Gate
from recalld.errors import Forbidden, TryLater
from recalld.memory import projects
from recalld.memory.fields import now
from recalld.memory.types import Project, Query
from recalld.store import counters
from recalld.store.database import Connection

# Always the same, so that the next trip removes what a crash left. No user's folder has such a name.
_LABEL = "recalld-doctor-7c41e09b5d2f"
_FACT = "The lighthouse keeper's boat is called Marigold."
_QUESTION = "What is the lighthouse keeper's boat called?"
_ONE_AT_A_TIME = asyncio.Lock()


class RoundTripRequest(Request):
    """A request to send a test turn from capture to recall."""

    timeout: Annotated[float, Field(gt=0, le=3600)] = 60
    """Seconds."""


class RoundTrip(Reply):
    """The time that a test turn took."""

    seconds: float


@action("doctor")
async def round_trip(services: Services, request: RoundTripRequest) -> RoundTrip:
    """Capture, retain and recall a turn in a throwaway project."""
    switches = services.settings.now.switches(_LABEL)
    if off := [name for name in ("enabled", "write_enabled", "auto_retain") if not getattr(switches, name)]:
        raise Forbidden(f"No round trip was made, since `{off[0]}` is false.", code="disabled")
    if await asyncio.to_thread(lambda: Gate(services.db).exclusions.reason(None)):
        raise Forbidden("No round trip was made, since capture is paused.", code="paused")
    async with _ONE_AT_A_TIME:
        started = time.monotonic()
        project = await services.db.write(projects.ensure_label, _LABEL, True)
        try:
            async with asyncio.timeout(request.timeout):
                await _travel(services, project)
            return RoundTrip(seconds=round(time.monotonic() - started, 3))
        except TimeoutError:
            raise TryLater(f"A turn was not retained within {request.timeout:g} s.", code="round_trip_slow") from None
        finally:
            await _remove(services, project)


async def _travel(services: Services, project: Project) -> None:
    common = {"session": uuid.uuid4().hex, "harness": _LABEL, "project": _LABEL}
    kinds = [{"type": "message", "role": "user", "text": _FACT}, {"type": "turn/end"}, {"type": "session/end"}]
    await services.journal.append([Event.model_validate(common | kind) for kind in kinds])
    for operation in await services.db.read(_queued, project):
        await services.outbox.wait_for(operation, operation)
    await services.backend.await_indexes(fully=False)
    if not await services.backend.recall(Query(_QUESTION, project, now(), scope="project_only")):
        raise TryLater("A turn was retained, but recall did not find it.", code="round_trip_failed")


async def _remove(services: Services, project: Project) -> None:
    """The queue goes first, so that nothing reaches the back end after it has been cleared."""
    await services.db.write(_remove_capture, project)
    await services.backend.delete_project(project)
    await services.db.write(_remove_project, project)
    services.projects.forget_recent()


def _queued(db: Connection, project: Project) -> list[int]:
    return [row[0] for row in db.execute("SELECT operation FROM journal WHERE project = ?", (project.id,))]


def _remove_capture(db: Connection, project: Project) -> None:
    (counted,) = db.execute(
        "SELECT (SELECT count(*) FROM heard WHERE session IN (SELECT id FROM sessions WHERE project = ?1)) "
        "- (SELECT count(*) FROM journal WHERE project = ?1)",
        (project.id,),
    ).fetchone()
    counters.add(db, counters.STORED_MESSAGES, -counted)
    for (time_of_turn,) in db.execute("SELECT last_event FROM sessions WHERE project = ?", (project.id,)).fetchall():
        db.execute("UPDATE activity SET turns = max(turns - 1, 0) WHERE hour = ?", (int(time_of_turn // 3600),))
    db.execute("DELETE FROM activity WHERE turns = 0 AND injections = 0")
    for table in ("sessions", "operations"):
        _delete_with_dependants(db, table, "project = ?", project.id)
    db.execute("DELETE FROM harnesses WHERE name = ?", (_LABEL,))


def _remove_project(db: Connection, project: Project) -> None:
    LocalStore(db).delete_project(project)
    _delete_with_dependants(db, "projects", "id = ?", project.id)


def _delete_with_dependants(db: Connection, table: str, condition: str, value: int) -> None:
    """Follows the foreign keys, so that a table added later is covered too. It leaves the embedded ones alone."""
    dependants = db.execute(
        'SELECT name, link."from", coalesce(link."to", \'rowid\') FROM sqlite_master, '
        "pragma_foreign_key_list(name) AS link "
        """WHERE type = 'table' AND link."table" = ?1 AND name != ?1 AND on_delete = 'NO ACTION'""",
        (table,),
    ).fetchall()
    for dependant, column, key in dependants:
        if dependant not in LocalStore.TABLES_BY_PROJECT:
            _delete_with_dependants(db, dependant, f"{column} IN (SELECT {key} FROM {table} WHERE {condition})", value)
    db.execute(f"DELETE FROM {table} WHERE {condition}", (value,))
