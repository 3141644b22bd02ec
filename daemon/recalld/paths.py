"""Paths as people type them."""

import os
from pathlib import Path


def expanded(path: str | Path) -> Path:
    """`Path.expanduser` raises RuntimeError at `~code`, a slip for `~/code`. This leaves it as it is."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def chosen_folder(variable: str, usual: str) -> Path:
    return expanded(os.environ.get(variable, "").strip() or usual).absolute()
