"""The part of Hindsight's REST API that omp calls, behind a token."""

import hmac
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from aiohttp import web
from aiohttp.typedefs import Handler
from pydantic import BaseModel

from recalld.actions.services import Services
from recalld.capture.payload import read_json, validated
from recalld.client import limits
from recalld.errors import NotFound, RecalldError
from recalld.serve import http
from recalld.serve.omp import models, reads, retain
from recalld.serve.omp.banks import Bank

RouteHandler = Callable[..., Awaitable[Any]]

_BANK = "/v1/default/banks/{bank:[^/]+}"
_MODEL = "/mental-models/{model:[^/]+}"
_HEALTH = "/health"


async def _open_bank(bank: Bank) -> dict[str, Any]:
    """There is nothing to create, and missions are recalld's own settings."""
    bank.where()
    disposition = dict.fromkeys(("skepticism", "literalism", "empathy"), 3)
    return {"bank_id": bank.id, "name": bank.id, "mission": "", "disposition": disposition}


_ROUTES: list[tuple[str, str, RouteHandler, type[BaseModel] | None]] = [
    ("PUT", "", _open_bank, None),
    ("POST", "/memories", retain.retain, retain.RetainBody),
    ("POST", "/memories/recall", reads.recall, reads.RecallBody),
    ("POST", "/reflect", reads.reflect, reads.QueryBody),
    ("GET", "/mental-models", models.listing, None),
    ("POST", "/mental-models", models.create, models.ModelBody),
    ("GET", _MODEL, models.show, None),
    ("DELETE", _MODEL, models.delete, None),
    ("POST", f"{_MODEL}/refresh", models.refresh, None),
    ("GET", f"{_MODEL}/history", models.history, None),
]


def application(services: Services, on_refusal: Callable[[], None]) -> web.Application:
    """`on_refusal` is called for each request without the right token."""

    @web.middleware
    async def check_token(request: web.Request, handler: Handler) -> web.StreamResponse:
        token = services.settings.now.compat.token
        scheme, _, sent = request.headers.get("Authorization", "").partition(" ")
        offered = sent.strip().encode(errors="replace")
        matches = token and hmac.compare_digest(offered, token.get_secret_value().encode())
        if (matches and scheme.lower() == "bearer") or request.path == _HEALTH:
            return await handler(request)
        on_refusal()
        message = "The token is missing or wrong. Send recalld's `compat.token` as the API key."
        raise RecalldError(message, code="unauthorized", status=401)

    errors = http.errors_as_json(_not_offered, detail=True)  # Hindsight's clients show `detail`.
    app = web.Application(middlewares=[errors, check_token], client_max_size=limits.REQUEST_BYTES)
    app.router.add_get(_HEALTH, _health)
    for method, path, answer, body in _ROUTES:
        app.router.add_route(method, _BANK + path, partial(_perform, services, answer, body))
    return app


async def _health(_request: web.Request) -> web.Response:
    return web.json_response({"status": "healthy"})


async def _perform(
    services: Services, answer: RouteHandler, body_type: type[BaseModel] | None, request: web.Request
) -> web.Response:
    arguments: dict[str, Any] = dict(request.match_info)
    if body_type:
        arguments["body"] = await http.read_body(request, lambda body: validated(body_type, read_json(body)))
    return web.json_response(await answer(Bank(services, arguments.pop("bank")), **arguments))


def _not_offered(route: str, _error: web.HTTPClientError) -> RecalldError:
    return NotFound(f"{route} is not offered by recalld. docs/omp.md lists its routes.", code="not_offered")
