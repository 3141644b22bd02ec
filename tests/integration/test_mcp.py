"""The official MCP client against `recalld mcp`."""

import json
import re
import socket
import subprocess

import pytest
from mcp import Client, StdioServerParameters

from recalld.actions.tools import tools_on_offer
from recalld.config.settings import Settings
from recalld.serve.tool_schemas import INSTRUCTIONS
from tests.support.daemon import PROGRAMS
from tests.support.shared import changed, shared_daemon

ALL_TOOLS = sorted(tools_on_offer(Settings()))
READS = ["kb_search", "memory_recall", "memory_reflect", "memory_status"]
USUAL_TOOLS = sorted([*READS, "memory_correct", "memory_retain"])
HELLO = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
OPENING = [{"id": 1, "method": "initialize", "params": HELLO}, {"method": "notifications/initialized"}]
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}


@pytest.fixture(scope="module")
def daemon():
    with shared_daemon() as daemon:
        yield daemon


def connect(daemon, project="atlas", **options):
    (folder := daemon.root / project).mkdir(exist_ok=True)
    server = StdioServerParameters(command=str(PROGRAMS / "recalld"), args=["mcp"], env=daemon.env, cwd=folder)
    return Client(server, **options)


def last_answer(server, *requests):
    """As it is sent."""
    for message in (*OPENING, *requests):
        print(json.dumps({"jsonrpc": "2.0"} | message), file=server.stdin, flush=True)
    return next(line for line in server.stdout if json.loads(line).get("id") == requests[-1]["id"])


def tools_named(text):
    return {name for name in ALL_TOOLS if re.search(rf"\b{name}\b" if "_" in name else f"`{name}`", text)}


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
        assert client.instructions.startswith(INSTRUCTIONS)
        assert (await call(client, "memory_status"))["healthy"]
    assert sorted(tools) == USUAL_TOOLS
    assert sorted(name for name, tool in tools.items() if tool.annotations.read_only_hint) == READS
    assert tools["memory_retain"].annotations.read_only_hint is False
    assert tools["memory_retain"].annotations.destructive_hint is False
    assert tools["memory_retain"].input_schema["required"] == ["content"]


def test_the_default_list_is_at_most_six_tools_in_5000_bytes(daemon):
    with subprocess.Popen([PROGRAMS / "recalld", "mcp"], env=daemon.env, cwd=daemon.root, **PIPES) as server:
        answer = last_answer(server, {"id": 2, "method": "tools/list"})
    assert len(json.loads(answer)["result"]["tools"]) <= 6
    assert max(len(answer.encode()), len(json.dumps(json.loads(answer)))) <= 5000


@pytest.mark.parametrize("settings", [{}, {"kb__enabled": False, "notes__enabled": False}])
async def test_the_instructions_name_each_listed_tool_and_nothing_names_another(daemon, settings):
    with changed(daemon, **{"kb__enabled": True} | settings):
        async with connect(daemon) as client:
            listed = await client.list_tools()
            instructions = client.instructions
    names = {tool.name for tool in listed.tools}
    assert tools_named(instructions) == tools_named(listed.model_dump_json()) == names
    assert ("kb_search" in names) == (not settings)


async def test_the_other_tools_can_be_called_and_a_setting_lists_them(daemon):
    async with connect(daemon, "noting") as client:
        assert (await call(client, "memory", action="write", key="pm", content="Use pnpm."))["ok"]
        assert await recalled(client, "pnpm") == ["Use pnpm."]
    assert [tool["name"] for tool in daemon.client.call("tools")["tools"]] == ALL_TOOLS
    with changed(daemon, tools__listed="all", upkeep__pages_enabled=False):
        async with connect(daemon) as client:
            names = {tool.name for tool in (await client.list_tools()).tools}
    assert set(ALL_TOOLS) - names == {"memory_pages", "memory_initiative"}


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
        assert [tool.name for tool in (await client.list_tools()).tools] == [
            name for name in USUAL_TOOLS if name in left
        ]
        reply = await call(client, "memory_retain", content="A fact.")
        assert (reply["error"], "recalld start" in reply["message"]) == ("daemon_down", True)
        assert [tool["name"] for tool in daemon.start().client.call("tools")["tools"]] == left
        assert (await call(client, min(set(USUAL_TOOLS) - set(left))))["error"] == "unknown_tool"


def test_it_exits_with_its_harness_even_during_a_call(root):
    messages = [{"id": 2, "method": "tools/call", "params": {"name": "memory_status"}}, {"id": 3, "method": "ping"}]
    with (
        socket.create_server(str(root / "api.sock"), family=socket.AF_UNIX),  # It never answers.
        subprocess.Popen([PROGRAMS / "recalld", "mcp"], env={"RECALLD_HOME": str(root)}, cwd=root, **PIPES) as server,
    ):
        try:
            last_answer(server, *messages)
            server.stdin.close()
            assert server.wait(60) == 0
        finally:
            server.kill()
