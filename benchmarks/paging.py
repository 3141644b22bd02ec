"""How long the dashboard's requests take in a large store, beside a small one. Run: python -m benchmarks.paging"""

import os
import random
import sqlite3
import statistics
import time
from collections.abc import Iterator
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

from tests.support.daemon import Daemon
from tests.support.shared import shared_daemon

SIZES = (1000, 100_000)
REPEATS = 3
_WORDS = [f"word{number}" for number in range(3000)]


def fill(daemon: Daemon, size: int) -> None:
    """Straight into the table and past the search indexes, which paging does not read. `a` gets 80% of the rows."""
    for label in "abc":
        daemon.tell("Hello.", project=label)
    a, b, c = (project for (project,) in daemon.sql("SELECT id FROM projects WHERE label != '' ORDER BY label"))
    dice = random.Random(1)

    def rows() -> Iterator[tuple[object, ...]]:
        for n in range(size):
            said, text = datetime.fromtimestamp(1.7e9 + n * 60, UTC), " ".join(dice.choices(_WORDS, k=35))
            yield n, (*[a] * 8, b, c)[n % 10], said.isoformat(), said.timestamp(), n // 50, os.urandom(8), text

    with closing(sqlite3.connect(daemon.home / "recalld.db", timeout=30)) as db, db:
        db.execute("DROP TRIGGER memory_added")
        db.executemany(
            "INSERT INTO memories (uid, project, type, time, epoch, session, document, passage, form, fingerprint, "
            "text) VALUES (?, ?, 'world', ?, ?, ?, '', 0, 'statement', ?, ?)",
            rows(),
        )


def cpu_seconds(daemon: Daemon) -> float:
    threads = Path(f"/proc/{daemon.process.pid}/task").glob("*/schedstat")
    return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e9


def measure(daemon: Daemon, size: int) -> Iterator[str]:
    requests = {
        "first page": ("memories/list", {"project": "a"}),
        "last page": ("memories/list", {"project": "a", "offset": size * 8 // 10 - 50}),
        "last page of all projects": ("memories/list", {"offset": size - 50}),
        "the same without the global tier": ("memories/list", {"tier": "project", "offset": size - 50}),
        "text search": ("memories/list", {"project": "a", "containing": "word2999 "}),
        "one memory": ("memories/show", {"project": "a", "id": "500"}),
        "counts": ("inventory", {"project": "a"}),
    }
    for name, (action, body) in requests.items():
        waits, cpu = [], cpu_seconds(daemon)
        for _ in range(REPEATS):
            began = time.perf_counter()
            daemon.call(action, body)
            waits.append(time.perf_counter() - began)
        cpu = (cpu_seconds(daemon) - cpu) / REPEATS
        yield f"{size:>7} memories, {name}: median {statistics.median(waits) * 1000:.0f} ms, CPU {cpu * 1000:.0f} ms"


def main() -> None:
    for size in SIZES:
        with shared_daemon() as daemon:
            fill(daemon, size)
            print(*measure(daemon, size), sep="\n", flush=True)


if __name__ == "__main__":
    main()
