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
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from tests.support import claude_lines as claude
from tests.support import history, rollout
from tests.support.daemon import PROGRAMS, Daemon

EMPTY = [sys.executable, "-c", "pass"]
PROMPT, ANSWER = "Which port does the staging server listen on?", "It listens on 8443."
LINE = "a line of a tool's output\n"
# A turn's tool calls, and the lines of each one's output. Both harnesses write an output twice, so the second is 20 MB.
SMALL, LARGE = (20, 100), (500, 730)


def milliseconds(command: list[str], daemon: Daemon, call: dict[str, str]) -> float:
    started = time.perf_counter()
    done = subprocess.run(command, input=json.dumps(call).encode(), env=daemon.env, capture_output=True, check=True)
    assert not done.stderr, done.stderr
    return (time.perf_counter() - started) * 1000


def write_turn(harness: str, file: Path, turn: str, size: tuple[int, int]) -> None:
    commands, output = [f"pytest -q tests/test_{number}.py" for number in range(size[0])], LINE * size[1]
    if harness == "codex":
        steps = []
        for command in commands:
            call, result = rollout.called("exec_command", {"cmd": command}, output)
            steps += [call, rollout.executed(command, cwd=file.parent, aggregated_output=output), result]
        rollout.append(file, [rollout.start(turn), *rollout.turn(PROMPT, *steps)[1:]])
        return
    work = [line for command in commands for line in claude.bash(command, output, toolUseResult={"stdout": output})]
    lines = [claude.user(PROMPT, promptId=history.stable_uuid(turn)), *work, claude.agent(ANSWER)]
    with file.open("ab") as stream:
        stream.writelines(history.encoded(line | {"uuid": uuid.uuid4().hex}) for line in lines)


def calls(
    harness: str, daemon: Daemon, turns: int, size: tuple[int, int] = SMALL
) -> Iterator[tuple[str, dict[str, str]]]:
    """One session's, by case. Its transcript grows as they are asked for."""
    session = uuid.uuid4().hex
    file = daemon.root / f"{session}.jsonl"
    if harness == "codex":
        rollout.append(file, [rollout.header(session, str(daemon.root), history_mode="paginated")])
    for number in range(turns):
        turn = f"{session}.{number}"
        call = {"session_id": session, "cwd": str(daemon.root), "transcript_path": str(file)}
        call["turn_id" if harness == "codex" else "prompt_id"] = history.stable_uuid(turn)
        yield "start alone", call | {"hook_event_name": "Notification"}
        yield "prompt, keyword search", call | {"hook_event_name": "UserPromptSubmit", "prompt": PROMPT}
        write_turn(harness, file, turn, size)
        yield f"answer, {size[0]} tool calls", call | {"hook_event_name": "Stop", "last_assistant_message": ANSWER}


def compare(harness: str, daemon: Daemon, sessions: int, turns: int, size: tuple[int, int] = SMALL) -> None:
    """The two alternate, so that both meet the same load."""
    hook, pairs = [str(PROGRAMS / "recalld-hook"), harness], defaultdict(list)
    for _ in range(sessions):
        for case, call in calls(harness, daemon, turns, size):
            pairs[case].append((milliseconds(EMPTY, daemon, {}), milliseconds(hook, daemon, call)))
    for case, times in pairs.items():
        empty, own = map(statistics.median, zip(*times, strict=True))
        print(f"  {harness:12} {case:24} {own:6.1f} ms   empty Python {empty:5.1f} ms   ratio {own / empty:.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100)
    runs = parser.parse_args().runs
    with tempfile.TemporaryDirectory(prefix="rd", dir="/tmp") as folder:
        daemon = Daemon(folder)
        try:
            daemon.start().tell("The staging server listens on port 8443.", cwd=folder)
            for title, sessions, turns, size in (
                ("A session's first turn", runs, 1, SMALL),
                ("One long session", 1, runs, SMALL),
                ("One session with turns of 20 MB", 1, min(runs, 9), LARGE),
            ):
                print(title)
                for harness in ("claude-code", "codex"):
                    compare(harness, daemon, sessions, turns, size)
            daemon.process.send_signal(signal.SIGSTOP)
            _start, (_case, prompt), _answer = calls("codex", daemon, 1)
            print(f"Daemon frozen: {milliseconds([str(PROGRAMS / 'recalld-hook'), 'codex'], daemon, prompt):.0f} ms")
        finally:
            daemon.kill()
        print("Daemon down")
        compare("claude-code", daemon, runs, 1)


if __name__ == "__main__":
    main()
