"""Keep things from being captured: the pause, and the ignore list."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import typer

from recalld.cli import output
from recalld.cli.options import Json
from recalld.client import exclusions, places
from recalld.client.exclusions import Exclusions
from recalld.durable import replacing
from recalld.errors import Invalid, NotFound, SetupError
from recalld.paths import expanded

app = typer.Typer()
ignore = typer.Typer(help="Folders in which nothing is captured.", no_args_is_help=True)
app.add_typer(ignore, name="ignore")


@app.command()
def pause(as_json: Json = False) -> None:
    """Capture nothing, in any project, until `recalld resume`. Recall goes on."""
    with _home() as home:
        if Exclusions(home).paused_since is None:
            (home / exclusions.PAUSED).touch(0o600)
    _report(as_json, "Capture is paused until `recalld resume`.", paused=True)


@app.command()
def resume(as_json: Json = False) -> None:
    """Capture again. What was said during the pause stays out, of a backfill too."""
    with _home() as home:
        if (since := Exclusions(home).paused_since) is not None:
            _append(home / exclusions.PAST_PAUSES, f"{since} {time.time()}")
            (home / exclusions.PAUSED).unlink()
    _report(as_json, "Capture was not paused." if since is None else "Capture has resumed.", paused=False)


@ignore.command("list")
def list_ignored(as_json: Json = False) -> None:
    """Show the ignored folders."""
    with _home() as home:
        folders = Exclusions(home).folders
    _report(as_json, "\n".join(folders) or "No folder is ignored.", folders=folders)


@ignore.command("add")
def add_ignored(folder: Path, as_json: Json = False) -> None:
    """Capture nothing in a folder or below it. What is already kept stays until you forget it."""
    path = _absolute(folder)
    if path != path.strip() or not path.isprintable():
        raise Invalid(f"{path!r} cannot be written on one line. Ignore the folder above it.")
    with _home() as home:
        if path not in Exclusions(home).folders:
            _append(home / exclusions.IGNORE, path)
        _report(as_json, f"Nothing is captured in {path}.", folders=Exclusions(home).folders)


@ignore.command("remove")
def remove_ignored(folder: Path, as_json: Json = False) -> None:
    """Capture in a folder again."""
    path = _absolute(folder)
    with _home() as home:
        if path not in Exclusions(home).folders:
            raise NotFound(f"{path} is not on the list. `recalld ignore list` shows it.")
        file = home / exclusions.IGNORE
        lines = file.read_text("utf-8-sig", "replace").splitlines()
        kept = [line for line in lines if not line.strip().startswith(("/", "~")) or _absolute(line.strip()) != path]
        with replacing(file) as stream:
            stream.write("".join(f"{line}\n" for line in kept).encode())
        _report(as_json, f"{path} is no longer on the list.", folders=Exclusions(home).folders)


@contextmanager
def _home() -> Iterator[Path]:
    try:
        places.make_home(places.home())
        yield Path(places.home())
    except OSError as error:
        raise SetupError(f"{error.filename} cannot be used: {error.strerror}.") from None


def _absolute(folder: Path | str) -> str:
    return os.path.normpath(expanded(folder).absolute())


def _append(file: Path, line: str) -> None:
    unended = file.exists() and file.read_bytes()[-1:] not in (b"", b"\n")
    with file.open("a", encoding="utf-8") as stream:
        stream.write(f"\n{line}\n" if unended else f"{line}\n")


def _report(as_json: bool, text: str, **fields: object) -> None:
    if as_json:
        output.as_json({"ok": True} | fields)
    else:
        output.say(text)
