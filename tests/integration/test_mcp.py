"""The official MCP client against `recalld mcp`."""

import json
import socket
import subprocess

import pytest
from mcp import Client, StdioServerParameters

from recalld.actions.tools import tools_on_offer
from recalld.config.settings import Settings
from recalld.serve.tool_schemas import INSTRUCTIONS
from tests.support.daemon import PROGRAMS
from tests.support.shared import shared_daemon

USUAL_TOOLS = sorted(tools_on_offer(Settings()))


@pytest.fixture(scope="module")
def daemon():
    with shared_daemon() as daemon:
        yield daemon


def connect(daemon, project="atlas", **options):
    (folder := daemon.root / project).mkdir(exist_ok=True)
    server = StdioServerParameters(command=str(PROGRAMS / "recalld"), args=["mcp"], env=daemon.env, cwd=folder)
    return Client(server, **options)


async def call(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    reply = json.loads(result.content[0].text)
    assert result.is_error == (not reply["ok"])
    return reply


async def recalled(client, query, **arguments):
    return [memory["text"] for memory in (await call(client, "memory_recall", query=query, **arguments))["memories"]]


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_tools_are_listed_with_their_hints(daemon, mode):
    async with connect(daemon, mode=mode) as client:
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        assert client.instructions == INSTRUCTIONS
        assert (await call(client, "memory_status"))["healthy"]
    assert sorted(tools) == USUAL_TOOLS
    assert tools["memory_recall"].annotations.read_only_hint is True
    assert tools["memory_retain"].annotations.read_only_hint is False
    assert tools["memory_retain"].annotations.destructive_hint is False
    assert tools["memory_retain"].input_schema["required"] == ["content"]


async def test_the_working_folder_names_the_project(daemon):
    async with connect(daemon) as atlas, connect(daemon, "other") as other:
        await call(atlas, "memory_retain", content="部署服务器叫 atlas", tier=None)
        await call(atlas, "memory_retain", content="The user prefers tabs.", tier="global")
        daemon.flush()
        assert await recalled(atlas, "部署服务器") == ["部署服务器叫 atlas"]
        assert await recalled(other, "部署服务器") == []
        assert await recalled(other, "tabs") == ["The user prefers tabs."]
        assert await recalled(other, "tabs", scope="project_only") == []


async def test_a_faulty_call_is_told_its_fault_and_changes_nothing(daemon):
    async with connect(daemon, "faulty") as client:
        for name in ("project", "cwd", "tags", "bank", "time"):
            reply = await call(client, "memory_retain", content="A stray fact.", **{name: "/other"})
            assert reply["error"] == "unknown_argument"
            assert name in reply["message"]
        assert "content" in (await call(client, "memory_retain"))["message"]
        assert "scope" in (await call(client, "memory_recall", query="fact", scope="all"))["message"]
        for action in ("events", "retain", "tools/call"):
            assert (await call(client, action))["error"] == "unknown_tool"
    daemon.flush()
    assert daemon.sql("SELECT 1 FROM memories WHERE text LIKE '%stray%'") == []


async def test_it_outlasts_a_daemon_that_is_down_and_follows_the_settings(make_daemon):
    daemon = make_daemon(kb__enabled=False)
    left = sorted(tools_on_offer(Settings(kb={"enabled": False})))
    async with connect(daemon) as client:
        assert [tool.name for tool in (await client.list_tools()).tools] == left
        reply = await call(client, "memory_retain", content="A fact.")
        assert (reply["error"], "recalld run" in reply["message"]) == ("daemon_down", True)
        assert [tool["name"] for tool in daemon.start().client.call("tools")["tools"]] == left
        assert (await call(client, min(set(USUAL_TOOLS) - set(left))))["error"] == "unknown_tool"


def test_it_exits_with_its_harness_even_during_a_call(root):
    hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
    messages = [
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/call", "params": {"name": "memory_status"}},
        {"id": 3, "method": "ping"},
    ]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with (
        socket.create_server(str(root / "api.sock"), family=socket.AF_UNIX),  # It never answers.
        subprocess.Popen([PROGRAMS / "recalld", "mcp"], env={"RECALLD_HOME": str(root)}, cwd=root, **pipes) as server,
    ):
        try:
            print(
                *(json.dumps({"jsonrpc": "2.0"} | each) for each in messages), sep="\n", file=server.stdin, flush=True
            )
            next(line for line in server.stdout if json.loads(line).get("id") == 3)
            server.stdin.close()
            assert server.wait(60) == 0
        finally:
            server.kill()
