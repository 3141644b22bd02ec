"""Recognise a folder or a repository after it has been renamed, without writing to it."""

import contextlib
import ctypes
import os
import struct
from pathlib import Path

_STATX = getattr(ctypes.CDLL(None), "statx", None)
_AT_FDCWD, _STATX_BTIME = -100, 0x800
_MASK_AND_BTIME = struct.Struct("=I76xqI164x")


def of_folder(folder: Path) -> str | None:
    """None if the file system keeps no creation times. An inode alone is given to the next folder that is made."""
    status = folder.stat()
    created = getattr(status, "st_birthtime", None) or _created_on_linux(folder)
    return f"{status.st_ino}:{created}" if created else None


def of_repository(git_directory: Path) -> str | None:
    """It ends in the time of `description`, which git writes once, and a move to another disk keeps."""
    own = of_folder(git_directory)
    with contextlib.suppress(FileNotFoundError):
        # Some images and archives give every file one time, in whole seconds.
        if (written := (git_directory / "description").stat().st_mtime_ns) % 10**9:
            return f"{own or git_directory.stat().st_ino}:{written}"
    return own


def same_time(one: str, other: str) -> bool:
    """True of a repository that was moved to another disk, but also of a copy that kept the times of its files."""
    return one.rpartition(":")[2] == other.rpartition(":")[2]


def _created_on_linux(folder: Path) -> int | None:
    """Python's `stat` does not give it there."""
    reply = ctypes.create_string_buffer(_MASK_AND_BTIME.size)
    if _STATX is None or _STATX(_AT_FDCWD, os.fsencode(folder), 0, _STATX_BTIME, reply):
        return None
    mask, seconds, nanoseconds = _MASK_AND_BTIME.unpack(reply.raw)
    return seconds * 10**9 + nanoseconds if mask & _STATX_BTIME else None
