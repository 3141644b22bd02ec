"""Inspect and tidy memory."""

from typing import Annotated

import typer

from recalld.cli import output
from recalld.cli.groups import app
from recalld.cli.options import LONG_SECONDS, Confirm, InProject, InTier, JsonFlag, JsonReply, LimitOption, ask

hygiene = app.group("hygiene", "Inspect and tidy memory, and put right single facts.")

MemoryId = Annotated[str, typer.Argument(metavar="ID", help="A memory's id, as `recalld recall` shows it.")]
ReasonOption = Annotated[str | None, typer.Option(help="Why. It is kept in the fact's history.")]
Threshold = Annotated[float | None, typer.Option(help="The overlap of terms from which two facts are shown as alike.")]

_RESTATEMENTS = {
    "still_said": "These still say it, and are no longer given as current. `recalld hygiene restore ID` releases one:",
    "perhaps_said": "These may say it too, and are recalled as before. `recalld hygiene retract ID` retires one:",
}


@hygiene.command()
def prune(
    options: InTier,
    ids: Annotated[
        list[str] | None, typer.Argument(metavar="[ID]...", help="Retire these duplicates, and no others.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run/--apply", help="Report only, or retire the duplicates.")] = True,
    threshold: Threshold = None,
    limit: LimitOption = 10,
) -> None:
    """Retire facts that a newer one repeats word for word, or the duplicates that you name. It can be undone."""
    _duplicates(options.perform(ids=ids or None, dry_run=dry_run, threshold=threshold, limit=limit))


@hygiene.command("preview", help="List groups of near-duplicates.")
@hygiene.command("audit", help="List stale, superseded and duplicate facts, and other things that deserve a look.")
def inspect(options: InTier, threshold: Threshold = None, limit: LimitOption = 10) -> None:
    show = _audit if options.context.info_name == "audit" else _duplicates
    show(options.perform(threshold=threshold, limit=limit))


@hygiene.command()
def consolidate(options: InTier) -> None:
    """Distil new facts into observations, and refresh the mental models and pages."""
    reply = options.perform()
    going_on = "" if reply["operation"]["state"] == "done" else " so far; it goes on in the background"
    output.say(f"{reply['observations']} observation(s){going_on}.")


@hygiene.command("scopes", help="Count the observations of each tier.")
@hygiene.command("strategies-preview", help="Show the mission and cap of each tier.")
def scopes(options: InProject) -> None:
    rows = [(s["tier"], s["observations"], s["cap"] or "none", s["mission"]) for s in options.perform()["scopes"]]
    output.table(("Tier", "Observations", "Cap", "Mission"), rows)


@hygiene.command("retract", help="Stop recalling a fact. It can be restored.")
@hygiene.command("restore", help="Recall a retired or withheld fact again, or undo a fact's last correction.")
@hygiene.command("move", help="Move a project's fact to the global tier.")
@hygiene.command("history", help="Show a memory's state, and what was done to it.")
def curate(options: InTier, memory: MemoryId, reason: ReasonOption = None, confirm: Confirm = False) -> None:
    name = options.context.info_name
    route = f"memories/{name}" if name in ("move", "history") else "hygiene"
    _fact(options.perform(route, id=memory, reason=reason, confirm=confirm))


@hygiene.command("correct", help="Replace the text of a fact that was wrong.")
@hygiene.command("supersede", help="Keep a new fact, then retire the one that it replaces.")
def rewrite(
    options: InTier,
    memory: MemoryId,
    content: Annotated[list[str], typer.Argument(help="The right text.")],
    reason: ReasonOption = None,
    confirm: Confirm = False,
) -> None:
    _fact(options.perform(id=memory, content=" ".join(content), author="person", reason=reason, confirm=confirm))


