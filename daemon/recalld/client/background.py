"""Start the daemon as a process of its own, where no service manager does."""

from __future__ import annotations

import contextlib
import fcntl
import os
import subprocess

from recalld.client import layout

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping

LOG_BYTES = 1 << 20


@contextlib.contextmanager
def free_lock(home: str) -> Iterator[int | None]:
    """Holds the home's lock and gives its descriptor, or gives None if another process has it."""
    lock = os.open(os.path.join(home, layout.LOCK), os.O_WRONLY | os.O_CREAT, 0o600)
    try:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            yield None
        else:
            yield lock
    finally:
        os.close(lock)


def launch(home: str, lock: int, program: str, environment: Mapping[str, str]) -> int:
    """Returns at once, with the size that the log had. The daemon inherits the lock, so no second one can start."""
    # The shell exits, so the daemon is no child of a harness, which may kill its children or never reap them.
    command = ["/bin/sh", "-c", '"$@" &', "sh", program, "run", "--lock", str(lock)]
    log = open_log(os.path.join(home, layout.LOG))
    try:
        logged = os.fstat(log).st_size
        subprocess.run(
            command,
            env=environment,
            cwd="/",
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=log,
            pass_fds=[lock],
            start_new_session=True,
            check=False,
        )
    finally:
        os.close(log)
    return logged


def open_log(file: str) -> int:
    """A full log takes the place of the one before it, so two files are the most."""
    with contextlib.suppress(FileNotFoundError):
        if os.path.getsize(file) >= LOG_BYTES:
            os.replace(file, f"{file}.1")
    return os.open(file, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
