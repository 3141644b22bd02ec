"""List the rules that stand or are suggested, and decide about them."""

import shlex
from collections.abc import Sequence
from typing import Annotated

import typer

from recalld.cli import output
from recalld.cli.free_text import FreeTextCommand
from recalld.cli.groups import app
from recalld.cli.options import InProject, JsonFlag, JsonReply, TierChoice, call
from recalld.errors import Invalid
from recalld.memory.authors import label_of

rules = app.group("rules", "What every session is told to follow. With no command, list the rules.", runs_alone=True)

Everything = Annotated[bool, typer.Option("--all", help="Also show every suggestion, and what was dismissed.")]
Ids = Annotated[list[str], typer.Argument(metavar="ID", help="As listed. A unique start of an id is enough.")]
Words = Annotated[list[str], typer.Argument(metavar="TEXT", help="The rule. After `--`, every word is text.")]
_SUGGESTIONS_SHOWN = 10
_MATCHES_NAMED = 5
_PLACES = {"project": "this project", "global": "every project"}


@rules.callback()
def overview(options: InProject, everything: Everything = False) -> None:
    if not (command := options.context.invoked_subcommand):
        list_rules(options, everything)
    elif everything or options.project or options.cwd or options.as_json:
        raise typer.BadParameter(f"Put options after `{command}`.")


@rules.command("list")
def list_rules(options: InProject, everything: Everything = False) -> None:
    """Show what stands and what is suggested, best first."""
    listed = options.ask("rules", action="list")["rules"]
    standing, suggested, dismissed = (
        [rule for rule in listed if rule["state"] == state] for state in ("standing", "suggested", "dismissed")
    )
    shown = suggested if everything else suggested[:_SUGGESTIONS_SHOWN]
    _section("Standing", standing, len(standing))
    if not standing:
        output.say('No rule stands here. State one to your agent ("From now on, ..."), or add it.\n')
    _section("Suggested", shown, len(suggested))
    _section("Dismissed or ended", dismissed if everything else [], len(dismissed))
    hidden = {"more suggestion(s)": len(suggested) - len(shown), "dismissed or ended": len(dismissed)}
    if not everything and (more := " and ".join(f"{count} {what}" for what, count in hidden.items() if count)):
        output.say(f"`{_command(options, '--all')}` also shows {more}.")
    if suggested:
        accepting, dismissing = _command(options, "accept", "ID"), _command(options, "dismiss", "ID")
        output.say(f"No session is given a suggestion until you accept it: `{accepting}`, or `{dismissing}`.")
    else:
        output.say(f"No suggestion waits. `{_command(options, 'add', 'TEXT')}` adds a rule.")


@rules.command(cls=FreeTextCommand)
def add(options: InProject, words: Words, tier: TierChoice = "project") -> None:
    """Add a rule. It stands from the next prompt."""
    reply = options.ask("rules", action="add", text=" ".join(words), tier=tier)
    _report("Added", _with_id(reply["rules"], reply["id"]) or {"id": reply["id"], "text": " ".join(words)})


@rules.command()
def accept(
    options: InProject,
    ids: Ids,
    text: Annotated[str | None, typer.Option(help="Accept one rule with this wording, in quotes.")] = None,
    tier: Annotated[TierChoice | None, typer.Option(help="Where it is to hold, if not where it is listed.")] = None,
) -> None:
    """Have suggestions stand, or bring back rules that were dismissed or ended."""
    if text is not None and len(ids) > 1:
        raise Invalid("--text goes with one id, and its words need quotes. Nothing was changed.")
    _decide(options, ids, "Accepted", action="accept", text=text, tier=tier)


@rules.command(cls=FreeTextCommand)
def edit(options: InProject, rule: Annotated[str, typer.Argument(metavar="ID")], words: Words) -> None:
    """Reword a rule. If it did not stand, it does now."""
    _decide(options, [rule], "Edited", action="accept", text=" ".join(words))


@rules.command()
def dismiss(options: InProject, ids: Ids) -> None:
    """Stop rules from standing or being suggested. A note is forgotten."""
    _decide(options, ids, "Dismissed", action="dismiss")


@rules.command()
def move(
    options: InProject,
    ids: Ids,
    tier: Annotated[TierChoice | None, typer.Option(help="By default, the one that it is not in.")] = None,
) -> None:
    """Have rules hold in every project, or in this one alone."""
    _decide(options, ids, "Moved", action="move", tier=tier)