@hygiene.command()
def nightly(
    if_due: Annotated[bool, typer.Option("--if-due", help="Do nothing if it has run today.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Back up, prune, consolidate, refresh, audit and compact, for every project."""
    if run := ask("hygiene/nightly", {"if_due": if_due}, as_json, LONG_SECONDS)["run"]:
        _run(run)
    else:
        output.say("It has already run today.")


@hygiene.command()
def runs(limit: LimitOption = 3, as_json: JsonFlag = False) -> None:
    """Show the reports of the latest nightly runs."""
    reply = ask("hygiene/runs", {"limit": limit}, as_json)
    for run in reply["runs"]:
        _run(run)
    if not reply["runs"]:
        output.say("There has been no nightly run yet.")


@hygiene.command()
def undo(run: int, as_json: JsonFlag = False) -> None:
    """Bring back the facts that a nightly run pruned."""
    reply = ask("hygiene/undo", {"run": run}, as_json, LONG_SECONDS)
    output.say(f"Restored {reply['restored']} fact(s).")


def _duplicates(reply: JsonReply) -> None:
    for group in reply["groups"]:
        rows = [("keep", group["keep"]), *((_likeness(item), item) for item in group["duplicates"])]
        output.table(("", "", "", ""), [(mark, item["id"], item["time"][:10], item["text"]) for mark, item in rows])
        output.say("")
    output.say(f"{reply['duplicate_count']} duplicate(s) in {reply['group_count']} group(s).")
    if not reply["dry_run"]:
        output.say(f"Pruned {reply['pruned']}.")
    elif reply["same_count"]:
        output.say(
            f"Nothing was changed. `recalld hygiene prune --apply` retires the {reply['same_count']} marked same."
        )
    if reply["duplicate_count"] > max(reply["same_count"], reply["pruned"]):
        output.say("Those that are only alike may differ in meaning. `recalld hygiene prune --apply ID` retires one.")


def _likeness(item: JsonReply) -> str:
    return "same" if item["same"] else f"{item['similarity']:.0%} alike"


def _audit(reply: JsonReply) -> None:
    for name, listed in reply.items():
        if isinstance(listed, dict):
            heading = name.replace("_", " ").capitalize()
            output.say(f"{heading}: {listed['count']}", "bold" if listed["count"] else "dim")
            output.lines(f"  {item['id']}  {output.one_line(item['text'])}" for item in listed["items"])
    output.lines(f"Notes: {finding['message']} {finding['remedy']}" for finding in reply["notes"])


def _fact(reply: JsonReply) -> None:
    output.say(f"{reply['id']} ({output.author_of(reply)}) is {reply['state']}: {reply['text']}")
    for entry in reply["history"]:
        was = f" (it said: {entry['old_text']})" if entry["old_text"] else ""
        successor = f" (now {entry['replaced_by']})" if entry["replaced_by"] else ""
        output.say(f"  {entry['time'][:10]}  {entry['action']}  {entry['reason']}{was}{successor}", "dim")
    for name, heading in _RESTATEMENTS.items():
        if reply[name]:
            output.say(heading, "bold")
        output.lines(f"  {item['id']}  {item['handling']}  {output.one_line(item['text'])}" for item in reply[name])
    for note in reply["still_noted"]:
        output.say(
            f"A note still says it, and is given until you edit it: {note['file']}:{note['line']}  {note['text']}"
        )


def _run(run: JsonReply) -> None:
    state = "undone" if run["undone"] else "done" if run["finished"] else "not finished"
    output.say(f"Run {run['id']} of {run['started'][:16].replace('T', ' ')}: {state}", "bold")
    output.say(f"Backup: {run['backup'] or 'none'}")
    if run["tiers"]:
        output.table(("Project", "Pruned", "Observations", "Refreshed", "Audit"), map(_tier_row, run["tiers"]))


def _tier_row(tier: JsonReply) -> list[object]:
    audit = ", ".join(f"{count} {name.replace('_', ' ')}" for name, count in tier["audit"].items())
    return [tier["project"] or "(global)", tier["pruned"], tier["observations"], tier["refreshed"], audit]
