"""Run, start and stop the daemon, and install its models."""

import gc
from pathlib import Path
from typing import Annotated

import typer

from recalld import installation
from recalld.cli import output
from recalld.cli.groups import app
from recalld.paths import expanded

models = app.group("model", "The models that search runs.")


@app.command()
def run(lock: Annotated[int | None, typer.Option(hidden=True)] = None) -> None:
    """Run the daemon in the foreground."""
    stamp = installation.stamp()
    gc.disable()  # What is imported stays for good, so collecting it only slows the start and every later collection.
    from recalld.app import lifetime

    gc.freeze()
    gc.enable()
    lifetime.run(stamp, lock)


@app.command()
def start() -> None:
    """Start the daemon in the background, through its service if it has one, and wait until it answers."""
    from recalld.service import control

    output.lines(control.start())


@app.command()
def stop() -> None:
    """Stop the daemon. No adapter starts it again before `recalld start`."""
    from recalld.service import control

    output.lines(control.stop())


@app.command()
def restart() -> None:
    """Stop the daemon, and start it again."""
    stop()
    start()


@models.command("install")
def install_model(
    source: Annotated[
        Path | None, typer.Option("--from", help="A folder with the model's files, instead of a download.")
    ] = None,
    reranker: Annotated[bool, typer.Option("--reranker", help="The model of the `high` budget instead.")] = False,
) -> None:
    """Install the encoder now. Otherwise the daemon does so at its first start."""
    import asyncio

    from rich.progress import DownloadColumn, Progress

    from recalld.config.loading import load_settings
    from recalld.search import cache
    from recalld.search.models import ENCODERS, RERANKER

    model = RERANKER if reranker else ENCODERS[load_settings().settings.semantic.model]
    with Progress(*Progress.get_default_columns(), DownloadColumn(), transient=True) as progress:
        bar = progress.add_task(model.repository, total=None)
        folder = asyncio.run(
            cache.install(
                model,
                lambda name, done, size: progress.update(bar, description=name, completed=done, total=size),
                source and expanded(source).resolve(),
            )
        )
    output.say(f"{model.repository} is installed in {folder}")
