"""How long real prompts wait for their blocks, replayed in their sessions over the socket.

    python -m benchmarks.prompts FILE...

The baselines, taken in the same run, are a prompt that needs no search, and the encoder alone on each prompt.
"""

import argparse
import json
import statistics
import time
from collections import defaultdict
from pathlib import Path

from benchmarks.conversations import haystacks_in, later_prompts
from benchmarks.quality import ThroughDaemon, load
from benchmarks.workload import milliseconds, p50_p95
from recalld.ranking.candidates import QUERY_TOKENS
from recalld.ranking.query import to_encode
from recalld.search import cache
from recalld.search.encoder import Encoder
from recalld.search.models import GRANITE
from tests.support.shared import shared_daemon


def times_of(daemon, haystacks):
    times, encoder = defaultdict(list), Encoder(GRANITE, cache.folder_of(GRANITE))
    for haystack in haystacks:
        asker = ThroughDaemon(daemon, haystack, "mid")
        for session, prompt in later_prompts(haystack):
            times["no search"].append(milliseconds(asker.block, "ok", session))
            began = time.perf_counter()
            _, shown = asker.block(prompt, session)
            times["all"].append((time.perf_counter() - began) * 1000)
            times["given something" if shown else "given nothing"].append(times["all"][-1])
            times["encoder"].append(milliseconds(encoder.encode, [to_encode(prompt)], tokens=[QUERY_TOKENS]))
    return times


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    haystacks = [haystack for file in parser.parse_args().files for haystack in haystacks_in(file)]
    with shared_daemon(semantic=True) as daemon:
        load(daemon, haystacks)
        for name, times in times_of(daemon, haystacks).items():
            print(name, json.dumps({"mean_ms": round(statistics.fmean(times), 1), "p50_p95_ms": p50_p95(times)}))


if __name__ == "__main__":
    main()
