"""Call the daemon's tools for an agent, as the MCP server and the Hermes provider do."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import Any

from recalld.client import Client, ClientError, Refused, kept_out

# The slowest tools wait up to 900 s for an LLM, and their own error says more than a timeout here would.
CALL_SECONDS = 930
# A call is given up sooner once the daemon has shown no sign of life for this long.
SILENCE_SECONDS = 8
KEPT_OUT = {"ok": False, "error": "kept_out", "message": f"{kept_out.VARIABLE} keeps this session out of memory."}

ToolJson = dict[str, Any]


def list_tools(client: Client, timeout: float) -> ToolJson:
    return _reply(client, "tools", None, timeout)


def call_tool(client: Client, name: str, arguments: ToolJson, cwd: str | None) -> ToolJson:
    """Blocks. A daemon that is slow is waited for, and one that is frozen is not."""
    if kept_out.is_asked():
        return KEPT_OUT
    body = {"name": name, "arguments": arguments, "cwd": cwd}
    call = in_background(lambda: _reply(client, "tools/call", body, CALL_SECONDS))
    while not wait([call], SILENCE_SECONDS / 2).done:
        if (sign := list_tools(client, SILENCE_SECONDS / 2)).get("error") == "timeout" and not call.done():
            return sign
    return call.result()


def in_background(work: Callable[[], ToolJson]) -> Future[ToolJson]:
    """A pool's thread would keep the process alive, after the harness has gone, until a slow call ended."""
    result: Future[ToolJson] = Future()
    result.set_running_or_notify_cancel()

    def run() -> None:
        try:
            result.set_result(work())
        except Exception as error:  # Whoever waits for it must not wait for ever.
            result.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return result


def _reply(client: Client, action: str, body: ToolJson | None, timeout: float) -> ToolJson:
    """A failure is a reply too."""
    try:
        return client.call(action, body, timeout=timeout)
    except Refused as refusal:
        return refusal.reply
    except ClientError as error:
        if error.code == "daemon_down":
            client.wake()
        return {"ok": False, "error": error.code, "message": str(error)}
