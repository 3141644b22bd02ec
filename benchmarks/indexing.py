"""The CPU that the daemon spends to take in labelled conversations, index them and run its first nightly.

    python -m benchmarks.indexing FILE...

The baseline, taken in the same run, is the encoder alone on each whole passage.
"""

import argparse
import json
import time
from pathlib import Path

from more_itertools import chunked

from benchmarks.conversations import events_of, haystacks_in
from benchmarks.workload import cpu_seconds
from recalld.language.passages import passages
from recalld.search import cache
from recalld.search.encoder import Encoder
from recalld.search.models import GRANITE
from tests.support.shared import shared_daemon

EVENTS_AT_ONCE = 200
PATIENCE_SECONDS = 86400


def daemon_seconds(events: list[dict]) -> dict[str, float]:
    with shared_daemon(semantic=True) as daemon:
        if daemon.status()["semantic"] != "ready":
            raise SystemExit("The encoder is not installed. Run `recalld model install`.")
        daemon.client.timeout = PATIENCE_SECONDS
        began = cpu_seconds(daemon.process.pid)
        for batch in chunked(events, EVENTS_AT_ONCE):
            daemon.call("events", batch)
        daemon.call("flush", timeout=PATIENCE_SECONDS)
        indexed = cpu_seconds(daemon.process.pid)
        daemon.call("hygiene/nightly")
        ended = cpu_seconds(daemon.process.pid)
    return {"daemon": ended - began, "of_which_nightly": ended - indexed}


def encoder_seconds(texts: list[str]) -> float:
    encoder = Encoder(GRANITE, cache.folder_of(GRANITE))
    whole = [passage for text in texts for passage in passages(text)]
    began = time.process_time()
    encoder.encode(whole)
    return time.process_time() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    haystacks = [haystack for file in parser.parse_args().files for haystack in haystacks_in(file)]
    events = [event for haystack in haystacks for event in events_of(haystack)]
    texts = [event["text"] for event in events if event["type"] == "message"]
    seconds = daemon_seconds(events) | {"encoder_on_whole_passages": encoder_seconds(texts)}
    per_1000 = {name: round(spent / len(texts) * 1000, 1) for name, spent in seconds.items()}
    ratio = round(seconds["daemon"] / seconds["encoder_on_whole_passages"], 2)
    print(json.dumps({"messages": len(texts), "cpu_s_per_1000": per_1000, "daemon_vs_encoder": ratio}))


if __name__ == "__main__":
    main()
