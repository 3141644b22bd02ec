"""How fast workspace search answers, on a new workspace and on a warm one.

Run from the repository's top: python -m benchmarks.workspace [--files N] [--keywords-only]
The workspace is Python's standard library, cut into files of 3.2 kB. The baselines are `grep` for the same
phrase and words, and `find` for the files' times. Embedding the default 5,000 files takes several minutes.
"""

import argparse
import itertools
import random
import re
import subprocess
import sysconfig
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import quantiles
from typing import Any

from benchmarks.workload import cpu_seconds
from tests.support.daemon import Daemon
from tests.support.workspace import write

FILE_BYTES = 3200
QUERIES = 50
NEEDLE = ("docs/ledger.md", "# Ledger\n\nThe reconciliation job retries a failed settlement four times.\n")
QUESTION = "How many times does reconciliation retry a settlement?"


def pieces() -> Iterator[str]:
    library = Path(sysconfig.get_path("stdlib"))
    sources = [file for file in sorted(library.rglob("*.py")) if "site-packages" not in file.parts]
    piece = ""
    for lap in itertools.count():
        piece += f"# lap {lap}\n" * lap  # Should the library run out, the next lap is cut in other places.
        for file in sources:
            for line in file.read_text("utf-8", "ignore").splitlines(keepends=True):
                piece += line
                if len(piece) >= FILE_BYTES:
                    yield piece
                    piece = ""


def queries(texts: list[str]) -> list[str]:
    comments = [found for text in texts for found in re.findall(r"# ((?:[a-z]+ ){5,9}[a-z]+)", text)]
    return random.Random(1).choices(comments, k=QUERIES)


def once(name: str, work: Callable[[], Any]) -> Any:
    began = time.perf_counter()
    result = work()
    print(f"{name:<44}{time.perf_counter() - began:8.2f} s")
    return result


def each(name: str, work: Callable[[str], object], asked: list[str]) -> None:
    taken = []
    for query in asked:
        began = time.perf_counter()
        work(query)
        taken.append((time.perf_counter() - began) * 1000)
    cuts = quantiles(taken, n=20, method="inclusive")
    print(f"{name:<44}{cuts[9]:8.1f} ms median {cuts[18]:8.1f} ms p95")


def grep(space: Path, query: str) -> None:
    words = [part for word in query.split() if len(word) > 3 for part in ("-e", word)]
    subprocess.run(["grep", "-rniF", *(words or [query]), space], capture_output=True, check=False)


def grep_phrase(space: Path, query: str) -> None:
    subprocess.run(["grep", "-r", query, space], capture_output=True, check=False)


def with_children(pid: int) -> list[int]:
    listed = subprocess.run(["pgrep", "-P", str(pid)], capture_output=True, check=False).stdout
    return [pid, *map(int, listed.split())]


def find(space: Path) -> None:
    subprocess.run(["find", space, "-newer", space / NEEDLE[0]], capture_output=True, check=True)


def measure(daemon: Daemon, space: Path, asked: list[str]) -> None:
    def kb(action: str, **fields: object) -> dict[str, Any]:
        return daemon.call(f"kb/{action}", cwd=str(space), **fields)

    first = once("first answer", lambda: kb("search", query=QUESTION))
    assert first["passages"][0]["path"] == NEEDLE[0], first
    print(f"  with {first['stale']['count']} files scanned but not yet indexed")
    once("the rest of the keywords", lambda: kb("index", wait=False))
    each("search, straight after", lambda query: kb("search", query=query), asked)
    whole = once("the rest of the vectors", lambda: kb("index"))
    print(f"  {whole['embedded']} of {whole['passages']} passages have one")
    print(f"{'CPU so far':<44}{sum(map(cpu_seconds, with_children(daemon.process.pid))):8.0f} s")
    each("warm search, with its staleness check", lambda query: kb("search", query=query), asked)
    each("baseline: grep -r for the phrase", lambda query: grep_phrase(space, query), asked)
    each("baseline: grep for the words", lambda query: grep(space, query), asked)
    each("baseline: find for the times", lambda _: find(space), asked)
    write(space, {NEEDLE[0]: NEEDLE[1].replace("four", "five")})
    assert "five" in once("search after an edit", lambda: kb("search", query=QUESTION))["passages"][0]["text"]
    for file in space.rglob("*.*"):
        file.touch()
    touched = once("index after touching every file", lambda: kb("index"))
    print(f"  {touched['reindexed']['count']} files reindexed, {touched['newly_embedded']} passages embedded")
    daemon.restart()
    once("first search after a restart", lambda: kb("search", query=QUESTION))
    on_disk = sum(file.stat().st_size for file in (daemon.home / "index/workspaces").rglob("*"))
    print(f"{'index on disk':<44}{on_disk / 1e6:8.1f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=5000)
    parser.add_argument("--keywords-only", action="store_true")
    options = parser.parse_args()
    texts = list(itertools.islice(pieces(), options.files - 1))
    files = {f"src/p{number // 500}/m{number // 20}/f{number}.py": text for number, text in enumerate(texts)}
    print(f"{options.files} files, {sum(len(text.encode()) for text in texts) / 1e6:.1f} MB")
    with tempfile.TemporaryDirectory(prefix="rd", dir="/tmp") as folder:
        space = write(Path(folder, "space"), files | dict([NEEDLE]))
        daemon = Daemon(folder, semantic=not options.keywords_only)
        daemon.client.timeout = 3600
        try:
            measure(daemon.start(), space, queries(texts))
        finally:
            daemon.kill()


if __name__ == "__main__":
    main()
