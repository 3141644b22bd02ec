"""A command that a harness ran in another folder than its session's."""

import os
import shlex
from pathlib import Path


def in_folder(command: str, folder: object, cwd: str | None) -> str:
    """The command as it can be run from `cwd`."""
    if not (isinstance(folder, str) and folder and command.strip()):
        return command
    base = os.path.normpath(cwd or "/")
    target = os.path.normpath(Path(base, folder))
    return command if target == base else f"cd {shlex.quote(target.removeprefix(f'{base}/'))} && {command}"
