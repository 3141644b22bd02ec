"""List past sessions, and show one."""

import re
import shlex
from collections.abc import Sequence
from datetime import datetime
from typing import Annotated

import typer

from recalld.cli import output
from recalld.cli.groups import ShowsByName, app
from recalld.cli.options import InProject, JsonFlag, JsonReply, call
from recalld.cli.threads import show_threads

sessions = app.group(
    "sessions",
    "Past sessions, with their files and commands. With no command, list them. With a name, show that one.",
    runs_alone=True,
    cls=ShowsByName,
)

Everywhere = Annotated[bool, typer.Option("--all", help="Every project, instead of this folder's.")]
Limit = Annotated[int, typer.Option("--limit", "-n", min=1, help="How many sessions to show.")]
_LISTED = 20
_SESSIONS_A_PAGE = 200
_TURNS_A_PAGE = 100
# Two groups are kept, since the first of a time-ordered UUID stays the same for a minute.
_UUID_TAIL = re.compile(r"(?<=[0-9a-f]{8}-[0-9a-f]{4})(-[0-9a-f]{4}){2}-[0-9a-f]{12}$")
_HOW_TO_FILL = "`recalld setup` connects your coding agents, and `recalld backfill` reads your earlier sessions."


@sessions.callback()
@sessions.command("list")
def list_sessions(options: InProject, limit: Limit = _LISTED, everywhere: Everywhere = False) -> None:
    """Show the latest sessions, newest first."""
    if options.context.invoked_subcommand:
        return
    if everywhere and (options.project or options.cwd):
        raise typer.BadParameter("--all lists every project, so it does not go with --project or --cwd.")
    reply = _latest({} if everywhere else options.where, limit)
    output.exit_if_json(options.as_json, reply)
    if not (listed := reply["sessions"]):
        if not everywhere and _latest({}, 1)["sessions"]:
            output.say("No session of this project is stored. `recalld sessions --all` lists every project's.")
        else:
            output.say(f"No session is stored yet. {_HOW_TO_FILL}")
        return
    _show_list(listed, with_project=everywhere)
    earlier = " A higher --limit lists earlier ones." if reply["more"] else ""
    output.say(f"\n`recalld sessions NAME` shows one.{earlier}")


@sessions.command()
def show(
    name: Annotated[str, typer.Argument(metavar="NAME", help="As listed, in any project. Its start is enough.")],
    harness: Annotated[str | None, typer.Option(help="Needed only if two harnesses have that name.")] = None,
    full: Annotated[bool, typer.Option("--full", help="Show whole messages, with their ids.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Show a session as threads, with the files that it edited and the commands that it ran."""
    reply = _whole(name, harness)
    output.exit_if_json(as_json, reply)
    session = reply["session"]
    output.say(_title(session), "bold")
    output.say(output.one_line(f"{session['session']}, {_about(session, with_project=True)}"), "dim")
    show_threads(reply["threads"], session["branch"], full=full)
    if reply["subagents"]:
        output.say(f"\nSubagents ({len(reply['subagents'])})", "bold")
        _show_list(reply["subagents"], with_project=False)


def _latest(where: JsonReply, limit: int) -> JsonReply:
    listed: list[JsonReply] = []
    while True:
        page = call("sessions", where | {"limit": min(limit - len(listed), _SESSIONS_A_PAGE), "offset": len(listed)})
        listed += page["sessions"]
        if not page["more"] or len(listed) >= limit:
            return page | {"sessions": listed}


def _whole(name: str, harness: str | None) -> JsonReply:
    """Each page starts with the last turn of the one before, which tells whether that turn's thread goes on."""
    reply = call("sessions/show", {"session": name, "harness": harness, "limit": _TURNS_A_PAGE})
    same = {"session": reply["session"]["session"], "harness": reply["session"]["harness"], "limit": _TURNS_A_PAGE}
    threads = reply["threads"]
    while reply["more"]:
        reply = call("sessions/show", same | {"offset": sum(len(thread["turns"]) for thread in threads) - 1})
        for continued in reply["threads"][:1]:
            threads[-1]["turns"] += continued["turns"][1:]
        threads += reply["threads"][1:]
    return reply | {"threads": threads}


def _show_list(listed: Sequence[JsonReply], *, with_project: bool) -> None:
    for session, name in zip(listed, _short_names(listed), strict=True):
        output.say(f"{output.one_line(shlex.quote(name))}  {_title(session)}")
        output.say(f"  {_about(session, with_project=with_project)}", "dim")


def _short_names(listed: Sequence[JsonReply]) -> list[str]:
    whole = [session["session"] for session in listed]
    short = [_UUID_TAIL.sub("", name) for name in whole]
    return [start if short.count(start) == 1 else name for start, name in zip(short, whole, strict=True)]


def _title(session: JsonReply) -> str:
    return output.one_line(session["title"]) or "(no text is kept)"


def _about(session: JsonReply, *, with_project: bool) -> str:
    parts = (
        _period(datetime.fromisoformat(session["began"]), datetime.fromisoformat(session["ended"])),
        f"project {session['project']}" if with_project else None,
        session["harness"],
        session["branch"] and f"branch {session['branch']}",
        "1 turn" if session["turns"] == 1 else f"{session['turns']} turns",
    )
    return output.one_line(", ".join(filter(None, parts)))


def _period(began: datetime, ended: datetime) -> str:
    first, last = f"{began:%Y-%m-%d %H:%M}", f"{ended:%Y-%m-%d %H:%M}"
    if first == last:
        return first
    return f"{first} to {ended:%H:%M}" if began.date() == ended.date() else f"{first} to {last}"
