"""Turns that edit files and run commands."""

import itertools
from datetime import UTC, datetime, timedelta

from tests.support.daemon import turn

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
