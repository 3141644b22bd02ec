"""How long a hook call takes, beside an empty start of the same Python. Run as `python -m benchmarks.hook_start`."""

import argparse
import json
import signal
import statistics
import subprocess
import sys
import tempfile
import time
import uuid

from tests.support.daemon import PROGRAMS, Daemon

HOOK = [str(PROGRAMS / "recalld-hook"), "claude-code"]
EMPTY = [sys.executable, "-c", "pass"]


def milliseconds(command: list[str], daemon: Daemon, event: str = "UserPromptSubmit") -> float:
    call = {
        "hook_event_name": event,
        "session_id": uuid.uuid4().hex,
        "prompt_id": "1",
        "cwd": str(daemon.root),
        "prompt": "Which port does the staging server listen on?",
        "last_assistant_message": "It listens on 8443.",
    }
    started = time.perf_counter()
    done = subprocess.run(command, input=json.dumps(call).encode(), env=daemon.env, capture_output=True, check=True)
    assert not done.stderr, done.stderr
    return (time.perf_counter() - started) * 1000


def compare(case: str, daemon: Daemon, event: str, runs: int) -> None:
    """The two alternate, so that both meet the same load."""
    pairs = [(milliseconds(EMPTY, daemon), milliseconds(HOOK, daemon, event)) for _ in range(runs)]
    empty, hook = map(statistics.median, zip(*pairs, strict=True))
    print(f"{case:28} {hook:7.1f} ms   empty Python {empty:5.1f} ms   ratio {hook / empty:.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100)
    runs = parser.parse_args().runs
    with tempfile.TemporaryDirectory(prefix="rd", dir="/tmp") as folder:
        daemon = Daemon(folder)
        try:
            daemon.start().tell("The staging server listens on port 8443.", cwd=folder)
            compare("start alone (ignored event)", daemon, "Notification", runs)
            compare("prompt, keyword search", daemon, "UserPromptSubmit", runs)
            compare("answer", daemon, "Stop", runs)
            daemon.process.send_signal(signal.SIGSTOP)
            print(f"{'prompt, daemon frozen':28} {milliseconds(HOOK, daemon):7.1f} ms")
        finally:
            daemon.kill()
        compare("prompt, daemon down", daemon, "UserPromptSubmit", runs)


if __name__ == "__main__":
    main()
