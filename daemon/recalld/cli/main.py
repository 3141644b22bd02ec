"""The `recalld` command. Each module in `commands` adds its own commands."""

import importlib
import pkgutil
from typing import Annotated

import typer

from recalld import __version__
from recalld.cli import commands, output
from recalld.cli.groups import app
from recalld.client import ClientError
from recalld.errors import RecalldError


def _show_version(asked: bool) -> None:
    if asked:
        print(__version__)
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Long-term memory for coding agents."""


def application() -> typer.Typer:
    for module in pkgutil.iter_modules(commands.__path__):
        importlib.import_module(f"{commands.__name__}.{module.name}")
    return app


def main() -> None:
    try:
        application()(prog_name="recalld")
    except (ClientError, RecalldError) as error:
        output.failure(error)
        raise SystemExit(error.exit_status if isinstance(error, RecalldError) else 1) from None
