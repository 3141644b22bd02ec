"""How long a start and a stop take, and what a start costs a hook. Run as `python -m benchmarks.starting`."""

import argparse
import statistics
import tempfile
import time
import uuid
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

from tests.support.daemon import Daemon, eventually
from tests.support.unmanaged import ending_daemons_of, hook, pid_of, succeeds

PROMPT = "Which port does the staging server listen on?"
times: dict[str, list[float]] = defaultdict(list)


@contextmanager
def timed(case: str) -> Iterator[None]:
    started = time.perf_counter()
    yield
    times[case].append(time.perf_counter() - started)


def one_round(daemon: Daemon) -> None:
    with timed("`recalld run`, until it answers"):
        daemon.start(wait_for_model=False)
    daemon.stop()
    with timed("a prompt's hook, daemon down"):
        hook(daemon, uuid.uuid4().hex, prompt=PROMPT)
    with timed("`recalld start`"):
        succeeds(daemon, "start")
    eventually(lambda: daemon.status()["semantic"] == "ready")
    with timed("`recalld stop`"):
        succeeds(daemon, "stop")
    succeeds(daemon, "install", "on-demand")
    with timed("from that hook until the model is ready"):
        with timed("from that hook until the daemon answers"):
            with timed("a prompt's hook that starts the daemon"):
                hook(daemon, uuid.uuid4().hex, prompt=PROMPT)
            eventually(lambda: pid_of(daemon))
        eventually(lambda: daemon.status()["semantic"] == "ready")
    succeeds(daemon, "uninstall", "on-demand")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=9)
    with tempfile.TemporaryDirectory(prefix="rd", dir="/tmp") as folder:
        daemon = Daemon(folder, semantic=True)
        with ending_daemons_of(daemon.home):
            try:
                daemon.start().stop()
                for _ in range(parser.parse_args().runs):
                    one_round(daemon)
            finally:
                daemon.kill()
    for case, seconds in times.items():
        print(f"{case:44} {statistics.median(seconds) * 1000:6.0f} ms")


if __name__ == "__main__":
    main()
