"""Check everything between a harness and its memories."""

from dataclasses import asdict

import typer

from recalld.cli import output
from recalld.cli.groups import app
from recalld.cli.options import JsonFlag

_STYLES = {"ok": "green", "warning": "yellow", "failed": "bold red"}


@app.command()
def doctor(as_json: JsonFlag = False) -> None:
    """Check the daemon, its service and each harness, and say how to mend what fails. Exits with 1 if anything does."""
    from recalld.app.doctor import checks

    done = []
    for check in checks():
        done.append(check)
        if not as_json:
            result = output.plain(f"{check.result:8}", _STYLES[check.result])
            output.console.print(result + output.plain(f"{check.name:12} {check.message}"))
            if check.remedy:
                output.say(f"{'':21}{check.remedy}")
    well = all(check.result != "failed" for check in done)
    if as_json:
        output.as_json({"ok": well, "checks": [asdict(check) for check in done]})
    raise typer.Exit(0 if well else 1)
