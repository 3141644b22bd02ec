"""Point recalld at the Hindsight banks that another client already uses."""

import json
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from recalld.cli import output
from recalld.client import places
from recalld.errors import SetupError

if TYPE_CHECKING:
    from recalld.legacy.hindsight_settings import AdoptedSettings

app = typer.Typer()
hindsight = typer.Typer(help="Use a Hindsight server as the back end.", no_args_is_help=True)
app.add_typer(hindsight, name="hindsight")

_KEY = "hindsight.api_key"


class ClientChoice(StrEnum):
    OMP = "omp"
    PLUGIN = "dsh-hindsight-memory"


def adoptable(source: ClientChoice | None = None, file: Path | None = None) -> "list[AdoptedSettings]":
    """The plugin comes first, since it has more settings to take over."""
    from recalld.legacy import hindsight_settings

    readers = {ClientChoice.PLUGIN: hindsight_settings.of_plugin, ClientChoice.OMP: hindsight_settings.of_omp}
    return [found for name, read in readers.items() if source in (None, name) for found in read(file)]


@hindsight.command()
def adopt(
    source: Annotated[ClientChoice | None, typer.Argument(help="Whose settings. Needed only if they differ.")] = None,
    file: Annotated[Path | None, typer.Option(help="Its settings file.", exists=True, dir_okay=False)] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show what would be set.")] = False,
) -> None:
    """Take over the server, banks and scoping of omp or dsh-hindsight-memory."""
    from recalld.config.loading import load_settings
    from recalld.config.saving import save_settings

    found = _chosen(adoptable(source, file))
    loaded = load_settings(Path(places.config_file()))
    settings = dict(found.settings)
    if str(settings["hindsight.url"]).rstrip("/") != loaded.settings.hindsight.url:
        settings.setdefault(_KEY, None)  # One server's key must not go to another.
    changed = save_settings(loaded.file, {tuple(key.split(".")): new for key, new in settings.items()}, dry_run=dry_run)
    output.say(f"From {found.client} ({found.file}):")
    output.table(("", ""), [(key, _shown(key, value)) for key, value in found.settings.items()])
    if found.left_behind:
        output.say(f"Not taken over: {', '.join(found.left_behind)}.")
    for key in (key for key in settings if loaded.origin(key.split(".")) == "environment"):
        output.say(f"A RECALLD_ variable overrides {key}. Unset it.", "yellow")
    if dry_run or not changed:
        output.say("Nothing was written." if changed else f"{loaded.file} already has these.")
    else:
        output.say(f"Saved in {loaded.file}. Restart recalld, then check `recalld status`.")
        if not loaded.settings.uses_server:
            output.say("Memories in the embedded store stay there, and are not read while Hindsight is the back end.")


def _chosen(found: "list[AdoptedSettings]") -> "AdoptedSettings":
    if not found:
        raise SetupError(
            "Found no omp that has `memory.backend: hindsight`, and no dsh-hindsight-memory. "
            "Name its settings with --file, or set `backend` and `hindsight` in config.yaml."
        )
    if any(other.banks != found[0].banks for other in found):
        listed = "; ".join(f"{one.client} in {one.file}" for one in found)
        raise SetupError(f"These use different banks: {listed}. Choose one by its name, or with --file.")
    # Where clients share a server, only one of them may have its key written down.
    if key := next((one.settings[_KEY] for one in found if _KEY in one.settings), None):
        found[0].settings.setdefault(_KEY, key)
    return found[0]


def _shown(key: str, value: object) -> str:
    return "**********" if key == _KEY else json.dumps(value, ensure_ascii=False)
