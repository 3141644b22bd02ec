"""Hermes Agent: a plugin that loads the provider from this installation, and the setting that selects it."""

import contextlib
import shutil
from pathlib import Path

import recalld
from recalld import edited_yaml, textfile, yaml_edits
from recalld.client import layout
from recalld.harnesses.install.edits import FileEdit, backups, own_file
from recalld.harnesses.install.target import HarnessTarget

_KEYS = ("memory", "provider")
_MANIFEST = "name: recalld\nkind: exclusive\ndescription: Long-term memory from the local recalld daemon\n"
# The package is loaded by its path, so that none of recalld's dependencies can shadow one of Hermes's.
_LOADER = '''\
"""Written by `recalld install hermes`."""

import importlib.util
import sys

from agent.memory_provider import MemoryProvider
from agent.runtime_cwd import resolve_agent_cwd

PACKAGE = {package!r}
HOME = {home!r}


def register(ctx):
    if not hasattr(sys.modules.get("recalld"), "__version__"):
        spec = importlib.util.spec_from_file_location("recalld", PACKAGE)
        sys.modules["recalld"] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules["recalld"])
    from recalld.harnesses.hermes import Provider

    class Recalld(Provider, MemoryProvider):
        pass

    ctx.register_memory_provider(Recalld(HOME, resolve_agent_cwd))
'''


class HermesInstaller(HarnessTarget):
    """The installer for Hermes Agent."""

    afterwards = "Restart Hermes."

    @property
    def _plugin(self) -> Path:
        return self.folder / "plugins" / "recalld"

    def edits(self, *, installing: bool = False) -> list[FileEdit]:
        return [
            own_file(
                self._plugin / "__init__.py", lambda: _LOADER.format(package=recalld.__file__, home=layout.home())
            ),
            own_file(self._plugin / "plugin.yaml", lambda: _MANIFEST),
            FileEdit(self.folder / "config.yaml", lambda text: yaml_edits.put(text, _KEYS, "recalld"), self._deselect),
        ]

    def displaces(self) -> str | None:
        """Hermes has one provider at a time."""
        provider = textfile.load(self.folder / "config.yaml", _provider)
        return f"the memory provider {provider}" if provider and provider != "recalld" else None

    def tidy(self) -> None:
        shutil.rmtree(self._plugin / "__pycache__", ignore_errors=True)
        with contextlib.suppress(OSError):  # It holds a file that is not ours.
            self._plugin.rmdir()

    def _deselect(self, text: str) -> str:
        if _provider(text) != "recalld":
            return text
        providers = (textfile.load(backup, _provider) for backup in backups(self.folder / "config.yaml"))
        earlier = next((provider for provider in providers if provider != "recalld"), None)
        return yaml_edits.put(text, _KEYS, earlier) if isinstance(earlier, str) else yaml_edits.remove(text, _KEYS)


def _provider(text: str) -> object:
    return edited_yaml.value_at(text, _KEYS)
