"""A launchd agent, for macOS."""

import os
import plistlib
import sys
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from xml.parsers.expat import ExpatError

from recalld.errors import SetupError
from recalld.harnesses.install.edits import FileEdit, own_file
from recalld.harnesses.install.target import program
from recalld.installation import LAUNCHD_LABEL, LAUNCHD_LOG
from recalld.paths import expanded
from recalld.service.environment import service_variables
from recalld.service.manager import Command, Manager

_DOMAIN = f"gui/{os.getuid()}"
_AGENT = f"{_DOMAIN}/{LAUNCHD_LABEL}"
_BOOT_OUT = ("launchctl", "bootout", _AGENT)
_UNLOAD_SECONDS = 25  # launchd kills after 20.
_BOOTSTRAP_PAUSES = (0.25, 0.5, 1, 2, 4)


class Launchd(Manager):
    """The installer for launchd."""

    name = "launchd"
    unreachable = "launchd does not answer: log in at this Mac's desktop."
    log = LAUNCHD_LOG
    caveat = (
        "macOS keeps the daemon out of ~/Documents, ~/Desktop and ~/Downloads. For projects there, allow "
        f"{Path(sys.executable).resolve()} in System Settings > Privacy & Security > Full Disk Access."
    )
    probe = ("launchctl", "print", _DOMAIN)
    daemon_probe = ("launchctl", "print", _AGENT)

    @property
    def file(self) -> Path:
        return expanded(f"~/Library/LaunchAgents/{LAUNCHD_LABEL}.plist")

    @property
    def log_file(self) -> Path:
        return expanded(self.log)

    def variables_in(self, text: str) -> Mapping[str, str]:
        return dict(_parsed(text).get("EnvironmentVariables", {}))

    def program_in(self, text: str) -> str:
        return "".join(_parsed(text).get("ProgramArguments", [])[:1])

    def present(self) -> bool:
        return sys.platform == "darwin"

    def edits(self, *, installing: bool = False) -> list[FileEdit]:
        return [own_file(self.file, self._agent)]

    def enabling(self, *, changed: bool) -> list[Command]:
        return [*self.stopping(), self._bootstrap()] if changed else self.starting()

    def disabling(self) -> list[Command]:
        return self.stopping()

    def starting(self) -> list[Command]:
        return [] if self.is_running() else [self._bootstrap()]

    def stopping(self) -> list[Command]:
        return [_BOOT_OUT] if self.is_running() else []

    def run(self, command: Command) -> None:
        """`bootout` returns before the agent is gone, and a `bootstrap` that comes too soon after it fails."""
        for pause in _BOOTSTRAP_PAUSES if command == self._bootstrap() else ():
            try:
                return super().run(command)
            except SetupError:
                time.sleep(pause)
        super().run(command)
        deadline = time.monotonic() + _UNLOAD_SECONDS
        while command == _BOOT_OUT and self.is_running() and time.monotonic() < deadline:
            time.sleep(_BOOTSTRAP_PAUSES[0])
        return None

    def _bootstrap(self) -> Command:
        return ("launchctl", "bootstrap", _DOMAIN, str(self.file))

    def _agent(self) -> str:
        agent = {
            "Label": LAUNCHD_LABEL,
            "ProgramArguments": [program("recalld"), "run"],
            "EnvironmentVariables": service_variables(),
            "RunAtLoad": True,
            "KeepAlive": True,
            "ProcessType": "Interactive",  # Prompts wait for it, so it must not be throttled.
            "StandardErrorPath": str(self.log_file),
        }
        return plistlib.dumps(agent).decode()


def _parsed(text: str) -> dict[str, Any]:
    try:
        return dict(plistlib.loads(text.encode()))
    except ExpatError as error:
        raise ValueError(error) from None
