"""Run the daemon: one group of named tasks, until a signal comes or one of them dies."""

import asyncio
import contextlib
import os
import resource
import signal
import sys
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import structlog

from recalld import __version__, installation
from recalld.actions.services import Services
from recalld.app import systemd
from recalld.app.displacement import stopping_if_displaced
from recalld.app.home import listening, locked_home
from recalld.app.upgrades import Upgrades
from recalld.app.wiring import Tasks, assembled
from recalld.capture.bus import Bus
from recalld.client import layout, on_demand
from recalld.config.loading import load_settings
from recalld.config.reloading import Reloader
from recalld.errors import RecalldError, TryLater
from recalld.installation import RunningCode, Starter
from recalld.logs import configure_logs, renew_if_full
from recalld.paths import expanded
from recalld.serve import http

log = structlog.get_logger()

_DRAIN_SECONDS = 5
_EXIT_SECONDS = 12
_OPEN_FILES = 8192
_PROOF_SECONDS = 60
_SWITCH_SECONDS = 0.0005
_THREADS = 32


def run(stamp: str, lock: int | None = None) -> None:
    """`stamp` is of the installation as it was before the code was loaded. `lock` is one that the starter took."""
    home = Path(layout.home())
    upgrades = Upgrades(RunningCode(stamp, started_by := installation.starter(has_inherited_lock=lock is not None)))
    log_file = {"recalld": home / layout.LOG, "launchd": expanded(installation.LAUNCHD_LOG)}.get(started_by)
    renew_if_full(log_file)  # launchd tries again and again, even if the settings do not load.
    reloader = Reloader(load_settings(Path(layout.config_file())))
    configure_logs(reloader.live.now.log_level, log_file)
    reloader.after_change.append(lambda: configure_logs(reloader.live.now.log_level, log_file))
    os.umask(0o077)
    _allow_many_connections()
    sys.setswitchinterval(_SWITCH_SECONDS)  # A query takes the interpreter's lock back many times.
    with locked_home(home, lock):
        try:
            asyncio.run(_live(home, reloader, upgrades))
        except ExceptionGroup as failures:
            known = failures.subgroup(RecalldError) or RecalldError("A task died. The log has the details.")
            while isinstance(known, ExceptionGroup):
                known = known.exceptions[0]
            raise known from None
        on_demand.forget_starts(str(home))
        if upgrades.is_due:
            _restart(home, started_by)


def _restart(home: Path, started_by: Starter) -> None:
    if started_by != "recalld":
        sys.exit(os.EX_TEMPFAIL)  # The manager starts it again.
    if not on_demand.is_stopped(str(home)):
        os.execv(sys.argv[0], sys.argv)  # The lock goes along.


def _allow_many_connections() -> None:
    """At the usual limit of 256 or 1,024 files, a client that leaks connections would soon lock the others out."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _OPEN_FILES if hard == resource.RLIM_INFINITY else min(_OPEN_FILES, hard)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))


async def _live(home: Path, reloader: Reloader, upgrades: Upgrades) -> None:
    # The default on two cores is six, which a few slow requests could fill while a prompt needs one.
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(_THREADS, "asyncio"))
    stopping = asyncio.Event()
    for stop_signal in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(stop_signal, stopping.set)
    asyncio.get_running_loop().add_signal_handler(signal.SIGHUP, reloader.asked.set)
    async with assembled(home, reloader, upgrades) as (services, tasks):
        tasks |= {"upgrades": partial(upgrades.stop_when_due, stopping), "proof": partial(_prove_start, home)}
        if upgrades.running.started_by == "recalld" and on_demand.is_stopped(str(home)):
            stopping.set()  # `recalld stop` came while it was starting, and may have given up by now.
        with stopping_if_displaced(services.db):
            await _work(services, tasks, stopping)
    log.info("stopped")


async def _prove_start(home: Path) -> None:
    """A daemon that dies soon after each start counts as one that fails to start."""
    await asyncio.sleep(_PROOF_SECONDS)
    on_demand.forget_starts(str(home))


async def _work(services: Services, tasks: Tasks, stopping: asyncio.Event) -> None:
    async with asyncio.TaskGroup() as group:
        running = _start(group, tasks | {"watchdog": systemd.feed_watchdog, "integrity": services.db.stop_on_damage})
        try:
            await _serve(services, group, stopping)
        finally:
            _exit_soon()
        await _drain(services)
        for task in running:
            task.cancel()


async def _serve(services: Services, group: asyncio.TaskGroup, stopping: asyncio.Event) -> None:
    home = services.home
    with listening(home / layout.BUS_SOCKET) as bus_socket, listening(home / layout.API_SOCKET) as api_socket:
        (bus,) = _start(group, {"bus": partial(Bus(services.journal).serve, bus_socket)})
        async with http.serving(http.api(services), api_socket):
            systemd.notify("READY=1")
            log.info("ready", home=str(home), version=__version__)
            await stopping.wait()
            systemd.notify("STOPPING=1")
            bus.cancel()
            await asyncio.wait([bus])


def _start(group: asyncio.TaskGroup, tasks: Tasks) -> list[asyncio.Task[None]]:
    return [group.create_task(_supervised(name, work), name=name) for name, work in tasks.items()]


async def _supervised(name: str, work: Callable[[], Coroutine[Any, Any, None]]) -> None:
    try:
        await work()
    except Exception as error:
        cause: BaseException = error
        while isinstance(cause, BaseExceptionGroup):
            cause = cause.exceptions[0]
        log.error("task_died", task=name, exc_info=cause)
        raise


async def _drain(services: Services) -> None:
    """Whatever is left when the time is up is in the journal, and is taken up at the next start."""
    with contextlib.suppress(TimeoutError, TryLater):
        async with asyncio.timeout(_DRAIN_SECONDS):
            await services.sessions.save()
            await services.journal.release_ended()
            await services.outbox.drain()
            await services.injections.save()


def _exit_soon() -> None:
    """A thread cannot be cancelled, and one that hangs must not keep the process alive."""
    timer = threading.Timer(_EXIT_SECONDS, os._exit, [1])
    timer.daemon = True
    timer.start()
