"""How long it takes to read every memory again, and recall meanwhile. Run as `python -m benchmarks.rereading`."""

import argparse
import sqlite3
import tempfile
import time
from contextlib import closing
from itertools import cycle, islice
from pathlib import Path

from benchmarks.workload import QUERIES, messages, milliseconds, p50_p95
from recalld.backends.embedded import table
from recalld.memory import projects
from recalld.memory.fields import now
from recalld.memory.types import Document, Message
from tests.support.daemon import Daemon

PAUSE_SECONDS = 0.1


def fill(file: Path, count: int) -> None:
    source = messages(1)
    with closing(sqlite3.connect(file)) as db, db:
        db.row_factory = sqlite3.Row
        project = projects.ensure_label(db, "p", True)
        for turn in range(count // 2):
            said = (
                Message(next(source), "world", now(), "user"),
                Message(next(source), "experience", now(), "assistant"),
            )
            table.insert(db, [table.prepare(Document(f"d{turn}", project, said, "test", f"s{turn // 20}", str(turn)))])


def timed_recall(daemon: Daemon, query: str) -> float:
    time.sleep(PAUSE_SECONDS)
    return milliseconds(daemon.recall, query)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--messages", type=int, default=100_000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="rd", dir="/tmp") as folder:
        daemon, queries = Daemon(folder), cycle(QUERIES)
        try:
            daemon.start().stop()
            fill(daemon.home / "recalld.db", options.messages)
            daemon.start().flush()
            print("recall at rest, ms:", p50_p95([timed_recall(daemon, query) for query in islice(queries, 100)]))
            daemon.stop()
            daemon.sql("DELETE FROM counters WHERE name = 'marks.reading'")
            (before,) = daemon.sql("SELECT max(number) FROM revisions")
            daemon.start()
            began, times = time.perf_counter(), []
            while len(times) < 2 or daemon.sql("SELECT 1 FROM counters WHERE name = 'marks.next_to_read' AND value"):
                times.append(timed_recall(daemon, next(queries)))
            print(f"read again in {time.perf_counter() - began:.0f} s; recall meanwhile, ms:", p50_p95(times))
            print("rows written:", daemon.sql("SELECT count(*) FROM revisions WHERE number > ?", *before)[0][0])
        finally:
            daemon.kill()


if __name__ == "__main__":
    main()
