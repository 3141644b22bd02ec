"""Time each way to a rule as a project's history grows, with the encoder off. The baseline is the empty project.

The prompts are those of `data/rules/training.json` with words of their own, so far more are rules than in real use.
"""

import argparse
import json
import random
import statistics
import time
from collections import Counter
from pathlib import Path

from more_itertools import chunked

from tests.support.daemon import turn
from tests.support.shared import shared_daemon

PROMPTS = json.loads((Path(__file__).with_name("data") / "rules" / "training.json").read_bytes())["prompts"]
QUESTION = "where is the deploy script?"
TURNS_PER_SESSION = 10
REPEATS = 9


def milliseconds(call):
    began = time.perf_counter()
    call()
    return (time.perf_counter() - began) * 1000


def grow(daemon, where, numbers):
    chance = random.Random(numbers.start)
    for batch in chunked(numbers, 300):
        events = []
        for number in batch:
            text = f"{''.join(chance.choices('bdfgklmnprstvzaeiou', k=8))}: {chance.choice(PROMPTS)['text']}"
            events += turn(f"s{number // TURNS_PER_SESSION}", number, text, **where)
        daemon.call("events", events)
    daemon.client.call("flush", {"timeout": 3600}, timeout=3700)


def measure(daemon, where):
    def prompt():
        return daemon.context(QUESTION, deadline_ms=60_000, **where)

    def after_a_new_rule():
        daemon.tell(f"From now on, always name the queue q{time.time_ns()}.", **where)
        return milliseconds(prompt)

    def listed():
        return daemon.call("rules", action="list", **where)["rules"]

    save = {"name": "memory_retain", "arguments": {"content": "The deploy script is ops/ship.sh."}}
    daemon.restart().flush()
    figures = {"first prompt after a start": milliseconds(prompt), "first list": milliseconds(listed)}
    for name, call in {
        "prompt": prompt,
        "recall": lambda: daemon.recall(QUESTION, **where),
        "list": listed,
        "recalld rules": lambda: daemon.cli("rules", cwd=where["cwd"], check=True),
        "memory_retain": lambda: daemon.call("tools/call", save | where),
    }.items():
        figures[name] = statistics.median(milliseconds(call) for _ in range(REPEATS))
    figures["prompt after a new rule"] = statistics.median(after_a_new_rule() for _ in range(3))
    daemon.stop()
    daemon.sql("UPDATE counters SET value = 0 WHERE name = 'marks.hearing'")
    figures["hearing all again"] = milliseconds(daemon.start().flush)
    return {name: round(ms) for name, ms in figures.items()} | Counter(rule["state"] for rule in listed())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--prompts", type=int, nargs="+", default=[0, 500, 5000])
    sizes = parser.parse_args().prompts
    with shared_daemon(semantic=False, upkeep__consolidate_minutes=100_000) as daemon:
        (folder := daemon.root / "work").mkdir()
        where = {"cwd": str(folder)}
        for had, size in zip([0, *sizes], sizes, strict=False):
            grow(daemon, where, range(had, size))
            print(size, "prompts, ms:", json.dumps(measure(daemon, where)), flush=True)


if __name__ == "__main__":
    main()
