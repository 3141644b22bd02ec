"""The pause and the ignore list. Both are plain files in the home, so that they hold with the daemon down."""

from __future__ import annotations

import os

from recalld.client import ignore_list

PAUSED = "paused"
PAST_PAUSES = "past-pauses"
IGNORE = "ignore"


class Exclusions:
    """The pauses and the ignore list, as their files are when it is made. Times are seconds since the epoch."""

    def __init__(self, home: str | os.PathLike[str]) -> None:
        try:
            self.paused_since: float | None = os.path.getmtime(os.path.join(home, PAUSED))
        except FileNotFoundError:
            self.paused_since = None
        self._pauses = [pause for line in _lines(os.path.join(home, PAST_PAUSES)) if (pause := _interval(line))]
        self.file = os.path.join(home, IGNORE)
        self.lines = ignore_list.read(self.file)

    @property
    def folders(self) -> list[str]:
        """The ignored folders, with wildcards resolved as far as the disk allows."""
        return [folder for line in self.lines if line.folder for folder in line.found() or [line.folder]]

    def reason(self, cwd: str | None) -> str | None:
        """Why what is said now in this folder must not be kept: `paused`, `ignored` or None."""
        if self.paused_since is not None:
            return "paused"
        return "ignored" if self.ignores(cwd) else None

    def ignores(self, cwd: str | None) -> bool:
        if not (self.lines and cwd and ignore_list.is_absolute(cwd)):
            return False
        return any(line.covers(spelling) for spelling in ignore_list.spellings(cwd) for line in self.lines)

    def paused_between(self, first: float, last: float) -> bool:
        return self.paused_at(last) or any(start <= last and first < end for start, end in self._pauses)

    def paused_at(self, time: float) -> bool:
        if self.paused_since is not None and time >= self.paused_since:
            return True
        latest = time + 1 if time == int(time) else time  # A time in whole seconds has been rounded down.
        return any(start <= time and latest < end for start, end in self._pauses)


def _lines(file: str) -> list[str]:
    """Without blank lines and comments."""
    try:
        with open(file, encoding="utf-8-sig", errors="replace") as stream:
            return [line for line in map(str.strip, stream) if line and not line.startswith("#")]
    except FileNotFoundError:
        return []


def _interval(line: str) -> tuple[float, float] | None:
    start, _, end = line.partition(" ")
    try:
        return float(start), float(end)
    except ValueError:
        return None
