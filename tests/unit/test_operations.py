import asyncio
import time

import pytest

from recalld.config.settings import LiveSettings, Settings
from recalld.errors import TryLater
from recalld.store import operations
from recalld.store.worker import Worker

KINDS = ["work"]


def sql(db, statement):
    return db.write(lambda connection: connection.execute(statement).fetchall())


async def test_backoff_doubles_up_to_five_minutes_and_the_eighth_failure_shows(db):
    await db.write(operations.add, "work")
    for attempt, pause in enumerate([1, 2, 4, 8, 16, 32, 64, 128, 256, 300], 1):
        batch, before = await db.write(operations.claim, KINDS, 1), time.time()
        await db.write(operations.fail, batch, "no luck", True)
        (row,) = await sql(db, "SELECT * FROM operations")
        assert before + pause <= row["due"] <= time.time() + pause
        assert row["state"] == ("failed" if attempt >= 8 else "pending")
        await db.write(operations.hasten, KINDS)


async def test_only_work_claimed_for_too_long_is_requeued(db):
    for minutes in (31, 29):
        number = await db.write(operations.add, "work")
        await sql(
            db, f"UPDATE operations SET state = 'running', claimed = created - {minutes * 60} WHERE id = {number}"
        )
    assert await db.write(operations.requeue_claimed, 30 * 60, "stuck") == 1
    assert [operation.id for operation in await db.write(operations.claim, KINDS, 9)] == [1]


@pytest.mark.parametrize("hangs", [False, True])
async def test_one_bad_operation_is_kept_and_reported_and_holds_up_no_other(db, hangs):
    async def handle(batch):
        if any(operation.id == 1 for operation in batch):
            await asyncio.sleep(3600 * hangs)
            raise OSError("no luck")

    worker = Worker("lane", db, LiveSettings(Settings(upkeep={"stuck_minutes": 0.0005})), {"work": handle}, batch=9)
    for _ in range(3):
        await db.write(operations.add, "work")
    running = asyncio.create_task(worker.run())
    while (backlog := await worker.backlog()).failed == 0 or backlog.count > 1:
        assert not running.done()
        if not await db.read(operations.due_or_running, KINDS):  # The bad one's backoff is the others' turn.
            await db.write(operations.hasten, KINDS)
            worker.wake()
        await asyncio.sleep(0.01)
    with pytest.raises(TryLater, match="no headway" if hangs else "no luck"):
        await worker.drain()
    running.cancel()
    assert [(finding.code, finding.problem) for finding in await worker.findings()] == [("lane_failed", True)]


async def test_a_drain_learns_of_a_failure_that_is_quicker_than_it(db, monkeypatch):
    async def handle(_batch):
        raise OSError("no luck")

    async def read_late(query, *arguments):
        if query is operations.latest_id:
            worker.wake()
            while await sql(db, "SELECT 1 FROM operations WHERE error IS NULL"):
                await asyncio.sleep(0.01)
        return await read(query, *arguments)

    await db.write(operations.add, "work")
    await sql(db, "UPDATE operations SET state = 'failed', attempts = 8, due = NULL")
    worker, read = Worker("lane", db, LiveSettings(Settings()), {"work": handle}), db.read
    monkeypatch.setattr(db, "read", read_late)
    running = asyncio.create_task(worker.run())
    with pytest.raises(TryLater, match="no luck"):
        await asyncio.wait_for(worker.drain(), 60)
    running.cancel()


async def test_a_drain_waits_for_the_last_attempt_that_it_brought_forward(db):
    async def handle(batch):
        if batch[0].id == 2:
            await asyncio.sleep(0.2)

    async def claimed_first(query, *arguments):
        while query is operations.backlog and await read(operations.due, KINDS, 1):
            await asyncio.sleep(0.01)
        return await read(query, *arguments)

    for _ in range(2):
        await db.write(operations.add, "work")
    await sql(db, "UPDATE operations SET state = 'failed', attempts = 8, due = NULL")
    worker, read = Worker("lane", db, LiveSettings(Settings()), {"work": handle}), db.read
    db.read = claimed_first
    running = asyncio.create_task(worker.run())
    await worker.drain()
    running.cancel()
    assert await sql(db, "SELECT 1 FROM operations WHERE state != 'done'") == []


async def test_old_work_is_overdue(db):
    await db.write(operations.add, "work")
    worker = Worker("lane", db, LiveSettings(Settings()), {"work": None})
    assert await worker.findings() == []
    await sql(db, "UPDATE operations SET created = created - 3600")
    assert [finding.code for finding in await worker.findings()] == ["lane_overdue"]
