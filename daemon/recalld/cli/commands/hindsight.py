"""Point recalld at the Hindsight banks that another client already uses."""

import json
from pathlib import Path
from typing import Annotated, Literal

import typer

from recalld.cli import output
from recalld.cli.groups import app

hindsight = app.group("hindsight", "Use a Hindsight server as the back end.")

ClientChoice = Literal["omp", "dsh-hindsight-memory"]


@hindsight.command()
def adopt(
    source: Annotated[ClientChoice | None, typer.Argument(help="Whose settings. Needed only if they differ.")] = None,
    file: Annotated[Path | None, typer.Option(help="Its settings file.", exists=True, dir_okay=False)] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show what would be set.")] = False,
) -> None:
    """Take over the server, banks and scoping of omp or dsh-hindsight-memory."""
    from recalld.config.loading import load_settings
    from recalld.config.saving import save_settings
    from recalld.legacy.hindsight_settings import API_KEY, chosen

    found = chosen(source, file)
    loaded = load_settings()
    settings = dict(found.settings)
    if str(settings["hindsight.url"]).rstrip("/") != loaded.settings.hindsight.url:
        settings.setdefault(API_KEY, None)  # One server's key must not go to another.
    changed = save_settings(loaded.file, {tuple(key.split(".")): new for key, new in settings.items()}, dry_run=dry_run)
    output.say(f"From {found.client} ({found.file}):")
    shown = {key: json.dumps(value, ensure_ascii=False) for key, value in found.settings.items()}
    output.table(("", ""), [(key, "**********" if key == API_KEY else value) for key, value in shown.items()])
    if found.left_behind:
        output.say(f"Not taken over: {', '.join(found.left_behind)}.")
    for key in (key for key in settings if loaded.origin(key.split(".")) == "environment"):
        output.say(f"A RECALLD_ variable overrides {key}. Unset it.", "yellow")
    if dry_run or not changed:
        output.say("Nothing was written." if changed else f"{loaded.file} already has these.")
    else:
        output.say(f"Saved in {loaded.file}. Run `recalld restart`, then check `recalld status`.")
        if not loaded.settings.uses_server:
            output.say("Memories in the embedded store stay there, and are not read while Hindsight is the back end.")
