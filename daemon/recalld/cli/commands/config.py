"""Show and change the settings."""

import json
from pathlib import Path
from typing import Annotated

import typer

from recalld.cli import output
from recalld.cli.groups import app
from recalld.cli.options import JsonFlag, JsonReply, call, standard_input
from recalld.client import Unavailable, layout

config = app.group("config", "Show each setting and where its value comes from.", runs_alone=True)

KeyArgument = Annotated[str, typer.Argument(help="Such as context.max_matches, or projects.LABEL.enabled.")]
_EFFECTS = {
    "applied": "Now in force",
    "needs_restart": "In force from recalld's next start",
    "overridden": "Overridden by a variable in the daemon's environment",
}


@config.callback()
def show(context: typer.Context, as_json: JsonFlag = False) -> None:
    from recalld.config.loading import load_settings

    if context.invoked_subcommand:
        return
    loaded = load_settings()
    origins = {key: origin for key, _value, origin in loaded.values()}
    values = loaded.settings.model_dump(mode="json")
    output.exit_if_json(as_json, {"ok": True, "file": str(loaded.file), "settings": values, "origins": origins})
    output.say(f"File: {loaded.file}")
    rows = [(key, json.dumps(value, ensure_ascii=False), origin) for key, value, origin in loaded.values()]
    output.table(("Setting", "Value", "From"), rows)


@config.command("set", context_settings={"ignore_unknown_options": True})  # A value may start with a dash.
def set_setting(
    key: KeyArgument,
    value: Annotated[str, typer.Argument(help="Commas separate a list. - reads standard input, as for a secret.")],
    as_json: JsonFlag = False,
) -> None:
    """Change a setting in config.yaml, and put it in force."""
    text = standard_input().strip() if value == "-" else value
    _change(key, text, as_json)


@config.command()
def reset(key: KeyArgument, as_json: JsonFlag = False) -> None:
    """Give a setting its default again."""
    _change(key, None, as_json)


@config.command()
def reload(as_json: JsonFlag = False) -> None:
    """Have the daemon read config.yaml again."""
    _report(call("settings/reload", {}), "Reloaded.", as_json)


def _change(key: str, value: str | None, as_json: bool) -> None:
    try:
        _report(call("settings/change", {"changes": {key: value}}), "Saved.", as_json)
    except Unavailable:
        from recalld.config.editing import change_settings

        change_settings(Path(layout.config_file()), {key: value})
        reply = {"ok": True, "applied": [], "needs_restart": [key], "overridden": []}
        _report(reply, "Saved. The daemon did not answer.", as_json)


def _report(reply: JsonReply, done: str, as_json: bool) -> None:
    output.exit_if_json(as_json, reply)
    output.say(done)
    for name, heading in _EFFECTS.items():
        if reply[name]:
            output.say(f"{heading}: {', '.join(reply[name])}")
