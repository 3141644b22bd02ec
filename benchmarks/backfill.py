"""How fast history is read, and how quick live calls stay meanwhile.

Run from the repository's top: python -m benchmarks.backfill [--turns N] [--keywords-only]
The baseline is the same calls on the same daemon, idle before the backfill and idle after it.
"""

import argparse
import itertools
import json
import os
import random
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import quantiles

from tests.support import history
from tests.support.daemon import PROGRAMS, Daemon, turn

TURNS_A_SESSION = 50
IDLE_SECONDS = 5
PAUSE_SECONDS = 0.05
WORDS = [stem + str(number) for stem in ("cache", "deploy", "port", "schema", "worker") for number in range(400)]

_random = random.Random(1)
_numbers = itertools.count()


def sentence(words: int) -> str:
    return " ".join(_random.choices(WORDS, k=words)) + "."


def write_history(daemon: Daemon, turns: int) -> None:
    for number, harness in zip(range(turns // TURNS_A_SESSION), itertools.cycle(history.HOMES)):
        talk = [(sentence(15), sentence(50)) for _ in range(TURNS_A_SESSION)]
        history.write(harness, daemon.root / "user", f"past-{number}", daemon.root / "atlas", talk)


def probe(daemon: Daemon, phase: str, going: Callable[[], bool]) -> None:
    """Ask for context and publish a turn, as a live session does, for as long as the phase goes on."""
    cwd = str(daemon.root / "atlas")
    calls = {
        "context": lambda: daemon.context(sentence(8), cwd=cwd),
        "publish": lambda: daemon.call("events", turn("live", next(_numbers), sentence(8), sentence(8), cwd=cwd)),
    }
    taken: dict[str, list[float]] = {name: [] for name in calls}
    while going() or len(taken["context"]) < 2:
        for name, call in calls.items():
            began = time.perf_counter()
            call()
            taken[name].append((time.perf_counter() - began) * 1000)
        time.sleep(PAUSE_SECONDS)
    for name, times in taken.items():
        cuts = quantiles(times, n=100, method="inclusive")
        print(f"{phase:12} {name}  p50 {cuts[49]:6.1f}  p95 {cuts[94]:6.1f}  max {max(times):6.1f} ms  n={len(times)}")


def probe_idle(daemon: Daemon, phase: str) -> None:
    daemon.call("flush", timeout=86400)
    end = time.monotonic() + IDLE_SECONDS
    probe(daemon, phase, lambda: time.monotonic() < end)


def probe_backfill(daemon: Daemon, phase: str) -> None:
    began, endings = time.monotonic(), []
    process = subprocess.Popen([PROGRAMS / "recalld", "backfill", "--json"], env=daemon.env, stdout=subprocess.PIPE)

    def going() -> bool:
        if not endings and (ending := os.wait4(process.pid, os.WNOHANG))[0]:
            endings.append((time.monotonic() - began, ending[2].ru_maxrss / 1024))
        return not endings

    probe(daemon, phase, going)
    messages = json.loads(process.communicate()[0])["messages"]
    seconds, megabytes = endings[0]
    print(f"{phase:12} {messages['new']} new, {messages['known']} known in {seconds:.1f} s; reader {megabytes:.0f} MiB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=10_000)
    parser.add_argument("--keywords-only", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="rd", dir="/tmp") as root:
        daemon = Daemon(Path(root), semantic=not options.keywords_only)
        daemon.client.timeout = 86400
        write_history(daemon, options.turns)
        try:
            probe_idle(daemon.start(), "idle before")
            probe_backfill(daemon, "first run")
            probe_idle(daemon, "idle after")
            probe_backfill(daemon, "second run")
        finally:
            daemon.kill()


if __name__ == "__main__":
    main()
