"""List a workspace's files, and read them. No symbolic link is followed."""

import os
import re
import stat
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import islice
from pathlib import Path

from pathspec import GitIgnoreSpec

from recalld.client.limits import MIB
from recalld.errors import Invalid, TooLarge
from recalld.kb import skipping
from recalld.kb.skipping import SkipReason
from recalld.kb.watching import Watcher
from recalld.memory.checkout import printable, top_of

FILE_BYTES = 512 * 1024
MOST_FILES = 20_000
MOST_BYTES = 64 * MIB
MOST_ENTRIES = 100_000

# Size, times of modification and of change, and inode. The time of change cannot be set back.
Stamp = tuple[int, int, int, int]
# Ignore files, the nearest first. With each: what to cut from a path's front, and to put there, to make it its own.
_Rules = tuple[tuple[bytes, int, str], ...]


@dataclass
class FileListing:
    """The files that a walk of a workspace found, and those that it skipped."""

    files: dict[str, Stamp] = field(default_factory=dict)
    skipped: dict[str, SkipReason] = field(default_factory=dict)
    """A folder's path ends in a slash, and stands for all that it holds."""
    size: int = 0
    entries: int = 0

    def include(self, other: "FileListing") -> None:
        self.files |= other.files
        self.skipped |= other.skipped
        self.size += other.size
        self.entries += other.entries


def workspace_at(folder: str, home: Path) -> Path:
    """The folder's real path, if it may be a workspace."""
    try:
        root = Path(os.path.realpath(folder, strict=True))
        os.scandir(root).close()
    except OSError as error:
        raise Invalid(f"{folder} cannot be searched: {error.strerror}.", code="no_workspace") from None
    if printable(root) != str(root):
        raise Invalid(f"{printable(root)} cannot be searched: its name is not UTF-8.", code="no_workspace")
    if Path.home().resolve().is_relative_to(root):
        raise Invalid(f"{root} is a home or root folder. Name a project's folder.", code="workspace_too_broad")
    private = any(skipping.by_path(f"{part}/") in ("credentials", "notes") for part in root.parts)
    if private or root.is_relative_to(home.resolve()):
        raise Invalid(f"{root} holds credentials or memory, and is never indexed.", code="workspace_private")
    return root


def read_bytes(file: str | Path) -> bytes:
    """Up to one byte past the limit. A file that has become a link or a pipe since it was listed cannot trap us."""
    with open(file, "rb", opener=lambda path, flags: os.open(path, flags | os.O_NOFOLLOW | os.O_NONBLOCK)) as stream:
        return stream.read(min(os.fstat(stream.fileno()).st_size, FILE_BYTES) + 1) or b""


@dataclass
class _Folder:
    """What one folder held, without what its subfolders did."""

    inherited: _Rules
    rules: _Rules
    listing: FileListing = field(default_factory=FileListing)
    subfolders: list[str] = field(default_factory=list)
    verdicts: dict[str, SkipReason | None] = field(default_factory=dict)
    """On names. They cost more than the rest of a walk."""
    watchable: bool = True


