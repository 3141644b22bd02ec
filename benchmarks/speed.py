"""Recall over the socket as a store grows, beside in-process SQLite FTS5 on the same text. Linux only."""

import argparse
import json
import re
import sqlite3
import time
from itertools import islice
from pathlib import Path

from benchmarks.workload import QUERIES, messages, milliseconds, p50_p95, resident_mb
from tests.support.daemon import turn
from tests.support.shared import shared_daemon

ASKED = QUERIES[::3]
SMALL_PROJECT = 1000


def fill(daemon, texts, first, label_of):
    events = [
        event
        for at in range(0, len(texts), 2)
        for event in turn(
            f"s{(first + at) // 40}", first + at, *texts[at : at + 2], project=label_of((first + at) // 40)
        )
    ]
    for at in range(0, len(events), 1000):
        daemon.call("events", events[at : at + 1000])
    daemon.client.call("flush", {"timeout": 86400}, timeout=86400)


def recall_times(daemon, project, budget="mid"):
    return p50_p95([milliseconds(daemon.recall, query, project=project, budget=budget) for query in ASKED])


def fts5_times(fts):
    def search(query):
        words = " OR ".join(f'"{word}"' for word in re.findall(r"\w{4,}", query)) or "none"
        fts.execute("SELECT text FROM t WHERE t MATCH ? ORDER BY rank LIMIT 10", [words]).fetchall()

    return p50_p95([milliseconds(search, query) for query in ASKED])


def measure(daemon, sizes, project_size):
    source, stored = messages(1), 0
    fts = sqlite3.connect(":memory:")
    fts.execute("CREATE VIRTUAL TABLE t USING fts5(text, tokenize=porter)")
    fill(daemon, list(islice(source, SMALL_PROJECT)), -SMALL_PROJECT, lambda _: "small")
    for size in sizes:
        texts, began = list(islice(source, size - stored)), time.perf_counter()
        fill(daemon, texts, stored, lambda session: f"p{session * 40 // project_size}")
        indexed_per_s, stored = round(len(texts) / (time.perf_counter() - began)), size
        fts.executemany("INSERT INTO t VALUES (?)", ([text] for text in texts))
        for project in range(0, size, project_size):  # So that the memory figure holds every project.
            daemon.recall(ASKED[0], project=f"p{project // project_size}")
        yield {
            "messages": size,
            "indexed_per_s": indexed_per_s,
            "mid_ms": recall_times(daemon, "p0"),
            "low_ms": recall_times(daemon, "p0", "low"),
            "fts5_ms": fts5_times(fts),
            "small_project_ms": recall_times(daemon, "small"),
            "rss_mb": resident_mb(daemon.process.pid),
            "restart_s": round(milliseconds(lambda: daemon.restart().recall(ASKED[0], project="p0")) / 1000, 1),
        }


def plot(rows, file):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(6.4, 3.6), layout="constrained")
    axes = figure.subplots()
    lines = {
        "fts5_ms": "SQLite FTS5, in process",
        "mid_ms": "recalld, hybrid",
        "small_project_ms": "recalld, a small project beside it",
        "low_ms": "recalld, keywords",
    }
    for key, label in lines.items():
        axes.plot([row["messages"] for row in rows], [row[key][0] for row in rows], marker="o", label=label)
    axes.set(xscale="log", xlabel="Messages", ylabel="Median latency (ms)", ylim=(0, None))
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    figure.savefig(file, dpi=130)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", nargs="+", type=int, default=[1000, 3000, 10_000, 30_000, 100_000])
    parser.add_argument("--project-size", type=int, default=10**9, help="start a new project after so many messages")
    parser.add_argument("--keywords-only", action="store_true", help="run without the encoder")
    parser.add_argument("--plot", type=Path, help="an image to write; needs matplotlib")
    arguments = parser.parse_args()
    rows = []
    with shared_daemon(semantic=not arguments.keywords_only) as daemon:
        for row in measure(daemon, arguments.sizes, arguments.project_size):
            print(json.dumps(row), flush=True)
            rows.append(row)
    if arguments.plot:
        plot(rows, arguments.plot)


if __name__ == "__main__":
    main()
