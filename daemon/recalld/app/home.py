"""Take sole possession of a home, and open its sockets."""

import fcntl
import os
import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from recalld.client import layout
from recalld.errors import SetupError

_LONGEST_SOCKET_PATH = 103 if sys.platform == "darwin" else 107


@contextmanager
def locked_home(home: Path, inherited: int | None = None) -> Iterator[None]:
    """Binding a socket would silently take it from a running daemon, so a lock comes first.

    `inherited` is the descriptor of a lock that the starter took.
    """
    if len(os.fsencode(home / layout.API_SOCKET)) > _LONGEST_SOCKET_PATH:
        raise SetupError(
            f"{home} is too long a path for a Unix socket (at most {_LONGEST_SOCKET_PATH} bytes with "
            f"/{layout.API_SOCKET}). Set RECALLD_HOME to a shorter one."
        )
    if inherited is not None and not _is_lock_of(home, inherited):
        raise SetupError(f"{layout.ON_DEMAND} is for another home, {home}. Run `recalld install on-demand`.")
    try:
        layout.make_home(str(home))
        lock = (home / layout.LOCK).open("a") if inherited is None else os.fdopen(inherited, "a")
    except OSError as error:
        raise SetupError(f"{home} cannot be used as the home: {error.strerror}.") from None
    with lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            message = f"recalld is already running in {home}. See `recalld status`, or run `recalld stop` first."
            raise SetupError(message, code="already_running") from None
        yield


def _is_lock_of(home: Path, descriptor: int) -> bool:
    """A home that was copied or moved has a record that still names the old one."""
    with suppress(OSError):
        return os.path.samestat(os.fstat(descriptor), (home / layout.LOCK).stat())
    return False


@contextmanager
def listening(path: Path) -> Iterator[socket.socket]:
    path.unlink(missing_ok=True)
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(path))
        path.chmod(0o600)
        bound = path.stat()
        listener.listen(1024)
        try:
            yield listener
        finally:
            with suppress(FileNotFoundError):
                if os.path.samestat(path.stat(), bound):  # It could be another daemon's by now.
                    path.unlink()
