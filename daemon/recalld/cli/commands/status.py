"""Show how the daemon is doing."""

import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import asdict
from datetime import datetime
from typing import Annotated

import typer
from rich.console import Group, RenderableType
from rich.live import Live
from rich.panel import Panel
from rich.table import Table

from recalld import installation
from recalld.cli import output
from recalld.cli.groups import app
from recalld.cli.options import JsonFlag, JsonReply, call
from recalld.client import ClientError

_WATCH_SECONDS = 2
_UNITS = (("d", 86400), ("h", 3600), ("min", 60))


@app.command()
def status(
    watch: Annotated[bool, typer.Option("--watch", help="Keep it up to date, until Ctrl-C.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Show health, counts and backlog. Exits with 1 when the daemon is unhealthy or down."""
    if watch:
        raise typer.Exit(0 if _watch(as_json) else 1)
    reply = _status()
    _print(reply, as_json)
    raise typer.Exit(0 if reply["healthy"] else 1)


def _status() -> JsonReply:
    reply = call("status", timeout=10)
    if installation.outdated_in(reply):
        from recalld.service import control  # It is slow to import.

        others = [finding for finding in reply["findings"] if finding["code"] != installation.OUTDATED]
        reply["findings"] = [*others, *map(asdict, filter(None, [control.outdated(reply)]))]
    return reply


def _watch(as_json: bool) -> bool:
    """Goes on while the daemon is down, so that it shows a restart. Gives the last health seen."""
    reply: JsonReply = {"healthy": False}
    with suppress(KeyboardInterrupt), Live(console=output.console, auto_refresh=False, redirect_stdout=False) as live:
        while True:
            try:
                reply = _status()
            except ClientError as error:
                reply = {"ok": False, "healthy": False, "error": error.code, "message": str(error)}
            if output.console.is_terminal and not as_json:
                live.update(_panel(reply), refresh=True)
            else:
                _print(reply, as_json)
                output.console.file.flush()
            time.sleep(_WATCH_SECONDS)
    return bool(reply["healthy"])


def _print(reply: JsonReply, as_json: bool) -> None:
    if as_json:
        output.as_json(reply)
    else:
        output.console.print(_panel(reply), soft_wrap=False)


def _panel(reply: JsonReply) -> RenderableType:
    if not reply["ok"]:
        return output.plain(reply["message"], "red")
    verdict, colour = ("healthy", "green") if reply["healthy"] else ("unhealthy", "red")
    grid = Table.grid(padding=(0, 2))
    grid.add_column(style="dim")
    grid.add_column(overflow="fold")
    for row in _rows(reply):
        grid.add_row(*map(output.plain, row))
    title = output.plain(f"recalld {reply['version']} is {verdict}", f"bold {colour}")
    parts: list[RenderableType] = [Panel.fit(grid, title=title, title_align="left", border_style=colour)]
    for finding in reply["findings"]:  # Outside the frame, so that a remedy can be copied.
        parts.append(output.plain(f"\n{finding['message']}", "red" if finding["problem"] else "yellow"))
        parts.append(output.plain(f"  {finding['remedy']}"))
    return Group(*parts)


def _rows(reply: JsonReply) -> Iterator[tuple[str, str]]:
    yield from ((name.capitalize(), reply[name]) for name in ("home", "backend", "semantic"))
    yield from ((name.capitalize(), _counts(reply[name])) for name in ("stored", "backlog", "skipped", "prompts"))
    if reply["llm"]["calls"]:
        yield "LLM", _counts(reply["llm"])
    yield "Last events", "\n".join(f"{name} {_ago(at)}" for name, at in reply["harnesses"].items()) or "none"
    yield "Last jobs", ", ".join(f"{run['job']} {_ago(run['started'])}" for run in reply["jobs"]) or "none"


def _counts(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count:,} {name.replace('_', ' ')}" for name, count in counts.items() if count) or "none"


def _ago(moment: str) -> str:
    seconds = time.time() - datetime.fromisoformat(moment).timestamp()
    return next((f"{seconds // size:.0f} {unit} ago" for unit, size in _UNITS if seconds >= size), "just now")
