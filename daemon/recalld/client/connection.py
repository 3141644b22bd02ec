"""One HTTP request over the daemon's socket, under one deadline.

http.client would more than double a hook's start-up time. HTTP/1.0 needs none of it: the reply is
never chunked and ends when the socket closes.
"""

from __future__ import annotations

import json
import os
import socket
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class ClientError(Exception):
    """A failed call. `code` is the API's snake_case error code; the message gives the cause and the remedy."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


class Unavailable(ClientError):
    """A call that found no daemon running (`daemon_down`), or had no answer in time (`timeout`)."""


class Refused(ClientError):
    """A call that the daemon answered with an error. `reply` is its whole answer."""

    def __init__(self, status: int, reply: dict[str, Any]) -> None:
        super().__init__(reply["error"], reply["message"])
        self.status = status
        self.reply = reply


def request(socket_path: str, route: str, body: object, timeout: float) -> dict[str, Any]:
    """GET the route if the body is None, else POST it."""
    payload = b"" if body is None else json.dumps(body, default=as_text).encode()
    head = (
        f"{'GET' if body is None else 'POST'} {route} HTTP/1.0\r\nHost: localhost\r\n"
        f"Content-Type: application/json\r\nContent-Length: {len(payload)}\r\n\r\n"
    )
    try:
        answer = _exchange(socket_path, head.encode() + payload, time.monotonic() + timeout)
    except (TimeoutError, BlockingIOError):
        raise Unavailable(
            "timeout", f"recalld did not answer within {timeout:g} s. Check it with `recalld status`."
        ) from None
    except OSError as error:
        raise Unavailable(
            "daemon_down",
            f"recalld is not running ({socket_path}: {error.strerror or error}). Start it with `recalld start`.",
        ) from None
    header, _, content = answer.partition(b"\r\n\r\n")
    try:
        status = int(header.split(maxsplit=2)[1])
        reply: dict[str, Any] = json.loads(content)
    except (ValueError, IndexError):
        raise Unavailable("daemon_down", "recalld stopped before it had answered. Try again.") from None
    if status >= 300:
        raise Refused(status, reply)
    return reply


def as_text(value: Any) -> Any:
    """The JSON form of a path or a datetime."""
    return value.isoformat() if hasattr(value, "isoformat") else os.fspath(value)


def _exchange(socket_path: str, message: bytes, deadline: float) -> bytes:
    def time_left() -> float:
        if (left := deadline - time.monotonic()) <= 0:
            raise TimeoutError
        return left

    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(time_left())
        connection.connect(socket_path)
        # A refusal can come before the request has been read, and the connection then ends in an error.
        try:  # noqa: SIM105 (contextlib is slow to import)
            connection.sendall(message)
        except ConnectionError:
            pass
        chunks: list[bytes] = []
        while True:
            connection.settimeout(time_left())
            try:
                chunks.append(connection.recv(65536))
            except ConnectionError:
                chunks.append(b"")
            if not chunks[-1]:
                return b"".join(chunks)
