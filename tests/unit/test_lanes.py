"""The order in which the lanes work through a backlog. The tests take each step themselves."""

import sqlite3
import zlib
from contextlib import closing
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import numpy as np
import pytest

from recalld.backends.embedded import table
from recalld.backends.embedded.index.columns import ColumnCache
from recalld.backends.embedded.index.lanes import KeywordLane, VectorLane
from recalld.backends.embedded.index.vector_file import VectorFile
from recalld.backends.embedded.local_store import LocalStore
from recalld.memory import projects
from recalld.memory.facts import NewText
from recalld.memory.types import Document, Message
from recalld.search.encoder import DIMENSIONS, unit
from recalld.search.keywords import KeywordIndex
from recalld.search.priority import Priority
from recalld.search.vectors import quantise
from recalld.store.database import execute

FIRST_DAY = datetime(2025, 1, 1, tzinfo=UTC)
FILE_OF_0_1_0 = """
    CREATE TABLE progress (made_from TEXT NOT NULL, mark INTEGER NOT NULL);
    CREATE TABLE vectors (memory INTEGER PRIMARY KEY, project INTEGER NOT NULL, revision INTEGER NOT NULL,
        digest BLOB NOT NULL, whole BLOB NOT NULL);
    CREATE INDEX vectors_by_project ON vectors (project, revision);
    CREATE TABLE sentences (memory INTEGER PRIMARY KEY REFERENCES vectors ON DELETE CASCADE, vectors BLOB NOT NULL);
    INSERT INTO progress VALUES ('encoder', 1);
"""


def meaning(text):
    return unit(np.random.default_rng(zlib.crc32(text.encode())).standard_normal(DIMENSIONS, np.float32))


def said(label, *days):
    return {f"{label} said this on day {day}." for day in days}


class Store:
    """A database with a vector lane, whose encoder notes what it is given."""

    def __init__(self, db):
        self.db, self.encoded, self.file = db, [], db.file.with_name("vectors.db")
        self.semantic = SimpleNamespace(encoder=self, priority=Priority())
        self.open()

    def open(self):
        self.vectors = VectorFile(self.file, "encoder")
        self.lane, self.columns = VectorLane(self.db, self.semantic, self.vectors), ColumnCache(self.db, self.vectors)

    def encode(self, texts, between, tokens):
        self.encoded += texts
        return np.array([meaning(text) for text in texts], np.float32).reshape(-1, DIMENSIONS)

    async def tell(self, label, days, text=None):
        project = await self.db.write(projects.ensure_label, label, True)
        messages = [Message(text or said(label, day).pop(), "world", FIRST_DAY + timedelta(day)) for day in days]
        documents = [Document(f"{label}-{one.time}", project, (one,)) for one in messages]
        await self.db.write(table.insert, [table.prepare(one) for one in documents])
        return project

    async def step(self):
        return await self.lane._advance()

    async def finish(self):
        while await self.step():
            pass

    def usable(self, project):
        """The texts whose own vectors a query would see."""
        columns = self.columns.current(project.id)
        rows = self.db.read_here(table.by_ids, columns.ids[columns.rows["active"]].tolist())
        return {
            rows[memory]["text"]
            for memory, has, vector in zip(
                columns.ids.tolist(), columns.rows["has_vector"], columns.vectors, strict=True
            )
            if has and memory in rows and (vector == quantise(meaning(rows[memory]["text"]))).all()
        }


@pytest.fixture
def store(db):
    store = Store(db)
    yield store
    store.lane.close()


async def test_the_newest_of_every_project_come_first_in_whatever_order_they_arrived(store):
    labels = [f"p{number}" for number in range(7)]
    told = {label: await store.tell(label, range(60, 0, -1)) for label in labels}
    busy = await store.tell("busy", range(100, 400))
    store.lane.batch = 100
    while not store.encoded:
        await store.step()
    await store.step()
    for label, project in told.items():
        assert store.usable(project) == said(label, *range(53, 61))
    assert said("busy", 399) <= store.usable(busy) <= said("busy", *range(350, 400))
    await store.finish()
    assert store.usable(told["p0"]) == said("p0", *range(1, 61))
    assert len(store.encoded) == 7 * 60 + 300


async def test_a_live_turn_is_in_the_next_batch_however_many_projects_wait(store):
    told = [await store.tell(f"p{number}", range(20)) for number in range(20)]
    await store.step()
    await store.tell("p19", [500])
    await store.step()
    assert said("p19", 500) <= store.usable(told[-1])


