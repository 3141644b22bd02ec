"""Start and stop this home's daemon, through the service manager that is in charge of it, or else directly."""

import re
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from recalld import installation
from recalld.client import background, layout
from recalld.client.on_demand import allow
from recalld.errors import SetupError
from recalld.harnesses.install.target import program
from recalld.health import Finding
from recalld.service import on_demand, process
from recalld.service.launchd import Launchd
from recalld.service.manager import Manager
from recalld.service.process import StatusJson
from recalld.service.systemd import Systemd

MANAGERS = (Systemd(), Launchd())
_START_SECONDS = 300  # A migration of a large store takes its time.
_BRIEF_SECONDS = 2
_ERROR = re.compile("^recalld: ", re.MULTILINE)
_SHOWN_LINES = 10


def manager_in_charge() -> Manager | None:
    return next((manager for manager in MANAGERS if manager.is_in_charge()), None)


def manager_here() -> Manager | None:
    """One that answers, whether or not recalld is installed in it."""
    return next((manager for manager in MANAGERS if manager.present() and manager.answers()), None)


def log_place() -> str:
    return manager.log if (manager := manager_in_charge()) else str(Path(layout.home(), layout.LOG))


def start() -> Iterator[str]:
    """Returns once the daemon answers. One that runs already is left alone, unless an upgrade has outdated it."""
    home, manager = layout.home(), manager_in_charge()
    status = process.status()
    if not status and process.listener(home) and not (status := _soon()):
        raise SetupError("The daemon is there, but does not answer. Run `recalld restart`.")
    if status and (finding := installation.outdated_in(status)) and _would_be_renewed(status, manager):
        yield finding.message
        yield from stop()
        status = None
    with process.using(home):
        layout.make_home(home)
        allow(home)
        started = status or (_start_with(manager) if manager else _start_alone(home))
    yield f"recalld is running{' already' if status else ''}, as process {started['pid']}."
    if not status:
        yield f"Its log: {log_place()}"
    if finding := outdated(started):
        yield f"{finding.message} {finding.remedy}"


def stop() -> Iterator[str]:
    """Returns once the daemon has exited. No adapter starts it again before the next `start`."""
    was_running = False
    if manager := manager_in_charge():
        was_running = manager.is_running()
        for command in manager.stopping():
            manager.run(command)
    elif (starter := (process.status(_BRIEF_SECONDS) or {}).get("started_by")) in [one.name for one in MANAGERS]:
        raise SetupError(
            f"{starter} runs this daemon and would start it again, but recalld cannot reach that service from this "
            "shell. Log in as its user, or stop the service yourself."
        )
    yield "recalld has stopped." if process.stop(layout.home()) or was_running else "recalld was not running."


def outdated(status: StatusJson) -> Finding | None:
    """A restart does not help while the service names another installation."""
    if (finding := installation.outdated_in(status)) and (service := _naming_another_installation()):
        return replace(finding, remedy=f"Run `recalld install {service}`, and then `recalld start`.")
    return finding


def _naming_another_installation() -> str | None:
    with suppress(SetupError):  # `start` and `doctor` name a damaged file.
        if manager := manager_in_charge():
            return None if manager.recorded_program() == program("recalld") else manager.name
        return None if on_demand.plan().program == program("recalld") else on_demand.OnDemand.name
    return None


def _would_be_renewed(status: StatusJson, manager: Manager | None) -> bool:
    is_ours = status.get("started_by") == "recalld" or bool(manager and manager.is_running())
    return is_ours and not _naming_another_installation()


def _soon() -> StatusJson | None:
    """A daemon opens one socket just before the other."""
    time.sleep(_BRIEF_SECONDS)
    return process.status()


def _start_with(manager: Manager) -> StatusJson:
    """A manager goes on trying, so only a log file can tell of a failure early."""
    log = manager.log_file
    logged_before = log.stat().st_size if log and log.is_file() else 0

    def look_for_failure() -> None:
        if log and log.is_file() and _ERROR.search(lines := _last_lines(log, logged_before)):
            raise SetupError(f"The daemon did not start.\n{lines}\nIts log: {log}")

    for command in manager.starting():
        manager.run(command)
    return _awaited(manager.log, _START_SECONDS, look_for_failure)


def _start_alone(home: str) -> StatusJson:
    """An adapter may be starting one at this moment, which does as well."""
    plan, log = on_demand.plan(), Path(home, layout.LOG)
    logged_before: int | None = None

    def launch_once() -> None:
        nonlocal logged_before
        with background.free_lock(home) as lock:
            if lock is not None and logged_before is not None:
                raise SetupError(f"The daemon did not start.\n{_last_lines(log, logged_before)}\nIts log: {log}")
            if lock is not None:
                logged_before = background.launch(home, lock, plan.program, plan.environment)

    if not Path(plan.program).exists():
        raise SetupError(f"{plan.program} is gone. Run `recalld install on-demand`, so that this installation is used.")
    return _awaited(str(log), _START_SECONDS, launch_once)


def _awaited(log: str, seconds: float, meanwhile: Callable[[], None]) -> StatusJson:
    deadline = time.monotonic() + seconds
    while not (status := process.status()):
        if time.monotonic() > deadline:
            raise SetupError(f"The daemon has not answered within {seconds:g} s. See {log}.")
        meanwhile()
        time.sleep(process.LOOK_SECONDS)
    return status


def _last_lines(log: Path, start: int) -> str:
    return "\n".join(log.read_bytes()[start:].decode(errors="replace").splitlines()[-_SHOWN_LINES:])
