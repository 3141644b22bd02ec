"""Time `forget` on a large store that has backups.

    python -m benchmarks.forget [--messages 100000] [--backups 3]

The baseline, taken in the same run, is making one backup.
"""

import argparse
import time

from benchmarks.nightly import fill
from tests.support.daemon import Daemon
from tests.support.shared import shared_daemon


def timed(daemon: Daemon, name: str, action: str, body: dict[str, object]) -> None:
    began = time.perf_counter()
    daemon.client.call(action, body, timeout=3600)
    print(f"{name:32} {time.perf_counter() - began:6.1f} s")
    daemon.client.call("flush", {"timeout": 3600}, timeout=3700)


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--messages", type=int, default=100_000)
    parser.add_argument("--backups", type=int, default=3)
    options = parser.parse_args()
    with shared_daemon() as daemon:
        fill(daemon, options.messages, projects=10, seed=0)
        for _ in range(options.backups):
            timed(daemon, "a backup", "backup", {})
        daemon.tell("A remark that no backup holds.", session="late")
        for name, target in {
            "a text that was never said": {"containing": "never said by anyone"},
            "a session that no backup holds": {"session": "late"},
            "a session that every backup holds": {"session": "0-1"},
            "a tenth of the store": {"project": "p2"},
        }.items():
            timed(daemon, name, "forget", target | {"confirm": True})


if __name__ == "__main__":
    main()
