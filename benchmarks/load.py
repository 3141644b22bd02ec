"""Many sessions publish and ask for context while upkeep runs. The baseline is one session alone. Linux only."""

import argparse
import json
import random
import time
from concurrent.futures import ThreadPoolExecutor

from benchmarks.workload import QUERIES, cpu_seconds, messages, milliseconds, open_files, p50_p95, resident_mb
from tests.support.daemon import turn
from tests.support.shared import shared_daemon

PROJECTS = 10
IDLE_SECONDS = 60


def converse(daemon, name, until, pause, waits):
    """Gives the number of messages that were acknowledged."""
    rng, source, project, turns = random.Random(name), messages(name), f"p{name % PROJECTS}", 0
    while time.monotonic() < until:
        time.sleep(rng.uniform(0, 2 * pause))
        session = f"s{name}-{turns // 30}"
        waits.append(milliseconds(daemon.context, rng.choice(QUERIES), session, project=project))
        daemon.call("events", turn(session, turns, next(source), next(source), project=project))
        turns += 1
    return 2 * turns


def run(daemon, sessions, minutes, pause):
    pid, waits = daemon.process.pid, []
    sent = converse(daemon, sessions, time.monotonic() + 10, 0.1, waits)
    print(json.dumps({"alone_context_ms": p50_p95(waits)}), flush=True)
    with ThreadPoolExecutor(sessions) as threads:
        until = time.monotonic() + minutes * 60
        talks = [threads.submit(converse, daemon, name, until, pause, waits) for name in range(sessions)]
        for step in range(1, 11):
            first = len(waits)
            if step % 3 == 0:
                daemon.cli("hygiene", "nightly", check=True)
            time.sleep(max(until - (10 - step) * minutes * 6 - time.monotonic(), 1))
            reading = {"rss_mb": resident_mb(pid), "open_files": open_files(pid), "context_ms": p50_p95(waits[first:])}
            print(json.dumps({"minute": step * minutes / 10, "stored": daemon.stored()} | reading), flush=True)
        sent += sum(talk.result() for talk in talks)
    daemon.flush()
    status, before = daemon.status(), cpu_seconds(pid)
    time.sleep(IDLE_SECONDS)
    idle_percent = round((cpu_seconds(pid) - before) / IDLE_SECONDS * 100, 2)
    outcome = {"sent": sent, "lost": sent - status["stored"]["messages"], "healthy": status["healthy"]}
    print(json.dumps(outcome | {"prompts": status["prompts"], "idle_cpu_percent": idle_percent}))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sessions", type=int, default=50)
    parser.add_argument("--minutes", type=float, default=20)
    parser.add_argument("--pause", type=float, default=10, help="a session's mean seconds between turns")
    arguments = parser.parse_args()
    with shared_daemon(semantic=True) as daemon:
        run(daemon, arguments.sessions, arguments.minutes, arguments.pause)


if __name__ == "__main__":
    main()
