"""DeepSeek Harness: one plugin row, in the patch file that every profile loads."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from recalld import harnesses
from recalld.client import places
from recalld.harnesses.install import yaml_text
from recalld.harnesses.install.edits import FileEdit, reading, text_of
from recalld.harnesses.install.target import HarnessTarget, program
from recalld.health import Finding

_ID = "recalld"
_PATCH = "cordis.patch.yml"
_PLUGIN = Path(harnesses.__file__).parent / "dsh" / "plugin.mjs"
_RIVAL = re.compile(r"dsh-(?:hindsight-memory|memory-beta|mnemon)")


class Dsh(HarnessTarget):
    name = program = "dsh"
    folder_variable = "DSH_HOME"
    default_folder = "~/.dsh"
    afterwards = "Restart dsh, and every profile has memory."

    def edits(self) -> list[FileEdit]:
        return [FileEdit(self.folder / _PATCH, _add, _remove)]

    def concerns(self) -> list[Finding]:
        files = [self.folder / _PATCH, *sorted(self.folder.glob(f"profiles/*/{_PATCH}"))]
        rows = {file: _rows_in(file) for file in files}
        off = {row.get("id") for some in rows.values() for row in some if str(row.get("disabled")).lower() == "true"}
        named = {file: [row.get("name") for row in some if row.get("id") not in off] for file, some in rows.items()}
        for manifest in sorted(self.folder.glob("profiles/*/package.json")):
            with reading(manifest):
                named[manifest] = [text_of(manifest)]
        remedy = "Remove or disable it, or prompts get two blocks of memory."
        return [
            Finding("rival_plugin", f"{rival} ({file}) would inject memories as well.", remedy, problem=False)
            for file, names in named.items()
            for rival in sorted(set(_RIVAL.findall(str(names))))
        ]


def _rows(text: str) -> Iterator[tuple[yaml_text.YamlPath, dict[str, Any]]]:
    """Rows that are inserted, and those that change an earlier row."""
    patches = yaml_text.parsed(text) or []
    if not isinstance(patches, list):
        raise ValueError("it should hold a list of patches")
    for number, patch in enumerate(patches):
        if isinstance(patch, dict) and isinstance(rows := patch.get("insert"), list):
            yield from (((number, "insert", place), row) for place, row in enumerate(rows) if isinstance(row, dict))
        elif isinstance(patch, dict):
            yield (number,), patch


def _rows_in(file: Path) -> list[dict[str, Any]]:
    with reading(file):
        return [row for _, row in _rows(text_of(file))]


def _inserted(text: str) -> list[yaml_text.YamlPath]:
    return [keys for keys, row in _rows(text) if row.get("id") == _ID and "insert" in keys]


def _add(text: str) -> str:
    config = {"home": places.home(), "executable": program("recalld")}
    if not _inserted(text):
        row = {"id": _ID, "name": str(_PLUGIN), "config": config}
        text = yaml_text.put(text, [len(yaml_text.parsed(text) or [])], {"insert": [row]})
    for keys, row in list(_rows(text)):
        if row.get("id") == _ID and "insert" in keys:
            text = yaml_text.put(text, [*keys, "name"], str(_PLUGIN))
        # A later row's config replaces the first one's whole, so it needs the paths too.
        if row.get("id") == _ID and ("insert" in keys or "config" in row):
            for key, value in config.items():
                text = yaml_text.put(text, [*keys, "config", key], value)
    return text


def _remove(text: str) -> str:
    for keys in reversed(_inserted(text)):
        text = yaml_text.remove(text, keys)
    return text


TARGET = Dsh()
