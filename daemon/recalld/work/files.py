"""Look at the files of a checkout: where they lie in it, and whether they have changed. Every call blocks."""

import os
import stat
import time
import zlib
from collections.abc import Iterable, Mapping
from pathlib import Path

from recalld.memory import checkout

_MOST_BYTES = 1024 * 1024
_MOST_COMPARED = 10
_CLOCK_SLACK_SECONDS = 2
_OWN_COMMIT_SECONDS = 86400


class Worktree:
    """The working tree around a folder. Outside git, that is the folder itself."""

    def __init__(self, cwd: str) -> None:
        top = checkout.top_of(Path(cwd))
        self.is_git = top is not None
        self.top = top or Path(cwd)
        self._git_seconds = 0.0

    def relative(self, path: str) -> str | None:
        """None for a file outside it, which is not the project's to know."""
        if path.startswith("/"):
            written = os.path.relpath(path, self.top)
            path = within(written) or os.path.relpath(os.path.realpath(path), os.path.realpath(self.top))
        return within(path)

    def checksum_at(self, path: str, epoch: float) -> int | None:
        """None unless the file is still as it was then."""
        return None if self._was_written_after(path, epoch + _CLOCK_SLACK_SECONDS) else self._checksum(path)

    def has_changed(self, files: Mapping[str, int | None], epoch: float) -> bool:
        """Whether any of them is no longer as a turn left it at that time."""
        compared = dict(list(files.items())[-_MOST_COMPARED:]) if self.is_git else {}
        if any(known is not None and known != self._checksum(path) for path, known in compared.items()):
            return True
        unseen = [path for path, known in compared.items() if known is None and self._was_written_after(path, epoch)]
        if not unseen or self._git_seconds >= checkout.LOG_SECONDS:
            return False
        started, commits = time.monotonic(), checkout.commit_times(self.top, unseen, epoch)
        self._git_seconds += time.monotonic() - started
        return any(_are_later_changes(times, epoch) for times in commits.values())

    def _was_written_after(self, path: str, epoch: float) -> bool:
        try:
            return os.lstat(self.top / path).st_mtime > epoch
        except OSError:
            return True

    def _checksum(self, path: str) -> int | None:
        try:
            status = os.lstat(self.top / path)
            is_small = stat.S_ISREG(status.st_mode) and status.st_size <= _MOST_BYTES
            return zlib.crc32((self.top / path).read_bytes()) if is_small else None
        except OSError:
            return None


def path_as_kept(path: str, cwd: str | None) -> str:
    """A path that someone gave. One that does not start at a folder stands as it is, and may be the end of one."""
    is_anchored = path.startswith(("/", "./", "../"))
    return (cwd and is_anchored and Worktree(cwd).relative(str(Path(cwd, path)))) or os.path.normpath(path.strip())


def within(path: str) -> str | None:
    """A relative path in its plainest form. None if it leads out of its folder."""
    path = os.path.normpath(path)
    return None if path.startswith("/") or path.partition("/")[0] in (".", "..", "~") else path


def _are_later_changes(commits: Iterable[float], epoch: float) -> bool:
    """The first commit after a turn is mostly of that turn's own edit."""
    first, *others = sorted(commits)
    return bool(others) or first - epoch > _OWN_COMMIT_SECONDS
