"""Start a daemon that is down, if `recalld install on-demand` has allowed that.

An adapter in another language runs the `wake` command of on-demand.json, which is this module.
"""

from __future__ import annotations

import contextlib
import json
import os
import sys
import time

from recalld.client import layout

_STOPPED = "stopped"
_PAUSE_SECONDS = 600
_MOST_STARTS = 3
# One byte for each start that has not proved sound. The file's time is that of the last.
_STARTS = "unproven-starts"


def wake(home: str) -> None:
    """Never waits for the daemon and never raises. A failed start is told by the log and by `recalld doctor`."""
    with contextlib.suppress(OSError, ValueError, LookupError, TypeError):
        with open(os.path.join(home, layout.ON_DEMAND), "rb") as stream:
            plan = json.load(stream)
        if is_stopped(home) or paused_until(home):
            return
        from recalld.client import background  # Few calls need it, and `subprocess` is slow to import.

        with background.free_lock(home) as lock:
            if lock is not None and not (is_stopped(home) or paused_until(home)):  # Either may have just begun.
                with open(os.path.join(home, _STARTS), "ab", opener=_private) as starts:
                    starts.write(b".")
                background.launch(home, lock, plan["program"], plan["environment"])


def is_stopped(home: str) -> bool:
    """Whether `recalld stop` came after the last `recalld start`."""
    return os.path.exists(os.path.join(home, _STOPPED))


def forbid(home: str) -> None:
    open(os.path.join(home, _STOPPED), "w", opener=_private).close()


def allow(home: str) -> None:
    with contextlib.suppress(FileNotFoundError, NotADirectoryError):
        os.unlink(os.path.join(home, _STOPPED))
    forget_starts(home)


def paused_until(home: str) -> float | None:
    """When the next start is tried, if several in a row have failed."""
    try:
        starts = os.stat(os.path.join(home, _STARTS))
    except FileNotFoundError:
        return None
    is_recent = abs(time.time() - starts.st_mtime) < _PAUSE_SECONDS  # The clock may have been set back.
    return starts.st_mtime + _PAUSE_SECONDS if starts.st_size >= _MOST_STARTS and is_recent else None


def forget_starts(home: str) -> None:
    with contextlib.suppress(OSError):
        os.unlink(os.path.join(home, _STARTS))


def _private(file: str, flags: int) -> int:
    return os.open(file, flags, 0o600)


if __name__ == "__main__":
    wake(sys.argv[1])
