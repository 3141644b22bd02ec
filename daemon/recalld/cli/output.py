"""Print for people and for programs. Stored text is never markup, and cannot drive the terminal."""

import json
import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import typer
from rich.console import Console
from rich.progress import Progress
from rich.table import Table
from rich.text import Text

from recalld.client import ClientError, Refused
from recalld.errors import RecalldError
from recalld.memory.authors import label_of

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")  # The last two ranges reorder text.
_LABEL_COLUMNS = 10

console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)


def plain(value: object, style: str = "") -> Text:
    return Text(_CONTROL.sub("", str(value)), style)


def say(text: object, style: str = "") -> None:
    console.print(plain(text, style))


def lines(texts: Iterable[object], style: str = "") -> None:
    for text in texts:
        say(text, style)


def labelled(label: str, text: str, label_style: str = "", *, wrap: bool = True) -> None:
    """Every line of the text stays to the right of the label. What may be copied, such as a command, is not wrapped."""
    body = plain(text)
    room = max(console.width - _LABEL_COLUMNS, _LABEL_COLUMNS)
    rows = body.wrap(console, room) if wrap and console.is_terminal else body.split()
    margin = f"\n{' ' * _LABEL_COLUMNS}"
    console.print(Text.assemble((f"  {label}".ljust(_LABEL_COLUMNS), label_style), Text(margin).join(rows)))


def one_line(text: str) -> str:
    return " ".join(text.split())


def author_of(memory: Mapping[str, Any]) -> str:
    return label_of(memory["author"], memory["pasted"])


def as_json(data: object) -> None:
    print(_CONTROL.sub(lambda found: f"\\u{ord(found[0]):04x}", json.dumps(data, ensure_ascii=False)))


def exit_if_json(wanted: bool, data: object) -> None:
    if wanted:
        as_json(data)
        raise typer.Exit


def table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    grid = Table(box=None, pad_edge=False, show_header=any(headings))
    for heading in headings:
        grid.add_column(heading, overflow="fold", no_wrap=heading == "Id")  # An id must be copied whole.
    for row in rows:
        grid.add_row(*map(plain, row))
    console.print(grid, soft_wrap=False)


def progress() -> Progress:
    return Progress(
        console=Console(stderr=True), transient=True, redirect_stdout=False, disable=not sys.stderr.isatty()
    )


@contextmanager
def resumable() -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        print("Stopped. Run it again to carry on; nothing is stored twice.", file=sys.stderr)
        raise typer.Exit(130) from None


def failure(error: ClientError | RecalldError) -> None:
    print(f"recalld: {plain(error).plain}", file=sys.stderr)
    if "--json" in sys.argv:
        as_json(
            error.reply if isinstance(error, Refused) else {"ok": False, "error": error.code, "message": str(error)}
        )
