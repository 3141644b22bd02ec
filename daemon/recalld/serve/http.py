"""Serve the actions as JSON over HTTP."""

import asyncio
import contextlib
import socket
from collections.abc import AsyncIterator, Callable, Iterable
from functools import partial
from typing import TypeVar

import structlog
from aiohttp import web
from aiohttp.http import HttpProcessingError
from aiohttp.typedefs import Handler, Middleware
from pydantic import BaseModel

from recalld.actions.base import Action, all_actions
from recalld.actions.events import Events
from recalld.actions.services import Services
from recalld.capture.events import events_of
from recalld.capture.payload import parsed_in_thread, read_json, validated
from recalld.capture.refusals import Refusal
from recalld.client import limits
from recalld.errors import Invalid, RecalldError, StorageError, TooLarge, Unreadable
from recalld.serve import metrics, openapi
from recalld.serve.admission import Admission, Arrival

log = structlog.get_logger()

T = TypeVar("T")

_BODY_SECONDS = 10
_REPLY_SECONDS = 30
_IDLE_SECONDS = 300
_SHUTDOWN_SECONDS = 1
_LARGE_BYTES = 128 * 1024
_ADMISSION = web.AppKey("admission", Admission)
_TOO_LARGE = f"A request holds at most {limits.REQUEST_BYTES // limits.MIB} MiB. Send several smaller ones."


def api(services: Services) -> web.Application:
    """What api.sock serves."""
    app = application(services, all_actions())
    metrics.measure(app, services)
    app.router.add_get("/openapi.json", _describe)
    return app


def application(services: Services, actions: Iterable[Action]) -> web.Application:
    app = web.Application(middlewares=[errors_as_json(_no_route)], client_max_size=limits.REQUEST_BYTES)
    for action in actions:
        app.router.add_route(action.method, f"/v1/{action.name}", partial(_perform, services, action))
    return app


@contextlib.asynccontextmanager
async def serving(app: web.Application, listener: socket.socket) -> AsyncIterator[None]:
    app[_ADMISSION] = admission = Admission()
    app.middlewares.append(admission.tracking)
    runner = web.AppRunner(
        app,
        access_log=None,
        shutdown_timeout=_SHUTDOWN_SECONDS,
        keepalive_timeout=_IDLE_SECONDS,
        auto_decompress=False,
        read_bufsize=_LARGE_BYTES // 2,
    )
    await runner.setup()
    try:
        assert runner.server
        arrival = partial(Arrival, admission, runner.server)
        with contextlib.closing(await asyncio.get_running_loop().create_server(arrival, sock=listener, backlog=1024)):
            yield
    finally:
        await runner.cleanup()


async def _describe(_request: web.Request) -> web.Response:
    return web.json_response(text=await asyncio.to_thread(openapi.document))


async def _perform(services: Services, action: Action, request: web.Request) -> web.StreamResponse:
    reply = await action.run(services, await _read(services, action, request))
    response = web.json_response(text=reply.model_dump_json(), status=action.status)
    with contextlib.suppress(ConnectionError):
        await response.prepare(request)
        reachable = request.transport
        try:
            async with asyncio.timeout(_REPLY_SECONDS):
                await response.write_eof()
        except TimeoutError:  # The caller has stopped reading.
            if reachable:
                reachable.abort()
        if reachable and not reachable.is_closing():
            reply.delivered()
    return response


async def _read(services: Services, action: Action, request: web.Request) -> BaseModel:
    if action.method == "GET":
        return action.request()
    if action.request is not Events:
        return await read_body(request, lambda body: validated(action.request, read_json(body or b"{}")))
    body = b""

    def parse(whole: bytes) -> Events:
        nonlocal body
        body = whole
        return Events.model_construct(events_of(read_json(body or b"{}"), len(body)))

    try:
        return await read_body(request, parse)
    except (Unreadable, TooLarge, Invalid) as error:  # Adapters do not wait for an answer, so status must tell.
        with contextlib.suppress(StorageError):
            await services.journal.append([Refusal("http", str(error), body)])
        raise


async def read_body(request: web.Request, parse: Callable[[bytes], T]) -> T:
    """Within the limits of size and time."""
    if request.headers.get("Content-Encoding", "identity").lower() != "identity":
        message = "A compressed body is not taken. Send plain JSON, without Content-Encoding."
        raise Unreadable(message, code="unsupported_encoding", status=415)
    if (request.content_length or 0) > limits.REQUEST_BYTES:
        raise TooLarge(_TOO_LARGE)
    body, is_prompt = bytearray(), request.path == "/v1/context"  # A prompt queues behind nothing else.
    try:
        if not await _fill(body, request, _LARGE_BYTES):
            return parse(bytes(body))
        await request.app[_ADMISSION].make_room_for(request, is_prompt=is_prompt)
        if await _fill(body, request, limits.REQUEST_BYTES):
            raise TooLarge(_TOO_LARGE)
    except (TimeoutError, ConnectionError, web.RequestPayloadError, HttpProcessingError):
        message = "The request's body did not arrive whole. Send it again."
        raise RecalldError(message, code="incomplete", status=408) from None
    whole = bytes(body)
    del body
    return await (asyncio.to_thread(parse, whole) if is_prompt else parsed_in_thread(parse, whole))


async def _fill(body: bytearray, request: web.Request, size: int) -> bool:
    """Read to the body's end, or give True as soon as it is longer than `size`."""
    async with asyncio.timeout(_BODY_SECONDS):
        while len(body) <= size and (chunk := await request.content.readany()):
            body += chunk
    return len(body) > size


def errors_as_json(no_route: Callable[[str, web.HTTPClientError], RecalldError], *, detail: bool = False) -> Middleware:
    """`no_route` words the answer to an unknown method and path. `detail` repeats the message under that name."""

    @web.middleware
    async def answer(request: web.Request, handler: Handler) -> web.StreamResponse:
        try:
            return await handler(request)
        except RecalldError as error:
            failure = error
        except web.HTTPClientError as error:
            failure = no_route(f"{request.method} {request.path[:200]}", error)
        except Exception as error:  # A fault in one request must not take the others down.
            log.error("request_failed", route=request.path, exc_info=error)
            failure = RecalldError(f"recalld failed with {type(error).__name__}. Its log has the details.")
        return web.json_response(failure.reply() | ({"detail": str(failure)} if detail else {}), status=failure.status)

    return answer


def _no_route(route: str, error: web.HTTPClientError) -> RecalldError:
    remedy = f"Use {allowed}." if (allowed := error.headers.get("Allow")) else "/openapi.json on api.sock lists them."
    code = error.reason.lower().replace(" ", "_")
    return RecalldError(f"There is no route {route}. {remedy}", code=code, status=error.status)
