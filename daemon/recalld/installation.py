"""Tell one installation of recalld from the next, and who started this process."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import recalld
from recalld.health import Finding

Starter = Literal["recalld", "systemd", "launchd", "hand"]
LAUNCHD_LABEL = "recalld"
LAUNCHD_LOG = "~/Library/Logs/recalld.log"
OUTDATED = "outdated"


def stamp() -> str:
    """Changes with every install, also of a build that has the same version. Empty in the middle of one."""
    try:
        file = Path(recalld.__file__).stat()
    except OSError:
        return ""
    return f"{file.st_mtime_ns:x}-{file.st_size:x}"


@dataclass(frozen=True)
class RunningCode:
    """The installation that a daemon was loaded from, and who started it."""

    stamp: str
    started_by: Starter


def starter(*, has_inherited_lock: bool) -> Starter:
    """A manager's variables are also inherited by what runs in its terminals, so they must name this very process."""
    if has_inherited_lock:
        return "recalld"
    if os.environ.get("WATCHDOG_PID") == str(os.getpid()):
        return "systemd"
    return "launchd" if os.environ.get("XPC_SERVICE_NAME") == LAUNCHD_LABEL else "hand"


def outdated(started_by: Starter | None) -> Finding:
    by_hand = "End `recalld run` and run it again, or run `recalld restart`."
    remedy = by_hand if started_by == "hand" else "Run `recalld restart`."
    return Finding(OUTDATED, "The daemon runs other code than is installed now.", remedy, problem=False)


def outdated_in(status: Mapping[str, Any]) -> Finding | None:
    """Judged from outside, since a daemon knows of no other installation, and one of 0.1.0 not even of its own."""
    says_so = any(finding["code"] == OUTDATED for finding in status["findings"])
    return None if status.get("installation") == stamp() and not says_so else outdated(status.get("started_by"))
