"""List, rename and merge projects."""

import sys
from collections.abc import Mapping
from typing import Annotated, Any

import typer

from recalld.cli import output
from recalld.cli.maintenance import LONG_SECONDS, show
from recalld.cli.options import JsonFlag, call

app = typer.Typer()
projects = typer.Typer(help="List, rename and merge projects.")
app.add_typer(projects, name="projects")


@projects.callback(invoke_without_command=True)
def list_by_default(context: typer.Context, as_json: JsonFlag = False) -> None:
    if context.invoked_subcommand is None:
        list_projects(as_json)


@projects.command("list")
def list_projects(as_json: JsonFlag = False) -> None:
    """Show the projects, the most recent first."""
    show(call("projects"), as_json, _table)


@projects.command()
def rename(project: str, label: str, as_json: JsonFlag = False) -> None:
    """Give a project another label."""
    show(call("projects/rename", {"project": project, "label": label}, LONG_SECONDS), as_json, _moved)


@projects.command()
def merge(
    project: str,
    into: str,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Move all of the first project into the second. A backup is made before."""
    if not yes and not as_json and sys.stdin.isatty():
        yes = typer.confirm(f"Only a restore undoes this. Merge {project} into {into}?", abort=True)
    show(call("projects/merge", {"project": project, "into": into, "confirm": yes}, LONG_SECONDS), as_json, _moved)


def _table(reply: Mapping[str, Any]) -> None:
    rows = [
        (
            one["label"],
            "?" if one["memories"] is None else one["memories"],
            one["sessions"],
            (one["last_event"] or "")[:10],
            "\n".join(one["folders"]),
        )
        for one in reply["projects"]
    ]
    if rows:
        output.table(("Project", "Memories", "Sessions", "Last used", "Folders"), rows)
    else:
        output.say("There is no project yet.")


def _moved(reply: Mapping[str, Any]) -> None:
    output.say(f"The project is now {reply['label']}.")
    if reply["conflicts"]:
        output.say(f"These notes differed, and the other text is in their history: {', '.join(reply['conflicts'])}")
    if reply["backup"]:
        output.say(f"The state before is in {reply['backup']}")