@rules.command("import")
def import_rules(
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show what would be suggested, and store nothing.")
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Suggest what Claude Code's own memory files say, in every project. The files are left as they are."""
    from recalld.cli import memory_import

    output.exit_if_json(as_json, report := memory_import.run(dry_run=dry_run))
    memory_import.show(report)


def _decide(options: InProject, typed: Sequence[str], done: str, **request: str | None) -> None:
    listed = call("rules", options.where | {"action": "list"})["rules"]
    chosen = {id_: _with_id(listed, id_) for id_ in (_whole_id(listed, start) for start in typed)}
    # Only the daemon knows the earlier ids of a repeated rule. They go first, so that a mistyped one changes nothing.
    for id_, before in sorted(chosen.items(), key=lambda pair: pair[1] is not None):
        reply = call("rules", options.where | request | {"id": id_})
        if not options.as_json:
            _report_decision(done, before or _with_id(listed, reply["id"]), reply, request)
    output.exit_if_json(options.as_json, reply | {"ids": list(chosen)})


def _whole_id(listed: Sequence[JsonReply], start: str) -> str:
    matches: list[str] = [rule["id"] for rule in listed if start and rule["id"].startswith(start)]
    if start in matches or not matches:
        return start
    if len(matches) > 1:
        named = ", ".join(matches[:_MATCHES_NAMED]) + (", ..." if matches[_MATCHES_NAMED:] else "")
        message = f"{len(matches)} ids start with {start!r}: {named}. Give more of it. Nothing was changed."
        raise Invalid(message, code="ambiguous_id")
    return matches[0]


def _with_id(listed: Sequence[JsonReply], id_: str) -> JsonReply | None:
    return next((rule for rule in listed if rule["id"] == id_), None)


def _report_decision(done: str, before: JsonReply | None, reply: JsonReply, request: JsonReply) -> None:
    after = _with_id(reply["rules"], reply["id"])
    if request["action"] == "dismiss" and before:
        output.say(f"{done}: {_headline(before)}")
        if before["note"] and not after:
            output.say(f"It was a note. `recalld notes history --tier {before['tier']}` keeps its text.")
        return
    if before and before["note"] and not after:  # A note's id names its tier, so a move changes it.
        after = next((rule for rule in reply["rules"] if rule["note"] == before["note"]), None)
    _report(done, after or before or {"id": reply["id"], "text": ""})
    if before and after and before["text"] != after["text"]:
        output.say(f"It was: {output.one_line(before['text'])}")


def _report(done: str, rule: JsonReply) -> None:
    output.say(f"{done}: {_headline(rule)}")
    if rule.get("state") in ("standing", "suggested"):
        state = "stands in" if rule["state"] == "standing" else "is suggested for"
        output.say(f"  It {state} {_PLACES[rule['tier']]}.", "dim")


def _section(title: str, shown: Sequence[JsonReply], total: int) -> None:
    if not shown:
        return
    output.say(f"{title} ({total})" if len(shown) == total else f"{title} (the best {len(shown)} of {total})", "bold")
    for rule in shown:
        output.say(_headline(rule))
        output.say(f"  {_about(rule)}", "dim")
        if later := rule["ended_by"]:
            said = ", ".join(filter(None, (later["time"][:10], _session(later))))
            output.say("  " + output.one_line(f'ended by "{later["text"]}" ({said})'), "yellow")
    output.say("")


def _headline(rule: JsonReply) -> str:
    under = f' (under "{rule["under"]}")' if rule.get("under") else ""
    return f"{shlex.quote(rule['id'])}  {output.one_line(rule['text'] + under)}"


def _about(rule: JsonReply) -> str:
    parts = (
        rule["tier"],
        rule["date"],
        label_of(rule["author"], pasted=False),
        f"from {rule['file']}" if rule.get("file") else _session(rule),
        rule["sessions"] > 1 and f"said in {rule['sessions']} sessions",
        rule["note"] and f"note `{rule['note']}`",
    )
    return output.one_line(", ".join(filter(None, parts)))


def _session(said: JsonReply) -> str | None:
    return f"session {session}" if (session := said["source"]["session"]) else None


def _command(options: InProject, *words: str) -> str:
    """As it can be typed, for the same project."""
    place = ["--project", options.project] if options.project else ["--cwd", str(options.cwd)] if options.cwd else []
    return shlex.join(["recalld", "rules", *words, *place])
