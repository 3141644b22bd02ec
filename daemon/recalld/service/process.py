"""Find and end the process that holds a home."""

import contextlib
import os
import signal
import socket
import struct
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from recalld.client import Client, ClientError, background, layout, on_demand
from recalld.errors import SetupError

StatusJson = dict[str, Any]
LOOK_SECONDS = 0.05
_STATUS_SECONDS = 10
_KILL_SECONDS = 15  # The daemon exits within 12.
_GIVE_UP_SECONDS = 60
# The level and the name of the socket option whose value begins with the id of the process at the other end.
_PEER_OPTION = (0, 2) if sys.platform == "darwin" else (socket.SOL_SOCKET, socket.SO_PEERCRED)


def status(seconds: float = _STATUS_SECONDS) -> StatusJson | None:
    with contextlib.suppress(ClientError):
        return Client(timeout=seconds).status()
    return None


@contextlib.contextmanager
def using(home: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise SetupError(f"{home} cannot be used as the home: {error.filename}: {error.strerror}.") from None


def stop(home: str) -> bool:
    """Returns once the home is free, and keeps adapters from starting the daemon. False if none was running."""
    if not Path(home).is_dir():
        return False
    with using(home):
        try:
            on_demand.forbid(home)
        finally:  # A full disk is a reason to stop it.
            was_running = _end(home)
    return was_running


def _end(home: str) -> bool:
    began, asked = time.monotonic(), dict[int, float]()
    while _is_held(home):
        if (pid := listener(home)) and pid not in asked:
            asked[pid] = time.monotonic()
            _signal(pid, signal.SIGTERM, signal.SIGCONT)
        for overdue in [pid for pid, when in asked.items() if 0 < when < time.monotonic() - _KILL_SECONDS]:
            asked[overdue] = 0
            _signal(overdue, signal.SIGKILL)
        if time.monotonic() - began > _GIVE_UP_SECONDS:
            raise SetupError(
                f"{Path(home, layout.LOCK)} is held by a process that cannot be reached from here. It may be a daemon "
                "that is still starting or runs in another container, or a restore. Try again later, or there."
            )
        time.sleep(LOOK_SECONDS)
    return bool(asked)


def listener(home: str) -> int | None:
    """The kernel names it, even if it is frozen. An id from a file could be stale, or of another container."""
    for name in (layout.BUS_SOCKET, layout.API_SOCKET):  # Hooks fill the queue of the second while it is frozen.
        with contextlib.suppress(OSError), socket.socket(socket.AF_UNIX) as connection:
            connection.settimeout(1)
            connection.connect(str(Path(home, name)))
            (pid,) = struct.unpack_from("i", connection.getsockopt(*_PEER_OPTION, struct.calcsize("3i")))
            return int(pid) or None
    return None


def _is_held(home: str) -> bool:
    """By a daemon, which may be starting or stopping, or by a restore."""
    with background.free_lock(home) as lock:
        return lock is None


def _signal(pid: int, *signals: signal.Signals) -> None:
    try:
        for each in signals:
            os.kill(pid, each)
    except ProcessLookupError:
        pass
    except PermissionError:
        raise SetupError(f"The daemon is process {pid}, of another user. Stop it as that user.") from None
