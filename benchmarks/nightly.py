"""Time the nightly run on a large store, and recall while it goes on.

    python -m benchmarks.nightly [--messages 100000] [--projects 1] [--semantic]

The baselines, taken in the same run, are recall on the idle daemon and a bare SQLite backup of the same database.
"""

import argparse
import json
import random
import sqlite3
import statistics
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime, timedelta
from itertools import islice
from pathlib import Path

from tests.support.daemon import Daemon, turn
from tests.support.shared import shared_daemon

CONVERSATIONS = Path(__file__).with_name("data") / "coding-tuning.json"
TURNS_PER_SESSION = 10
REPEATED_SHARE = 0.03


def texts(seed: int) -> Iterator[str]:
    """The sample conversations' messages over and over, each time with words of their own. A few are said again."""
    haystacks = json.loads(CONVERSATIONS.read_text(encoding="utf-8"))["haystacks"]
    samples = [m["text"] for haystack in haystacks for session in haystack["sessions"] for m in session["messages"]]
    chance, said = random.Random(seed), samples[:1]
    syllables = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
    while True:
        for sample in samples:
            if chance.random() < REPEATED_SHARE:
                yield chance.choice(said).rstrip(".。") + "!"
                continue
            words = ["".join(chance.choices(syllables, k=3)) for _ in range(2 + len(sample.encode()) // 60)]
            said.append(f"{' '.join(words)}: {sample}")
            yield said[-1]


def fill(daemon: Daemon, messages: int, projects: int, seed: int) -> None:
    source, start = texts(seed), datetime.now(UTC) - timedelta(minutes=messages)
    events = (
        event
        for number in range(messages // 2)
        for event in turn(
            f"{seed}-{number // TURNS_PER_SESSION}",
            number,
            next(source),
            next(source),
            project=f"p{number // TURNS_PER_SESSION % projects}",
            time=(start + timedelta(minutes=2 * number)).isoformat(),
        )
    )
    while batch := list(islice(events, 1000)):
        daemon.call("events", batch)
    daemon.client.call("flush", {"timeout": 3600}, timeout=3700)


def recall_ms(daemon: Daemon, queries: Iterator[str]) -> float:
    began = time.perf_counter()
    daemon.recall(next(queries)[:120], project="p0")
    took = (time.perf_counter() - began) * 1000
    time.sleep(0.2)
    return took


def spread(samples: list[float]) -> dict[str, float]:
    return {"calls": len(samples), "median": round(statistics.median(samples), 1), "max": round(max(samples), 1)}


def nightly(daemon: Daemon, queries: Iterator[str]) -> dict[str, object]:
    with ThreadPoolExecutor(1) as pool:
        began = time.perf_counter()
        running = pool.submit(lambda: (daemon.client.call("hygiene/nightly", {}, timeout=3600), time.perf_counter()))
        samples = [recall_ms(daemon, queries)]
        while not running.done():
            samples.append(recall_ms(daemon, queries))
    reply, ended = running.result()
    totals = {name: sum(tier[name] for tier in reply["run"]["tiers"]) for name in ("pruned", "observations")}
    return {"seconds": round(ended - began, 1), **totals, "recall_ms": spread(samples)}


def bare_backup_seconds(daemon: Daemon) -> float:
    began = time.perf_counter()
    with closing(sqlite3.connect(daemon.home / "recalld.db")) as db:
        db.execute("VACUUM INTO ?", (str(daemon.root / "copy.db"),))
    return round(time.perf_counter() - began, 2)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--messages", type=int, default=100_000)
    parser.add_argument("--projects", type=int, default=1)
    parser.add_argument("--semantic", action="store_true", help="embed the messages first, which takes long")
    options = parser.parse_args()
    # The hourly consolidation is put off, so that the first run has all of the work to do.
    with shared_daemon(semantic=options.semantic, upkeep__consolidate_minutes=100_000) as daemon:
        fill(daemon, options.messages, options.projects, seed=1)
        daemon.client.call("rules", {"action": "list", "project": "p0"}, timeout=3600)  # Or it would not be idle yet.
        queries = texts(seed=3)
        figures = vars(options) | {
            "idle_recall_ms": spread([recall_ms(daemon, queries) for _ in range(21)][1:]),
            "bare_backup_seconds": bare_backup_seconds(daemon),
            "first_run": nightly(daemon, queries),
        }
        fill(daemon, 100, options.projects, seed=2)
        figures["after_100_more_messages"] = nightly(daemon, queries)
    print(json.dumps(figures, indent=2))


if __name__ == "__main__":
    main()
