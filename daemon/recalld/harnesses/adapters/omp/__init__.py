"""omp, whose own Hindsight client talks to the port that serve/omp opens."""

from __future__ import annotations

from recalld.harnesses.harness import Harness
from recalld.legacy import folders

TYPE_CHECKING = False
if TYPE_CHECKING:
    from recalld.harnesses.install.target import HarnessTarget


class Omp(Harness):
    """The description of omp."""

    name = program = "omp"
    folder_variable, usual_folder = folders.OMP
    has_history = False

    def installer(self) -> HarnessTarget:
        from recalld.harnesses.adapters.omp.install import OmpInstaller

        return OmpInstaller(self)


HARNESS = Omp()
