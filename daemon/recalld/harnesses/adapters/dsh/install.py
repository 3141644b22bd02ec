"""DeepSeek Harness: one plugin row, in the patch file that every profile loads."""

from pathlib import Path

from recalld import edited_yaml, harnesses, yaml_edits
from recalld.client import layout
from recalld.harnesses.install.edits import FileEdit
from recalld.harnesses.install.target import HarnessTarget, program
from recalld.health import Finding
from recalld.legacy.dsh_plugins import PATCH, memory_plugins, rows

_ID = "recalld"
_PLUGIN = Path(harnesses.__file__).parent / "dsh" / "plugin.mjs"


class DshInstaller(HarnessTarget):
    """The installer for dsh."""

    afterwards = "Restart dsh, and every profile has memory."

    def edits(self, *, installing: bool = False) -> list[FileEdit]:
        return [FileEdit(self.folder / PATCH, _add, _remove)]

    def concerns(self) -> list[Finding]:
        remedy = "Remove or disable it, or prompts get two blocks of memory."
        return [
            Finding("rival_plugin", f"{rival} ({file}) would inject memories as well.", remedy, problem=False)
            for rival, file in memory_plugins()
        ]


def _inserted(text: str) -> list[edited_yaml.YamlPath]:
    if not isinstance(patches := edited_yaml.parsed(text) or [], list):
        raise ValueError("it should hold a list of patches")
    return [keys for keys, row in rows(patches) if row.get("id") == _ID and "insert" in keys]


def _add(text: str) -> str:
    config = {"home": layout.home(), "executable": program("recalld")}
    if not _inserted(text):
        row = {"id": _ID, "name": str(_PLUGIN), "config": config}
        text = yaml_edits.put(text, [len(edited_yaml.parsed(text) or [])], {"insert": [row]})
    for keys, row in rows(edited_yaml.parsed(text)):
        if row.get("id") == _ID and "insert" in keys:
            text = yaml_edits.put(text, [*keys, "name"], str(_PLUGIN))
        # A later row's config replaces the first one's whole, so it needs the paths too.
        if row.get("id") == _ID and ("insert" in keys or "config" in row):
            for key, value in config.items():
                text = yaml_edits.put(text, [*keys, "config", key], value)
    return text


def _remove(text: str) -> str:
    for keys in reversed(_inserted(text)):
        text = yaml_edits.remove(text, keys)
    return text