class Walker:
    """A lister of a workspace's files. It reads again only the folders that may have changed."""

    def __init__(self, root: Path, private: Collection[Path]) -> None:
        self._root = root
        self._private = {f"{folder.resolve()}/" for folder in private}
        self._folders: dict[str, _Folder] = {}
        self._listing: FileListing | None = None

    def walk(self, watcher: Watcher | None = None) -> FileListing:
        """The very same listing as last time, if the watcher knows that nothing has changed."""
        quiet, inherited = watcher.quiet_folders() if watcher else frozenset(), _inherited_rules(self._root)

        def is_current(path: str) -> bool:
            return path in quiet and path in self._folders and self._folders[path].watchable

        if self._listing and all(map(is_current, self._folders)) and self._folders[""].inherited == inherited:
            return self._listing
        self._listing = None
        listing, pending, seen = FileListing(), [("", inherited)], {}
        while pending:
            path, rules = pending.pop()
            folder = self._folders.get(path)
            if not (folder and is_current(path) and folder.inherited == rules):
                if watcher:
                    watcher.watch(path)
                folder = self._folders[path] = self._read(path, rules, folder)
            seen[path] = folder
            listing.include(folder.listing)
            self._check_size(listing)
            pending += [(subfolder, folder.rules) for subfolder in folder.subfolders]
        self._folders, self._listing = seen, listing
        return listing

    def _read(self, place: str, inherited: _Rules, before: _Folder | None) -> _Folder:
        folder = _Folder(inherited, inherited)
        listing = folder.listing
        try:
            with os.scandir(f"{self._root}/{place}") as found:
                entries = {entry.name: entry for entry in islice(found, MOST_ENTRIES + 1)}
        except OSError:
            listing.skipped[place or "./"], folder.watchable = "unreadable", False
            return folder
        if place and not skipping.ENVIRONMENT_MARKS.isdisjoint(entries):
            listing.skipped[place] = "dependency_or_build"
            return folder
        listing.entries = len(entries)
        if listing.entries > MOST_ENTRIES:
            return folder
        if ".gitignore" in entries:
            folder.rules = ((_rules_in(f"{self._root}/{place}.gitignore"), len(place), ""), *inherited)
        known = before.verdicts if before and before.rules == folder.rules else {}
        for name, entry in entries.items():
            is_folder = entry.is_dir(follow_symlinks=False)
            path = f"{place}{name}/" if is_folder else place + name
            folder.verdicts[path] = known[path] if path in known else self._verdict(path, name, folder.rules)
            if reason := folder.verdicts[path]:
                listing.skipped[printable(Path(path)) + "/" * is_folder if reason == "not_utf8" else path] = reason
            elif is_folder:
                folder.subfolders.append(path)
            else:
                _add_file(folder, path, entry)
        return folder

    def _verdict(self, path: str, name: str, rules: _Rules) -> SkipReason | None:
        if printable(Path(name)) != name:
            return "not_utf8"
        if f"{self._root}/{path}" in self._private:
            return "notes"
        return skipping.by_path(path) or ("gitignore" if _ignored(path, rules) else None)

    def _check_size(self, listing: FileListing) -> None:
        if len(listing.files) > MOST_FILES or listing.size > MOST_BYTES or listing.entries > MOST_ENTRIES:
            raise TooLarge(
                f"{self._root} holds more than {MOST_FILES:,} files or {MOST_BYTES // MIB} MB to index, or "
                f"{MOST_ENTRIES:,} names to look at. Name a subfolder, or add the bulk to .gitignore.",
                code="workspace_too_large",
            )


def _add_file(folder: _Folder, path: str, entry: os.DirEntry[str]) -> None:
    listing = folder.listing
    try:
        status = entry.stat(follow_symlinks=False)
    except OSError:
        listing.skipped[path], folder.watchable = "unreadable", False
        return
    if status.st_nlink > 1:  # It can be written through its other name.
        folder.watchable = False
    if not stat.S_ISREG(status.st_mode):
        listing.skipped[path] = "symlink" if stat.S_ISLNK(status.st_mode) else "special_file"
    elif status.st_size > FILE_BYTES:
        listing.skipped[path] = "too_large"
    else:
        listing.files[path] = (status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino)
        listing.size += status.st_size


def _inherited_rules(root: Path) -> _Rules:
    """Those of the repository around the workspace, unless they leave out the workspace itself."""
    if (top := top_of(root)) is None:
        return ()
    files = [(folder / ".gitignore", folder) for folder in root.parents if folder.is_relative_to(top)]
    rules = tuple(
        (_rules_in(file), 0, "".join(f"{part}/" for part in root.relative_to(folder).parts))
        for file, folder in [*files, (top / ".git/info/exclude", top)]
    )
    return () if root != top and _ignored("", rules) else rules


def _rules_in(file: str | Path) -> bytes:
    with suppress(OSError):
        return read_bytes(file)
    return b""


def _ignored(path: str, rules: _Rules) -> bool:
    for content, cut, prefix in rules:
        if (verdict := _spec(content).check_file(prefix + path[cut:]).include) is not None:
            return verdict
    return False


@lru_cache(maxsize=256)
def _spec(content: bytes) -> GitIgnoreSpec:
    lines = []
    for line in content.decode("utf-8-sig", "replace").splitlines():
        with suppress(ValueError, re.error):  # Git passes over a line that is no pattern, too.
            GitIgnoreSpec.from_lines([line])
            lines.append(line)
    return GitIgnoreSpec.from_lines(lines)
