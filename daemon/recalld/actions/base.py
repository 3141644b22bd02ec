"""What an action is. Routes, tools and schemas are all derived from these declarations."""

import importlib
import pkgutil
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal, TypeVar, get_type_hints

from pydantic import BaseModel, ConfigDict

from recalld import actions
from recalld.actions.services import Services
from recalld.memory.types import Author


class Request(BaseModel):
    """The body of a call to an action."""

    model_config = ConfigDict(use_attribute_docstrings=True, frozen=True)


class Authored(Request):
    """A request that may bring text to keep."""

    author: Author = "unknown"
    """Who wrote the text. In a call of a tool it is always `agent`."""


class Reply(BaseModel):
    """The body of an action's answer."""

    model_config = ConfigDict(use_attribute_docstrings=True)

    ok: bool = True

    def delivered(self) -> None:
        """Called once the reply has reached its caller."""


Handler = TypeVar("Handler", bound=Callable[[Services, Any], Awaitable[Reply]])


@dataclass(frozen=True)
class Tool:
    """The form in which an agent may call an action. It decorates the action's handler."""

    name: str
    description: str
    arguments: tuple[str, ...]
    """The fields of the request that the agent may set. The harness supplies `cwd`."""
    read_only: bool = False
    destructive: bool = False
    switch: str | None = None
    """The key of a setting that must be true for the tool to be offered."""
    briefly: Callable[[Any], Reply] | None = None
    """Makes the tool's result of the action's reply, where that holds more than an agent needs."""

    def __call__(self, handler: Handler) -> Handler:
        TOOLS[handler] = self
        return handler


@dataclass(frozen=True)
class Action:
    """One request that the daemon serves, with its route, its models and its handler."""

    name: str
    """Its route is /v1/<name>."""
    request: type[BaseModel]
    reply: type[Reply]
    run: Callable[[Services, Any], Awaitable[Reply]]
    method: Literal["GET", "POST"]
    """A GET takes no fields."""
    status: int
    internal: bool
    """For recalld's own commands and pages, and free to change."""


TOOLS: dict[object, Tool] = {}
_DECLARED: dict[str, Action] = {}


def action(
    name: str, *, method: Literal["GET", "POST"] = "POST", status: int = 200, internal: bool = False
) -> Callable[[Handler], Handler]:
    """Declare `async def handler(services, request)`. Its annotations name the request and reply models."""

    def declare(handler: Handler) -> Handler:
        _services, request, reply = get_type_hints(handler).values()
        if name in _DECLARED:
            raise ValueError(f"Two actions are called {name}.")
        _DECLARED[name] = Action(name, request, reply, handler, method, status, internal)
        return handler

    return declare


@cache  # Finding them reads a folder, and harnesses list the tools as a sign of life.
def all_actions() -> list[Action]:
    for module in pkgutil.iter_modules(actions.__path__):
        importlib.import_module(f"{actions.__name__}.{module.name}")
    return [_DECLARED[name] for name in sorted(_DECLARED)]
