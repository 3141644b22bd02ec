"""Serve the tools over MCP on standard input and output. The daemon runs them."""

import asyncio
import json
from functools import partial
from pathlib import Path

from mcp import types
from mcp.server import Server
from mcp.server.stdio import stdio_server

from recalld import __version__
from recalld.client import Client, kept_out, tool_calls
from recalld.client.tool_calls import ToolJson
from recalld.errors import SetupError
from recalld.serve.tool_schemas import instructions_for

_LIST_SECONDS = 2


async def _list_tools(_context: object, _params: object) -> types.ListToolsResult:
    return types.ListToolsResult(tools=[_tool_of(listing) for listing in await asyncio.to_thread(_listed)])


async def _call_tool(cwd: Path, _context: object, params: types.CallToolRequestParams) -> types.CallToolResult:
    call = partial(tool_calls.call_tool, Client(), params.name, params.arguments or {}, str(cwd))
    reply = await asyncio.wrap_future(tool_calls.in_background(call))
    text = types.TextContent(type="text", text=json.dumps(reply, ensure_ascii=False, separators=(",", ":")))
    return types.CallToolResult(content=[text], is_error=not reply["ok"])


def _listed() -> list[ToolJson]:
    if kept_out.is_asked():
        return []
    reply = tool_calls.list_tools(Client(), _LIST_SECONDS)
    offered = reply["tools"] if reply["ok"] else _offered_without_daemon()
    # A daemon that has not been restarted since an upgrade does not say.
    return [listing for listing in offered if listing.get("listed", True)]


def _offered_without_daemon() -> list[ToolJson]:
    """A harness lists the tools once, and the daemon may well start later."""
    from recalld.actions.tools import listings
    from recalld.config.loading import load_settings
    from recalld.config.settings import Settings

    try:
        settings = load_settings().settings
    except SetupError:
        settings = Settings()
    return [listing.model_dump() for listing in listings(settings)]


def _tool_of(listing: ToolJson) -> types.Tool:
    hints = types.ToolAnnotations(
        read_only_hint=listing["read_only"], destructive_hint=listing["destructive"], open_world_hint=False
    )
    return types.Tool(**{key: listing[key] for key in ("name", "description", "input_schema")}, annotations=hints)


async def serve(cwd: Path) -> None:
    """Until the harness closes standard input. `cwd` names the project."""
    call = partial(_call_tool, cwd)
    names = {listing["name"] for listing in await asyncio.to_thread(_listed)}
    instructions = instructions_for(names) if names else None
    server = Server(
        "recalld", version=__version__, instructions=instructions, on_list_tools=_list_tools, on_call_tool=call
    )
    async with stdio_server() as (reading, writing):
        await server.run(reading, writing, server.create_initialization_options())
