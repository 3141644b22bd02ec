"""Events kept on disk until the daemon takes them. docs/events.md describes the format."""

from __future__ import annotations

import json
import os
import time

from recalld.client import layout

VERSION = 1


def waiting(home: str) -> list[str]:
    """The spool's files, oldest first."""
    folder = os.path.join(home, layout.SPOOL)
    try:
        names = os.listdir(folder)
    except FileNotFoundError:
        return []
    return [os.path.join(folder, n) for n in sorted(names) if n.endswith(".json") and not n.startswith(".")]


def write(home: str, events: list[dict[str, object]]) -> None:
    folder = os.path.join(home, layout.SPOOL)
    layout.make_home(home)
    os.makedirs(folder, mode=0o700, exist_ok=True)
    name = f"{_next_stamp(home):020d}-{os.urandom(4).hex()}.json"
    draft = os.path.join(folder, f".{name}")
    try:
        with open(draft, "x", encoding="ascii") as file:
            file.write(json.dumps({"version": VERSION, "events": events}))
            file.flush()
            os.rename(draft, os.path.join(folder, name))  # Before the sync, which can outlast a hook's deadline.
            os.fsync(file.fileno())
    except OSError:  # No one would ever take a draft in, or remove it.
        if os.path.exists(draft):
            os.unlink(draft)
        raise
    entries = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(entries)
    finally:
        os.close(entries)


def _next_stamp(home: str) -> int:
    """Later than every waiting file, even after the clock was set back."""
    stamps = (os.path.basename(file).partition("-")[0] for file in waiting(home))
    return max([time.time_ns(), *(int(stamp) + 1 for stamp in stamps if stamp.isdecimal())])
