"""The actions that an agent may call, as every harness offers and runs them."""

from functools import cache
from operator import attrgetter
from typing import Any

from pydantic import BaseModel, Field

from recalld.actions.base import TOOLS, Action, Authored, Reply, Request, Tool, action, all_actions
from recalld.actions.services import Services
from recalld.capture.payload import validated
from recalld.client.limits import shorten
from recalld.config.settings import Settings
from recalld.errors import Invalid, NotFound
from recalld.memory.fields import Name, OptionalFolder

Schema = dict[str, Any]

# Each listed tool costs tokens in every request, and is one more for a model to confuse with the right one.
_EVERYDAY = {"memory_recall", "memory_reflect", "memory_retain", "memory_correct", "memory_status", "kb_search"}
_NULL = {"type": "null"}
_QUOTED_CHARS = 200


class ToolListing(BaseModel):
    """A tool as a harness offers it to an agent."""

    name: str
    description: str
    input_schema: Schema
    read_only: bool
    destructive: bool
    listed: bool = Field(description="Whether `recalld mcp` lists it, which `tools.listed` decides.")


def tools_on_offer(settings: Settings | None) -> dict[str, tuple[Tool, Action]]:
    """By name. Without settings, every tool that some setting allows."""
    return {
        tool.name: (tool, declared)
        for declared in all_actions()
        if (tool := TOOLS.get(declared.run))
        if settings is None or tool.switch is None or attrgetter(tool.switch)(settings)
    }


def listings(settings: Settings | None) -> list[ToolListing]:
    lists_all = settings is None or settings.tools.listed == "all"
    return [
        ToolListing(
            **vars(tool),
            input_schema=_input_schema(declared.request, tool.arguments),
            listed=lists_all or name in _EVERYDAY,
        )
        for name, (tool, declared) in sorted(tools_on_offer(settings).items())
    ]


@cache
def _input_schema(request: type[BaseModel], arguments: tuple[str, ...]) -> Schema:
    whole = request.model_json_schema()
    return {
        "type": "object",
        "properties": {name: _plain(whole["properties"][name], whole.get("$defs", {})) for name in arguments},
        "required": [name for name in whole.get("required", ()) if name in arguments],
        "additionalProperties": False,
    }


def _plain(original: Schema, definitions: dict[str, Schema]) -> Schema:
    """Without references, titles or nulls: LLM vendors differ on those, and each costs tokens in every request."""
    schema = {key: value for key, value in original.items() if key != "title" and value is not None}
    if reference := schema.pop("$ref", None):
        return _plain(definitions[reference.rpartition("/")[2]], definitions) | schema
    if choices := [_plain(choice, definitions) for choice in schema.pop("anyOf", ()) if choice != _NULL]:
        return (choices[0] if len(choices) == 1 else {"anyOf": choices}) | schema
    for key in ("items", "additionalProperties"):
        if isinstance(schema.get(key), dict):
            schema[key] = _plain(schema[key], definitions)
    if "properties" in schema:
        schema["properties"] = {name: _plain(part, definitions) for name, part in schema["properties"].items()}
    return schema


class Tools(Reply):
    """The tools on offer."""

    tools: list[ToolListing]


@action("tools", method="GET")
async def list_tools(services: Services, _request: Request) -> Tools:
    """The tools on offer under the settings in force."""
    return Tools(tools=listings(services.settings.now))


class ToolCall(Request):
    """An agent's call of a tool."""

    name: Name
    arguments: dict[str, Any] = Field(default_factory=dict)
    """As the agent gave them. A null counts as absent."""
    cwd: OptionalFolder = None
    """The harness's own folder, which names the project."""


@action("tools/call")
async def call_tool(services: Services, call: ToolCall) -> Reply:
    """Run a tool for an agent. The reply is that of the tool's action, or a brief form of it."""
    offered = tools_on_offer(services.settings.now)
    if call.name not in offered:
        message = f"No tool called {shorten(call.name, _QUOTED_CHARS)} is on offer. There are: {', '.join(offered)}."
        raise NotFound(message, code="unknown_tool")
    tool, declared = offered[call.name]
    given = {name: value for name, value in call.arguments.items() if value is not None}
    # To ignore one would mislead: the agent would believe that its `dry_run` or `project` had been heeded.
    if unknown := ", ".join(name for name in given if name not in tool.arguments):
        takes = ", ".join(tool.arguments) or "no arguments"
        message = f"{tool.name} does not take {shorten(unknown, _QUOTED_CHARS)}. It takes {takes}."
        raise Invalid(message, code="unknown_argument")
    supplied = {"cwd": call.cwd} | ({"author": "agent"} if issubclass(declared.request, Authored) else {})
    reply = await declared.run(services, validated(declared.request, given | supplied, "The call"))
    return tool.briefly(reply) if tool.briefly else reply
