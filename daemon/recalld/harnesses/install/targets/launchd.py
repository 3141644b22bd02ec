"""A launchd agent, for macOS."""

import os
import plistlib
import sys
from pathlib import Path

from recalld.harnesses.install.edits import FileEdit, own_file
from recalld.harnesses.install.steps import succeeds
from recalld.harnesses.install.target import Command, Service, program, service_variables
from recalld.paths import expanded

_LABEL = "recalld"


class Launchd(Service):
    """The installer for launchd."""

    name = "launchd"
    unreachable = "launchd does not answer: log in at this Mac's desktop."
    restart = f"launchctl kickstart -k gui/$UID/{_LABEL}"
    log = "~/Library/Logs/recalld.log"

    def present(self) -> bool:
        return sys.platform == "darwin"

    def edits(self) -> list[FileEdit]:
        return [own_file(_file(), self._agent)]

    def probe(self) -> Command:
        return ("launchctl", "print", _domain())

    def is_running(self) -> bool:
        return succeeds(("launchctl", "print", f"{_domain()}/{_LABEL}"))

    def start(self, *, changed: bool) -> list[Command]:
        if self.is_running() and not changed:
            return []
        return [*self.stop(), ("launchctl", "bootstrap", _domain(), str(_file()))]

    def stop(self) -> list[Command]:
        return [("launchctl", "bootout", f"{_domain()}/{_LABEL}")] if self.is_running() else []

    def _agent(self) -> str:
        agent = {
            "Label": _LABEL,
            "ProgramArguments": [program("recalld"), "run"],
            "EnvironmentVariables": service_variables(),
            "RunAtLoad": True,
            "KeepAlive": True,
            "ProcessType": "Interactive",  # Prompts wait for it, so it must not be throttled.
            "StandardErrorPath": str(expanded(self.log)),
        }
        return plistlib.dumps(agent).decode()


def _file() -> Path:
    return Path.home() / "Library" / "LaunchAgents" / f"{_LABEL}.plist"


def _domain() -> str:
    return f"gui/{os.getuid()}"


TARGET = Launchd()
