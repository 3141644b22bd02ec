"""Follow a harness's transcript from one hook call to the next, since some words reach no hook."""

from __future__ import annotations

import contextlib
import json
import os

from recalld.client import layout
from recalld.harnesses.words.json_values import parsed

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence
    from typing import Any

TAIL_BYTES = 256 << 10
_SUFFIX = ".transcript"


class Transcript:
    """How far a session's transcript has been read. Between calls that is a small file in the home."""

    def __init__(self, home: str, harness: str, session: str) -> None:
        self.home = home
        self._file = layout.mark(home, harness, session) + _SUFFIX
        self._saved = ""
        self.path: str | None = None
        self.read_to = 0
        self.line_start = 0
        """The offset of the line that `new_lines` gave last."""
        self.notes: dict[str, Any] = {}
        """What the reader must know at the next call: ids, flags, offsets and hashes, and never conversation."""
        with contextlib.suppress(OSError, ValueError), open(self._file, encoding="ascii") as stream:
            self._saved = stream.read()
            self.path, self.read_to, self.notes = json.loads(self._saved)

    def skip_to_end(self, path: str) -> None:
        """What was written before recalld followed a session is left to a backfill."""
        self.path, self.read_to = path, 0
        with contextlib.suppress(OSError):
            self.read_to = os.path.getsize(path)

    def new_lines(self, holding: Sequence[bytes] = (b"",)) -> Iterator[dict[str, Any]]:
        """The whole lines since the last call. Only those that hold one of the byte strings are parsed."""
        with contextlib.suppress(OSError), open(self.path or "", "rb") as stream:
            self.read_to = stream.seek(min(self.read_to, stream.seek(0, os.SEEK_END)))
            for line in stream:
                if not line.endswith(b"\n"):
                    return
                self.line_start, self.read_to = self.read_to, self.read_to + len(line)
                if any(part in line for part in holding) and isinstance(value := parsed(line), dict):
                    yield value

    def lines_at(self, places: Sequence[int]) -> Iterator[tuple[dict[str, Any], int]]:
        """Read lines again by their offsets, which notes may hold in place of their text."""
        if places:
            with contextlib.suppress(OSError), open(self.path or "", "rb") as stream:
                for place in places:
                    stream.seek(place)
                    if isinstance(value := parsed(stream.readline()), dict):
                        yield value, place

    def last_lines(self, holding: Sequence[bytes]) -> list[dict[str, Any]]:
        """Those near the end, whether or not they have been read."""
        read_to = self.read_to
        self.skip_to_end(self.path or "")
        self.read_to = max(self.read_to - TAIL_BYTES, 0)
        lines = list(self.new_lines(holding))
        self.read_to = read_to
        return lines

    def save(self) -> None:
        """Call once what was read has been published."""
        if self.path and (state := json.dumps([self.path, self.read_to, self.notes])) != self._saved:
            layout.write_mark(self._file, state)
