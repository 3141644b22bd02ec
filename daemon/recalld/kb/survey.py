"""Compare a workspace with its index: by the files' stamps first, then by their content. Nothing is written."""

import hashlib
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from recalld.kb.skipping import SkipReason
from recalld.kb.walk import FILE_BYTES, FileListing, Stamp, read_bytes

_SECOND = 10**9
_CLOCK_TICK = _SECOND // 50


@dataclass(frozen=True, slots=True)
class FileVersion:
    """The stamp and digest by which a change to a file is noticed."""

    stamp: Stamp | None
    """None if the file was so new that another edit could leave the same stamp."""
    digest: bytes
    skipped: SkipReason | None = None


@dataclass(frozen=True, slots=True)
class FileText:
    """A file's text at one version."""

    version: FileVersion
    text: str = ""


@dataclass
class Survey:
    """The differences between a workspace and its index."""

    skipped: dict[str, SkipReason]
    changed: dict[str, FileText] = field(default_factory=dict)
    """Files to index, new ones included."""
    removed: list[str] = field(default_factory=list)
    """Indexed files that are gone, or are skipped now."""
    restamped: dict[str, FileVersion | None] = field(default_factory=dict)
    """What else is to be recorded, or with None forgotten."""
    by_stamps: bool = True
    """Whether no file had to be read."""

    @property
    def is_settled(self) -> bool:
        """Whether the same listing and index would show no difference later, either."""
        return self.by_stamps and not self.restamped


def survey(
    root: Path, listing: FileListing, known: Mapping[str, FileVersion], waiting: Mapping[str, FileText]
) -> Survey:
    """`waiting` holds files that were read earlier, and are not indexed yet."""
    found = Survey(dict(listing.skipped))
    for path, stamp in listing.files.items():
        version = before = known.get(path)
        if version is None or version.stamp != stamp:
            file, found.by_stamps = waiting.get(path), False
            if file is None or file.version.stamp != stamp:
                file = _read(f"{root}/{path}", stamp)
            version = file.version
            if not version.skipped and (before is None or before.digest != version.digest):
                found.changed[path] = file
            elif version != before:
                found.restamped[path] = version
        if version.skipped:
            found.skipped[path] = version.skipped
    found.restamped |= dict.fromkeys(known.keys() - listing.files.keys())
    found.removed = [
        path
        for path, version in found.restamped.items()
        if (version is None or version.skipped) and path in known and not known[path].skipped
    ]
    return found


def _read(file: str, stamp: Stamp) -> FileText:
    changed_at = stamp[2]
    tick = _CLOCK_TICK if changed_at % _CLOCK_TICK else 2 * _SECOND  # Some file systems keep coarse times.
    trusted = None if abs(time.time_ns() - changed_at) < tick else stamp
    try:
        content = read_bytes(file)
        if b"\0" in content and not content.startswith((b"\xff\xfe", b"\xfe\xff")):
            return FileText(FileVersion(trusted, b"", "binary"))
        if len(content) > FILE_BYTES:
            return FileText(FileVersion(None, b"", "too_large"))
        text = content.decode("utf-8-sig").replace("\r\n", "\n")
    except UnicodeDecodeError:
        return FileText(FileVersion(trusted, b"", "not_utf8"))
    except OSError:
        return FileText(FileVersion(None, b"", "unreadable"))
    return FileText(FileVersion(trusted, hashlib.sha256(content).digest()), text)
