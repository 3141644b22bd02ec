"""Show what recent prompts were told, and why."""

from collections.abc import Mapping
from datetime import datetime
from typing import Annotated, Any

import typer

from recalld.cli import output
from recalld.cli.options import Cwd, JsonFlag, ProjectLabel, call, where

app = typer.Typer()

_OUTCOMES = {
    "nothing_relevant": "No match was given: none was both relevant and new to the session.",
    "nothing_found": "No match was given: nothing was found.",
    "trivial_prompt": "No match was looked for: the prompt is an acknowledgement or a command.",
}


@app.command()
def why(
    session: Annotated[str | None, typer.Option(help="One session's prompts, in whichever project.")] = None,
    limit: Annotated[int, typer.Option("--limit", "-n", help="How many prompts to show.")] = 3,
    everywhere: Annotated[bool, typer.Option("--all", help="Every project, instead of this folder's.")] = False,
    project: ProjectLabel = None,
    cwd: Cwd = None,
    as_json: JsonFlag = False,
) -> None:
    """Show what the latest prompts were given, what was held back, and the scores."""
    place = {} if everywhere or (session and not (project or cwd)) else where(project, cwd)
    reply = call("why", {"session": session, "limit": limit} | place)
    if as_json:
        output.as_json(reply)
        return
    for injection in reversed(reply["injections"]):
        _show(injection)
    if not reply["injections"]:
        output.say("No prompt is in the log here. `--all` looks in every project." if place else "No prompt is logged.")


def _show(injection: Mapping[str, Any]) -> None:
    time = datetime.fromisoformat(injection["time"])
    facts = [f"{time:%Y-%m-%d %H:%M:%S}", injection["project"] or "global", injection["session"]]
    output.say("  ".join([*facts, f"{injection['milliseconds']} ms"]), "dim")
    output.say(f"> {_one_line(injection['prompt'] or '(the prompt was not kept)')}", "bold")
    if "matches" not in injection["missing"] and injection["outcome"] in _OUTCOMES:
        output.say(f"  {_OUTCOMES[injection['outcome']]}")
    if injection["missing"]:
        output.say(f"  Failed or not ready in time: {', '.join(injection['missing'])}.", "yellow")
    for candidate in injection["candidates"]:
        _show_candidate(candidate)
    for line in injection["standing"]:
        output.say(f"  standing: {_one_line(line)}", "green")
    if injection["withdrawn"]:
        output.say(f"  Standing lines withdrawn: {injection['withdrawn']}.")
    output.say("")


def _show_candidate(candidate: Mapping[str, Any]) -> None:
    memory, given = candidate["memory"], candidate["verdict"] == "injected"
    verdict = "given" if given else f"held back, {candidate['verdict'].replace('_', ' ')}"
    output.say(f"  {verdict}: {_one_line(memory['text'])}", "green" if given else "")
    scores = f"relevance {candidate['relevance']:.2f}, score {memory['score']:.2f}"
    output.say(f"    {scores}, {memory['time'][:10]}, {memory['tier']}, {memory['id']}", "dim")


def _one_line(text: str) -> str:
    return " ".join(text.split())
