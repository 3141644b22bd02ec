"""Connect recalld to a service manager or a harness, one by one or through `setup`, and disconnect it."""

import shlex
import subprocess
import sys
from typing import Annotated

import typer

from recalld.cli import output, suggestions
from recalld.cli.groups import app
from recalld.errors import Invalid
from recalld.harnesses.adapters import all_harnesses

_TARGETS = ["systemd", "launchd", "on-demand", *(harness.name for harness in all_harnesses())]
TargetName = Annotated[str, typer.Argument(metavar="TARGET", help=f"One of: {', '.join(_TARGETS)}.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Show what would change, and change nothing.")]


@app.command()
def install(
    name: TargetName,
    dry_run: DryRun = False,
    timer: Annotated[bool, typer.Option("--timer", help="With systemd: add a timer for the nightly upkeep.")] = False,
) -> None:
    """Run recalld as a service, or give a harness memory. Each file is backed up before it changes."""
    from recalld.app import targets
    from recalld.harnesses.install import steps
    from recalld.service.systemd import Systemd

    if timer and name != Systemd.name:
        raise Invalid("--timer goes with `recalld install systemd` only.")
    output.lines(steps.install(Systemd(timer=True) if timer else targets.named(name), dry_run=dry_run))


@app.command()
def uninstall(name: TargetName, dry_run: DryRun = False) -> None:
    """Remove what `install` added. Memories stay."""
    from recalld.app import targets
    from recalld.harnesses.install import steps

    output.lines(steps.uninstall(targets.named(name), dry_run=dry_run))


@app.command()
def setup(
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Give each question its usual answer.")] = False,
    dry_run: DryRun = False,
) -> None:
    """Find your harnesses, and offer the model, the service, the adapters and a backfill."""
    from recalld.cli.offers import offers
    from recalld.service import process

    failed: list[str] = []
    later: list[str] = []
    counted = False
    for offer in offers():
        command = shlex.join(["recalld", *offer.command])
        if dry_run or yes:
            output.say(f"\n{offer.question} {'Yes' if offer.usual else 'No'} ({command})", "bold")
        if dry_run or not (offer.usual if yes else typer.confirm(f"\n{offer.question}", offer.usual)):
            continue
        if offer.needs_daemon and (later or not process.status()):
            later.append(command)
        elif subprocess.run([sys.executable, "-P", "-m", "recalld", *offer.command]).returncode:
            failed.append(command)
        else:
            counted = offer.command == ("backfill",)  # It ends with the same count.
    if is_down := not (dry_run or process.status()):
        output.say(f"\nThe daemon is not running. Run: {'; '.join(['recalld start', *later])}", "red")
    elif later:
        output.say(f"\nThe daemon was not running in time for these. Run: {'; '.join(later)}", "red")
    if failed:
        output.say(f"\nMend what failed above, then run: {'; '.join(failed)}", "red")
    if not (dry_run or counted):
        suggestions.show(suggestions.count())
    if not dry_run:
        output.say("\n`recalld doctor` checks the result.")
    raise typer.Exit(1 if failed or later or is_down else 0)
