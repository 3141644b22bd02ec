"""Show what recent prompts were told, and why."""

from datetime import datetime
from typing import Annotated

import typer

from recalld.cli import output
from recalld.cli.groups import app
from recalld.cli.options import InProject, JsonReply, ask
from recalld.cli.reasons import reasons_of, verdict_of

_OUTCOMES = {
    "carried_on": "The prompt asked to carry on, and was given the last threads.",
    "nothing_relevant": "No match was given: each that was found was held back.",
    "nothing_found": "No match was given: nothing was found.",
    "trivial_prompt": "No match was looked for: the prompt is an acknowledgement or a command.",
}
_PARTS = {"recent": "where work stands"}


@app.command()
def why(
    options: InProject,
    session: Annotated[str | None, typer.Option(help="One session's prompts, in whichever project.")] = None,
    limit: Annotated[int, typer.Option("--limit", "-n", help="How many prompts to show.")] = 3,
    everywhere: Annotated[bool, typer.Option("--all", help="Every project, instead of this folder's.")] = False,
) -> None:
    """Show what the latest prompts were given, what was held back, and why."""
    everywhere = everywhere or bool(session and not (options.project or options.cwd))
    reply = ask("why", {"session": session, "limit": limit} | ({} if everywhere else options.where), options.as_json)
    for injection in reversed(reply["injections"]):
        _show(injection)
    if not reply["injections"]:
        none_here = "No prompt is in the log here. `--all` looks in every project."
        output.say("No prompt is logged." if everywhere else none_here)


def _show(injection: JsonReply) -> None:
    time = datetime.fromisoformat(injection["time"])
    facts = [f"{time:%Y-%m-%d %H:%M:%S}", injection["project"] or "global", injection["session"]]
    output.say("  ".join([*facts, f"{injection['milliseconds']} ms"]), "dim")
    output.say(f"> {output.one_line(injection['prompt'] or '(the prompt was not kept)')}", "bold")
    if "matches" not in injection["missing"] and injection["outcome"] in _OUTCOMES:
        output.say(f"  {_OUTCOMES[injection['outcome']]}")
    if injection["missing"]:
        parts = ", ".join(_PARTS.get(part, part) for part in injection["missing"])
        output.say(f"  Failed or not ready in time: {parts}.", "yellow")
    for candidate in injection["candidates"]:
        _show_candidate(candidate)
    for line in injection.get("recent", ()):  # A daemon from before an upgrade has none.
        output.say(f"  where work stands: {output.one_line(line)}", "green")
    for line in injection["standing"]:
        output.say(f"  standing: {output.one_line(line)}", "green")
    if injection["withdrawn"]:
        output.say(f"  Standing lines withdrawn: {injection['withdrawn']}.")
    output.say("")


def _show_candidate(candidate: JsonReply) -> None:
    memory, given = candidate["memory"], candidate["verdict"] == "injected"
    output.say(f"  {verdict_of(candidate)}: {output.one_line(memory['text'])}", "green" if given else "")
    scores = f"relevance {candidate['relevance']:.2f}, score {memory['score']:.2f}"
    output.say(
        f"    {scores}, {memory['time'][:10]}, {output.author_of(memory)}, {memory['tier']}, {memory['id']}", "dim"
    )
    output.lines((f"    {line}" for line in reasons_of(candidate)), "dim")
