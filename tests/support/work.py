"""Turns that edit files and run commands."""

import itertools
from datetime import UTC, datetime, timedelta

from tests.support.daemon import turn

CARRYING_TEXT = [
    "cat > a <<EOF\nx\nEOF",
    "echo 'a; b' >> c",
    "printf x | sudo tee a",
    "bash -c 'echo plan=x > s.ini'",
    "gsed -E -i s/a/b/ c",
    "uv run python -W ignore -c 'print(1)'",
    "node --eval 1",
    "echo x | git apply",
    "perl -pe s/a/b/ c",
]
CARRYING_NO_TEXT = [
    "echo 'a -> b' && make > log",
    "make 2>&1 | tee log; echo $? 2>/dev/null >&2",
    "python -m pytest -c other.ini",
    "sed -n 1p a | make -i",
]

_numbers = itertools.count(1)


def ago(days):
    return (datetime.now(UTC) - timedelta(days=days)).isoformat()


def ran(*worked, failed=()):
    return [*({"command": one, "ok": False} for one in failed), *({"command": one, "ok": True} for one in worked)]


def worked_turn(prompt, answer, *, files=(), commands=(), session=None, **common):
    number = next(_numbers)
    events = turn(session or f"work-{number}", f"w{number}", prompt, answer, **common)
    events[2] |= {"files": list(files), "commands": list(commands)}
    return events


def work(daemon, prompt, answer, **fields):
    """Retain one such turn, in the project `p` unless told otherwise. Gives its session."""
    events = worked_turn(prompt, answer, **({} if "cwd" in fields else {"project": "p"}) | fields)
    daemon.call("events", events)
    daemon.flush()
    return events[0]["session"]


def turns_of(daemon, session):
    return [one for thread in daemon.call("sessions/show", session=session)["threads"] for one in thread["turns"]]


def work_of(daemon, session):
    """The paths and the commands that are kept for a session."""
    turns = turns_of(daemon, session)
    return [path for one in turns for path in one["files"]], [
        run["command"] for one in turns for run in one["commands"]
    ]
