"""Offer everything that a new user needs, in order."""

import shlex
import subprocess
import sys
import time
from typing import Annotated

import typer

from recalld.cli import output
from recalld.cli.commands.install import DryRun
from recalld.cli.groups import app
from recalld.client import Client, ClientError

_START_SECONDS = 30


@app.command()
def setup(
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Give each question its usual answer.")] = False,
    dry_run: DryRun = False,
) -> None:
    """Find your harnesses, and offer the model, the service, the adapters and a backfill."""
    from recalld.cli.offers import offers

    failed: list[str] = []
    later: list[str] = []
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
    if later:
        output.say(f"\nThe daemon is not running. Start it with `recalld run`, then run: {'; '.join(later)}", "yellow")
    if failed:
        output.say(f"\nMend what failed above, then run: {'; '.join(failed)}", "red")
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
