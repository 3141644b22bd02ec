"""Write config.example.yaml from the settings model: `python -m recalld.config.example`."""

import json
import textwrap
from collections.abc import Iterator

from recalld.config.section import Section
from recalld.config.settings import Settings

_HEAD = """\
# recalld's settings, each at its default. Copy what you want to change to config.yaml, which lives in
# $RECALLD_HOME if that is set, and else in ~/.config/recalld. A variable such as
# RECALLD_RETAIN__EVERY_N_TURNS=5 overrides the file. `recalld config` shows what is in force.
"""


def example() -> str:
    return "\n".join([_HEAD, *_lines(Settings(), "")]) + "\n"


def _lines(section: Section, indent: str) -> Iterator[str]:
    values = section.model_dump(mode="json")
    for name, field in type(section).model_fields.items():
        inner = getattr(section, name)
        if isinstance(inner, Section | dict) and not indent:
            yield ""
        comment = f"{indent}# "
        yield from textwrap.wrap(field.description or "", 120, initial_indent=comment, subsequent_indent=comment)
        if isinstance(inner, Section):
            yield f"{indent}{name}:"
            yield from _lines(inner, f"{indent}  ")
        else:
            yield f"{indent}{name}: {json.dumps(values[name], ensure_ascii=False)}"


if __name__ == "__main__":
    print(example(), end="")
