"""A daemon that is slow but alive is waited for, and a frozen one is not."""

import asyncio
import json
import socket
from pathlib import Path

import pytest
from aiohttp import web

from recalld.client import tool_calls
from recalld.harnesses.hermes import Provider
from tests.integration.test_dsh_plugin import added, host, prompt


@pytest.fixture
async def slow_home(root):
    """Holds every context or tool call until it has been asked for three signs of life."""
    signs = asyncio.Queue()

    async def answer(request):
        if request.path == "/v1/tools":
            signs.put_nowait(None)
        elif request.path != "/v1/flush":
            for _ in range(3):
                await signs.get()
        return web.json_response({"ok": True, "text": "Late.", "tools": []})

    runner = web.ServerRunner(web.Server(answer), shutdown_timeout=1)
    await runner.setup()
    await web.UnixSite(runner, root / "api.sock").start()
    yield root
    await runner.cleanup()


async def test_the_plugin_waits_for_a_slow_block(slow_home):
    assert added(await asyncio.to_thread(host, slow_home, [prompt("Hello.")], tools=False)) == [["snapshot"]]


async def test_a_slow_tool_is_waited_for(slow_home, monkeypatch):
    monkeypatch.setattr(tool_calls, "SILENCE_SECONDS", 1.5)
    reply = await asyncio.to_thread(Provider(slow_home, Path.cwd).handle_tool_call, "slow", {})
    assert json.loads(reply)["text"] == "Late."


def test_a_tool_call_does_not_hold_hermes_up_while_the_daemon_is_frozen(root, monkeypatch):
    monkeypatch.setattr(tool_calls, "SILENCE_SECONDS", 0.2)
    with socket.create_server(str(root / "api.sock"), family=socket.AF_UNIX):
        assert json.loads(Provider(root, Path.cwd).handle_tool_call("memory_status", {}))["error"] == "timeout"
