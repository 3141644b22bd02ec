"""Bound what one listener's clients can make the daemon hold: connections, and large requests."""

import asyncio
import contextlib
import json
from collections.abc import AsyncIterator, Callable
from typing import cast

from aiohttp import web
from aiohttp.typedefs import Handler

from recalld.errors import RecalldError, TryLater

CONNECTIONS = 512
_LARGE_AT_ONCE = 4
_LARGE_WAITING = 32
_WAIT_SECONDS = 10
_CROWDED = f"recalld has {CONNECTIONS} connections open here. Close those that are not needed, and try again."
_QUEUED = "recalld is busy with other large requests. Try again shortly."


class _Lane:
    """A few large requests at a time, and a short queue."""

    def __init__(self) -> None:
        self._slots = asyncio.Semaphore(_LARGE_AT_ONCE)
        self._waiting = 0

    @contextlib.asynccontextmanager
    async def slot(self) -> AsyncIterator[None]:
        if self._waiting >= _LARGE_WAITING:
            raise TryLater(_QUEUED, code="busy")
        self._waiting += 1
        try:
            async with asyncio.timeout(_WAIT_SECONDS):
                await self._slots.acquire()
        except TimeoutError:
            raise TryLater(_QUEUED, code="busy") from None
        finally:
            self._waiting -= 1
        try:
            yield
        finally:
            self._slots.release()


class Admission:
    """The limits on one listener's connections and large requests."""

    def __init__(self) -> None:
        # Least recently used first. A connection in the middle of a request has what that request holds.
        self._connections: dict[asyncio.Transport, contextlib.AsyncExitStack | None] = {}
        self._prompts, self._others = _Lane(), _Lane()

    @web.middleware
    async def tracking(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        if (connection := request.transport) is None:
            return await handler(request)
        async with contextlib.AsyncExitStack() as held:
            self._connections[connection] = held
            try:
                return await handler(request)
            except RecalldError as error:
                raise error.without_traceback() from None
            finally:
                del self._connections[connection]
                self._connections[connection] = None

    async def make_room_for(self, request: web.Request, *, is_prompt: bool) -> None:
        """Wait for a slot for a large request. It keeps the slot until it is answered, as it does its memory."""
        if not (request.transport and (held := self._connections.get(request.transport))):
            raise ConnectionResetError
        await held.enter_async_context((self._prompts if is_prompt else self._others).slot())

    def admit(self, newcomer: asyncio.Transport) -> None:
        """The longest idle makes way, so that a client that leaks connections locks no one out."""
        self._connections[newcomer] = None
        if len(self._connections) > CONNECTIONS:
            self._connections = {one: held for one, held in self._connections.items() if held or not one.is_closing()}
        if len(self._connections) > CONNECTIONS:
            idle = next(one for one, held in self._connections.items() if not held)
            del self._connections[idle]
            _refuse(idle)


class Arrival(asyncio.Protocol):
    """A new connection, which is counted and then handed to aiohttp. aiohttp has no limit on their number."""

    def __init__(self, admission: Admission, server: Callable[[], asyncio.Protocol]) -> None:
        self._admission = admission
        self._server = server

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        transport.set_protocol(handler := self._server())
        handler.connection_made(transport)
        self._admission.admit(cast(asyncio.Transport, transport))


def _refuse(connection: asyncio.Transport) -> None:
    body = json.dumps(TryLater(_CROWDED, code="busy").reply())
    connection.write(
        "HTTP/1.1 503 Service Unavailable\r\nContent-Type: application/json\r\nConnection: close\r\n"
        f"Content-Length: {len(body)}\r\n\r\n{body}".encode()
    )
    connection.abort()
