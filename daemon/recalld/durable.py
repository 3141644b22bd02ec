"""Write files so that a crash leaves either the old content or the new."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO


@contextmanager
def replacing(file: Path, mode: int = 0o600) -> Iterator[BinaryIO]:
    """A link, such as one into a dotfiles repository, stays a link."""
    file = file.resolve()
    with tempfile.TemporaryDirectory(prefix=".recalld-", dir=file.parent) as folder:
        draft = Path(folder, file.name)
        with draft.open("wb") as stream:
            yield stream
        draft.chmod(mode)
        sync(draft)
        draft.replace(file)
    sync(file.parent)


def sync(path: Path) -> None:
    """For a file's content, or a folder's names."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
