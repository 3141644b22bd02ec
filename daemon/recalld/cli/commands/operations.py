"""See what a project holds, and see and steer background work."""

from typing import Annotated

import typer

from recalld.cli import output
from recalld.cli.groups import app
from recalld.cli.options import Confirm, InProject, InTier, LimitOption

operations = app.group("operations", "See and steer background work.")

AllProjects = Annotated[bool, typer.Option("--all", help="In every project.")]


@app.command()
def overview(options: InProject) -> None:
    """Count this project's memories by tier and type, and its queued work."""
    reply = options.ask("overview")
    output.say(f"{reply['project']}: {'healthy' if reply['healthy'] else 'unhealthy'}", "bold")
    if counts := reply["counts"]:
        rows = [(tier, *by_type.values()) for tier, by_type in counts.items()]
        output.table(("Tier", *map(str.capitalize, counts["global"])), rows)
    output.say(f"Queue: {', '.join(f'{count} {state}' for state, count in reply['queue'].items())}")
    if codes := ", ".join([*reply["warnings"], *reply["notices"]]):
        output.say(f"`recalld status` explains: {codes}", "yellow")


@operations.command("list")
def list_operations(
    options: InTier,
    state: Annotated[str | None, typer.Option(help="pending, running, done or failed.")] = None,
    limit: LimitOption = 20,
    all_projects: AllProjects = False,
) -> None:
    """List background work, newest first."""
    rows = [
        (work["id"], work["created"][:19], work["kind"], work["state"], work["attempts"], work["error"] or "")
        for work in options.perform(state=state, limit=limit, all_projects=all_projects)["operations"]
    ]
    output.table(("Id", "Created", "Kind", "State", "Attempts", "Last error"), rows)


@operations.command("retry", help="Try waiting or failed work again now.")
@operations.command("delete", help="Cancel work, then remove it.")
def steer(
    options: InTier,
    operation: Annotated[str, typer.Argument(metavar="ID")],
    confirm: Confirm = False,
    all_projects: AllProjects = False,
) -> None:
    options.perform(id=operation, confirm=confirm, all_projects=all_projects)
    output.say("Done.")
