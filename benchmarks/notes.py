"""How much notes add to the wait for a prompt's block and for a recall. Run: python -m benchmarks.notes"""

import json
import statistics
import time
from collections.abc import Callable
from pathlib import Path

from tests.support.daemon import Daemon, turn
from tests.support.shared import shared_daemon

PROMPTS = 50
SIZES = (0, 30, 200, 2000)
RECALL_SIZES = (0, 50, 500)
MEMORIES = 200


def sentences() -> list[str]:
    data = json.loads((Path(__file__).parent / "data/coding-tuning.json").read_text())
    sessions = [session for haystack in data["haystacks"] for session in haystack["sessions"]]
    return [" ".join(message["text"].split())[:70] for session in sessions for message in session["messages"]]


def measure(daemon: Daemon, project: str, size: int, texts: list[str], ask: Callable[..., object]) -> str:
    file = Path(daemon.call("notes/file", project=project, create=True)["path"])
    file.write_text("".join(f"- `k{n}` {texts[n % len(texts)]} ({n})\n" for n in range(size)))

    def wait(prompt: str) -> float:
        began = time.perf_counter()
        ask(prompt, project=project)
        return (time.perf_counter() - began) * 1000

    first = wait(texts[0])
    daemon.call("notes/audit", project=project)  # It waits for the vectors.
    waits = sorted(map(wait, texts[:PROMPTS]))
    return f"{size:>5} notes: first {first:.0f} ms, median {statistics.median(waits):.1f} ms, worst {waits[-1]:.1f} ms"


def main() -> None:
    texts = sentences()
    with shared_daemon(semantic=True) as daemon:
        for size in SIZES:
            print("prompt", measure(daemon, f"p{size}", size, texts, daemon.context), flush=True)
        for number, text in enumerate(texts[:MEMORIES]):
            daemon.call("events", turn("earlier", number, text, project="r"))
        daemon.flush()
        for size in RECALL_SIZES:
            print("recall", measure(daemon, "r", size, texts, daemon.recall), flush=True)


if __name__ == "__main__":
    main()
