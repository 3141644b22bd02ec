"""Connect recalld to a service manager or a harness, one by one or through `setup`, and disconnect it."""

import shlex
import subprocess
import sys
import time
from typing import Annotated

import typer

from recalld.cli import output, suggestions
from recalld.cli.groups import app
from recalld.client import Client, ClientError
from recalld.errors import Invalid
from recalld.harnesses.adapters import all_harnesses

_TARGETS = ["systemd", "launchd", "on-demand", *(harness.name for harness in all_harnesses())]
TargetName = Annotated[str, typer.Argument(metavar="TARGET", help=f"One of: {', '.join(_TARGETS)}.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Show what would change, and change nothing.")]
_START_SECONDS = 30


@app.command()
def install(
    name: TargetName,
    dry_run: DryRun = False,
    timer: Annotated[bool, typer.Option("--timer", help="With systemd: add a timer for the nightly upkeep.")] = False,
) -> None:
    """Run recalld as a service, or give a harness memory. Each file is backed up before it changes."""
    from recalld.harnesses.install import steps, targets
    from recalld.harnesses.install.systemd import Systemd

    if timer and name != Systemd.name:
        raise Invalid("--timer goes with `recalld install systemd` only.")
    output.lines(steps.install(Systemd(timer=True) if timer else targets.named(name), dry_run=dry_run))


@app.command()
def uninstall(name: TargetName, dry_run: DryRun = False) -> None:
    """Remove what `install` added. Memories stay."""
    from recalld.harnesses.install import steps, targets

    output.lines(steps.uninstall(targets.named(name), dry_run=dry_run))


@app.command()
def setup(
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Give each question its usual answer.")] = False,
    dry_run: DryRun = False,
) -> None:
    """Find your harnesses, and offer the model, the service, the adapters and a backfill."""
    from recalld.cli.offers import offers

    failed: list[str] = []
    later: list[str] = []
    counted = False
    for offer in offers():
        command = shlex.join(["recalld", *offer.command])
        if dry_run or yes:
            output.say(f"\n{offer.question} {'Yes' if offer.usual else 'No'} ({command})", "bold")
        if dry_run or not (offer.usual if yes else typer.confirm(f"\n{offer.question}", offer.usual)):
            continue
        if offer.needs_daemon and (later or not _daemon_answers()):
            later.append(command)
        elif subprocess.run([sys.executable, "-P", "-m", "recalld", *offer.command]).returncode:
            failed.append(command)
        else:
            counted = offer.command == ("backfill",)  # It ends with the same count.
    if later:
        output.say(f"\nThe daemon is not running. Start it with `recalld run`, then run: {'; '.join(later)}", "yellow")
    if failed:
        output.say(f"\nMend what failed above, then run: {'; '.join(failed)}", "red")
    if not (dry_run or counted):
        suggestions.show(suggestions.count())
    if not dry_run:
        output.say("\n`recalld doctor` checks the result.")
    raise typer.Exit(1 if failed else 0)


def _daemon_answers() -> bool:
    """launchd returns before the daemon is ready, so a running service is waited for."""
    from recalld.harnesses.install.targets import service_here

    deadline = time.monotonic() + _START_SECONDS
    while True:
        try:
            return bool(Client(timeout=_START_SECONDS).status())
        except ClientError:
            if time.monotonic() > deadline or not ((service := service_here()) and service.is_running()):
                return False
            time.sleep(0.5)
