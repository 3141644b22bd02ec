"""The Python client. It uses the standard library alone, and every call has a deadline.

The names in `__all__` are public. The rest, and the submodules, are for recalld's own use.
"""

from __future__ import annotations

import json
import os
import time

from recalld.client import connection, exclusions, layout, limits, spool, work
from recalld.client.connection import ClientError, Refused, Unavailable
from recalld.client.redaction import redact, redact_and_shorten, without_private

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator, Mapping
    from typing import Any

__all__ = ["Client", "ClientError", "Refused", "Unavailable", "redact"]

# The daemon ignores any other field, and one could carry a secret into the spool.
_FIELDS = "type session id turn cwd project time harness parent role text synthetic pasted name reason undone".split()
_WORK_FIELDS = {"branch": work.masked_branch, "files": work.masked_files, "commands": work.masked_commands}


class Client:
    """A client of one home's daemon. `timeout` is the default deadline of a call, in seconds."""

    def __init__(self, home: str | os.PathLike[str] | None = None, *, timeout: float = 2.0) -> None:
        self.home = os.fspath(home) if home else layout.home()
        self.timeout = timeout

    def publish(self, events: Iterable[Mapping[str, Any]], *, timeout: float | None = None) -> dict[str, int]:
        """Deliver events, or spool them if the daemon cannot take them now.

        Gives the counts `accepted`, `duplicates`, `skipped` and `spooled`. Raises Refused for an
        invalid event, and OSError if the spool cannot be written.
        """
        deadline = time.monotonic() + (self.timeout if timeout is None else timeout)
        totals = dict.fromkeys(("accepted", "duplicates", "skipped", "spooled"), 0)
        for batch in _batches(map(prepared, events)):
            receipt = self._deliver(batch, deadline - time.monotonic())
            if receipt is None:
                spool.write(self.home, _withheld(self.home, batch))
                receipt = {"spooled": len(batch)}
                self.wake()
            totals = {name: count + receipt.get(name, 0) for name, count in totals.items()}
        return totals

    def context(self, prompt: str, session: str, *, timeout: float | None = None, **fields: Any) -> dict[str, Any]:
        """The block to inject for a prompt. It never raises: on failure `text` is empty and `error` is set."""
        timeout = self.timeout if timeout is None else timeout
        body = {
            "prompt": limits.shorten(without_private(prompt), limits.MESSAGE_CHARS),
            "session": session,
            "deadline_ms": max(int(timeout * 850), 1),
        }
        try:
            return self.call("context", body | fields, timeout=timeout)
        except ClientError as error:
            if error.code == "daemon_down":
                self.wake()
            failure = {"ok": False, "error": error.code, "message": str(error)}
            return failure | {"text": "", "memories": [], "standing": [], "recent": []}

    def recall(self, query: str, *, timeout: float | None = None, **fields: Any) -> list[dict[str, Any]]:
        """Search memory, best first. `fields` are those of POST /v1/recall."""
        return list(self.call("recall", {"query": query} | fields, timeout=timeout)["memories"])

    def status(self, *, timeout: float | None = None) -> dict[str, Any]:
        return self.call("status", timeout=timeout)

    def call(self, action: str, body: object = None, *, timeout: float | None = None) -> dict[str, Any]:
        """Run the action at /v1/<action>: a POST of the body, or a GET if there is none."""
        if not all(word.isalnum() for word in action.replace("/", "-").replace("_", "-").split("-")):
            raise ValueError(f"{action!r} is not the name of an action, such as 'recall' or 'kb/search'")
        socket_path = os.path.join(self.home, layout.API_SOCKET)
        timeout = self.timeout if timeout is None else timeout
        return connection.request(socket_path, f"/v1/{action}", body, timeout)

    def wake(self) -> None:
        """Start the daemon if it is down and `recalld install on-demand` allows that. It does not wait."""
        from recalld.client import on_demand  # Only a failed call needs it.

        on_demand.wake(self.home)

    def _deliver(self, events: list[dict[str, Any]], timeout: float) -> dict[str, Any] | None:
        if spool.waiting(self.home):  # Sending now would overtake what is spooled.
            return None
        try:
            return self.call("events", events, timeout=timeout)
        except ClientError as error:
            if isinstance(error, Refused) and error.status < 500:
                raise
            return None


def prepared(original: Mapping[str, Any]) -> dict[str, Any]:
    """An id makes a resend harmless, and a time keeps a spooled event's date."""
    event = {name: value for name, value in original.items() if name in _FIELDS}
    event |= masked_work(original)
    for name in ("cwd", "time"):
        if not isinstance(event.get(name), str | int | float | None):
            event[name] = connection.as_text(event[name])
    for name in ("name", "reason"):
        if isinstance(event.get(name), str):
            event[name] = redact(event[name])
    if event.get("id") is None:
        event["id"] = os.urandom(16).hex()
    if event.get("time") is None:
        event["time"] = _local_time(time.time())
    if isinstance(text := event.get("text"), str):
        event["text"] = redact_and_shorten(text, limits.MESSAGE_CHARS, limits.MARGIN_CHARS, limits.CUT_MARK)
    elif text is not None:
        raise TypeError(f"an event's `text` must be a string, not {type(text).__name__}")
    return event


def masked_work(original: Mapping[str, Any]) -> dict[str, Any]:
    return {name: kept for name, masked in _WORK_FIELDS.items() if (kept := masked(original.get(name)))}


def _local_time(epoch: float) -> str:
    """To the millisecond, as in a transcript, since a turn's messages are ordered by their times."""
    clock = time.strftime(f"%Y-%m-%dT%H:%M:%S.{int(epoch % 1 * 1000):03}%z", time.localtime(epoch))
    return f"{clock[:-2]}:{clock[-2:]}"


def _withheld(home: str, events: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Text that must not be kept stays out of the spool. The rest of an event still tells how its turn went."""
    excluded = exclusions.Exclusions(home)
    folders: dict[str, str] = {}
    kept = []
    for event in events:
        session = str(event.get("session"))
        folders[session] = str(event.get("cwd") or folders.get(session, ""))
        blanks = {name: "" for name in ("text", *_WORK_FIELDS) if event.get(name)}
        if blanks and (excluded.reason(folders[session]) or excluded.paused_at(_epoch(event))):
            kept.append(event | blanks)
        elif files := event.get("files"):
            kept.append(
                event | {"files": [path for path in files if not _is_ignored(path, folders[session], excluded)]}
            )
        else:
            kept.append(event)
    return kept


def _is_ignored(path: str, cwd: str, excluded: exclusions.Exclusions) -> bool:
    return excluded.ignores(os.path.dirname(os.path.join(cwd, path)))


def _epoch(event: dict[str, Any]) -> float:
    from datetime import datetime  # Only spooling needs it.

    try:
        return datetime.fromisoformat(str(event["time"])).timestamp()
    except (ValueError, OverflowError, OSError):  # The daemon will refuse it.
        return time.time()


def _batches(events: Iterable[dict[str, Any]]) -> Iterator[list[dict[str, Any]]]:
    batch: list[dict[str, Any]] = []
    size = 0
    for event in events:
        event_size = len(json.dumps(event))
        if batch and (len(batch) == limits.REQUEST_EVENTS or size + event_size > limits.REQUEST_BYTES // 2):
            yield batch
            batch, size = [], 0
        batch.append(event)
        size += event_size
    if batch:
        yield batch
