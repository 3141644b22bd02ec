"""How long a session's opening and the list of sessions take in a large store, beside a small one.

    python -m benchmarks.sessions [--sizes 1000 100000]

Both daemons run at once with the encoder off, and are asked in turn. The baseline is a prompt that needs no search.
"""

import argparse
import itertools
import random
import statistics
from collections import defaultdict
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta

from more_itertools import chunked

from benchmarks.workload import QUERIES, messages, milliseconds
from tests.support import git
from tests.support.shared import shared_daemon
from tests.support.work import ran, worked_turn

ROUNDS = 60
TURNS_IN_A_SESSION = 10


def fill(daemon, folder, size):
    """One project. Each turn edits three of 300 files and runs three commands, on one of 20 branches.

    The prompts state no rules, which `benchmarks.rule_speed` times.
    """
    texts, dice, now = messages(1), random.Random(1), datetime.now(UTC)

    def events():
        for back in range(size // 2, 0, -1):
            session = back // TURNS_IN_A_SESSION
            yield from worked_turn(
                f"{dice.choice(QUERIES)} See ticket {back}.",
                next(texts),
                files=[f"src/module_{n}.py" for n in dice.sample(range(300), 3)],
                commands=ran("make lint", f"pytest -k case{back}", failed=[f"pytest -k old{back}"]),
                session=f"session-{session}",
                branch="main" if session % 20 == 3 else f"topic-{session % 20}",
                cwd=str(folder),
                time=(now - timedelta(minutes=back)).isoformat(),
            )

    for batch in chunked(events(), 1000):
        daemon.call("events", batch)
    daemon.client.call("flush", {"timeout": 3000}, timeout=3000)
    daemon.await_consolidations()


def requests(session):
    yesterday = (datetime.now(UTC) - timedelta(days=1)).isoformat()
    return {
        "opening": ("context", {"prompt": "ok", "session": session}),
        "a prompt that needs no search": ("context", {"prompt": "ok", "session": session}),
        "carrying on": ("context", {"prompt": "where were we?", "session": session}),
        "a prompt": ("context", {"prompt": "why does the deploy retry?", "session": session}),
        "a prompt that names a file": ("context", {"prompt": "why does module_7.py retry?", "session": session}),
        "a search": ("recall", {"query": "deploy retry"}),
        "a search by file": ("recall", {"query": "deploy retry", "file": "module_7.py"}),
        "a search by time": ("recall", {"query": "deploy retry", "since": yesterday}),
        "list of sessions": ("sessions", {}),
        "one session": ("sessions/show", {"session": "session-5"}),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", nargs=2, type=int, default=[1000, 100_000])
    sizes, times = parser.parse_args().sizes, defaultdict(list)
    with ExitStack() as stack:
        daemons = {size: stack.enter_context(shared_daemon()) for size in sizes}
        for size, daemon in daemons.items():
            git.git(folder := git.repository(daemon.root / "shop"), "branch", "-M", "main")
            fill(daemon, folder, size)
            assert daemon.context("ok", "first", cwd=str(folder))["recent"], "There is no opening to time."
        for number, (size, daemon) in itertools.product(range(ROUNDS), daemons.items()):
            for name, (route, body) in requests(f"asker-{number}").items():
                times[name, size].append(milliseconds(daemon.call, route, body | {"cwd": str(daemon.root / "shop")}))
    for name in requests(""):
        small, large = (statistics.median(times[name, size]) for size in sizes)
        print(f"{name}: {small:.1f} ms at {sizes[0]:,}, {large:.1f} ms at {sizes[1]:,}; {large / small:.2f} times")


if __name__ == "__main__":
    main()
