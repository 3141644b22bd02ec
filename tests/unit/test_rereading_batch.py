"""A batch is read outside the writer's transaction, so its rows may change before it is saved."""

import asyncio

from recalld.backends.embedded import table
from recalld.backends.embedded.local_store import LocalStore
from recalld.backends.embedded.rereading import Rereader
from recalld.memory.facts import NewText
from recalld.memory.fields import now
from recalld.memory.types import GLOBAL, Document, Message

RULES = ["Always pin the versions.", "Never push to main.", "Always squash the commits."]


class Meddler:
    """Stands where the reading gives way, and corrects one memory and erases another."""

    def __init__(self, db, loop):
        self.db, self.loop, self.changes = db, loop, [self.change]

    def give_way(self):
        while self.changes:
            asyncio.run_coroutine_threadsafe(self.db.write(self.changes.pop()), self.loop).result()

    @staticmethod
    def change(db):
        table.rewrite(db, table.by_ids(db, [1])[1], NewText("Which versions are pinned?", "person"))
        LocalStore(db).erase_memories([2])


async def test_a_correction_and_an_erasure_in_the_middle_of_a_batch_stand(db):
    documents = [table.prepare(Document(text, GLOBAL, (Message(text, "world", now()),))) for text in RULES]
    await db.write(table.insert, documents)
    await db.write(lambda db: db.execute("UPDATE memories SET form = 'bulk'"))
    await Rereader(db, Meddler(db, asyncio.get_running_loop()), lambda: None).run()
    rows = await db.read(table.by_ids, [1, 2, 3])
    assert [(row["text"], row["form"]) for row in rows.values()] == [
        ("Which versions are pinned?", "question"),
        (RULES[2], "rule"),
    ]
