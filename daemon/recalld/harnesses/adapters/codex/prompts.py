"""Recognise a custom prompt. Codex sends its expansion with no mark, so only the person's own files can tell."""

# Importing pathlib would slow every hook.
# ruff: noqa: PTH118, PTH123
from __future__ import annotations

import contextlib
import os

from recalld.harnesses.words.templates import Template

_FILE_CHARS = 1_000_000


class CustomPrompts:
    """The templates in the `prompts` folder of a Codex home."""

    def __init__(self, home: str) -> None:
        self._templates: list[Template] = []
        with contextlib.suppress(OSError), os.scandir(os.path.join(home, "prompts")) as entries:
            for entry in entries:
                with contextlib.suppress(OSError, ValueError):
                    if entry.name.lower().endswith(".md") and entry.is_file():
                        with open(entry, encoding="utf-8") as stream:
                            self._templates.append(Template(f"prompts:{entry.name[:-3]}", stream.read(_FILE_CHARS)))
        self._templates.sort(key=lambda template: (-template.fixed_bytes, template.name))

    def command(self, text: str) -> str | None:
        """What the person typed to get this text, if it is an expansion."""
        text = text.replace("\r\n", "\n").strip()
        return next(filter(None, (template.command(text) for template in self._templates)), None)
