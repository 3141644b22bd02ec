"""The names that a file introduces, so that a question about one leads to where it comes from."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

from recalld.kb.file_kinds import FileKind, is_prose
from recalld.kb.outline import FileBlock
from recalld.kb.parsing import Definition, has_grammar
from recalld.language.identifiers import NAME, is_code_shaped, name_key
from recalld.ranking.workspace import NameRole

_KEY = re.compile(rf"[ \t]*+(?:export |- )?[\"']?({NAME})[\"']?[ \t]*+[:=](?!//)")
_QUOTED = re.compile(r"[\"'`](?:--)?([A-Za-z][\w.-]{2,60})(?:[\"'`]| [\[<A-Z])")
# A line that opens with a term, as those of a reference do: a directive, an item, a table's row or an option.
_ENTRY = re.compile(
    rf"[ \t]*+(?:\.\. [\w:]++:: ++(?:[^(\n]{{0,80}}[ *](?=\w++\())?"
    rf"|(?:[-*+|] ++)?(?:\*\*`*+|`++|<code>)|(?:-\w, )?(?=--))({NAME})"
)
_TITLE_WORDS = re.compile(rf"(`?)({NAME})")
_SHORT_TITLE_WORDS = 2


class Name(NamedTuple):
    """A name in a file. Its line is counted from 0."""

    line: int
    role: NameRole
    name: str


def names_in(
    path: str, kind: FileKind, lines: Sequence[str], blocks: Sequence[FileBlock], definitions: Sequence[Definition]
) -> Iterator[Name]:
    file = PurePosixPath(path)
    yield from (Name(0, "file", name) for name in (file.name, file.stem))
    yield from (Name(one.line, "value" if one.is_value else "definition", one.name) for one in definitions if one.name)
    if kind == "guide":
        yield from _entries(lines, blocks)
    elif kind in ("source", "other") and not is_prose(path):
        has_keys = not has_grammar(path)
        for at, line in enumerate(lines):
            yield from (Name(at, "quoted", name) for name in _QUOTED.findall(line))
            if has_keys and (key := _KEY.match(line)):
                yield Name(at, "value", key[1])


def spelled(names: Iterable[Name]) -> str:
    """As a passage keeps them: `role=name`, with spaces between."""
    return " ".join(dict.fromkeys(f"{one.role}={one.name.replace(' ', '_')}" for one in names))


def name_terms(names: str) -> list[str]:
    """The index terms for what `spelled` gave. No term of a text has an equals sign."""
    return [f"{role}={name_key(name)}" for role, _, name in (one.partition("=") for one in names.split())]


def _entries(lines: Sequence[str], blocks: Sequence[FileBlock]) -> Iterator[Name]:
    for block in blocks:
        if block.heading:
            words = _TITLE_WORDS.findall(block.trail[-1])
            short = len(words) <= _SHORT_TITLE_WORDS
            yield from (
                Name(block.start, "entry", word) for tick, word in words if short or tick or is_code_shaped(word)
            )
        elif not block.code:
            for at in range(block.start, block.stop):
                if entry := _ENTRY.match(lines[at]):
                    yield from (Name(at, "entry", name) for name in (entry[1], entry[1].rpartition(".")[2]))
