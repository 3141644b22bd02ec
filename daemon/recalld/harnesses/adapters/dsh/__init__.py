"""DeepSeek Harness. Its plugin is in harnesses/dsh, a path that users' files name."""

from __future__ import annotations

from recalld.harnesses.harness import Harness
from recalld.legacy import folders

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pathlib import Path

    from recalld.harnesses.history.records import Damage, SessionFile
    from recalld.harnesses.install.target import HarnessTarget


class Dsh(Harness):
    """The description of DeepSeek Harness."""

    name = program = "dsh"
    folder_variable, usual_folder = folders.DSH

    def installer(self) -> HarnessTarget:
        from recalld.harnesses.adapters.dsh.install import DshInstaller

        return DshInstaller(self)

    def history(self, folder: Path, damage: Damage) -> list[SessionFile]:
        from recalld.harnesses.adapters.dsh.history import sources

        return sources(folder, damage)


HARNESS = Dsh()
