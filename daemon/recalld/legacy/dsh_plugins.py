"""Read which plugins dsh loads, from its patch files and its profiles' manifests."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from recalld import edited_yaml, textfile
from recalld.legacy import folders
from recalld.paths import chosen_folder

PATCH = "cordis.patch.yml"
_MEMORY_PLUGIN = re.compile(r"dsh-(?:hindsight-memory|memory-beta|mnemon)")


def patch_files() -> list[Path]:
    folder = chosen_folder(*folders.DSH)
    return [folder / PATCH, *sorted(folder.glob(f"profiles/*/{PATCH}"))]


def manifests() -> dict[Path, str]:
    files = sorted(chosen_folder(*folders.DSH).glob("profiles/*/package.json"))
    return {file: textfile.load(file, str) for file in files}


def rows(patches: object) -> Iterator[tuple[edited_yaml.YamlPath, dict[str, Any]]]:
    """In order, the rows that are inserted and those that change an earlier row."""
    for number, patch in enumerate(patches if isinstance(patches, list) else []):
        if isinstance(patch, dict) and isinstance(inserted := patch.get("insert"), list):
            yield from (((number, "insert", at), row) for at, row in enumerate(inserted) if isinstance(row, dict))
        elif isinstance(patch, dict):
            yield (number,), patch


def memory_plugins() -> list[tuple[str, Path]]:
    """The other memory plugins that are switched on, each with the file that names it."""
    found = [(file, row) for file in patch_files() for _, row in rows(textfile.load(file, edited_yaml.parsed))]
    off = [row.get("id") for _, row in found if str(row.get("disabled")).lower() == "true"]
    names = [*((file, str(row.get("name"))) for file, row in found if row.get("id") not in off), *manifests().items()]
    return list(dict.fromkeys((plugin, file) for file, name in names for plugin in _MEMORY_PLUGIN.findall(name)))
