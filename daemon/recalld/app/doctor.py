"""The checks of `recalld doctor`. They run outside the daemon, since it may be the thing that is broken."""

import os
import shlex
import shutil
import socket
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Literal

from recalld import installation
from recalld.app import switch_check
from recalld.app.integrity import require_sound
from recalld.app.targets import harness_targets
from recalld.capture import ignore_faults
from recalld.client import Client, ClientError, layout, limits, on_demand, spool
from recalld.client.exclusions import Exclusions
from recalld.config.loading import Loaded, load_settings
from recalld.config.settings import Settings
from recalld.errors import RecalldError
from recalld.harnesses.install import steps
from recalld.harnesses.install.target import InstallTarget
from recalld.health import Finding
from recalld.search import cache
from recalld.search.models import ENCODERS
from recalld.service import control
from recalld.service.manager import Manager
from recalld.service.on_demand import OnDemand
from recalld.service.process import StatusJson

_STATUS_SECONDS = 10
_TRIP_SECONDS = 60
_LEAST_FREE_MIB = 200


@dataclass(frozen=True)
class Check:
    """The result of one of doctor's checks."""

    name: str
    result: Literal["ok", "warning", "failed"]
    message: str
    remedy: str | None = None


def checks() -> Iterator[Check]:
    client, status, loaded = Client(timeout=_STATUS_SECONDS), None, None
    try:
        loaded = load_settings(Path(layout.config_file()))
        yield Check("settings", "ok", layout.config_file() if Path(layout.config_file()).exists() else "The defaults.")
    except RecalldError as error:
        yield Check("settings", "failed", str(error), "Correct that; the daemon does not start otherwise.")
    try:
        status = client.status()
    except ClientError as error:
        yield _unreachable(client.home, error)
        if error.code == "daemon_down":
            yield from _database(Path(client.home))
        yield from _exclusions(client.home, loaded)
    if status:
        yield from _daemon(status)
        yield _sockets(Path(client.home))
    if loaded:
        yield _encoder(loaded.settings, status)
    yield _disk(Path(client.home))
    for target in (*control.MANAGERS, OnDemand(), *harness_targets()):
        try:
            yield from _target(target, status)
        except RecalldError as error:
            yield Check(target.name, "failed", str(error), f"Then run `recalld install {target.name}`.")
    if status:
        yield _round_trip(client)


def _unreachable(home: str, error: ClientError) -> Check:
    try:
        waiting = f" {count} spool file(s) wait for it." if (count := len(spool.waiting(home))) else ""
    except OSError as failure:
        waiting = f" Its spool cannot be read: {failure.strerror}."
    if error.code == "daemon_down":
        return _down(home, waiting)
    cause = f"It did not answer within {_STATUS_SECONDS} s." if error.code == "timeout" else str(error)
    return Check("daemon", "failed", cause + waiting, "Run `recalld restart`.")


def _down(home: str, waiting: str) -> Check:
    down, start = f"It is not running in {home}", "Run `recalld start`."
    if on_demand.is_stopped(home):
        return Check("daemon", "failed", f"{down}, since `recalld stop`.{waiting}", start)
    if until := on_demand.paused_until(home):
        paused = f"{down}. It failed several times, so adapters leave it until {datetime.fromtimestamp(until):%H:%M}."
        return Check("daemon", "failed", paused + waiting, f"Mend what {Path(home, layout.LOG)} names. {start}")
    return Check("daemon", "failed", f"{down}.{waiting}", start)


def _database(home: Path) -> Iterator[Check]:
    """A service that cannot start says why only in its log."""
    try:
        require_sound(home)
    except (RecalldError, OSError) as error:
        yield Check("database", "failed", str(error), "The daemon does not start until that is mended.")


def _exclusions(home: str, loaded: Loaded | None) -> Iterator[Check]:
    """What can be told without the daemon, which knows the projects."""
    found = switch_check.findings(loaded, switch_check.KnownProjects()) if loaded else []
    try:
        found += ignore_faults.findings(Exclusions(home))
    except OSError as error:
        message = f"{error.filename} cannot be read: {error.strerror}."
        yield Check("exclusions", "failed", message, "Nothing is captured until it can.")
    yield from (_of_finding("exclusions", finding) for finding in found)


def _daemon(status: StatusJson) -> Iterator[Check]:
    running = f"Version {status['version']} runs in {status['home']}, with the {status['backend']} back end."
    if outdated := control.outdated(status):
        yield Check("daemon", "warning", f"{running} {outdated.message}", outdated.remedy)
    else:
        yield Check("daemon", "ok", running)
    findings = (Finding(**finding) for finding in status["findings"] if finding["code"] != installation.OUTDATED)
    yield from (_of_finding("health", finding) for finding in findings)


def _of_finding(name: str, finding: Finding) -> Check:
    return Check(name, "failed" if finding.problem else "warning", finding.message, finding.remedy)


def _sockets(home: Path) -> Check:
    if home.stat().st_mode & 0o077:
        return Check(
            "sockets", "failed", f"Other users can enter {home}.", f"Run `chmod 700 {shlex.quote(str(home))}`."
        )
    try:
        with socket.socket(socket.AF_UNIX) as connection:
            connection.settimeout(_STATUS_SECONDS)
            connection.connect(str(home / layout.BUS_SOCKET))
    except OSError as error:
        message = f"{layout.BUS_SOCKET} takes no connection: {error.strerror or error}."
        return Check("sockets", "failed", message, "Run `recalld restart`.")
    return Check("sockets", "ok", f"{layout.API_SOCKET} and {layout.BUS_SOCKET} take connections.")


