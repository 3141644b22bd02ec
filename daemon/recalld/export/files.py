"""Read an export's file, however an editor or a copy has left it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import IO

from recalld.capture.payload import read_json
from recalld.client import limits
from recalld.errors import Invalid, RecalldError, TooLarge, Unreadable
from recalld.export.lines import VERSION, End, ExportLine, Header, line_of

# A line must fit in a request, with room to spare.
LINE_BYTES = 15 * limits.MIB


@dataclass(frozen=True)
class Fault:
    """A line of an export that cannot be used, and why."""

    line: int
    cause: str

    def __str__(self) -> str:
        return f"Line {self.line}: {self.cause}"


def read(file: IO[bytes]) -> Iterator[ExportLine | Fault]:
    """Raises if the file is no export that this version can read. Any other fault is given in its place."""
    last: ExportLine | None = None
    number = 0
    for number, raw in enumerate(_raw_lines(file), 1):
        try:
            line = _parsed(raw)
        except RecalldError as error:
            if last is None:
                raise _not_an_export(Fault(number, str(error))) from None
            yield Fault(number, str(error))
            continue
        if isinstance(line, Header):
            if line.version > VERSION:
                message = f"The export has version {line.version}, and this recalld reads up to {VERSION}."
                raise Invalid(f"{message} Upgrade recalld.", code="newer_export")
            if last and not isinstance(last, End):
                yield Fault(number, "Another export begins before the last one has ended, so that one was cut short.")
        elif line and last is None:
            raise _not_an_export(Fault(number, "The header is missing."))
        if line:
            yield (last := line)
    if last is None:
        raise Invalid("The file is empty. `recalld export FILE` writes one that can be imported.", code="not_an_export")
    if not isinstance(last, End):
        yield Fault(number, 'The file stops here, without its last line {"kind":"end"}, so it was cut short.')


def _raw_lines(file: IO[bytes]) -> Iterator[bytes]:
    """Of a line that is too long, only enough to tell that it is."""
    next_part = partial(file.readline, LINE_BYTES + 1)
    for raw in iter(next_part, b""):
        rest = raw
        while rest and not rest.endswith(b"\n"):
            rest = next_part()
        yield raw


def _parsed(raw: bytes) -> ExportLine | None:
    if len(raw) > LINE_BYTES:
        raise TooLarge(f"It is longer than {LINE_BYTES // limits.MIB} MiB.")
    try:
        text = raw.decode("utf-8-sig").strip()
    except UnicodeDecodeError:
        raise Unreadable("It is not UTF-8 text.") from None
    try:
        return line_of(read_json(text.encode())) if text else None
    except Unreadable:
        raise Unreadable("It is not valid JSON.") from None


def _not_an_export(fault: Fault) -> Invalid:
    remedy = "Give a file from `recalld export`: uncompressed, in UTF-8, and with one JSON object on each line."
    return Invalid(f"This is not an export. {fault} {remedy}", code="not_an_export", line=fault.line)
