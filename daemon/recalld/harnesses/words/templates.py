"""Recognise the expansion of a command that the person wrote, where the harness sends it with no mark."""

from __future__ import annotations

import re

_PLACEHOLDER = r"\$\$|\$([1-9]|[A-Z][A-Z0-9_]*)"
_FRONT_MATTER = r"(?s)\A---[ \t]*\n(?:.*?\n)??---[ \t]*(?:\n|\Z)"
# With less fixed text than this, as in "Fix $1", a typed prompt would pass for an expansion.
_FIXED_BYTES = 24


class Template:
    """One command: runs of fixed text, with a placeholder between each two."""

    def __init__(self, name: str, content: str) -> None:
        self.name = name
        body = re.sub(_FRONT_MATTER, "", content, count=1).strip()
        found = [match for match in re.finditer(_PLACEHOLDER, body) if match[1]]
        self._keys = [match[1] for match in found]
        starts, ends = [0, *(match.end() for match in found)], [*(match.start() for match in found), len(body)]
        self._fixed = [body[start:end] for start, end in zip(starts, ends, strict=True)]
        # Arguments that were left out leave white space at an end of the text, which is trimmed.
        worded = [number for number, run in enumerate(self._fixed) if run.strip()] or [0]
        self._fixed[: worded[0] + 1] = [run.lstrip() for run in self._fixed[: worded[0] + 1]]
        self._fixed[worded[-1] :] = [run.rstrip() for run in self._fixed[worded[-1] :]]
        self.fixed_bytes = sum(len(run.strip().encode()) for run in self._fixed)

    def command(self, text: str) -> str | None:
        """What the person typed to get this text, if it is an expansion."""
        values = self._values(text) if self.fixed_bytes >= _FIXED_BYTES else None
        return None if values is None else " ".join([f"/{self.name}", *_arguments(values)])

    def _values(self, text: str) -> dict[str, str] | None:
        """By placeholder. Each run is looked for once, from where the last one ended, so the time is linear."""
        if not self._keys:
            return {} if text == self._fixed[0] else None
        first, *middle, last = self._fixed
        position, end = len(first), len(text) - len(last)
        if not (position <= end and text.startswith(first) and text.endswith(last)):
            return None
        gaps = []
        for run in middle:
            if (at := text.find(run, position, end)) < 0:
                return None
            gaps.append(text[position:at])
            position = at + len(run)
        values: dict[str, str] = {}
        for key, gap in zip(self._keys, [*gaps, text[position:end]], strict=True):
            # Codex fills in either the named placeholders or the others.
            if gap.strip() != f"${key}":
                values[key] = max(values.get(key, ""), gap.strip(), key=len)
        return values


def _arguments(values: dict[str, str]) -> list[str]:
    if values.get("ARGUMENTS"):
        values = {key: value for key, value in values.items() if not key.isdigit()}
    ordered = sorted(values, key=lambda key: key if key.isdigit() else "named")
    return [_argument(key, values[key]) for key in ordered if values[key]]


def _argument(key: str, value: str) -> str:
    if key == "ARGUMENTS":
        return value
    quoted = f'"{value}"' if len(value.split(maxsplit=1)) > 1 else value
    return quoted if key.isdigit() else f"{key}={quoted}"
