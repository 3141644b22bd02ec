"""Check that two projects are kept apart."""

from pathlib import Path
from typing import Annotated, Any

import typer

from recalld.cli import output
from recalld.cli.groups import app
from recalld.cli.options import LONG_SECONDS, JsonFlag, call, where
from recalld.errors import Invalid
from recalld.paths import expanded

ProjectArgument = Annotated[str, typer.Argument(help="A project's folder, or its label.")]


@app.command()
def isolation_check(
    a: ProjectArgument,
    b: ProjectArgument,
    keep: Annotated[bool, typer.Option("--keep", help="Leave the probes in memory.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Write probes, and show what each of two projects sees in each scope. Exits with 1 if they are not kept apart."""
    reply = call("isolation-check", {"a": _where(a), "b": _where(b), "keep": keep}, LONG_SECONDS)
    if as_json:
        output.as_json(reply)
    else:
        output.table(("Seen from", "Scope", reply["a"], reply["b"], "global", ""), map(_row, reply["matrix"]))
        output.say("The projects are isolated." if reply["isolated"] else "Not as expected. See `recalld status`.")
        output.say("\n".join(["These probes were kept:", *reply["probes"]]) if keep else "The probes were removed.")
    raise typer.Exit(0 if reply["isolated"] else 1)


def _where(project: str) -> dict[str, Any]:
    if expanded(project).is_dir():
        return where(None, Path(project))
    if "/" in project:
        raise Invalid(f"{project} is not a folder.")
    return where(project, None)


def _row(sight: dict[str, Any]) -> list[str]:
    seen = ["yes" if sight[probe] else "no" for probe in ("sees_a", "sees_b", "sees_global")]
    return [sight["project"], sight["scope"], *seen, "" if sight["as_expected"] else "unexpected"]
