"""Serve the dashboard on 127.0.0.1, from when someone asks for it."""

import asyncio
import os
import socket
from contextlib import AsyncExitStack
from functools import partial
from pathlib import Path
from urllib.parse import quote_plus

import structlog
from aiohttp import web

from recalld.actions.base import all_actions
from recalld.actions.services import Services
from recalld.errors import RecalldError
from recalld.serve import http
from recalld.serve.dashboard.guard import Guard
from recalld.serve.dashboard.markdown import render

log = structlog.get_logger()

_STATIC = Path(__file__).with_name("static")
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
# The token opens only what the page uses: nothing that reads or writes a file of the caller's choice, or erases.
_OFFERED = frozenset(
    "status projects/labels inventory recall explain why memories/list memories/show memories/move hygiene "
    "hygiene/runs operations mental-models pages notes rules rules/counts rules/source "
    "sessions sessions/show settings settings/change settings/reload".split()
)


class DashboardListener:
    """The dashboard's port, with its token."""

    def __init__(self) -> None:
        self._guard: Guard | None = None
        self._serving = AsyncExitStack()
        self._busy = asyncio.Lock()

    async def open(self, services: Services, port: int | None, project: str | None) -> tuple[str, str]:
        async with self._busy:
            if self._guard is None or port not in (None, self._guard.port):
                files = await asyncio.to_thread(_files)
                listener = _bound(port or 0)
                await self._shut()
                self._serving.enter_context(listener)
                guard = Guard(listener.getsockname()[1])
                await self._serving.enter_async_context(http.serving(_application(services, guard, files), listener))
                self._guard = guard
                log.info("dashboard_opened", port=guard.port)
            page = f"http://127.0.0.1:{self._guard.port}/#" + (f"project={quote_plus(project)}&" if project else "")
            return f"{page}token={self._guard.token}", f"{page}ticket={self._guard.new_ticket()}"

    async def close(self) -> None:
        async with self._busy:
            await self._shut()

    async def _shut(self) -> None:
        self._guard = None
        await self._serving.aclose()


def _bound(port: int) -> socket.socket:
    try:
        return socket.create_server(("127.0.0.1", port))
    except OSError as error:
        message = f"Port {port} cannot be opened: {os.strerror(error.errno or 0)}. Choose another, or leave it out."
        raise RecalldError(message, code="port_unavailable", status=409) from None


def _files() -> dict[Path, bytes]:
    """Read at once, so that an upgrade on disk cannot mix a new page with this daemon."""
    return {file.relative_to(_STATIC): file.read_bytes() for file in _STATIC.rglob("*") if file.suffix in _TYPES}


def _application(services: Services, guard: Guard, files: dict[Path, bytes]) -> web.Application:
    app = http.application(services, [action for action in all_actions() if action.name in _OFFERED])
    guard.protect(app)
    app.router.add_post("/markdown", render)
    for file, content in files.items():
        route = "/" if file.suffix == ".html" else f"/static/{file.as_posix()}"
        app.router.add_get(route, partial(_send, content, _TYPES[file.suffix]))
    return app


async def _send(content: bytes, content_type: str, _request: web.Request) -> web.Response:
    return web.Response(body=content, content_type=content_type, charset="utf-8")
