"""Paths as people type them."""

import os
from pathlib import Path

from recalld.client import layout


def expanded(path: str | Path) -> Path:
    """`Path.expanduser` raises RuntimeError at `~code`, a slip for `~/code`. This leaves it as it is."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def chosen_folder(variable: str, usual: str) -> Path:
    return Path(layout.named_by(variable, usual)).absolute()
