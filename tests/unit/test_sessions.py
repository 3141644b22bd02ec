import asyncio

from recalld.context.sessions import Sessions, digest


async def test_what_was_read_of_a_session_before_its_texts_were_dropped_is_not_kept(db, monkeypatch):
    earlier = Sessions(db)
    earlier.record("s", {("notes", digest("A note.")): "A note.", ("matches", digest("A match.")): None}, ())
    await earlier.save()
    read, done, released = db.read, asyncio.Event(), asyncio.Event()

    async def late_read(*arguments):
        result = await read(*arguments)
        done.set()
        await released.wait()
        return result

    monkeypatch.setattr(db, "read", late_read)
    sessions = Sessions(db)
    loading = asyncio.create_task(sessions.already_given("s"))
    await done.wait()
    await sessions.drop_texts()
    released.set()
    assert (await loading).given == {("matches", digest("A match.")): None}
