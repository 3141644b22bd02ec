"""How often recall finds the labelled evidence, and how often a block holds it or rightly stays silent."""

import argparse
from collections import defaultdict
from pathlib import Path

from benchmarks.conversations import CHORES, day_after, events_of, haystacks_in
from benchmarks.figures import count_block, count_search, means, show
from tests.support.shared import shared_daemon


def load(daemon, haystacks):
    for haystack in haystacks:
        events = list(events_of(haystack))
        for at in range(0, len(events), 200):
            daemon.call("events", events[at : at + 200])
    daemon.client.call("flush", {"timeout": 86400}, timeout=86400)


def measure(daemon, haystacks, budget="mid"):
    counts = defaultdict(list)
    for haystack in haystacks:
        where = {"project": haystack["id"], "as_of": day_after(haystack).isoformat()}
        questions = haystack["questions"]
        for question in (question for question in questions if question["evidence"]):
            count_search(counts, question, _events(daemon.recall(question["query"], budget=budget, **where)))
        if budget == "mid" and not all(question["evidence"] for question in questions):
            for question in [*questions, *CHORES]:
                count_block(counts, question, _events(daemon.context(question["query"], **where)["memories"]))
    return means(counts)


def _events(memories):
    return [memory["source"]["event"] for memory in memories]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--budget", nargs="+", default=["low", "mid"], choices=["low", "mid", "high"])
    options = parser.parse_args()
    for file in options.files:
        haystacks = haystacks_in(file)
        with shared_daemon(semantic=True) as daemon:
            load(daemon, haystacks)
            print(file.name)
            for budget in options.budget:
                show(budget, measure(daemon, haystacks, budget))


if __name__ == "__main__":
    main()
