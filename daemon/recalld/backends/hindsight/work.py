"""The server's own background work: show it, retry it and remove it."""

import contextlib
import time
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

from recalld.backends.hindsight import ledger, operations
from recalld.backends.hindsight.client import Conflict, Json, ServerUnavailable, replies_of_any_shape, route
from recalld.backends.hindsight.documents import time_of
from recalld.backends.hindsight.part import ServerPart
from recalld.errors import NotFound
from recalld.health import Finding
from recalld.memory.types import Project
from recalld.memory.work import Work, WorkState
from recalld.store.database import Connection, first_column

_STATUSES: dict[WorkState, str] = {
    "pending": "pending",
    "running": "processing",
    "done": "completed",
    "failed": "failed",
    "cancelled": "cancelled",
}
_STATES = {status: state for state, status in _STATUSES.items()}
_MOST_RETRIES = 3
_RETRIES_PER_SWEEP = 20
_WORTH_RETRYING = timedelta(days=7)
_TRIED = "SELECT operation FROM hindsight_retries WHERE tries >= ?"


class ServerWork(ServerPart):
    """A server's operations, shown without text. They carry no tags, so a bank's projects all see the same ones."""

    findings: Sequence[Finding] = ()

    async def all(self, tier: Project, state: WorkState | None, limit: int) -> list[Work]:
        bank = (await self._banks.to_read(tier)).bank
        return [self._work(row) for row in await self._newest(bank, state and _STATUSES[state], limit)]

    async def retry(self, tier: Project, work: str) -> bool:
        bank = (await self._banks.to_read(tier)).bank
        if not (found := await operations.look_up(self._client, bank, work)):
            return False
        if found["status"] not in ("failed", "cancelled"):
            raise Conflict(f"Operation {work} is {_STATES[found['status']]}, not failed.", code="not_retryable")
        await self._client.call("POST", route(bank, "operations", work, "retry"))
        return True

    async def delete(self, tier: Project, work: str) -> bool:
        bank = (await self._banks.to_read(tier)).bank
        if not (found := await operations.look_up(self._client, bank, work)):
            return False
        if found["task_type"] in operations.RETAINS and found["status"] != "completed":
            message = f"Operation {work} may hold the only copy of some turns. Retry it instead."
            raise Conflict(message, code="holds_unretained_turns")
        await operations.remove(self._client, bank, found)
        return True

    async def sweep(self) -> None:
        with contextlib.suppress(ServerUnavailable), replies_of_any_shape():  # Status reports an outage by itself.
            banks = {location.bank for location in await self._banks.known()}
            self.findings = [finding for bank in sorted(banks) for finding in await self._sweep(bank)]

    async def _sweep(self, bank: str) -> list[Finding]:
        now = datetime.now(UTC)
        failed = [row for row in await self._newest(bank, "failed", 100) if now - _changed(row) < _WORTH_RETRYING]
        given_up = await self._db.read(first_column, _TRIED, _MOST_RETRIES)
        spent = [row for row in failed if row["id"] in given_up]
        for row in [row for row in failed if row not in spent][:_RETRIES_PER_SWEEP]:
            await self._db.write(_count_try, row["id"])
            if await self._safe_to_repeat(bank, row):
                with contextlib.suppress(Conflict, NotFound):  # Someone else has seen to it.
                    await self._client.call("POST", route(bank, "operations", row["id"], "retry"))
        patience = timedelta(minutes=self._settings.now.upkeep.stuck_minutes)
        stuck = [row for row in await self._newest(bank, "processing", 100) if now - _changed(row) > patience]
        return [
            Finding(
                f"hindsight_operations_{state}",
                f"{len(rows)} operation(s) in bank {bank!r} are {state} on the server.",
                "See `recalld operations list`, and the server's log.",
                problem=False,
            )
            for state, rows in (("failed", spent), ("stuck", stuck))
            if rows
        ]

    async def _safe_to_repeat(self, bank: str, row: Json) -> bool:
        """The outbox repeats recalld's own writes. An old transcript of omp's must not replace a newer one."""
        if row["task_type"] not in operations.RETAINS:
            return True
        found = await operations.look_up(self._client, bank, row["id"], include_payload="true")
        documents = list(operations.documents_of(found))
        if await self._db.read(ledger.carriers, bank, documents):
            return False
        return all([_changed(stored) <= _changed(row) async for stored in self._client.documents(bank, documents)])

    async def _newest(self, bank: str, status: str | None, limit: int) -> list[Json]:
        """Children in place of their parents, which hide attempts and errors."""
        query: Json = {"status": status, "exclude_parents": "true", "page": min(max(limit, 1), 100)}
        found: list[Json] = []
        async with contextlib.aclosing(self._client.rows(route(bank, "operations"), "operations", **query)) as rows:
            while len(found) < limit and (row := await anext(rows, None)):
                found.append(row)
        return found

    def _work(self, row: Json) -> Work:
        return Work(
            id=row["id"],
            kind=row["task_type"],
            state=_STATES[row["status"]],
            attempts=(row.get("retry_count") or 0) + (row["status"] != "pending"),
            created=datetime.fromisoformat(row["created_at"]).astimezone(),
            updated=time_of(row.get("updated_at")),
            next_attempt=time_of(row.get("next_retry_at")),
            error=self._client.quoted(row["error_message"]) if row.get("error_message") else None,
        )


def _changed(row: Json) -> datetime:
    return datetime.fromisoformat(row.get("updated_at") or row["created_at"])


def _count_try(db: Connection, operation: str) -> None:
    now = time.time()
    db.execute("DELETE FROM hindsight_retries WHERE time < ?", (now - 2 * _WORTH_RETRYING.total_seconds(),))
    db.execute(
        "INSERT INTO hindsight_retries VALUES (?, 1, ?) "
        "ON CONFLICT DO UPDATE SET tries = tries + 1, time = excluded.time",
        (operation, now),
    )
