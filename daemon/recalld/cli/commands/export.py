"""Move everything out to a file, and in from one."""

import os
import shutil
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from pathlib import Path
from typing import IO, Annotated, Any

import typer

from recalld.cli import output
from recalld.cli.groups import app
from recalld.cli.options import JsonFlag, call
from recalld.client import limits
from recalld.durable import replacing
from recalld.errors import Invalid, SetupError
from recalld.paths import expanded

_BATCH_SECONDS = 3600
_BATCH_BYTES = limits.MIB // 4
_FAULTS_LISTED = 10
_OUTCOMES = {
    "new": "Imported {}.",
    "known": "Already here: {}.",
    "remade": "Left for this store to make by itself: {}.",
    "conflicting": "With other text here, which stays; the export's is in their history: {}.",
    "left_out": "Left out as forgotten or empty: {}.",
}


@app.command()
def export(
    file: Annotated[Path, typer.Argument(help="Where to write it, or - for standard output.")],
    as_json: JsonFlag = False,
) -> None:
    """Write all memories, models, pages and notes as JSON Lines."""
    kinds: Counter[str] = Counter()
    with _file_errors("written", file), _replacing(file) as target, output.progress() as progress:
        task = progress.add_task("Exporting", total=None)
        reply: dict[str, Any] = {}
        while not reply or reply["cursor"]:
            reply = call("export", {"cursor": reply.get("cursor")}, _BATCH_SECONDS)
            target.writelines(f"{line}\n".encode() for line in reply["lines"])
            kinds.update(line.split('"', 4)[3] for line in reply["lines"])
            progress.update(task, description=f"Exporting: {kinds.total():,} lines")
    del kinds["recalld-export"], kinds["end"]
    if str(file) != "-":
        output.exit_if_json(as_json, {"ok": True, "file": str(file), "lines": kinds})
        output.say(f"Wrote {file}. Lines: {_listed(kinds)}.")


@app.command("import")
def import_(
    file: Annotated[Path, typer.Argument(help="A file from `recalld export`, or - for standard input.")],
    skip_damaged: Annotated[bool, typer.Option("--skip-damaged", help="Import what can be read of it.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Add an export to this memory. Running it again stores nothing twice."""
    from recalld.export.files import Fault, read

    call("status")  # Fails at once if the daemon is down.
    with _file_errors("read", file), _rereadable(file) as source, output.progress() as progress:
        size = os.fstat(source.fileno()).st_size
        checked = read(progress.wrap_file(source, size, description="Checking"))  # type: ignore[arg-type]
        faults = [line for line in checked if isinstance(line, Fault)]
        if faults and not skip_damaged:
            raise _damaged(faults)
        source.seek(0)
        with output.resumable():
            report = _send(progress.wrap_file(source, size, description="Importing"))  # type: ignore[arg-type]
    report = {"ok": not report.get("read_only"), "damaged": [vars(fault) for fault in faults]} | report
    (output.as_json if as_json else _show)(report)
    if not report["ok"]:
        raise typer.Exit(1)


def _send(source: IO[bytes]) -> dict[str, Any]:
    counts: defaultdict[str, Counter[str]] = defaultdict(Counter, new=Counter())
    carried: dict[str, Any] = {}
    labels: dict[str, str] = {}
    for batch in _batches(source):
        reply = call("import", batch | {"carried": carried}, _BATCH_SECONDS)
        carried = {} if batch["last"] else reply["carried"]
        labels |= reply["carried"]["labels"]
        for outcome, found in reply["counts"].items():
            counts[outcome].update(found)
    return {**counts, "labels": labels}


def _batches(source: IO[bytes]) -> Iterator[dict[str, Any]]:
    """Files that were joined with cat are imported one after the other."""
    from recalld.export.files import Fault, read
    from recalld.export.lines import End, Header

    header: dict[str, Any] = {}
    lines: list[dict[str, Any]] = []
    began = 0
    for line in read(source):
        if isinstance(line, Fault | End):
            continue
        if header and (isinstance(line, Header) or source.tell() - began > _BATCH_BYTES):
            yield {"header": header, "lines": lines, "last": isinstance(line, Header)}
            lines, began = [], source.tell()
        if isinstance(line, Header):
            header = line.model_dump(mode="json")
        else:
            lines.append(line.model_dump(mode="json", exclude_unset=True))
    yield {"header": header, "lines": lines, "last": True}


def _damaged(faults: Sequence[object]) -> Invalid:
    listed = [*map(str, faults[:_FAULTS_LISTED])]
    if more := len(faults) - len(listed):
        listed.append(f"{more:,} more lines are damaged.")
    remedy = "Nothing was imported. Copy or export the file again, or add --skip-damaged to import the rest."
    return Invalid("\n".join(["The export is damaged.", *listed, remedy]), code="damaged_export")


def _show(report: dict[str, Any]) -> None:
    for outcome, wording in _OUTCOMES.items():
        if report.get(outcome) or outcome == "new":
            output.say(wording.format(_listed(report[outcome])))
    output.lines(f"The project {old!r} is {new!r} here." for old, new in report["labels"].items())
    for label, lines in report.get("read_only", {}).items():
        output.say(f"Left out {lines:,} line(s) of {label!r}, whose settings allow no writes.", "red")
    if damaged := report["damaged"]:
        numbers = ", ".join(str(fault["line"]) for fault in damaged[:_FAULTS_LISTED])
        output.say(f"Skipped damage in {len(damaged):,} place(s), from line {numbers}.", "yellow")


def _listed(counts: dict[str, int]) -> str:
    return ", ".join(f"{what} {count:,}" for what, count in counts.items()) or "nothing"


@contextmanager
def _file_errors(verb: str, file: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise SetupError(f"{file} cannot be {verb}: {error.strerror}.", code="file_error") from None


def _replacing(file: Path) -> AbstractContextManager[IO[bytes]]:
    """A regular file appears whole or not at all, and only its owner can read it."""
    if str(file) == "-":
        return nullcontext(sys.stdout.buffer)
    file = expanded(file)
    return file.open("wb") if file.exists() and not file.is_file() else replacing(file)


@contextmanager
def _rereadable(file: Path) -> Iterator[IO[bytes]]:
    """It is checked before any of it is stored, so what comes through a pipe is kept meanwhile."""
    with ExitStack() as closing:
        source: IO[bytes] = sys.stdin.buffer if str(file) == "-" else closing.enter_context(expanded(file).open("rb"))
        if not source.seekable():
            piped, source = source, closing.enter_context(tempfile.TemporaryFile())
            shutil.copyfileobj(piped, source)
            source.seek(0)
        yield source
