"""Write files so that a crash leaves either the old content or the new."""

import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO


class FileChanged(Exception):
    """A file that another program changed while its replacement was being written."""


@contextmanager
def replacing(
    file: Path, *, keep_mode: bool = False, drafts: str = ".recalld-", provided: Callable[[], bool] = lambda: True
) -> Iterator[BinaryIO]:
    """The new file is private, unless it keeps the old one's mode. A link, as into a dotfiles repository, stays one."""
    file = Path(os.path.realpath(file))
    with tempfile.TemporaryDirectory(prefix=drafts, dir=file.parent) as folder:
        draft = Path(folder, "draft")
        with draft.open("wb") as stream:
            yield stream
        draft.chmod(file.stat().st_mode if keep_mode and file.exists() else 0o600)
        sync(draft)
        if not provided():
            raise FileChanged(file)
        draft.replace(file)
    sync(file.parent)


def sync(path: Path) -> None:
    """For a file's content, or a folder's names."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
