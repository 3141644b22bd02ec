"""Read, change and import notes."""

import os
import shlex
import subprocess
from pathlib import Path
from typing import Annotated, Any

import typer

from recalld.cli import output
from recalld.cli.groups import app
from recalld.cli.options import Cwd, InProject, InTier, JsonFlag, ProjectLabel, ScopeChoice, TierChoice, ask, where
from recalld.errors import Invalid, SetupError
from recalld.paths import expanded

notes = app.group("notes", "Notes that people can edit. With no command, list those that apply here.", runs_alone=True)

Yes = Annotated[bool, typer.Option("--yes", "-y", "--confirm", help="Change the note even if a person wrote it.")]
OptionalKey = Annotated[str | None, typer.Argument()]
_WHOLE = 2**31


@notes.callback()
def overview(options: InProject, tier: TierChoice | None = None) -> None:
    if not (command := options.context.invoked_subcommand):
        read(options, None, tier)
    elif tier or options.project or options.cwd or options.as_json:
        raise typer.BadParameter(f"Put options after `{command}`.")


@notes.command()
def read(options: InProject, key: OptionalKey = None, tier: TierChoice | None = None) -> None:
    """Show the notes that apply here, or one of them."""
    reply = options.ask("notes", action="read", key=key, tier=tier, max_chars=_WHOLE)
    _report(reply, [_line(note) for note in reply["notes"]] or ["No notes."])


@notes.command()
def write(options: InTier, key: str, content: list[str], yes: Yes = False) -> None:
    """Add a note, or replace the one with this key."""
    reply = options.ask("notes", action="write", key=key, content=" ".join(content), confirm=yes, author="human")
    lines = [f"{reply['outcome'].capitalize()}: {_line(reply['notes'][0])}"]
    _report(reply, lines + [f"It was: {note['text']}" for note in reply.get("removed", [])])


@notes.command()
def forget(options: InTier, key: str, yes: Yes = False) -> None:
    """Remove a note. The history keeps its text."""
    reply = options.ask("notes", action="forget", key=key, confirm=yes)
    _report(reply, [f"Removed: {_line(note)}" for note in reply["removed"]])


@notes.command()
def search(options: InProject, query: list[str], scope: ScopeChoice = "project", limit: int = 10) -> None:
    """Search notes, best first."""
    reply = options.ask("notes/search", query=" ".join(query), scope=scope, limit=limit)
    lines = [
        f"{_line(note)}\n  {note['path']}:{note['line']}{' (by a synonym alone)' if note['by_synonym'] else ''}"
        for note in reply["notes"]
    ]
    _report(reply, lines or ["Nothing found."])


@notes.command()
def history(options: InTier, key: OptionalKey = None, limit: int = 100) -> None:
    """Show text that was replaced or forgotten, the latest first."""
    reply = options.ask("notes/history", key=key, limit=limit)
    lines = [f"{past['time'][:10]}  {past['change']}  `{past['key']}` {past['text']}" for past in reply["versions"]]
    _report(reply, lines or ["No history."])


@notes.command()
def audit(options: InTier) -> None:
    """List repeated and old notes. It changes nothing."""
    reply = options.ask("notes/audit")
    lines = [f"{finding['message']} {finding['remedy']}" for finding in reply["findings"]]
    _report(reply, lines or ["Nothing to mend."])


@notes.command()
def path(options: InTier) -> None:
    """Print the path of the notes file."""
    output.say(options.ask("notes/file")["path"])


@notes.command()
def edit(tier: TierChoice = "project", project: ProjectLabel = None, cwd: Cwd = None) -> None:
    """Open the notes file in $VISUAL or $EDITOR. The edit counts from the next prompt."""
    target = {"tier": tier} | where(project, cwd)
    file = ask("notes/file", target | {"create": True}, as_json=False)["path"]
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi"
    try:
        subprocess.run([*shlex.split(editor), file], check=True)
    except (OSError, ValueError, subprocess.CalledProcessError) as error:
        raise SetupError(f"The editor `{editor}` failed ({error}). Set EDITOR, or open {file} yourself.") from None
    reply = ask("notes", target | {"action": "read", "max_chars": _WHOLE}, as_json=False)
    _report(reply, [f"{file} holds {sum(note['tier'] == tier for note in reply['notes'])} note(s)."])


@notes.command("import")
def import_notes(
    folder: Annotated[Path | None, typer.Option("--from", help="The plugin's folder, if not $DSH_HOME/memory.")] = None,
    place: Annotated[list[str] | None, typer.Option(metavar="FILE=LABEL", help="Say whose a file is.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Bring in the notes and synonyms of dsh-memory-beta. Its files are left as they are."""
    from recalld.legacy.dsh_notes import usual_folder

    pairs = [pair.partition("=") for pair in place or []]
    if not all(file and label for file, _, label in pairs):
        raise Invalid("--place takes FILE=LABEL, such as shop--1a2b3c4d.longterm.md=shop.")
    source = expanded(folder or usual_folder()).absolute()
    request = {"folder": str(source), "places": {Path(file).name: label for file, _, label in pairs}}
    reply = ask("notes/import", request | where(None, None), as_json, timeout=600)
    lines = []
    for done in reply["imported"]:
        lines.append(f"{done['file']}: {done['added']} note(s) added to {done['project'] or 'the global tier'}.")
        if keys := ", ".join(done["conflicts"]):
            lines.append(f"  These already had other text, so the imported text is in `recalld notes history`: {keys}")
    if reply["synonym_groups"]:
        lines.append(f"{reply['synonym_groups']} group(s) of synonyms added.")
    lines += [f"Not imported: {skipped['file']}\n  {skipped['reason']}" for skipped in reply["skipped"]]
    _report(reply, lines or ["Nothing new."])


def _line(note: dict[str, Any]) -> str:
    about = (note["tier"], note["author"], note["date"], f'under "{note["under"]}"' if "under" in note else None)
    return f"`{note['key']}` {note['text']}  [{', '.join(filter(None, about))}]"


def _report(reply: dict[str, Any], lines: list[str]) -> None:
    output.lines(lines)
    output.lines(reply.get("warnings", []), "yellow")
