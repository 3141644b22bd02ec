"""What the commands that maintain memory share."""

from collections.abc import Callable, Mapping
from typing import Annotated, Any

import typer

from recalld.cli import output
from recalld.cli.options import call

# These wait for work on a whole store, or for a server's LLM.
LONG_SECONDS = 6 * 3600

Confirm = Annotated[bool, typer.Option("--confirm", "--yes", "-y", help="Go ahead with a change or a removal.")]
LimitOption = Annotated[int, typer.Option(help="The most items to show.")]


def ask(route: str, action: str | None, where: Mapping[str, Any], **fields: object) -> dict[str, Any]:
    return call(route, {"action": action, **where, **fields}, LONG_SECONDS)


def show(reply: Mapping[str, Any], as_json: bool, for_people: Callable[[Mapping[str, Any]], None]) -> None:
    (output.as_json if as_json else for_people)(reply)


def done(_reply: Mapping[str, Any]) -> None:
    output.say("Done.")
