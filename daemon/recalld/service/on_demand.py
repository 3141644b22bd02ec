"""No service manager: an adapter that finds the daemon down starts it, as the home's on-demand.json says."""

import json
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

from pydantic import BaseModel

from recalld import textfile
from recalld.client import layout, on_demand
from recalld.errors import SetupError
from recalld.harnesses.install import steps
from recalld.harnesses.install.edits import FileEdit, backups
from recalld.harnesses.install.target import InstallTarget, program
from recalld.health import Finding
from recalld.service import environment, process


class Plan(BaseModel):
    """How the daemon is started without a service manager."""

    program: str
    environment: dict[str, str]
    wake: list[str]
    """The command that an adapter in another language runs."""

    @classmethod
    def of_this_shell(cls) -> "Plan":
        wake = [sys.executable, "-P", "-m", on_demand.__name__, layout.home()]
        return cls(program=program("recalld"), environment=environment.without_manager(), wake=wake)


class OnDemand(InstallTarget):
    """The installer for starts on demand. `in_charge` names the service manager that runs this home's daemon."""

    name = "on-demand"
    afterwards = "An adapter that finds the daemon down now starts it. `recalld start` does so at once."

    def __init__(self, in_charge: Callable[[], str | None] = lambda: None) -> None:
        self._in_charge = in_charge

    def present(self) -> bool:
        return True

    def prepare(self, *, dry_run: bool) -> Iterator[str]:
        if manager := self._in_charge():
            raise SetupError(f"{manager} runs the daemon. To do without it, run `recalld uninstall {manager}` first.")
        if not dry_run:
            with process.using(layout.home()):
                layout.make_home(layout.home())
        if names := ", ".join(sorted(environment.of_the_user())):
            yield f"The daemon keeps this shell's {names}, until you run this command again."

    def edits(self, *, installing: bool = False) -> list[FileEdit]:
        def secrets() -> str:
            return " ".join(environment.of_the_user().values())

        return [FileEdit(_file(), lambda _: _text(Plan.of_this_shell()), lambda _: "", ours=True, secret=secrets)]

    def outdated_file(self) -> Path | None:
        """Shells differ in their variables, so only the installation and the home count."""
        recorded, wanted = plan(), Plan.of_this_shell()
        is_current = (recorded.program, recorded.wake[1:]) == (wanted.program, wanted.wake[1:])
        return None if is_current else _file()

    def finish(self) -> None:
        _file().chmod(0o600)
        self.tidy()

    def tidy(self) -> None:
        with process.using(layout.home()):
            on_demand.allow(layout.home())
            for backup in backups(_file()):  # They would keep a key that has been taken out.
                backup.unlink()

    def deactivate(self, *, dry_run: bool) -> Iterator[str]:
        """A daemon that someone else runs is left to them."""
        if (process.status() or {}).get("started_by") == "recalld":
            if not dry_run:
                process.stop(layout.home())
            yield "Would stop the daemon." if dry_run else "Stopped the daemon."

    def concerns(self) -> list[Finding]:
        return environment.unseen_settings(plan().environment)


def plan() -> Plan:
    """The recorded one if there is one, so that the daemon is the same whoever starts it."""
    if not _file().exists():
        return Plan.of_this_shell()
    try:
        return textfile.load(_file(), Plan.model_validate_json)
    except SetupError:  # The cause would quote the file, secrets and all.
        raise SetupError(f"{_file()} is damaged or unreadable. Run `recalld install on-demand`.") from None


def hand_over(*, dry_run: bool) -> Iterator[str]:
    """Leave the home to a service manager, which would otherwise race with the adapters for it."""
    target = OnDemand()
    yield from (steps.uninstall if steps.is_installed(target) else OnDemand.deactivate)(target, dry_run=dry_run)
    if not dry_run:
        target.tidy()


def _file() -> Path:
    return Path(layout.home(), layout.ON_DEMAND)


def _text(plan: Plan) -> str:
    return json.dumps(plan.model_dump(), indent=2) + "\n"
