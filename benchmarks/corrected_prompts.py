"""Time a prompt before and after facts are corrected, and the correction itself.

python -m benchmarks.corrected_prompts [--messages 10000] [--corrections 200]
"""

import argparse
import json
import statistics
import time
from itertools import islice

from benchmarks.nightly import fill, texts
from tests.support.daemon import eventually
from tests.support.shared import shared_daemon


def median_ms(work, items):
    samples = []
    for item in items:
        began = time.perf_counter()
        work(item)
        samples.append((time.perf_counter() - began) * 1000)
    return round(statistics.median(samples), 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--messages", type=int, default=10_000)
    parser.add_argument("--corrections", type=int, default=200)
    options = parser.parse_args()
    prompts = [text[:120] for text in islice(texts(seed=3), 200)]
    with shared_daemon(upkeep__consolidate_minutes=100_000) as daemon:
        fill(daemon, options.messages, 1, seed=1)

        def prompt_ms():
            eventually(lambda: not daemon.sql("SELECT 1 FROM operations WHERE state != 'done'"), 600)
            return median_ms(lambda prompt: daemon.context(prompt, project="p0"), prompts)

        def retract(fact):
            daemon.call(
                "hygiene", {"action": "retract", "id": fact[0], "project": "p0", "reason": "x", "confirm": True}
            )

        facts = daemon.sql("SELECT uid FROM memories WHERE type = 'world' LIMIT ?", options.corrections)
        figures = vars(options) | {"prompt_ms_before": prompt_ms()}
        figures |= {"retract_ms": median_ms(retract, facts), "prompt_ms_after": prompt_ms()}
    print(json.dumps(figures, indent=2))


if __name__ == "__main__":
    main()
