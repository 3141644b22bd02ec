"""How often recall finds the labelled evidence, and how often a block holds it or rightly stays silent."""

import argparse
from collections import defaultdict
from pathlib import Path

from benchmarks.conversations import day_after, events_of, sets_in
from benchmarks.figures import count_haystack, means, show
from tests.support.shared import shared_daemon


def load(daemon, haystacks):
    for haystack in haystacks:
        events = list(events_of(haystack))
        for at in range(0, len(events), 200):
            daemon.call("events", events[at : at + 200])
    daemon.client.call("flush", {"timeout": 86400}, timeout=86400)


class ThroughDaemon:
    """What `count_haystack` asks, answered by a running daemon."""

    def __init__(self, daemon, haystack, budget):
        self._daemon, self._budget = daemon, budget
        self._where = {"project": haystack["id"], "as_of": day_after(haystack).isoformat()}

    def search(self, query):
        return [one["source"]["event"] for one in self._daemon.recall(query, budget=self._budget, **self._where)]

    def block(self, prompt, session=None):
        reply = self._daemon.context(prompt, session, tools=False, **self._where)
        return reply["text"], [(one["source"]["event"], one["text"], one.get("shown")) for one in reply["memories"]]


def measure(daemon, haystacks, budget="mid"):
    counts = defaultdict(list)
    for haystack in haystacks:
        count_haystack(counts, ThroughDaemon(daemon, haystack, budget), haystack, haystacks, blocks=budget == "mid")
    return means(counts)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--budget", nargs="+", default=["low", "mid"], choices=["low", "mid", "high"])
    options = parser.parse_args()
    for name, haystacks in sets_in(options.files).items():
        with shared_daemon(semantic=True) as daemon:
            load(daemon, haystacks)
            print(name)
            for budget in options.budget:
                show(budget, measure(daemon, haystacks, budget))


if __name__ == "__main__":
    main()
