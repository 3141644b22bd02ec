"""Hermes Agent. Its provider is harnesses/hermes.py, a path that users' files name."""

from __future__ import annotations

from recalld.harnesses.harness import Harness

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pathlib import Path

    from recalld.harnesses.history.records import Damage, SessionFile
    from recalld.harnesses.install.target import HarnessTarget


class Hermes(Harness):
    """The description of Hermes Agent."""

    name = program = "hermes"
    folder_variable, usual_folder = "HERMES_HOME", "~/.hermes"

    def installer(self) -> HarnessTarget:
        from recalld.harnesses.adapters.hermes.install import HermesInstaller

        return HermesInstaller(self)

    def history(self, folder: Path, damage: Damage) -> list[SessionFile]:
        from recalld.harnesses.adapters.hermes.history import sources

        return sources(folder, damage)


HARNESS = Hermes()
