"""A launchd agent, for macOS."""

import os
import plistlib
import sys

from recalld.harnesses.install.edits import FileEdit, own_file
from recalld.harnesses.install.target import Command, Service, program, service_variables
from recalld.paths import expanded

_LABEL = "recalld"
_DOMAIN = f"gui/{os.getuid()}"
_FILE = f"~/Library/LaunchAgents/{_LABEL}.plist"


class Launchd(Service):
    """The installer for launchd."""

    name = "launchd"
    unreachable = "launchd does not answer: log in at this Mac's desktop."
    restart = f"launchctl kickstart -k gui/$UID/{_LABEL}"
    log = "~/Library/Logs/recalld.log"
    probe = ("launchctl", "print", _DOMAIN)
    daemon_probe = ("launchctl", "print", f"{_DOMAIN}/{_LABEL}")

    def present(self) -> bool:
        return sys.platform == "darwin"

    def edits(self) -> list[FileEdit]:
        return [own_file(expanded(_FILE), self._agent)]

    def start(self, *, changed: bool) -> list[Command]:
        if self.is_running() and not changed:
            return []
        return [*self.stop(), ("launchctl", "bootstrap", _DOMAIN, str(expanded(_FILE)))]

    def stop(self) -> list[Command]:
        return [("launchctl", "bootout", f"{_DOMAIN}/{_LABEL}")] if self.is_running() else []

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
