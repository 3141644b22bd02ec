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
    private = any(skipping.by_name(part, is_folder=True) in ("credentials", "notes") for part in root.parts)
    if private or root.is_relative_to(home.resolve()):
        raise Invalid(f"{root} holds credentials or memory, and is never indexed.", code="workspace_private")
    return root


def read_bytes(file: str | Path) -> bytes:
    """Up to one byte past the limit. A file that has become a link or a pipe since it was listed cannot trap us."""
    with open(file, "rb", opener=lambda path, flags: os.open(path, flags | os.O_NOFOLLOW | os.O_NONBLOCK)) as stream:
        return stream.read(min(os.fstat(stream.fileno()).st_size, FILE_BYTES) + 1) or b""


class Walker:
    """A lister of a workspace's files. It remembers its verdicts on names, which cost more than the rest of a walk."""

    def __init__(self, root: Path, private: Collection[Path]) -> None:
        self._root = root
        self._private = {f"{folder.resolve()}/" for folder in private}
        self._verdicts: dict[tuple[str, _Rules], dict[str, SkipReason | None]] = {}

    def walk(self) -> FileListing:
        listing, verdicts = FileListing(), {}
        folders = [("", _inherited_rules(self._root))]
        while folders:
            folder, rules = folders.pop()
            entries = self._entries(folder, listing)
            if any(entry.name == ".gitignore" for entry in entries):
                rules = ((_rules_in(f"{self._root}/{folder}.gitignore"), len(folder), ""), *rules)
            known = verdicts[folder, rules] = self._verdicts.get((folder, rules), {})
            for entry in entries:
                is_folder = entry.is_dir(follow_symlinks=False)
                path = f"{folder}{entry.name}/" if is_folder else folder + entry.name
                if path not in known:
                    known[path] = self._verdict(path, entry.name, rules)
                if reason := known[path]:
                    listing.skipped[printable(Path(path)) + "/" * is_folder if reason == "not_utf8" else path] = reason
                elif is_folder:
                    folders.append((path, rules))
                else:
                    _add_file(listing, path, entry)
            self._check_size(listing)
        self._verdicts = verdicts
        return listing

    def _entries(self, folder: str, listing: FileListing) -> list[os.DirEntry[str]]:
        try:
            with os.scandir(f"{self._root}/{folder}") as found:
                entries = list(islice(found, MOST_ENTRIES + 1))
        except OSError:
            listing.skipped[folder or "./"] = "unreadable"
            return []
        if folder and not skipping.ENVIRONMENT_MARKS.isdisjoint([entry.name for entry in entries]):
            listing.skipped[folder] = "dependency_or_build"
            return []
        listing.entries += len(entries)
        self._check_size(listing)
        return entries

    def _verdict(self, path: str, name: str, rules: _Rules) -> SkipReason | None:
        if printable(Path(name)) != name:
            return "not_utf8"
        if f"{self._root}/{path}" in self._private:
            return "notes"
        return skipping.by_name(name, path.endswith("/")) or ("gitignore" if _ignored(path, rules) else None)

    def _check_size(self, listing: FileListing) -> None:
        if len(listing.files) > MOST_FILES or listing.size > MOST_BYTES or listing.entries > MOST_ENTRIES:
            raise TooLarge(
                f"{self._root} holds more than {MOST_FILES:,} files or {MOST_BYTES // MIB} MB to index, or "
                f"{MOST_ENTRIES:,} names to look at. Name a subfolder, or add the bulk to .gitignore.",
                code="workspace_too_large",
            )


def _add_file(listing: FileListing, path: str, entry: os.DirEntry[str]) -> None:
    try:
        status = entry.stat(follow_symlinks=False)
    except OSError:
        listing.skipped[path] = "unreadable"
        return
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
