"""List, make and restore backups."""

import os
import sys
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any

import typer

from recalld.cli import output
from recalld.cli.groups import app
from recalld.cli.options import LONG_SECONDS, DoNotAsk, JsonFlag, ask
from recalld.client import layout
from recalld.errors import Invalid

backup = app.group("backup", "Copies of the database and the notes.")


@backup.command("list")
def list_backups(as_json: JsonFlag = False) -> None:
    """Show the backups, newest first. It works with the daemon down."""
    from recalld.upkeep import backups

    found = [_described(folder) for folder in reversed(backups.existing(Path(layout.home())))]
    output.exit_if_json(as_json, {"ok": True, "backups": found})
    if found:
        rows = ((one["name"], one["time"][:19], f"{one['bytes'] / 1e6:.1f} MB", one["format"]) for one in found)
        output.table(("Name", "Made", "Size", "Format"), rows)
    else:
        output.say("There is no backup yet. Make one with `recalld backup create`.")


@backup.command()
def create(as_json: JsonFlag = False) -> None:
    """Make a backup now."""
    reply = ask("backup", {}, as_json, LONG_SECONDS)
    output.say(f"Backed up to {reply['path']}")


@backup.command()
def restore(
    name: Annotated[str | None, typer.Argument(help="A backup's name or path. Without it, the newest.")] = None,
    keep_notes: Annotated[bool, typer.Option("--keep-notes", help="Leave the notes files as they are.")] = False,
    yes: DoNotAsk = False,
    as_json: JsonFlag = False,
) -> None:
    """Put a backup in place, with the daemon stopped. What it replaces is kept."""
    from recalld.app import restoring

    os.umask(0o077)
    home = Path(layout.home())
    source = restoring.chosen(home, name)
    if not yes:
        if as_json or not sys.stdin.isatty():
            raise Invalid(f"Nothing was changed. Add --yes to restore {source}.", code="confirm_required")
        typer.confirm(f"Go back to the state of {_described(source)['time'][:19]}?", abort=True)
    previous = restoring.restore(home, source, with_notes=not keep_notes)
    output.exit_if_json(as_json, {"ok": True, "restored": str(source), "previous": previous and str(previous)})
    output.say(f"Restored {source}")
    if previous:
        output.say(f"What it replaced is in {previous}")
    output.say("Run `recalld start`. `recalld backfill` then recovers the conversations since.")


def _described(folder: Path) -> dict[str, Any]:
    from recalld.app.integrity import format_of
    from recalld.store.database import DATABASE_FILE

    file = folder / DATABASE_FILE
    return {
        "name": folder.name,
        "path": str(folder),
        "time": datetime.fromtimestamp(file.stat().st_mtime).astimezone().isoformat(),
        "bytes": sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()),
        "format": format_of(file),
    }
