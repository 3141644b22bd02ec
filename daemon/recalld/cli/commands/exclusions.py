"""Keep things from being captured: the pause, and the ignore list."""

import os
import re
import time
from collections.abc import Container, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path

from recalld.cli import output
from recalld.cli.groups import app
from recalld.cli.options import JsonFlag
from recalld.client import exclusions, ignore_list, layout
from recalld.client.exclusions import Exclusions
from recalld.durable import replacing
from recalld.errors import Invalid, NotFound, SetupError
from recalld.paths import expanded

ignore = app.group("ignore", "Folders in which nothing is captured.")

_BYTE_ORDER_MARK = "\ufeff"


@app.command()
def pause(as_json: JsonFlag = False) -> None:
    """Capture nothing, in any project, until `recalld resume`. Recall goes on."""
    with _home() as home:
        if Exclusions(home).paused_since is None:
            (home / exclusions.PAUSED).touch(0o600)
    _report(as_json, "Capture is paused until `recalld resume`.", paused=True)


@app.command()
def resume(as_json: JsonFlag = False) -> None:
    """Capture again. What was said during the pause stays out, of a backfill too."""
    with _home() as home:
        if (since := Exclusions(home).paused_since) is not None:
            _edit(home / exclusions.PAST_PAUSES, add=f"{since} {time.time()}")
            (home / exclusions.PAUSED).unlink()
    _report(as_json, "Capture was not paused." if since is None else "Capture has resumed.", paused=False)


@ignore.command("list")
def list_ignored(as_json: JsonFlag = False) -> None:
    """Show the ignored folders, and the lines that are in doubt."""
    with _home() as home:
        listed = Exclusions(home)
        _report_list(as_json, "\n".join(_folders(listed)) or "No folder is ignored.", listed)


@ignore.command("add")
def add_ignored(folder: Path, as_json: JsonFlag = False) -> None:
    """Capture nothing in a folder or below it. What is already kept stays until you forget it."""
    path = _absolute(folder)
    if path != path.strip() or not path.isprintable():
        raise Invalid(f"{path!r} cannot be written on one line. Ignore the folder above it.")
    with _home() as home:
        if path not in _folders(Exclusions(home)):
            # Once the folder was gone, the end of such a name would be read as a comment.
            needs_quotes = re.search(r"\s[#;]|[,;]$", path) and '"' not in path
            _edit(home / exclusions.IGNORE, add=f'"{path}"' if needs_quotes else path)
        _report_list(as_json, f"Nothing is captured in {path}.", Exclusions(home))


@ignore.command("remove")
def remove_ignored(folder: Path, as_json: JsonFlag = False) -> None:
    """Capture in a folder again. A line can also be named as `ignore list` shows it."""
    path = _absolute(folder)
    with _home() as home:
        lines = Exclusions(home).lines
        named = [line for line in lines if path in (line.literal, line.folder) or folder == Path(line.text)]
        named += [line for line in lines if not line.has_wildcards and line.found() == [path]]
        if not named:
            raise NotFound(f"{path} is not on the list. `recalld ignore list` shows it.")
        _edit(home / exclusions.IGNORE, remove={line.number for line in named})
        listed = Exclusions(home)
        still = " Another line still covers it." if listed.ignores(path) else ""
        _report_list(as_json, f"{named[0].folder or named[0].text} is no longer on the list.{still}", listed)


@contextmanager
def _home() -> Iterator[Path]:
    try:
        layout.make_home(layout.home())
        yield Path(layout.home())
    except OSError as error:
        raise SetupError(f"{error.filename} cannot be used: {error.strerror}.") from None


def _absolute(folder: Path | str) -> str:
    return os.path.normpath(expanded(folder).absolute())


def _edit(file: Path, *, add: str | None = None, remove: Container[int] = ()) -> None:
    """The other lines keep their bytes, in whatever encoding they are. Lines are numbered from 1."""
    content = file.read_bytes() if file.exists() else b""
    encoding = ignore_list.encoding_of(content)
    try:
        text = content.decode(encoding, "surrogateescape")
        mark = _BYTE_ORDER_MARK * text.startswith(_BYTE_ORDER_MARK)
        lines = ignore_list.split(text.removeprefix(mark))
        kept = "".join(line for number, line in enumerate(lines, 1) if number not in remove)
        if add:
            ending = "\r\n" if "\r\n" in text else "\n"
            kept += ending * (kept[-1:] not in "\r\n") + add + ending
        edited = (mark + kept).encode(encoding, "surrogateescape")
    except UnicodeError:
        raise Invalid(f"{file} is partly UTF-16 and partly not. Save it as UTF-8. Nothing was changed.") from None
    with replacing(file) as stream:
        stream.write(edited)


def _folders(listed: Exclusions) -> list[str]:
    return [line.folder for line in listed.lines if line.folder]


def _report_list(as_json: bool, text: str, listed: Exclusions) -> None:
    from recalld.capture import ignore_faults

    found = ignore_faults.findings(listed)
    text = "\n".join([text, *(f"{finding.message} {finding.remedy}" for finding in found)])
    _report(as_json, text, folders=_folders(listed), findings=list(map(asdict, found)))


def _report(as_json: bool, text: str, **fields: object) -> None:
    output.exit_if_json(as_json, {"ok": True} | fields)
    output.say(text)
