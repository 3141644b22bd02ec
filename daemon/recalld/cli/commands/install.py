"""Connect recalld to a service manager or a harness, and disconnect it."""

from typing import Annotated

import typer

from recalld.cli import output
from recalld.cli.groups import app
from recalld.errors import Invalid

TargetName = Annotated[
    str, typer.Argument(metavar="TARGET", help="systemd, launchd, dsh, claude-code, codex, hermes or omp.")
]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Show what would change, and change nothing.")]


@app.command()
def install(
    name: TargetName,
    dry_run: DryRun = False,
    timer: Annotated[bool, typer.Option("--timer", help="With systemd: add a timer for the nightly upkeep.")] = False,
) -> None:
    """Run recalld as a service, or give a harness memory. Each file is backed up before it changes."""
    from recalld.harnesses.install import steps, targets
    from recalld.harnesses.install.targets.systemd import Systemd

    if timer and name != Systemd.name:
        raise Invalid("--timer goes with `recalld install systemd` only.")
    output.lines(steps.install(Systemd(timer=True) if timer else targets.named(name), dry_run=dry_run))


@app.command()
def uninstall(name: TargetName, dry_run: DryRun = False) -> None:
    """Remove what `install` added. Memories stay."""
    from recalld.harnesses.install import steps, targets

    output.lines(steps.uninstall(targets.named(name), dry_run=dry_run))
