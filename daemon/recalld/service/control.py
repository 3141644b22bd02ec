"""Start and stop this home's daemon, through the service manager that is in charge of it, or else directly."""

import time
from collections.abc import Callable, Iterator
from pathlib import Path

from recalld import installation
from recalld.client import background, layout
from recalld.client.on_demand import allow
from recalld.errors import SetupError
from recalld.service import on_demand, process
from recalld.service.launchd import Launchd
from recalld.service.manager import Manager
from recalld.service.process import StatusJson
from recalld.service.systemd import Systemd

MANAGERS = (Systemd(), Launchd())
_START_SECONDS = 300  # A migration of a large store takes its time.
_MANAGED_SECONDS = 60  # Only launchd returns before the daemon is ready.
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
    if not status and process.listener(home) and not (status := process.status()):
        raise SetupError("The daemon is there, but does not answer. Run `recalld restart`.")
    if status and (finding := installation.outdated_in(status)) and _is_ours(status, manager):
        yield finding.message
        yield from stop()
        status = None
    allow(home)
    if status:
        yield f"recalld is running already, as process {status['pid']}."
    else:
        status = _start_with(manager) if manager else _start_alone(home)
        yield f"recalld is running, as process {status['pid']}. Its log: {log_place()}"
    if finding := installation.outdated_in(status):
        yield f"{finding.message} {finding.remedy}"


def stop() -> Iterator[str]:
    """Returns once the daemon has exited. No adapter starts it again before the next `start`."""
    was_running = False
    if manager := manager_in_charge():
        was_running = manager.is_running()
        for command in manager.stopping():
            manager.run(command)
    yield "recalld has stopped." if process.stop(layout.home()) or was_running else "recalld was not running."


def _is_ours(status: StatusJson, manager: Manager | None) -> bool:
    return status.get("started_by") == "recalld" or bool(manager and manager.is_running())


def _start_with(manager: Manager) -> StatusJson:
    for command in manager.starting():
        manager.run(command)
    return _awaited(manager.log, _MANAGED_SECONDS, lambda: None)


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

    process.make_home(home)
    try:
        return _awaited(str(log), _START_SECONDS, launch_once)
    except OSError as error:
        raise SetupError(f"The daemon did not start: {error.filename}: {error.strerror}.") from None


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
