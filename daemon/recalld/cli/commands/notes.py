"""Read, change and import notes."""

import os
import shlex
import subprocess
from pathlib import Path
from typing import Annotated, Any

import typer

from recalld.cli import output
from recalld.cli.options import Cwd, JsonFlag, ProjectLabel, ScopeChoice, TierChoice, call, where
from recalld.errors import Invalid, SetupError
from recalld.paths import expanded

app = typer.Typer()
notes = typer.Typer()
app.add_typer(notes, name="notes")

Yes = Annotated[bool, typer.Option("--yes", "-y", "--confirm", help="Change the note even if a person wrote it.")]
OptionalKey = Annotated[str | None, typer.Argument()]
_WHOLE = 2**31


@notes.callback(invoke_without_command=True)
def overview(
    context: typer.Context,
    tier: TierChoice | None = None,
    project: ProjectLabel = None,
    cwd: Cwd = None,
    as_json: JsonFlag = False,
) -> None:
    """Notes that people can edit. With no command, list those that apply here."""
    if not context.invoked_subcommand:
        read(None, tier, project, cwd, as_json)
    elif tier or project or cwd or as_json:
        raise typer.BadParameter(f"Put options after `{context.invoked_subcommand}`.")


@notes.command()
def read(
    key: OptionalKey = None,
    tier: TierChoice | None = None,
    project: ProjectLabel = None,
    cwd: Cwd = None,
    as_json: JsonFlag = False,
) -> None:
    """Show the notes that apply here, or one of them."""
    reply = call("notes", {"action": "read", "key": key, "tier": tier, "max_chars": _WHOLE} | where(project, cwd))
    _report(reply, [_line(note) for note in reply["notes"]] or ["No notes."], as_json)


@notes.command()
def write(
    key: str,
    content: list[str],
    tier: TierChoice = TierChoice.PROJECT,
    yes: Yes = False,
    project: ProjectLabel = None,
    cwd: Cwd = None,
    as_json: JsonFlag = False,
) -> None:
    """Add a note, or replace the one with this key."""
    request = {"action": "write", "key": key, "content": " ".join(content), "tier": tier, "confirm": yes}
    reply = call("notes", request | {"author": "human"} | where(project, cwd))
    lines = [f"{reply['outcome'].capitalize()}: {_line(reply['notes'][0])}"]
    _report(reply, lines + [f"It was: {note['text']}" for note in reply.get("removed", [])], as_json)


@notes.command()
def forget(
    key: str,
    tier: TierChoice = TierChoice.PROJECT,
    yes: Yes = False,
    project: ProjectLabel = None,
    cwd: Cwd = None,
    as_json: JsonFlag = False,
) -> None:
    """Remove a note. The history keeps its text."""
    reply = call("notes", {"action": "forget", "key": key, "tier": tier, "confirm": yes} | where(project, cwd))
    _report(reply, [f"Removed: {_line(note)}" for note in reply["removed"]], as_json)


@notes.command()
def search(
    query: list[str],
    scope: ScopeChoice = ScopeChoice.PROJECT,
    limit: int = 10,
    project: ProjectLabel = None,
    cwd: Cwd = None,
    as_json: JsonFlag = False,
) -> None:
    """Search notes, best first."""
    reply = call("notes/search", {"query": " ".join(query), "scope": scope, "limit": limit} | where(project, cwd))
    lines = [
        f"{_line(note)}\n  {note['path']}:{note['line']}{' (by a synonym alone)' if note['by_synonym'] else ''}"
        for note in reply["notes"]
    ]
    _report(reply, lines or ["Nothing found."], as_json)


@notes.command()
def history(
    key: OptionalKey = None,
    tier: TierChoice = TierChoice.PROJECT,
    limit: int = 100,
    project: ProjectLabel = None,
    cwd: Cwd = None,
    as_json: JsonFlag = False,
) -> None:
    """Show text that was replaced or forgotten, the latest first."""
    reply = call("notes/history", {"key": key, "tier": tier, "limit": limit} | where(project, cwd))
    lines = [f"{past['time'][:10]}  {past['change']}  `{past['key']}` {past['text']}" for past in reply["versions"]]
    _report(reply, lines or ["No history."], as_json)


@notes.command()
def audit(
    tier: TierChoice = TierChoice.PROJECT, project: ProjectLabel = None, cwd: Cwd = None, as_json: JsonFlag = False
) -> None:
    """List repeated and old notes. It changes nothing."""
    reply = call("notes/audit", {"tier": tier} | where(project, cwd))
    lines = [f"{finding['message']} {finding['remedy']}" for finding in reply["findings"]]
    _report(reply, lines or ["Nothing to mend."], as_json)


@notes.command()
def path(
    tier: TierChoice = TierChoice.PROJECT, project: ProjectLabel = None, cwd: Cwd = None, as_json: JsonFlag = False
) -> None:
    """Print the path of the notes file."""
    reply = call("notes/file", {"tier": tier} | where(project, cwd))
    _report(reply, [reply["path"]], as_json)


@notes.command()
def edit(tier: TierChoice = TierChoice.PROJECT, project: ProjectLabel = None, cwd: Cwd = None) -> None:
    """Open the notes file in $VISUAL or $EDITOR. The edit counts from the next prompt."""
    place = {"tier": tier} | where(project, cwd)
    file = call("notes/file", place | {"create": True})["path"]
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi"
    try:
        subprocess.run([*shlex.split(editor), file], check=True)
    except (OSError, ValueError, subprocess.CalledProcessError) as error:
        raise SetupError(f"The editor `{editor}` failed ({error}). Set EDITOR, or open {file} yourself.") from None
    reply = call("notes", place | {"action": "read", "max_chars": _WHOLE})
    _report(reply, [f"{file} holds {sum(note['tier'] == tier for note in reply['notes'])} note(s)."], as_json=False)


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
    reply = call("notes/import", request | where(None, None), timeout=600)
    lines = []
    for done in reply["imported"]:
        lines.append(f"{done['file']}: {done['added']} note(s) added to {done['project'] or 'the global tier'}.")
        if keys := ", ".join(done["conflicts"]):
            lines.append(f"  These already had other text, so the imported text is in `recalld notes history`: {keys}")
    if reply["synonym_groups"]:
        lines.append(f"{reply['synonym_groups']} group(s) of synonyms added.")
    lines += [f"Not imported: {skipped['file']}\n  {skipped['reason']}" for skipped in reply["skipped"]]
    _report(reply, lines or ["Nothing new."], as_json)


def _line(note: dict[str, Any]) -> str:
    about = (note["tier"], note["author"], note["date"], f'under "{note["under"]}"' if "under" in note else None)
    return f"`{note['key']}` {note['text']}  [{', '.join(filter(None, about))}]"


def _report(reply: dict[str, Any], lines: list[str], as_json: bool) -> None:
    if as_json:
        output.as_json(reply)
        return
    for line in lines:
        output.say(line)
    for warning in reply.get("warnings", []):
        output.say(warning, "yellow")
