"""Open the dashboard."""

import sys
from typing import Annotated

import typer

from recalld.cli import output
from recalld.cli.groups import app
from recalld.cli.options import Cwd, ProjectLabel, call, where


@app.command()
def ui(
    no_open: Annotated[bool, typer.Option("--no-open", help="Only print the address.")] = False,
    port: Annotated[int | None, typer.Option(help="A fixed port, as for an SSH tunnel.")] = None,
    close: Annotated[bool, typer.Option("--close", help="Close the port, and void the address.")] = False,
    project: ProjectLabel = None,
    cwd: Cwd = None,
) -> None:
    """Open the dashboard in a browser. The daemon serves it on 127.0.0.1 until it is closed."""
    if close:
        call("ui/close", {})
        output.say("The dashboard is closed.")
        return
    reply = call("ui/open", {"port": port} | where(project, cwd))
    print(reply["url"], flush=True)
    if not no_open:
        import webbrowser

        if not webbrowser.open(reply["single_use_url"]):
            print("No browser was found. Open that address in one.", file=sys.stderr)
