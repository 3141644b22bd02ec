"""What a target of `recalld install` is, and the paths that it records."""

import os
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Iterator, Sequence
from pathlib import Path

from recalld.client import layout
from recalld.errors import SetupError, cause_of
from recalld.harnesses.harness import Harness
from recalld.harnesses.install.edits import FileEdit
from recalld.health import Finding

Command = Sequence[str]
_COMMAND_SECONDS = 330  # A little more than the unit may take to start.


class InstallTarget:
    """A program that `recalld install` can connect recalld to."""

    name: str
    afterwards = ""
    """What the user should know or do after installing."""

    def present(self) -> bool:
        """Whether this machine has the program."""
        raise NotImplementedError

    def edits(self) -> list[FileEdit]:
        raise NotImplementedError

    def prepare(self, *, dry_run: bool) -> Iterator[str]:
        """Runs before the edits are worked out, and says what it did."""
        return iter(())

    def finish(self) -> None:
        """Runs once the files are installed."""

    def concerns(self) -> list[Finding]:
        """Whatever in the program's own settings keeps the installation from working well."""
        return []

    def displaces(self) -> str | None:
        """What installing would switch off."""
        return None

    def tidy(self) -> None:
        """Runs once the files are uninstalled."""


class HarnessTarget(InstallTarget):
    """A harness that can be given memory."""

    def __init__(self, harness: Harness) -> None:
        self.harness = harness
        self.name = harness.name

    @property
    def folder(self) -> Path:
        return self.harness.folder()

    def present(self) -> bool:
        return self.folder.is_dir() or shutil.which(self.harness.program) is not None


class Service(InstallTarget):
    """A service manager that can run the daemon."""

    unreachable: str
    """What to do if the service manager does not answer."""
    restart: str
    """The command that restarts the daemon."""
    log: str
    """Where to read the daemon's log."""
    probe: Command
    """Succeeds if the user's service manager is running."""
    daemon_probe: Command
    """Succeeds if the service is running."""

    def is_running(self) -> bool:
        return not failure_of(self.daemon_probe)

    def start(self, *, changed: bool) -> list[Command]:
        raise NotImplementedError

    def stop(self) -> list[Command]:
        raise NotImplementedError

    def concerns(self) -> list[Finding]:
        names = sorted(name for name in os.environ if name.startswith("RECALLD_") and name != "RECALLD_HOME")
        message = f"The service does not see this shell's {', '.join(names)}."
        remedy = f"Put those settings in {layout.config_file()}."
        return [Finding("shell_settings", message, remedy, problem=False)] if names else []


def failure_of(command: Command) -> str | None:
    """Run a service manager's command. None if it succeeds."""
    try:
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, errors="replace", timeout=_COMMAND_SECONDS
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return cause_of(error)
    return (done.stderr.strip() or f"status {done.returncode}") if done.returncode else None


def program(name: str) -> str:
    """One of this installation's commands, by absolute path: harnesses and services have a PATH of their own."""
    folders = (Path(sys.argv[0]).resolve().parent, Path(sysconfig.get_path("scripts")))
    if found := shutil.which(name, path=os.pathsep.join(map(str, folders))):
        return found
    raise SetupError(f"The `{name}` command is not in {folders[-1]}. Install recalld again.")


def home_variables() -> dict[str, str]:
    """An environment that leads to this home and its settings. RECALLD_HOME moves both, so it suits only its user."""
    if os.environ.get("RECALLD_HOME"):
        return {"RECALLD_HOME": layout.home()}
    return {
        "XDG_DATA_HOME": str(Path(layout.home()).parent),
        "XDG_CONFIG_HOME": str(Path(layout.config_file()).parents[1]),
    }


def service_variables() -> dict[str, str]:
    mirror = {"HF_ENDPOINT": endpoint} if (endpoint := os.environ.get("HF_ENDPOINT")) else {}
    return home_variables() | {"XDG_CACHE_HOME": str(Path(layout.model_cache()).parents[1])} | mirror


def mcp_server(earlier_variables: dict[str, str]) -> dict[str, object]:
    own_names = ("RECALLD_HOME", "XDG_DATA_HOME", "XDG_CONFIG_HOME")
    users_own = {name: value for name, value in earlier_variables.items() if name not in own_names}
    return {"command": program("recalld"), "args": ["mcp"], "env": users_own | home_variables()}
