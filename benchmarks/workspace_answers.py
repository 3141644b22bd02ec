"""How well workspace search answers the labelled questions on real projects, beside `rg` and plain BM25.

Run from the repository's top: python -m benchmarks.workspace_answers FOLDER
It asks a daemon, whose weights were fitted on these projects. `benchmarks.fit` gives the figures with each left out.
`rg` looks for the question's words. Its answer is the best line of each file, by how many of the words it holds.
BM25 is SQLite's, over recalld's own passages and terms.
"""

import argparse
import json
import re
import sqlite3
import subprocess
import tempfile
import time
from collections import defaultdict
from contextlib import closing
from pathlib import Path
from statistics import median

from benchmarks.repositories import LABELS, PASSAGES, Figures, repositories_in
from recalld.kb.cutting import cut
from recalld.language.terms import index_terms, query_terms
from tests.support.daemon import Daemon


def by_daemon(daemon, root, query):
    reply = daemon.call("kb/search", cwd=str(root), query=query, limit=PASSAGES)
    return [(one["path"], one["start_line"], one["end_line"]) for one in reply["passages"]], reply["weak"]


def by_rg(root, query):
    words = {word for word in re.findall(r"[a-z0-9_]+|[\u4e00-\u9fff]{2}", query.lower()) if index_terms(word)}
    command = ["rg", "--json", "-iF", *(f"-e{word}" for word in words or [query]), root]
    best = {}
    for line in subprocess.run(command, capture_output=True, check=False).stdout.splitlines():
        if (found := json.loads(line))["type"] == "match":
            match = found["data"]
            path, number = str(Path(match["path"]["text"]).relative_to(root)), match["line_number"]
            held = len({one["match"].get("text", "").lower() for one in match["submatches"]})
            best[path] = min(best.get(path, (0,)), (-held, path, number))
    return [(path, number, number) for _, path, number in sorted(best.values())[:PASSAGES]]


def bm25_index(texts):
    db = sqlite3.connect(":memory:")
    db.execute("CREATE VIRTUAL TABLE passages USING fts5(terms, path UNINDEXED, first UNINDEXED, last UNINDEXED)")
    rows = (
        (" ".join(index_terms(f"{path}\n{one.heading}\n{one.text}")), path, one.start_line, one.end_line)
        for path, text in texts.items()
        for one in cut(path, text)
    )
    db.executemany("INSERT INTO passages VALUES (?, ?, ?, ?)", rows)
    return db


def by_bm25(db, query):
    terms = " OR ".join(f'"{term}"' for term in query_terms(query)) or '""'
    return db.execute("SELECT path, first, last FROM passages(?) ORDER BY rank LIMIT ?", (terms, PASSAGES)).fetchall()


def measure(daemon, repository, figures, times):
    root = repository.root
    daemon.call("kb/index", cwd=str(root))
    with closing(bm25_index(repository.texts)) as db:
        for question in repository.questions:
            began = time.perf_counter()
            answer = by_daemon(daemon, root, question["query"])
            times.append(time.perf_counter() - began)
            figures["recalld"].count(question, *answer)
            figures["rg"].count(question, by_rg(root, question["query"]))
            figures["BM25"].count(question, by_bm25(db, question["query"]))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, help="holds each project as NAME_VERSION")
    parser.add_argument("--labels", type=Path, default=LABELS, help="a folder with a file of questions a project")
    parser.add_argument("--keywords-only", action="store_true")
    options = parser.parse_args()
    figures, times = defaultdict(Figures), []
    with tempfile.TemporaryDirectory(prefix="rd", dir="/tmp") as folder:
        daemon = Daemon(folder, semantic=not options.keywords_only)
        daemon.client.timeout = 3600
        try:
            daemon.start()
            for repository in repositories_in(options.folder.resolve(), options.labels):
                measure(daemon, repository, figures, times)
        finally:
            daemon.kill()
    for name, some in figures.items():
        print(f"{name}: {some}")
    print(f"a search: {median(times) * 1000:.1f} ms median, {max(times) * 1000:.1f} ms at most")


if __name__ == "__main__":
    main()
