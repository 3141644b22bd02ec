"""Keep other users of this machine, and other sites in the browser, away from the dashboard."""

import secrets

from aiohttp import web
from aiohttp.typedefs import Handler
from cachetools import TTLCache

from recalld.errors import Forbidden, RecalldError

_TICKET_SECONDS = 120
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; "
        "trusted-types 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_ENTER = "/enter"


class Guard:
    """The check of each request's host, origin and token. The token is no cookie, which every port would be sent."""

    def __init__(self, port: int) -> None:
        self.port = port
        self.token = secrets.token_urlsafe(32)
        self._hosts = {f"{name}:{port}".removesuffix(":80") for name in ("127.0.0.1", "localhost")}
        self._tickets: TTLCache[str, bool] = TTLCache(100, _TICKET_SECONDS)

    def new_ticket(self) -> str:
        """It can be exchanged for the token, once and soon."""
        self._tickets[ticket := secrets.token_urlsafe(32)] = True
        return ticket

    def protect(self, app: web.Application) -> None:
        app.middlewares.append(self._check)
        app.on_response_prepare.append(_add_headers)
        app.router.add_post(_ENTER, self._enter)

    @web.middleware
    async def _check(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        host = request.headers.get("Host", "").lower()
        if host not in self._hosts:
            raise Forbidden(f"The dashboard answers only as 127.0.0.1:{self.port}.", code="wrong_host")
        if request.headers.get("Origin", f"http://{host}") != f"http://{host}":
            raise Forbidden("The dashboard answers only its own page.", code="wrong_origin")
        holds_no_data = request.path in ("/", _ENTER) or request.path.startswith("/static/")
        if not (holds_no_data or (_bearer(request).isascii() and secrets.compare_digest(_bearer(request), self.token))):
            raise _unauthorized()
        return await handler(request)

    async def _enter(self, request: web.Request) -> web.Response:
        if not self._tickets.pop(_bearer(request), False):
            raise _unauthorized()
        return web.json_response({"ok": True, "token": self.token})


def _bearer(request: web.Request) -> str:
    return request.headers.get("Authorization", "").removeprefix("Bearer ")


def _unauthorized() -> RecalldError:
    return RecalldError("The token is missing or out of date. Run `recalld ui`.", code="unauthorized", status=401)


async def _add_headers(_request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)
