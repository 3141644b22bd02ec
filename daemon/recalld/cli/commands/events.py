"""Publish events, see them through, and look at what was refused."""

import json
import re
from collections.abc import Iterator
from typing import Annotated, Any

import typer

from recalld.cli import output
from recalld.cli.groups import app
from recalld.cli.options import JsonFlag, ask
from recalld.client import Client, limits
from recalld.errors import Invalid, SetupError, Unreadable

_NEXT_VALUE = re.compile(r"\S")


@app.command()
def publish(
    file: Annotated[
        typer.FileBinaryRead,
        typer.Argument(help="An event, a list of them, or JSON Lines. - is standard input."),
    ] = "-",  # type: ignore[assignment]
    as_json: JsonFlag = False,
) -> None:
    """Publish events. With the daemon down they are spooled."""
    from recalld.capture.events import event_of

    events = list(_values(file.name, file.read()))
    for number, event in enumerate(events, 1):
        event_of(event, 0, f"Event {number}")
    try:
        receipt = Client(timeout=600).publish(events)
    except OSError as error:
        raise SetupError(f"The daemon is down, and the spool cannot be written: {error}") from None
    output.exit_if_json(as_json, {"ok": True} | receipt)
    output.say(", ".join(f"{count} {name}" for name, count in receipt.items()))
    if receipt["spooled"]:
        output.say("The daemon takes spooled events in when it runs. Start it with `recalld start`.")


@app.command()
def flush(timeout: Annotated[float, typer.Option(help="Seconds.")] = 600, as_json: JsonFlag = False) -> None:
    """Wait until every ended turn is retained and indexed."""
    ask("flush", {"timeout": timeout}, as_json, timeout + 10)
    output.say("Everything is retained and indexed.")


@app.command()
def refusals(
    dismiss: Annotated[bool, typer.Option("--dismiss", help="Stop counting them against health.")] = False,
    limit: int = 20,
    as_json: JsonFlag = False,
) -> None:
    """Show the payloads that were set aside, newest first."""
    reply = ask("refusals", {"dismiss": dismiss, "limit": limit}, as_json)
    if dismiss:
        output.say(f"Dismissed {reply['dismissed']}.")
    elif not reply["refusals"]:
        output.say("Nothing was refused.")
    else:
        for refusal in reply["refusals"]:
            output.say(f"{refusal['time'][:19]}  {refusal['channel']}  {refusal['reason']}")
            output.say(f"{limits.shorten(refusal['payload'], 300)}\n", "dim")


def _values(name: str, content: bytes) -> Iterator[Any]:
    decoder, at = json.JSONDecoder(), 0
    try:
        text = content.decode(json.detect_encoding(content))
        while start := _NEXT_VALUE.search(text, at):
            value, at = decoder.raw_decode(text, start.start())
            yield from value if isinstance(value, list) else [value]
    except UnicodeDecodeError:
        raise Unreadable(f"{name} is not UTF-8 text. Save it as UTF-8.") from None
    except ValueError as error:
        raise Unreadable(f"{name} is not valid JSON: {error}. Nothing was published.") from None
    except RecursionError:
        raise Invalid(f"{name} is nested too deeply to hold events.") from None
