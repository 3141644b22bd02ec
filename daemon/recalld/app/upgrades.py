"""Notice that the package has been installed again, and have the daemon make way for the new code."""

import asyncio
import subprocess
import sys

import structlog

from recalld import installation
from recalld.health import Finding
from recalld.installation import RunningCode

log = structlog.get_logger()

_LOOK_SECONDS = 3
_RETRY_SECONDS = 60
_TRIAL = "import recalld.app.lifetime; from recalld.config.loading import load_settings; load_settings()"


class Upgrades:
    """Compares the code that runs with the code that is installed."""

    def __init__(self, running: RunningCode) -> None:
        self.running = running
        self.is_due = False

    async def findings(self) -> list[Finding]:
        return [] if installation.stamp() == self.running.stamp else [installation.outdated(self.running.started_by)]

    async def stop_when_due(self, stopping: asyncio.Event) -> None:
        """Only once the installer has finished, and the new code loads the settings. Never for one run by hand."""
        seen = self.running.stamp
        while self.running.started_by != "hand":
            await asyncio.sleep(_LOOK_SECONDS)
            before, seen = seen, installation.stamp()
            if seen != before or seen in ("", self.running.stamp):
                continue
            if await _loads():
                log.info("restarting_for_upgrade")
                self.is_due = not stopping.is_set()
                return stopping.set()
            log.warning("upgrade_does_not_load")
            await asyncio.sleep(_RETRY_SECONDS)
        return None


async def _loads() -> bool:
    command = (sys.executable, "-P", "-c", _TRIAL)
    try:
        trial = await asyncio.create_subprocess_exec(*command, stderr=subprocess.DEVNULL)
    except OSError:
        return False
    return await trial.wait() == 0
