"""Talk to the server, and turn whatever goes wrong into an error that says whose fault it was."""

import asyncio
import json
from collections.abc import AsyncGenerator, AsyncIterator, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any
from urllib.parse import quote, urlencode, urlsplit
from urllib.request import getproxies, proxy_bypass

import aiohttp
import structlog
from cachetools import TTLCache
from more_itertools import chunked
from yarl import URL

from recalld.config.hindsight import HindsightSettings
from recalld.config.settings import LiveSettings
from recalld.errors import Invalid, NotFound, RecalldError, TryLater, cause_of

log = structlog.get_logger()

Json = dict[str, Any]

BANKS = "/v1/default/banks"
_REQUEST_SECONDS = 30
_CONNECT_SECONDS = 5
_IDLE_SECONDS = 3  # The server closes a connection after 5, and a request sent just then would fail.
_FEATURES_SECONDS = 300
_READS_AT_ONCE = 8
_DETAIL_CHARS = 300
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


class ServerUnavailable(TryLater):
    """An outage: no request can succeed for now, whatever it asks."""

    code = "hindsight_unreachable"
    retry_after = 0
    """The seconds for which the server has asked to be left alone."""


class Conflict(RecalldError):
    """A request that clashes with what the server holds or is doing."""

    status = 409
    code = "conflict"


def route(bank: str, *parts: str) -> str:
    """The path of something in a bank. An id that would lead elsewhere, such as to the whole list, is unknown."""
    # The server takes even an encoded slash for a real one. Only a document's id may have some.
    segments = "/".join(parts).split("/") if parts[:1] == ("documents",) else parts
    if any(segment in (".", "..") or "/" in segment for segment in segments) or "" in parts:
        raise NotFound("Nothing has that id.")
    return "/".join([BANKS, *(quote(part, safe="") for part in (bank, *parts))])


