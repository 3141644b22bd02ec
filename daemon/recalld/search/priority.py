"""Let what a caller waits for, a query or a commit, go ahead of background work."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

_LINGER_SECONDS = 0.01
_LONGEST_PAUSE_SECONDS = 0.25
_SLICE_SECONDS = 0.02


class Priority:
    """The count of foreground work, to which background threads give way."""

    def __init__(self) -> None:
        self._waited_for = 0
        self._last_ended = 0.0
        self._lock = threading.Lock()
        self._background = threading.local()

    @contextmanager
    def foreground(self) -> Iterator[None]:
        with self._lock:
            self._waited_for += 1
        try:
            yield
        finally:
            with self._lock:
                self._waited_for -= 1
                self._last_ended = time.monotonic()

    def give_way(self) -> None:
        """Called often by a background thread. It waits for the foreground, which cannot starve it."""
        began = time.monotonic()
        if began < getattr(self._background, "slice_ends", 0):
            return
        while self._waited_for or time.monotonic() - self._last_ended < _LINGER_SECONDS:
            if time.monotonic() - began > _LONGEST_PAUSE_SECONDS:
                self._background.slice_ends = time.monotonic() + _SLICE_SECONDS
                return
            time.sleep(_LINGER_SECONDS)
