"""Run the daemon, and install its models."""

import gc
from pathlib import Path
from typing import Annotated

import typer

from recalld.cli import output
from recalld.cli.groups import app
from recalld.paths import expanded

models = app.group("model", "The models that search runs.")


@app.command()
def run(lock: Annotated[int | None, typer.Option(hidden=True)] = None) -> None:
    """Run the daemon in the foreground."""
    gc.disable()  # What is imported stays for good, so collecting it only slows the start and every later collection.
    from recalld.app import lifetime

    gc.freeze()
    gc.enable()
    lifetime.run(lock)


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
