"""Give memory the conversations that took place before it was connected."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime, time
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, Any

import typer

from recalld.cli import output, suggestions
from recalld.cli.groups import app
from recalld.cli.options import JsonFlag, call
from recalld.client import layout
from recalld.errors import Invalid
from recalld.harnesses import adapters

if TYPE_CHECKING:
    from recalld.harnesses.history.records import Damage, Turn


_BATCH_SECONDS = 600
_LISTED = 20
_LEFT_OUT = {
    "known": "already stored",
    "held": "in sessions that the server already holds",
    "aborted": "in turns that were cancelled before any work",
    "undone": "in turns that were undone",
    "running": "in turns that may still be running; a later run takes them",
    "excluded": "kept out by your settings or by RECALLD_ENABLED",
    "other_projects": "in other projects",
    "other_times": "outside the dates",
}


_WITH_HISTORY = {harness.name: harness.name for harness in adapters.all_harnesses() if harness.has_history}
HarnessName = StrEnum("HarnessName", _WITH_HISTORY)  # type: ignore[misc]  # Its members are known only at run time.


@dataclass
class _Run:
    since: datetime | None
    until: datetime | None
    request: dict[str, Any]
    damage: "Damage"
    harnesses: dict[str, dict[str, Any]] = field(default_factory=dict)
    messages: Counter[str] = field(default_factory=Counter)
    projects: Counter[str] = field(default_factory=Counter)

    def read(self, name: str) -> None:
        from recalld.harnesses.history.kept_out_sessions import KeptOutSessions
        from recalld.harnesses.history.reading import batches, sources_of, turns_of

        sources = sources_of(harness := adapters.named(name), self.damage)
        summary = self.harnesses[name] = {"home": str(harness.history_folder()), "sessions": len(sources), "new": 0}
        with output.progress() as progress:
            tracked = progress.track(sources, description=name)
            turns = (turn for source in tracked for turn in turns_of(source, self.damage))
            kept_out = KeptOutSessions(layout.home(), harness)
            wanted = (turn for turn in turns if self._is_wanted(turn, kept_out.hold(turn)))
            for reply in map(self.send, batches(name, wanted)):
                self.messages.update(reply["messages"])
                self.projects.update(reply["projects"])
                summary["new"] += reply["messages"].get("new", 0)

    def send(self, batch: list[dict[str, Any]]) -> dict[str, Any]:
        return call("backfill", self.request | {"turns": batch}, _BATCH_SECONDS)

    def report(self) -> dict[str, Any]:
        return {
            "ok": not self.damage.unreadable,
            "dry_run": self.request["dry_run"],
            "messages": {fate: self.messages[fate] for fate in ("new", "withdrawn", *_LEFT_OUT)},
            "harnesses": self.harnesses,
            "projects": dict(self.projects.most_common()),
            "damaged_lines": {str(file): count for file, count in self.damage.lines.items()},
            "unknown_lines": dict(self.damage.unknown.most_common()),
            "unreadable": {str(file): cause for file, cause in self.damage.unreadable.items()},
        }

    def _is_wanted(self, turn: "Turn", is_kept_out: bool) -> bool:
        began = turn.first.time
        if not (self.since or began) <= began <= (self.until or began):
            self.messages["other_times"] += len(turn.messages)
            return False
        self.messages["excluded"] += len(turn.messages) if is_kept_out else 0
        return not is_kept_out


@app.command()
def backfill(
    harnesses: Annotated[list[HarnessName] | None, typer.Argument(help="All of them, if none is named.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Count what would be stored, and store nothing.")] = False,
    since: Annotated[str | None, typer.Option(help="Only turns from this date or time on.")] = None,
    until: Annotated[str | None, typer.Option(help="Only turns up to this date or time, inclusive.")] = None,
    project: Annotated[str | None, typer.Option(help="Only the project with this label.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Remember the history that your harnesses already have. Running it again stores nothing twice."""
    from recalld.harnesses.history.records import Damage

    request = {"project": project, "dry_run": dry_run}
    run = _Run(_moment("--since", since, time.min), _moment("--until", until, time.max), request, Damage())
    if run.since and run.until and run.since > run.until:
        raise Invalid("--since is later than --until, so no turn could match.")
    with output.resumable():
        run.send([])  # Fails at once if the daemon is down.
        for name in dict.fromkeys(harnesses or HarnessName):
            run.read(str(name))
        run.send([])
        waiting = None if dry_run else suggestions.count()
    (output.as_json if as_json else _show)(run.report() | {"suggestions": waiting})
    if run.damage.unreadable:
        raise typer.Exit(1)


def _moment(option: str, text: str | None, time_of_day: time) -> datetime | None:
    if text is None:
        return None
    from recalld.memory.fields import moment_of

    try:
        return moment_of(text, time_of_day)
    except ValueError:
        raise Invalid(
            f"{option} takes a date such as 2026-03-01 or a time such as 2026-03-01T09:30, not {text!r}."
        ) from None


def _show(report: dict[str, Any]) -> None:
    rows = [(name, found["sessions"], found["new"], found["home"]) for name, found in report["harnesses"].items()]
    output.table(("Harness", "Sessions", "New messages", "Read from"), rows)
    if projects := list(report["projects"].items()):
        output.say("")
        rows_by_project = [(label or "(no folder)", new) for label, new in projects[:_LISTED]]
        if rest := projects[_LISTED:]:
            rows_by_project.append((f"({len(rest)} more)", sum(new for _, new in rest)))
        output.table(("Project", "New messages"), rows_by_project)
    messages = report["messages"]
    output.say(f"\n{'Would store' if report['dry_run'] else 'Stored'} {messages['new']} message(s).")
    if messages["withdrawn"]:
        did = "Would withdraw" if report["dry_run"] else "Withdrew"
        output.say(f"{did} {messages['withdrawn']} stored message(s) that you undid or did not type.")
    for fate, meaning in _LEFT_OUT.items():
        if messages[fate]:
            output.say(f"Left out {messages[fate]} {meaning}.")
    if damaged := report["damaged_lines"]:
        output.say(f"Skipped {sum(damaged.values())} damaged line(s) in {len(damaged)} file(s):", "yellow")
        output.lines(f"  {count} in {file}" for file, count in list(damaged.items())[:_LISTED])
    if unknown := report["unknown_lines"]:
        output.say(f"Passed over {sum(unknown.values())} line(s) of a kind that recalld does not know:", "yellow")
        output.lines(f"  {count} of {kind}" for kind, count in list(unknown.items())[:_LISTED])
    for file, cause in report["unreadable"].items():
        output.say(f"Could not read {file}: {cause}.", "red")
    suggestions.show(report["suggestions"])
