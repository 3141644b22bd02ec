"""Faults at seeded random points, while every kind of work is under way."""

import itertools
import random
import resource
import threading
import time
from collections import Counter
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress

import pytest

from recalld.client import Refused, Unavailable
from tests.support import mqtt
from tests.support.daemon import eventually, turn

FACT, PROMPT = "The staging server is called atlas-prime.", "What is the staging server called?"


class Work:
    """Each method is one caller's step. What the daemon acknowledged is recorded, and never sent again."""

    def __init__(self, daemon):
        self.daemon = daemon
        self.published, self.retained, self.retracted, self.noted = [], [], set(), {}
        self.maybe_retracted = set()
        self.steps = Counter()
        self._facts = itertools.count()

    def bus(self, number):
        events = turn(f"bus{number % 3}", number, f"bus{number}x", project="p")
        with self.daemon.connect("bus.sock") as bus:
            bus.sendall(mqtt.connect() + b"".join(map(mqtt.publish, events)))
            if mqtt.receive(bus, 16) != mqtt.ACCEPTED + mqtt.puback(1) * 3:
                raise ConnectionError
        self.published.append(f"bus{number}x")

    def http(self, number):
        self.daemon.call("events", turn(f"http{number % 3}", number, f"http{number}x", project="p"))
        self.published.append(f"http{number}x")

    def retain(self, _number):
        """A fact has no id, so sending one again after a lost answer could undo its retraction."""
        fact = f"kept{next(self._facts)}x"
        self.daemon.call("retain", content=fact, project="p")
        self.retained.append(fact)

    def note(self, number):
        note = {"key": f"key{number}", "content": f"Note {number}."}
        self.daemon.call("notes", note | {"action": "write", "project": "p"})
        self.noted[note["key"]] = note["content"]

    def curate(self, number):
        for memory in self.daemon.recall(f"http{number}x", budget="low")[:1]:
            if memory["text"] != FACT:
                self.maybe_retracted.add(memory["text"])
                retraction = {"action": "retract", "id": memory["id"], "reason": "Wrong.", "confirm": True}
                self.daemon.call("hygiene", retraction | {"project": "p"})
                self.retracted.add(memory["text"])

    def nightly(self, _number):
        self.daemon.call("hygiene/nightly", {})

    def prompt(self, _number):
        assert FACT in self.daemon.context(PROMPT)["text"]

    @contextmanager
    def under_way(self):
        steps = [self.bus, self.http, self.retain, self.note, self.curate, self.nightly, self.prompt]
        ending = threading.Event()

        def keep_at(step):
            while not ending.wait(0.05):
                with suppress(OSError, Unavailable), until_storage_returns():
                    step(self.steps[step.__name__])
                    self.steps[step.__name__] += 1

        with ThreadPoolExecutor(len(steps)) as callers:
            self._calls = [callers.submit(keep_at, step) for step in steps]
            try:
                yield
            except BaseException:
                self.daemon.kill()
                raise
            finally:
                ending.set()
        for call in self._calls:
            call.result()

    def advance(self):
        """Wait until every caller has made a step."""
        before = self.steps.copy()

        def all_moved():
            for call in filter(Future.done, self._calls):
                call.result()
            return len(self.steps.copy() - before) == len(self._calls)

        eventually(all_moved)


@contextmanager
def until_storage_returns():
    try:
        yield
    except Refused as refusal:
        if refusal.status != 503:
            raise


def kill(daemon, _chance):
    daemon.restart()


def fill_the_disk(daemon, chance):
    """At the larger sizes some files can still be written, and a write is cut short."""
    size = chance.choice([1, 1000, 100_000])
    resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))
    eventually(lambda: "storage_unavailable" in daemon.findings())
    time.sleep(chance.random())
    resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)


@pytest.mark.parametrize("fault", [kill, fill_the_disk])
def test_what_was_acknowledged_survives(make_daemon, fault, seed=1, rounds=4):
    chance = random.Random(seed)
    daemon = make_daemon().start()
    daemon.tell(FACT)
    work = Work(daemon)
    with work.under_way():
        for _ in range(rounds):
            work.advance()
            time.sleep(chance.random() / 2)
            fault(daemon, chance)
        work.advance()
        eventually(lambda: work.retracted)  # A step of curation may find nothing stored yet.
    daemon.flush()

    # Facts kept on request do not count as stored messages.
    said = [text for (text,) in daemon.sql("SELECT text FROM memories WHERE type = 'world' AND text NOT LIKE 'kept%'")]
    assert len(said) == len(set(said)) == daemon.stored() and set(work.published) <= set(said)
    for text in {*work.published, *work.retained} - work.maybe_retracted:
        assert text in daemon.texts(text, budget="low")
    assert work.retracted and not [text for text in work.retracted if text in daemon.texts(text)]
    notes = daemon.call("notes", {"action": "read", "project": "p"})["notes"]
    assert work.noted.items() <= {note["key"]: note["text"] for note in notes}.items()
    assert daemon.sql("PRAGMA integrity_check") == [("ok",)]
    assert daemon.call("hygiene/nightly", {})["ran"]
    assert [finding for finding in daemon.status()["findings"] if finding["problem"]] == []
