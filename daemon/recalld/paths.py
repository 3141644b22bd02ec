"""Paths as people type them, and the folder of each harness."""

import os
from pathlib import Path

# The variable that moves each harness's folder, and where the folder is otherwise.
HARNESS_FOLDERS = {
    "claude-code": ("CLAUDE_CONFIG_DIR", "~/.claude"),
    "codex": ("CODEX_HOME", "~/.codex"),
    "dsh": ("DSH_HOME", "~/.dsh"),
    "hermes": ("HERMES_HOME", "~/.hermes"),
    "omp": ("PI_CODING_AGENT_DIR", "~/.omp/agent"),
}


def expanded(path: str | Path) -> Path:
    """`Path.expanduser` raises RuntimeError at `~code`, a slip for `~/code`. This leaves it as it is."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def harness_folder(harness: str) -> Path:
    variable, default = HARNESS_FOLDERS[harness]
    return expanded(os.environ.get(variable, "").strip() or default).absolute()
