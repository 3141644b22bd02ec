"""The pause and the ignore list. Both are plain files in the home, so that they hold with the daemon down."""

from __future__ import annotations

import os

PAUSED = "paused"
PAST_PAUSES = "past-pauses"
IGNORE = "ignore"


class Exclusions:
    """As the files are when it is made. Times are seconds since the epoch."""

    def __init__(self, home: str | os.PathLike[str]) -> None:
        try:
            self.paused_since: float | None = os.path.getmtime(os.path.join(home, PAUSED))
        except FileNotFoundError:
            self.paused_since = None
        self._pauses = [pause for line in lines(os.path.join(home, PAST_PAUSES)) if (pause := _interval(line))]
        listed = [os.path.expanduser(line) for line in lines(os.path.join(home, IGNORE))]
        self.folders = [os.path.normpath(line) for line in listed if _is_folder(line)]
        self.faulty_lines = [line for line in listed if not _is_folder(line)]
        self._prefixes = tuple(spelling for folder in self.folders for spelling in _spellings(folder))

    def reason(self, cwd: str | None) -> str | None:
        """Why what is said now in this folder must not be kept: `paused`, `ignored` or None."""
        if self.paused_since is not None:
            return "paused"
        return "ignored" if self.ignores(cwd) else None

    def ignores(self, cwd: str | None) -> bool:
        if not (self._prefixes and cwd and _is_folder(cwd)):
            return False
        return any(spelling.startswith(self._prefixes) for spelling in _spellings(cwd))

    def paused_at(self, time: float) -> bool:
        if self.paused_since is not None and time >= self.paused_since:
            return True
        latest = time + 1 if time == int(time) else time  # A time in whole seconds has been rounded down.
        return any(start <= time and latest < end for start, end in self._pauses)


def lines(file: str) -> list[str]:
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


def _is_folder(text: str) -> bool:
    return text.startswith("/") and "\0" not in text


def _spellings(folder: str) -> set[str]:
    return {os.path.join(spell(folder), "") for spell in (os.path.normpath, os.path.realpath)}
