"""Take erased text out of a notes file, without changing the meaning of what stays."""

import re
from collections.abc import Callable
from dataclasses import replace
from itertools import groupby

from recalld.client.redaction import redact
from recalld.language import word_lists
from recalld.language.lists import BAN
from recalld.notes.editor import NotesEdit
from recalld.notes.format import NoteEntry, NotesFile, parse
from recalld.notes.hidden import unpaired_tags

_POINTS_ON = re.compile(word_lists.pattern("points_below"), re.IGNORECASE)


def without_holding(document: NotesFile, holds: Callable[[str], bool]) -> NotesEdit[list[str]]:
    """An entry goes with what it stands under: without its "Never" it would say the opposite. A table loses rows."""
    named = [one for one in document.entries if holds(one.note.wording) or holds(one.note.text)]
    if sentences := [one for one in named if _stands_by_itself(one)]:
        rest = without_holding(parse(document.without(sentences)), holds)
        return replace(rest, result=[*(one.note.masked.wording for one in sentences), *rest.result])
    whole = {one.line for one in named if not _has_row_holding(one, holds)}
    leads = tuple(f"{one.note.leads} > " for one in named if one.line in whole)
    entries = [
        one
        for one in document.entries
        if one.line in whole or holds(one.note.under) or f"{one.note.under} > ".startswith(leads)
    ]
    lines = document.without(entries).splitlines(keepends=True)
    gone = {line for line in lines if line.strip() and holds(line)}
    found = [*(entry.note.masked.wording for entry in entries), *sorted(redact(line.strip()) for line in gone)]
    left = [stays for line in lines if (stays := unpaired_tags(line) if line in gone else line)]
    prose = {line.strip() for line in parse("".join(left)).prose().splitlines()} - {""}
    kept = []
    for is_prose, group in groupby(left, lambda line: line.strip() in prose):
        paragraph = "".join(group)
        if is_prose and holds(paragraph):  # A phrase may be wrapped over lines.
            found.append(redact(paragraph.strip()))
            kept.append(unpaired_tags(paragraph))
        else:
            kept.append(paragraph)
    return NotesEdit("".join(kept), found)


def _has_row_holding(entry: NoteEntry, holds: Callable[[str], bool]) -> bool:
    rows = entry.note.text.splitlines()
    return not entry.bullet and all(row.startswith("|") for row in rows) and any(map(holds, rows[2:]))


def _stands_by_itself(entry: NoteEntry) -> bool:
    """A whole sentence, without which the list below it still says the same."""
    text = entry.note.text
    return (
        not entry.bullet and text.endswith((".", "。", "!", "！")) and not (BAN.search(text) or _POINTS_ON.search(text))
    )
