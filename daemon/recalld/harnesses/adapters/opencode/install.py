"""OpenCode: one file in its plugins folder, which loads the plugin from this installation."""

import json
import os
from pathlib import Path

from recalld.client import layout
from recalld.harnesses.adapters.opencode.database import FILE_VARIABLE
from recalld.harnesses.install.edits import FileEdit, own_file
from recalld.harnesses.install.target import HarnessTarget, home_variables, program
from recalld.health import Finding

# OpenCode reports a plugin that fails to load in its log, and goes on without it.
_LOADER = """\
// Written by `recalld install opencode`.

const PLUGIN = {plugin};
const HOOK = {hook};
const SERVER = {server};

export const Recalld = async (input) => (await import(PLUGIN)).hooks(input, {{ hook: HOOK, server: SERVER }});
"""


class OpenCodeInstaller(HarnessTarget):
    """The installer for OpenCode."""

    afterwards = "Restart OpenCode."

    def edits(self, *, installing: bool = False) -> list[FileEdit]:
        return [own_file(self.folder / "plugins" / "recalld.js", self._loader)]

    def concerns(self) -> list[Finding]:
        found = []
        if os.environ.get("OPENCODE_PURE", "").lower() in ("1", "true"):
            found.append(Finding("hooks_off", "OpenCode loads no plugins.", "Unset OPENCODE_PURE."))
        if os.environ.get(FILE_VARIABLE) == ":memory:":
            message = "OpenCode keeps no database, so recalld cannot follow its sessions."
            found.append(Finding("no_history", message, f"Unset {FILE_VARIABLE}."))
        return found

    def _loader(self) -> str:
        values = {
            "plugin": str(Path(__file__).with_name("plugin.mjs")),
            "hook": [program("recalld-hook"), self.name, "--home", layout.home()],
            "server": {"type": "local", "command": [program("recalld"), "mcp"], "environment": home_variables()},
        }
        return _LOADER.format_map({name: json.dumps(value) for name, value in values.items()})