class ServerClient:
    """An HTTP client of a Hindsight server."""

    def __init__(self, settings: LiveSettings) -> None:
        self._settings = settings
        connector = aiohttp.TCPConnector(keepalive_timeout=_IDLE_SECONDS)
        self._session = aiohttp.ClientSession(connector=connector, cookie_jar=aiohttp.DummyCookieJar())
        self._features: TTLCache[str, Json] = TTLCache(1, _FEATURES_SECONDS)
        self.outage: ServerUnavailable | None = None
        """Set from a request that could not be served until the next one that is."""
        self.ignored: set[str] = set()
        """The fields that the server has said it does not know."""

    @property
    def settings(self) -> HindsightSettings:
        return self._settings.now.hindsight

    @property
    def stuck_seconds(self) -> float:
        return max(self._settings.now.upkeep.stuck_minutes * 60, self.settings.llm_timeout_seconds)

    async def close(self) -> None:
        await self._session.close()

    async def get(self, path: str, **query: object) -> Json:
        return await self.call("GET", path, query=query)

    async def find(self, path: str, **query: object) -> Json:
        """Like `get`, but a missing bank or item gives an empty reply."""
        with suppress(NotFound):
            return await self.get(path, **query)
        return {}

    async def rows(self, path: str, key: str = "items", *, page: int = 100, **query: Any) -> AsyncGenerator[Json, None]:
        """Every row of a list. A missing bank has none."""
        offset = 0
        while True:
            reply = await self.find(path, limit=page, offset=offset, **query)
            for row in (rows := reply[key] if reply else []):
                yield row
            if len(rows) != page or "total" not in reply:
                return
            offset += page

    async def documents(self, bank: str, ids: Sequence[str]) -> AsyncIterator[Json]:
        """Those that the bank has, with their original texts."""
        for some in chunked(ids, _READS_AT_ONCE):
            batch = (self.find(route(bank, "documents", one)) for one in some)
            for row in filter(None, await asyncio.gather(*batch)):
                yield row

    async def remove(self, path: str) -> None:
        """Delete something that may be gone already."""
        with suppress(NotFound):
            await self.call("DELETE", path)

    async def call(
        self,
        method: str,
        path: str,
        body: Json | None = None,
        *,
        query: Mapping[str, object] | None = None,
        slow: bool = False,
    ) -> Json:
        """`slow` marks a call that waits for the server's LLM."""
        try:
            status, content = await self._exchange(method, path, body, query or {}, slow)
            reply = self._read(status, content)
        except ServerUnavailable as error:
            self.outage = error
            raise
        if path.startswith(BANKS):  # The other routes answer without a key.
            self.outage = None
        if status >= 400:
            raise _refusal(status, self.quoted(reply.get("detail")))
        return reply

    def quoted(self, detail: object) -> str:
        """The server's words, without the request data that it echoes, and without the key."""
        if isinstance(detail, list):
            detail = "; ".join(f"{fault['loc'][-1]}: {fault['msg']}" for fault in detail)
        text, key = str(detail or "no reason given"), self.settings.api_key
        return (text.replace(key.get_secret_value(), "[key]") if key else text)[:_DETAIL_CHARS].rstrip(".")

    async def has_llm(self) -> bool:
        """Without one, the server is a plain store of chunks."""
        if (features := self._features.get(url := self.settings.url)) is None:
            features = self._features[url] = (await self.get("/version")).get("features", {})
        return bool(features.get("observations"))

    async def require_llm(self) -> None:
        if not await self.has_llm():
            raise Invalid("The Hindsight server has no LLM, so it makes no mental models or pages.", code="no_llm")

    async def _exchange(
        self, method: str, path: str, body: Json | None, query: Mapping[str, object], slow: bool
    ) -> tuple[int, bytes]:
        server = self.settings
        seconds = server.llm_timeout_seconds if slow else _REQUEST_SECONDS
        fields = urlencode({name: value for name, value in query.items() if value is not None}, doseq=True)
        try:
            async with self._session.request(
                method,
                URL(f"{str(URL(server.url)).rstrip('/')}{path}?{fields}", encoded=True),
                json=body,
                headers={"Authorization": f"Bearer {server.api_key.get_secret_value()}"} if server.api_key else {},
                timeout=aiohttp.ClientTimeout(total=seconds, sock_connect=_CONNECT_SECONDS),
                proxy=_proxy_for(server.url),
                allow_redirects=False,
            ) as response:
                if ignored := response.headers.get("X-Ignored-Params"):
                    self.ignored.add(ignored)
                    log.warning("hindsight_ignored_fields", fields=ignored)
                if response.status in (429, 502, 503):
                    raise _overloaded(server.url, response)
                return response.status, await response.read()
        except aiohttp.ClientResponseError:  # Its text would quote the headers.
            raise ServerUnavailable(f"{server.url}, or a proxy before it, gave no usable HTTP reply.") from None
        except aiohttp.ClientError as error:
            raise ServerUnavailable(f"Hindsight at {server.url} cannot be reached ({cause_of(error)}).") from None
        except TimeoutError:
            if slow:
                raise gave_up(seconds) from None
            message = f"recalld stopped waiting for Hindsight at {server.url} after {seconds} s."
            raise ServerUnavailable(message) from None

    def _read(self, status: int, content: bytes) -> Json:
        url = self.settings.url
        if status == 401:
            raise ServerUnavailable(f"Hindsight at {url} refused the key (HTTP 401).", code="hindsight_unauthorized")
        if status in (408, 504, 524):
            message = f"Hindsight, or a proxy before it, timed out (HTTP {status}). recalld was still waiting."
            raise TryLater(message, code="hindsight_timeout")
        try:
            reply = json.loads(content)
        except ValueError:
            reply = {} if status >= 400 and status != 404 else None
        if not isinstance(reply, dict) or 300 <= status < 400 or reply.get("detail") == "Not Found":
            raise ServerUnavailable(f"{url} does not answer as Hindsight 1.1 does (HTTP {status}).")
        return reply


@contextmanager
def replies_of_any_shape() -> Iterator[None]:
    """For background work, whose failure would stop the daemon, and capture with it."""
    try:
        yield
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        log.warning("hindsight_reply_not_understood", exc_info=error)
        raise TryLater("The server's reply is not that of Hindsight 1.1.", code="hindsight_not_understood") from None


def gave_up(seconds: float) -> TryLater:
    message = (
        f"recalld stopped waiting for Hindsight after {seconds:g} s; the server may still finish. "
        "To wait longer, raise `hindsight.llm_timeout_seconds`."
    )
    return TryLater(message, code="recalld_timeout")


def _overloaded(url: str, response: aiohttp.ClientResponse) -> ServerUnavailable:
    error = ServerUnavailable(f"Hindsight at {url} is down or overloaded (HTTP {response.status}).")
    if (seconds := response.headers.get("Retry-After", "")).isdecimal():
        error.retry_after = int(seconds)
    return error


def _refusal(status: int, detail: str) -> RecalldError:
    if status == 403:  # A key may be good for some routes alone, so this is no outage.
        return TryLater(f"Hindsight does not allow this key that (HTTP 403): {detail}.", code="hindsight_forbidden")
    if status >= 500:
        return TryLater(f"Hindsight failed (HTTP {status}): {detail}. See its log.", code="hindsight_failed")
    message = f"Hindsight answered {status}: {detail}."
    return {404: NotFound(message), 409: Conflict(message)}.get(status) or Invalid(message, code="hindsight_refused")


def _proxy_for(url: str) -> str | None:
    parts = urlsplit(url)
    return None if parts.hostname in _LOOPBACK or proxy_bypass(parts.netloc) else getproxies().get(parts.scheme)