def _encoder(settings: Settings, status: StatusJson | None) -> Check:
    encoder, remedy = ENCODERS[settings.semantic.model], "Run `recalld model install`."
    match status["semantic"] if status else None if settings.semantic.enabled else "off":
        case "off":
            return Check("model", "ok", "Switched off; search is by keywords alone.")
        case "ready":
            return Check("model", "ok", f"{encoder.repository} is loaded.")
        case "loading":
            return Check("model", "warning", "It is loading; search is by keywords meanwhile.", "Wait for it.")
        case "failed":
            return Check("model", "failed", "It could not be loaded; search is by keywords alone.", remedy)
    if cache.is_whole(encoder):
        return Check("model", "ok", f"{encoder.repository} is installed.")
    return Check("model", "warning", f"{encoder.repository} is missing or damaged.", remedy)


def _disk(home: Path) -> Check:
    folder = next(folder for folder in (home, *home.parents) if os.access(folder, os.F_OK))
    if not (folder.is_dir() and os.access(folder, os.W_OK | os.X_OK)):
        message = f"{folder} is not a folder that you can write in, so turns are being lost."
        return Check("disk", "failed", message, "Make it one, or set RECALLD_HOME to another.")
    free = shutil.disk_usage(folder).free // limits.MIB
    if free < _LEAST_FREE_MIB:
        return Check("disk", "failed", f"Only {free} MiB are free.", f"Make room on the disk that holds {folder}.")
    return Check("disk", "ok", f"{free:,} MiB are free.")


def _target(target: InstallTarget, status: StatusJson | None) -> Iterator[Check]:
    install = f"Run `recalld install {target.name}`."
    last = status["harnesses"].get(target.name) if status else None
    heard = f" Its last event came at {datetime.fromisoformat(last):%Y-%m-%d %H:%M}." if last else ""
    if not steps.is_installed(target):
        if isinstance(target, Manager | OnDemand):
            if _is_service_to_advise(target, status):
                yield Check(target.name, "warning", "Nothing starts the daemon after a crash or a reboot.", install)
        elif last or target.present():
            yield Check(target.name, "warning", f"recalld is not installed in it.{heard}", install)
        return
    if isinstance(target, Manager) and not target.answers():
        yield _unanswering(target, status)
        return
    if file := target.outdated_file():
        message = f"{file} is incomplete, or is for another home or installation.{heard}"
        yield Check(target.name, "warning" if isinstance(target, Manager) else "failed", message, install)
    elif isinstance(target, Manager):
        yield _service(target, status)
    elif isinstance(target, OnDemand):
        yield Check(target.name, "ok", f"Installed. The daemon's log is {control.log_place()}.")
    elif last or not status:
        yield Check(target.name, "ok", f"Installed.{heard}")
    else:
        yield Check(target.name, "warning", "Installed, but it has sent no event.", "Restart it, and send a prompt.")
    yield from (_of_finding(target.name, concern) for concern in target.concerns())


def _is_service_to_advise(target: Manager | OnDemand, status: StatusJson | None) -> bool:
    """Without a manager, a daemon that was run by hand may be a container's command, which needs no other start."""
    if steps.is_installed(OnDemand()):
        return False
    if isinstance(target, Manager):
        return target.present() and target.answers()
    return not (control.manager_here() or (status and status.get("started_by") != "recalld"))


def _unanswering(manager: Manager, status: StatusJson | None) -> Check:
    if status and status.get("started_by") == manager.name:
        return Check(manager.name, "ok", "It runs the daemon, but does not answer this shell.")
    remedy = f"Run `recalld uninstall {manager.name}`."
    if not steps.is_installed(OnDemand()):
        remedy = f"{manager.unreachable} Or run `recalld uninstall {manager.name}` and `recalld install on-demand`."
    return Check(manager.name, "warning", "The service is installed, but nothing runs it.", remedy)


def _service(manager: Manager, status: StatusJson | None) -> Check:
    if manager.is_running():
        return Check(manager.name, "ok", f"Installed. {manager.caveat}".strip())
    remedy = f"Run `recalld {'restart' if status else 'start'}`. If it still does not start, see {manager.log}."
    return Check(manager.name, "warning" if status else "failed", "The service is not running.", remedy)


def _round_trip(client: Client) -> Check:
    try:
        reply = client.call("doctor", {"timeout": _TRIP_SECONDS}, timeout=_TRIP_SECONDS * 2)
    except ClientError as error:
        if error.code == "disabled":
            return Check("round trip", "warning", str(error), f"If that is a mistake, correct {layout.config_file()}.")
        if error.code == "paused":
            return Check("round trip", "warning", str(error), "Run `recalld resume`.")
        remedy = "Mend any failure above. If there is none, let `recalld flush` finish the backlog, and try again."
        return Check("round trip", "failed", str(error), remedy)
    return Check("round trip", "ok", f"A turn was captured, retained and recalled in {reply['seconds']:.2f} s.")
