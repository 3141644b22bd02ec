"""Learn from the kernel which folders have not changed, so that a search need not look at each of their files."""

import os
import sys
import time
from contextlib import suppress
from pathlib import Path

if sys.platform == "linux":
    from inotify_simple import INotify, flags, masks

MOUNTS = Path("/proc/self/mounts")
# On others, such as NFS or a folder shared with a virtual machine, a change from the far side raises no event.
_LOCAL = frozenset({"bcachefs", "btrfs", "ext2", "ext3", "ext4", "f2fs", "overlay", "tmpfs", "xfs", "zfs"})
# Nor does a write through a memory map, or through a hard link that was made since.
TRUSTED_SECONDS = 60
_MOST_WATCHES = 4000  # The user's editor draws on the same allowance.


class Watcher:
    """The folders of a workspace that are as they were when `watch` was called. Where it cannot tell, none is."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._events: INotify | None = None
        self._folders: dict[int, str] = {}
        self._quiet: set[str] = set()
        self._identity = (0, 0)
        self._trusted_until = 0.0
        self._is_local = False

    def quiet_folders(self) -> frozenset[str]:
        for event in self._events.read(timeout=0) if self._events else ():
            if event.mask & flags.ISDIR or not event.name:  # A whole tree may have moved, or events were lost.
                self.distrust()
            self._quiet.discard(self._folders.get(event.wd, ""))
        if time.monotonic() > self._trusted_until or self._identity != _identity_of(self._root):
            self._quiet.clear()
            self._identity, self._is_local = _identity_of(self._root), _is_local(self._root)
            self._trusted_until = time.monotonic() + TRUSTED_SECONDS
        return frozenset(self._quiet)

    def watch(self, folder: str) -> None:
        """Call it before the folder is read, so that no change falls between."""
        if self._is_local and len(self._quiet) < _MOST_WATCHES:
            with suppress(OSError):  # The allowance is used up, or the folder has gone.
                self._events = self._events or INotify()
                changes = flags.MODIFY | flags.ATTRIB | flags.CLOSE_WRITE | flags.CREATE | flags.DELETE | masks.MOVE
                watch = self._events.add_watch(f"{self._root}/{folder}", changes | flags.DELETE_SELF | flags.MOVE_SELF)
                self._folders[watch] = folder
                self._quiet.add(folder)

    def distrust(self) -> None:
        self._trusted_until = 0

    def close(self) -> None:
        if self._events:
            self._events.close()


def _identity_of(root: Path) -> tuple[int, int]:
    with suppress(OSError):
        return (status := root.stat()).st_dev, status.st_ino
    return 0, 0


def _is_local(root: Path) -> bool:
    """Whether it is on one local file system, with nothing mounted inside it."""
    if sys.platform != "linux" or not MOUNTS.exists():
        return False
    rows = map(bytes.split, MOUNTS.read_bytes().splitlines())
    kinds = {Path(os.fsdecode(row[1].decode("unicode_escape").encode("latin-1"))): row[2].decode() for row in rows}
    own = next((kinds[folder] for folder in (root, *root.parents) if folder in kinds), None)
    return own in _LOCAL and not any(root in place.parents for place in kinds)
