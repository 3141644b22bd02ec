"""A harness's session, as the hook and the Hermes provider see it. It uses the standard library alone."""

from __future__ import annotations

import contextlib
import os
import time

from recalld.client import Client, ClientError, layout, spool

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_MARK_SECONDS = 30 * 86400
_PUBLISH_SECONDS = 0.5
_FLUSH_SECONDS = 0.3
_PATIENCE_SECONDS = 3600
_DOWN = "recalld has been down for over an hour. Your turns are kept for its return. Run `recalld doctor`."


def prompt_seconds(home: str) -> float:
    """The daemon keeps this file while its back end is a server, which is slower."""
    return 9.0 if os.path.exists(os.path.join(home, layout.REMOTE_MARKER)) else 2.0


def _with_full_id(event: dict[str, Any]) -> dict[str, Any]:
    return event | {"id": f"{event['turn']}.{event['id']}" if event["turn"] and "id" in event else None}


class Session:
    """A harness's session. What must outlast one hook's process is a mark: an empty file in the home."""

    def __init__(self, client: Client, harness: str, name: str, cwd: str | None, parent: str | None = None) -> None:
        self.client = client
        self.harness = harness
        self.name = name
        self.cwd = cwd
        self.parent = parent
        self.ignored_folder: str | None = None
        """One that the turn has been in. Messages are sent as said there, and the session keeps its project."""

    def publish(self, events: list[dict[str, Any]], turn: str | None = None) -> None:
        """An event may name another `turn`. An `id` need only be unique within its turn; with none it is random."""
        common = {"harness": self.harness, "session": self.name, "cwd": self.cwd, "parent": self.parent, "turn": turn}
        if self.ignored_folder:
            events = [event | {"cwd": self.ignored_folder} if "text" in event else event for event in events]
        self.client.publish((_with_full_id(common | event) for event in events), timeout=_PUBLISH_SECONDS)

    def compacted(self) -> None:
        """The agent has lost what it was given. The daemon hears so with the next call that reaches it."""
        self._set("compacted")

    def context(
        self, prompt: str, seconds: float, max_bytes: int | None = None, *, tools: bool = True
    ) -> tuple[str, str | None]:
        """The block for the agent, and a notice for the person. Without `tools`, it is not asked to save a rule."""
        deadline = time.monotonic() + seconds
        self._begin()
        seconds = deadline - time.monotonic()
        reset = os.path.exists(self._mark("compacted"))
        about = {"cwd": self.cwd, "said_in": self.ignored_folder, "parent": self.parent, "tools": tools}
        reply = self.client.context(prompt, self.name, timeout=seconds, max_bytes=max_bytes, reset=reset, **about)
        if reply.get("error"):
            return "", self._outage_notice()
        if reset:
            with contextlib.suppress(FileNotFoundError):
                os.unlink(self._mark("compacted"))
        return reply["text"], reply.get("notice")

    def _begin(self) -> None:
        """The person may have said something a moment ago, in a session that is still open."""
        if not (self.parent or os.path.exists(self._mark("begun"))):
            with contextlib.suppress(ClientError, OSError):  # The work goes on after this brief wait.
                self._set("begun")
                self.client.call("flush", {"timeout": _FLUSH_SECONDS}, timeout=_FLUSH_SECONDS)

    def _outage_notice(self) -> str | None:
        with contextlib.suppress(OSError):  # The daemon may be back, and draining the spool.
            waiting = spool.waiting(self.client.home)
            lasting = waiting and time.time() - os.path.getmtime(waiting[0]) >= _PATIENCE_SECONDS
            if lasting and not self.parent and not os.path.exists(self._mark("warned")):
                self._set("warned")
                return _DOWN
        return None

    def _mark(self, kind: str) -> str:
        return f"{layout.mark(self.client.home, self.harness, self.name)}.{kind}"

    def _set(self, kind: str) -> None:
        folder = os.path.join(self.client.home, layout.MARKS)
        layout.make_home(self.client.home)
        os.makedirs(folder, mode=0o700, exist_ok=True)
        for mark in os.scandir(folder):
            with contextlib.suppress(FileNotFoundError):
                if time.time() - mark.stat().st_mtime > _MARK_SECONDS:
                    os.unlink(mark)
        open(self._mark(kind), "w").close()
