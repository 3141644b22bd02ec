"""Search the files of a workspace."""

from pathlib import Path
from typing import Annotated

import typer

from recalld.cli import output
from recalld.cli.groups import app
from recalld.cli.options import LONG_SECONDS, JsonFlag, JsonReply, ask, where

kb = app.group("kb", "Search the files of a workspace.")

WorkspaceOption = Annotated[Path | None, typer.Option("--cwd", help="The workspace, instead of this folder.")]


@kb.command()
def search(
    query: list[str],
    limit: Annotated[int | None, typer.Option(help="The most passages to show.")] = None,
    cwd: WorkspaceOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Find passages, and say where they are."""
    reply = ask("kb/search", {"query": " ".join(query), "limit": limit} | where(None, cwd), as_json)
    if reply["weak"]:
        output.say("These are weak matches, and may be on another subject.\n", "yellow")
    for passage in reply["passages"]:
        location = f"{passage['path']}:{passage['start_line']}-{passage['end_line']}"
        output.say("  ".join(filter(None, [location, passage["heading"], "(stale)" * passage["stale"]])), "bold")
        output.say(f"{passage['text']}\n")
    if not reply["found"]:
        output.say(f"Nothing found in {reply['searched']['files']} file(s) under {reply['searched']['workspace']}.")
    _say_changes(reply)


@kb.command()
def index(
    rebuild: Annotated[bool, typer.Option("--rebuild", help="Discard the index first.")] = False,
    wait: Annotated[bool, typer.Option(help="Wait for the vectors too.")] = True,
    cwd: WorkspaceOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Bring the index up to date."""
    reply = ask("kb/index", {"rebuild": rebuild, "wait": wait} | where(None, cwd), as_json, LONG_SECONDS)
    _say_extent(reply)
    _say_changes(reply)


@kb.command()
def stats(
    limit: Annotated[int, typer.Option(help="The most files in each list.")] = 100,
    cwd: WorkspaceOption = None,
    as_json: JsonFlag = False,
) -> None:
    """List the indexed, skipped and stale files. Changes nothing."""
    reply = ask("kb/stats", {"limit": limit} | where(None, cwd), as_json)
    if reply["exists"]:
        _say_extent(reply)
    else:
        output.say(f"{reply['workspace']} has no index yet.")
    for kind, detail in (("indexed", "passages"), ("skipped", "reason")):
        if rows := [(file["path"], file[detail]) for file in reply[kind]]:
            output.table([kind.capitalize(), detail.capitalize()], rows)
    if reply["truncated"]:
        output.say("There are more. Raise --limit to see them.", "dim")
    _say_changes(reply)


def _say_extent(reply: JsonReply) -> None:
    counts = f"{reply['files']} file(s), {reply['passages']} passage(s), {reply['embedded']} with vectors"
    output.say(f"{reply['workspace']}: {counts}.")


def _say_changes(reply: JsonReply) -> None:
    for kind in ("reindexed", "removed", "stale"):
        if (files := reply.get(kind)) and files["count"]:
            shown = files["paths"][:10]
            more = f" and {files['count'] - len(shown)} more" if files["count"] > len(shown) else ""
            output.say(f"{kind.capitalize()}: {', '.join(shown)}{more}", "dim")
    output.lines(reply.get("notices", []), "yellow")
