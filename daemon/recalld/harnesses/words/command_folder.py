"""A command that a harness ran in another folder than its session's."""

import os
import shlex
from pathlib import Path

from recalld.client.exclusions import Exclusions


def in_folder(command: str, folder: str, cwd: str | None) -> str:
    """The command as it can be run from `cwd`."""
    if not (folder and command.strip()):
        return command
    base = os.path.normpath(cwd or "/")
    target = os.path.normpath(Path(base, folder))
    return command if target == base else f"cd {shlex.quote(target.removeprefix(f'{base}/'))} && {command}"


def is_ignored(folder: str, cwd: str | None, exclusions: Exclusions) -> bool:
    """The daemon is told only the session's folder, so the ignore list is applied to another one here."""
    target = Path(cwd or "/", folder)
    return target != Path(cwd or "/") and ("\0" in folder or exclusions.ignores(os.path.normpath(target)))
