"""Say how many suggested rules wait, at the end of a command that may have found some."""

import shlex

from recalld.cli import output
from recalld.cli.options import JsonReply
from recalld.client import Client, ClientError

_LISTED = 10


def count() -> JsonReply | None:
    """None if the daemon does not answer, which takes nothing from the work that was done."""
    try:
        reply = Client(timeout=60).call("rules/counts", {})
    except ClientError:
        return None
    return {"total": reply["total"], "global": reply["everywhere"], "projects": reply["projects"]}


def show(counts: JsonReply | None) -> None:
    if not (counts and counts["total"]):
        return
    output.say(f"\n{counts['total']} suggested rule(s) wait for you to accept or dismiss them:", "bold")
    projects = list(counts["projects"].items())
    for label, waiting in projects[:_LISTED]:
        output.say(f"  {waiting} in {label}: recalld rules --project {shlex.quote(label)}")
    if rest := projects[_LISTED:]:
        output.say(f"  {sum(waiting for _, waiting in rest)} in {len(rest)} more project(s): recalld ui, under Rules")
    if counts["global"]:
        output.say(f"  {counts['global']} for every project: recalld rules")
