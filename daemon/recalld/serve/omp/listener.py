"""Keep a port open for as long as the settings ask for one."""

import asyncio
import os
import socket
import time

import structlog

from recalld.actions.services import Services
from recalld.config.settings import COMPAT_HOST, LiveSettings
from recalld.health import Finding
from recalld.serve import http
from recalld.serve.omp.routes import application

log = structlog.get_logger()

_LOOK_SECONDS = 0.5
_NOTICE_SECONDS = 3600


class Listener:
    """The port on which omp is served."""

    def __init__(self, settings: LiveSettings) -> None:
        self._settings = settings
        self._failure: str | None = None
        self._notice_ends = 0.0

    async def run(self, services: Services) -> None:
        """A port that is taken is tried again, and a reload can change it."""
        while True:
            port = self._settings.now.compat.port
            if listener := self._open(port):
                with listener:
                    async with http.serving(application(services, self._note_refusal), listener):
                        log.info("compat_listening", port=port)
                        while self._settings.now.compat.port == port:  # noqa: ASYNC110 (a reload sends no signal)
                            await asyncio.sleep(_LOOK_SECONDS)
            else:
                await asyncio.sleep(_LOOK_SECONDS)

    async def findings(self) -> list[Finding]:
        if self._failure:
            remedy = "Stop the program that has the port, or change `compat.port` and run `recalld install omp` again."
            return [Finding("compat_port_unavailable", self._failure, remedy)]
        if time.monotonic() < self._notice_ends:
            message = "In the last hour a request came to `compat.port` without the right token, and was refused."
            remedy = "If it was omp's, run `recalld install omp`."
            return [Finding("compat_wrong_token", message, remedy, problem=False)]
        return []

    def _note_refusal(self) -> None:
        self._notice_ends = time.monotonic() + _NOTICE_SECONDS

    def _open(self, port: int | None) -> socket.socket | None:
        self._failure = None
        try:
            return socket.create_server((COMPAT_HOST, port)) if port else None
        except OSError as error:
            self._failure = f"omp cannot be served on {COMPAT_HOST}:{port}: {os.strerror(error.errno or 0)}."
            return None