async def test_a_flush_waits_for_the_oldest_even_if_it_changes_meanwhile(store):
    project = await store.tell("p", range(100))
    flushed = await store.db.read(table.latest_revision)
    await store.step()
    await store.db.write(execute, "UPDATE memories SET pasted = 1")
    while store.lane._reached() < flushed:
        assert await store.step()
    assert store.usable(project) == said("p", *range(100))


async def test_the_backlog_is_reported_until_it_is_embedded(store):
    await store.tell("p", range(600))
    await store.step()
    assert [finding.message for finding in await store.lane.findings()] == [
        "About 552 memories await the vector index."
    ]
    await store.finish()
    assert await store.lane.findings() == []


async def test_a_restart_in_a_backlog_loses_nothing_and_embeds_nothing_twice(store):
    project = await store.tell("p", range(120))
    await store.step()
    store.lane.close()
    store.open()
    assert store.usable(project) == said("p", *range(72, 120))
    await store.finish()
    assert store.usable(project) == said("p", *range(120)) and len(store.encoded) == 120


async def test_a_move_in_a_backlog_takes_the_vectors_and_the_waiting_along(store):
    source, target = await store.tell("a", range(100)), await store.tell("b", range(200, 400))
    await store.step()
    assert store.usable(source) == said("a", *range(92, 100)) and store.usable(target)
    await store.db.write(lambda db: LocalStore(db).merge(source, target))
    await store.step()
    assert store.usable(source) == set() and said("a", *range(92, 100)) <= store.usable(target)
    await store.finish()
    assert len(store.usable(target)) == len(store.encoded) == 300


async def test_what_is_erased_in_a_backlog_is_not_embedded_and_leaves_the_file(store):
    project = await store.tell("p", range(100))
    await store.step()
    await store.db.write(lambda db: LocalStore(db).erase_memories([1, 100]))
    await store.lane.scrub()
    erased = quantise(meaning(said("p", 99).pop())).tobytes()
    assert not any(erased in file.read_bytes() for file in store.file.parent.glob("vectors.db*"))
    await store.finish()
    assert store.usable(project) == said("p", *range(1, 99)) and said("p", 0).isdisjoint(store.encoded)


async def test_a_corrected_text_gets_a_new_vector_and_a_repeated_one_costs_nothing(store):
    project = await store.tell("p", [1])
    await store.finish()
    assert store.usable(project) == said("p", 1)
    await store.db.write(lambda db: table.rewrite(db, table.by_ids(db, [1])[1], NewText("It is new.", "person")))
    await store.finish()
    other = await store.tell("q", [2], "It is new.")
    await store.finish()
    assert store.usable(project) == store.usable(other) == {"It is new."} and len(store.encoded) == 2


async def test_the_vectors_of_an_earlier_release_stay_in_use(store):
    project = await store.tell("p", [1, 2])
    store.lane.close()
    store.file.unlink()
    with closing(sqlite3.connect(store.file)) as old, old:
        whole = quantise(meaning(said("p", 1).pop())).tobytes()
        old.executescript(FILE_OF_0_1_0).execute("INSERT INTO vectors VALUES (1, ?, 1, 'old', ?)", (project.id, whole))
    store.open()
    assert store.usable(project) == said("p", 1)
    await store.finish()
    assert store.usable(project) == said("p", 1, 2) and set(store.encoded) == said("p", 2)


async def test_a_batch_takes_no_more_of_the_vector_file_in_a_long_backlog(store):
    def instructions_of_a_step():
        counted = []
        store.vectors._connections.own().set_progress_handler(lambda: counted.append(1), 10)
        store.lane._step(False)
        return len(counted)

    costs = []
    for days in (range(200), range(200, 2000)):
        await store.tell("p", days)
        await store.step()
        costs.append(instructions_of_a_step())
    assert costs[1] < 1.2 * costs[0]


async def test_a_live_turn_has_its_keywords_while_the_index_is_rebuilt(store, root):
    index = KeywordIndex(root / "keywords", "store")
    lane = KeywordLane(store.db, store.semantic, index)
    lane.batch = 50

    def holders(term):
        present = index.search({project.id: 501}).presence([term], np.arange(1, 502))
        return int(np.count_nonzero(present))

    project = await store.tell("p", range(500))
    await lane._advance()
    await store.tell("p", [600], "The codeword is zanzibar.")
    await lane._advance()
    assert index.mark == 100 and holders("zanzibar") == 1
    while await lane._advance():
        pass
    assert holders("day") == 500
    lane.close()
