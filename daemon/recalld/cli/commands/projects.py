"""List, rename and merge projects."""

import sys

import typer

from recalld.cli import output
from recalld.cli.groups import app
from recalld.cli.options import LONG_SECONDS, DoNotAsk, JsonFlag, JsonReply, ask

projects = app.group("projects", "List, rename and merge projects.", runs_alone=True)


@projects.callback()
@projects.command("list")
def list_projects(context: typer.Context, as_json: JsonFlag = False) -> None:
    """Show the projects, the most recent first."""
    if context.invoked_subcommand:
        return
    if listed := ask("projects", None, as_json)["projects"]:
        output.table(("Project", "Memories", "Sessions", "Last used", "Folders"), map(_row, listed))
    else:
        output.say("There is no project yet.")


def _row(one: JsonReply) -> list[object]:
    memories = "?" if one["memories"] is None else one["memories"]
    return [one["label"], memories, one["sessions"], (one["last_event"] or "")[:10], "\n".join(one["folders"])]


@projects.command()
def rename(project: str, label: str, as_json: JsonFlag = False) -> None:
    """Give a project another label."""
    _moved(ask("projects/rename", {"project": project, "label": label}, as_json, LONG_SECONDS))


@projects.command()
def merge(project: str, into: str, yes: DoNotAsk = False, as_json: JsonFlag = False) -> None:
    """Move all of the first project into the second. A backup is made before."""
    if not yes and not as_json and sys.stdin.isatty():
        yes = typer.confirm(f"Only a restore undoes this. Merge {project} into {into}?", abort=True)
    _moved(ask("projects/merge", {"project": project, "into": into, "confirm": yes}, as_json, LONG_SECONDS))


def _moved(reply: JsonReply) -> None:
    output.say(f"The project is now {reply['label']}.")
    if reply["conflicts"]:
        output.say(f"These notes differed, and the other text is in their history: {', '.join(reply['conflicts'])}")
    if reply["backup"]:
        output.say(f"The state before is in {reply['backup']}")
