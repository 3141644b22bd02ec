"""How long it takes to find a folder's project. Run as `python -m benchmarks.projects`."""

import argparse
import asyncio
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path

from recalld.config.settings import LiveSettings, Settings
from recalld.memory.projects import Projects
from recalld.store.database import Database
from tests.support.git import folder, git, repository


def with_commits(path: Path, commits: int) -> Path:
    git(folder(path), "init", "-b", "main")
    script = "".join(f"commit refs/heads/main\ncommitter a <a@b> {n + 1} +0000\ndata 0\n\n" for n in range(commits))
    subprocess.run(["git", "-C", path, "fast-import", "--quiet"], input=script.encode(), check=True)
    return path


async def measure(root: Path, commits: int, others: int) -> None:
    db = Database(root / "recalld.db")
    await db.open()
    projects = Projects(db, LiveSettings(Settings()))

    async def report(what: str, folders: Iterable[Path]) -> None:
        times = []
        for path in folders:
            started = time.perf_counter()
            await projects.resolve(str(path), None)
            times.append(time.perf_counter() - started)
        print(f"{what}: {statistics.median(times) * 1000:.2f} ms")

    large = with_commits(root / "large", commits)
    await report(f"each of {others} plain folders", [folder(root / f"plain/{n}") for n in range(others)])
    await report("first sight, 1 commit", [repository(root / f"small/app{n}") for n in range(20)])
    await report(f"first sight, {commits} commits", [large])
    await report("another subfolder", [folder(large / f"src/{n}") for n in range(50)])
    await report("the same folder again", [large / "src/0"] * 2000)
    db.close()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--commits", type=int, default=100_000)
    parser.add_argument("--others", type=int, default=2000)
    with tempfile.TemporaryDirectory() as temporary:
        asyncio.run(measure(Path(temporary), **vars(parser.parse_args())))
