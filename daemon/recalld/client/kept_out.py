"""Sessions that ran with RECALLD_ENABLED=false. Each has an empty file in the home, so that it stays out for good."""

from __future__ import annotations

import os

from recalld.client import layout
from recalld.client.ignore_list import names_in

VARIABLE = "RECALLD_ENABLED"
# Any other value keeps a session out, so that a slip in typing `false` leaks nothing.
_ON = ("", "1", "true", "t", "yes", "y", "on")
# Twice this, in hexadecimal, still fits a file's name.
_NAME_BYTES = 100


def is_asked() -> bool:
    value = os.environ.get(VARIABLE, "").strip().lower()
    return value not in _ON and not value.startswith("${")  # A harness's settings may name it, and fail to expand it.


def applies(home: str, harness: str, session: str, parent: str | None = None) -> bool:
    """Whether an adapter must do nothing for a session. A subagent is recorded too, for its own subagents to follow."""
    if not (is_asked() or holds(home, harness, session, parent)):
        return False
    layout.make_home(home)
    os.makedirs(os.path.join(home, layout.KEPT_OUT), mode=0o700, exist_ok=True)
    for name in filter(None, (session, parent)):
        open(_file(home, harness, name), "a").close()
    return True


def holds(home: str, harness: str, session: str, parent: str | None = None) -> bool:
    return any(os.path.exists(_file(home, harness, name)) for name in (session, parent) if name)


def since(home: str, harness: str, session: str, parent: str | None = None) -> float | None:
    """When a session was first kept out, in seconds since the epoch."""
    files = [_file(home, harness, name) for name in (session, parent) if name]
    return min(map(os.path.getmtime, filter(os.path.exists, files)), default=None)


def count(home: str) -> int:
    return len(names_in(os.path.join(home, layout.KEPT_OUT)))


def _file(home: str, harness: str, session: str) -> str:
    name = f"{harness} {session}".encode(errors="replace")[-_NAME_BYTES:]
    return os.path.join(home, layout.KEPT_OUT, name.hex())
