"""See what a project holds, and see and steer background work."""

from collections.abc import Mapping
from typing import Annotated, Any

import typer

from recalld.cli import output
from recalld.cli.maintenance import Confirm, LimitOption, ask, done, show
from recalld.cli.options import Cwd, JsonFlag, ProjectLabel, TierChoice, call, where

app = typer.Typer()
operations = typer.Typer(no_args_is_help=True, help="See and steer background work.")
app.add_typer(operations, name="operations")

AllProjects = Annotated[bool, typer.Option("--all", help="In every project.")]


@app.command()
def overview(project: ProjectLabel = None, cwd: Cwd = None, as_json: JsonFlag = False) -> None:
    """Count this project's memories by tier and type, and its queued work."""
    show(call("overview", where(project, cwd)), as_json, _overview)


@operations.command("list")
def list_operations(
    state: Annotated[str | None, typer.Option(help="pending, running, done or failed.")] = None,
    limit: LimitOption = 20,
    all_projects: AllProjects = False,
    tier: TierChoice = TierChoice.PROJECT,
    project: ProjectLabel = None,
    cwd: Cwd = None,
    as_json: JsonFlag = False,
) -> None:
    """List background work, newest first."""
    fields = {"state": state, "limit": limit, "all_projects": all_projects, "tier": tier}
    show(ask("operations", "list", where(project, cwd), **fields), as_json, _operations)


@operations.command("retry", help="Try waiting or failed work again now.")
@operations.command("delete", help="Cancel work, then remove it.")
def steer(
    context: typer.Context,
    operation: Annotated[str, typer.Argument(metavar="ID")],
    confirm: Confirm = False,
    all_projects: AllProjects = False,
    tier: TierChoice = TierChoice.PROJECT,
    project: ProjectLabel = None,
    cwd: Cwd = None,
    as_json: JsonFlag = False,
) -> None:
    fields = {"id": operation, "confirm": confirm, "all_projects": all_projects, "tier": tier}
    show(ask("operations", context.info_name, where(project, cwd), **fields), as_json, done)


def _overview(reply: Mapping[str, Any]) -> None:
    output.say(f"{reply['project']}: {'healthy' if reply['healthy'] else 'unhealthy'}", "bold")
    if counts := reply["counts"]:
        rows = [(tier, *by_type.values()) for tier, by_type in counts.items()]
        output.table(("Tier", *map(str.capitalize, counts["global"])), rows)
    output.say(f"Queue: {', '.join(f'{count} {state}' for state, count in reply['queue'].items())}")
    if codes := ", ".join([*reply["warnings"], *reply["notices"]]):
        output.say(f"`recalld status` explains: {codes}", "yellow")


def _operations(reply: Mapping[str, Any]) -> None:
    rows = [
        (work["id"], work["created"][:19], work["kind"], work["state"], work["attempts"], work["error"] or "")
        for work in reply["operations"]
    ]
    output.table(("Id", "Created", "Kind", "State", "Attempts", "Last error"), rows)
