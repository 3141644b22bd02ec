"""How well workspace search answers model-labelled questions on this repository's own docs and source.

Run from the repository's top: python -m benchmarks.workspace_questions [--keywords-only]
It searches a copy of the tracked files, without the questions. The baseline ranks the same passages by how many
of the question's words they hold, as one would with grep.
"""

import argparse
import json
import re
import subprocess
import tempfile
from dataclasses import asdict
from pathlib import Path
from typing import Any

from recalld.kb.cutting import cut
from tests.support.daemon import Daemon
from tests.support.workspace import write

QUESTIONS = "benchmarks/data/workspace-questions.json"
LIMIT = 6


def tracked_files() -> dict[str, bytes]:
    listed = subprocess.run(["git", "ls-files", "-z"], capture_output=True, text=True, check=True).stdout
    return {path: Path(path).read_bytes() for path in listed.split("\0")[:-1] if path != QUESTIONS}


def rank_of(question: dict[str, Any], passages: list[dict[str, Any]]) -> int | None:
    for rank, passage in enumerate(passages[:LIMIT], 1):
        right_file = passage["path"] in question["paths"] or passage["path"].startswith(("docs/", "README"))
        if right_file and re.search(question["holds"], passage["text"], re.IGNORECASE):
            return rank
    return None


def by_shared_words(query: str, passages: list[dict[str, Any]]) -> list[dict[str, Any]]:
    words = set(re.findall(r"\w{4,}", query.lower()))
    return sorted(passages, key=lambda passage: -sum(word in passage["text"].lower() for word in words))


def report(name: str, ranks: list[int | None]) -> None:
    print(f"{name}: first {ranks.count(1)}, among {LIMIT} {len(ranks) - ranks.count(None)}, of {len(ranks)}")


def measure(daemon: Daemon, space: Path) -> None:
    questions = json.loads(Path(QUESTIONS).read_bytes())
    indexed = daemon.call("kb/index", cwd=str(space))
    print(f"{indexed['files']} files, {indexed['passages']} passages")
    paths = [file["path"] for file in daemon.call("kb/stats", cwd=str(space), limit=100_000)["indexed"]]
    everything = [asdict(passage) for path in paths for passage in cut(path, (space / path).read_text())]
    ranks, baseline, right_files = [], [], 0
    for question in questions["answerable"]:
        assert any(rank_of(question, [passage]) for passage in everything), f"The label is out of date: {question}"
        reply = daemon.call("kb/search", cwd=str(space), query=question["query"], limit=LIMIT)
        ranks.append(rank_of(question, reply["passages"]))
        right_files += bool(ranks[-1] or any(passage["path"] in question["paths"] for passage in reply["passages"]))
        baseline.append(rank_of(question, by_shared_words(question["query"], everything)))
        print(f"{ranks[-1] or ('missed' if reply['found'] else 'not found'):>9}  {question['query']}")
    report("recalld", ranks)
    print(f"  a right file among {LIMIT}: {right_files}")
    report("baseline", baseline)
    found = [daemon.call("kb/search", cwd=str(space), query=query)["found"] for query in questions["unanswerable"]]
    print(f"says not found: {found.count(False)} of {len(found)} unanswerable")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keywords-only", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="rd", dir="/tmp") as folder:
        daemon = Daemon(folder, semantic=not options.keywords_only)
        daemon.client.timeout = 3600
        try:
            measure(daemon.start(), write(Path(folder, "space"), tracked_files()))
        finally:
            daemon.kill()


if __name__ == "__main__":
    main()
