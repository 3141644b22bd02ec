"""Erase what was kept."""

import sys
from typing import Annotated

import typer

from recalld.cli import output
from recalld.cli.groups import app
from recalld.cli.options import LONG_SECONDS, DoNotAsk, JsonFlag, JsonReply, LimitOption, ask, call, standard_input
from recalld.client import limits
from recalld.errors import Invalid

_KINDS = {
    "memories": "Memories",
    "along": "Other memories in the same documents, which go too",
    "waiting": "Messages that are not retained yet",
    "notes": "Notes and their earlier versions",
    "work": "Commands, paths and branches",
}


@app.command()
def forget(
    ids: Annotated[list[str] | None, typer.Argument(help="Memories' ids.", show_default=False)] = None,
    session: Annotated[str | None, typer.Option(help="A whole session.")] = None,
    project: Annotated[str | None, typer.Option(help="A whole project, by its label.")] = None,
    containing: Annotated[str | None, typer.Option(help="Whatever holds this text. - reads standard input.")] = None,
    yes: DoNotAsk = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show what would go.")] = False,
    limit: LimitOption = 20,
    as_json: JsonFlag = False,
) -> None:
    """Erase for good, from backups too. It shows what would go, and asks."""
    if sum(map(bool, (ids, session, project, containing))) != 1:
        raise Invalid("Name one thing to forget: memories' ids, --session, --project or --containing.")
    text = standard_input(Invalid) if containing == "-" else containing
    request = {"ids": ids or [], "session": session, "project": project, "containing": text, "limit": limit}
    if dry_run:
        _show(ask("forget", request, as_json, LONG_SECONDS))
        return
    if not yes:
        preview = call("forget", request, LONG_SECONDS)
        if not as_json:
            _show(preview)
        if as_json or not sys.stdin.isatty():
            raise Invalid("Nothing was erased. Add --yes to erase, or --dry-run to look.", code="confirm_required")
        typer.confirm("This cannot be undone. Erase?", abort=True)
    reply = ask("forget", request | {"confirm": True}, as_json, LONG_SECONDS)
    for kind, heading in _KINDS.items():
        if reply[kind]["count"] or kind == "memories":
            output.say(f"{heading}: {reply[kind]['count']} erased.")
    _show_rest(reply)


def _show(preview: JsonReply) -> None:
    for kind, heading in _KINDS.items():
        count, items = preview[kind]["count"], preview[kind]["items"]
        if count or kind == "memories":
            output.say(f"{heading}: {count}", "bold")
        for item in items:
            text = limits.shorten(output.one_line(item["text"]), 200)
            output.say(f"  {item['place'] or '(global)'}  {(item['time'] or '')[:10]}  {text}")
        if count > len(items):
            output.say(f"  and {count - len(items)} more; raise --limit to see them", "dim")
    _show_rest(preview)


def _show_rest(reply: JsonReply) -> None:
    if reply["summaries"]:
        output.say(f"Models and pages: {', '.join(reply['summaries'])}", "bold")
    if reply["refusals"]:
        output.say(f"Payloads that were set aside: {reply['refusals']}", "bold")
    if reply["documents"]:
        output.say(f"Documents on the Hindsight server: {reply['documents']}", "bold")
    if reply["backups"]:
        output.say(f"Backups that hold it, and give way to a new one: {', '.join(reply['backups'])}", "bold")
    for file in reply["left_in"]:
        output.say(f"{file} holds it too. That file is yours, so edit or remove it, then forget again.", "yellow")
