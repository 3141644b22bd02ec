"""What a target of `recalld install` is, and the paths that it records."""

import os
import shutil
import sys
import sysconfig
from collections.abc import Iterator
from pathlib import Path

from recalld.client import layout
from recalld.errors import SetupError
from recalld.harnesses.harness import Harness
from recalld.harnesses.install.edits import FileEdit, adding
from recalld.health import Finding


class InstallTarget:
    """A program that `recalld install` can connect recalld to."""

    name: str
    afterwards = ""
    """What the user should know or do after installing."""

    def present(self) -> bool:
        """Whether this machine has the program."""
        raise NotImplementedError

    def edits(self, *, installing: bool = False) -> list[FileEdit]:
        """Only `installing` adds newer parts, so `doctor` and `uninstall` know an earlier release's files as whole."""
        raise NotImplementedError

    def outdated_file(self) -> Path | None:
        """One that is incomplete, or was written for another home or installation."""
        return next((change.edit.path for change in adding(self.edits())), None)

    def prepare(self, *, dry_run: bool) -> Iterator[str]:
        """Runs before the edits are worked out, and says what it did."""
        return iter(())

    def finish(self) -> None:
        """Runs once the files are installed."""

    def activate(self, *, changed: bool, dry_run: bool) -> Iterator[str]:
        """The last step of installing. It says what it did."""
        return iter(())

    def deactivate(self, *, dry_run: bool) -> Iterator[str]:
        """Runs before the files are uninstalled, and says what it did."""
        return iter(())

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

    def activate(self, *, changed: bool, dry_run: bool) -> Iterator[str]:
        if not self.present():
            yield f"{self.name} was not found on this machine."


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


def mcp_server(earlier_variables: dict[str, str]) -> dict[str, object]:
    own_names = ("RECALLD_HOME", "XDG_DATA_HOME", "XDG_CONFIG_HOME")
    users_own = {name: value for name, value in earlier_variables.items() if name not in own_names}
    return {"command": program("recalld"), "args": ["mcp"], "env": users_own | home_variables()}
