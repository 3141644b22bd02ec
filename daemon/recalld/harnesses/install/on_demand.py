"""No service manager: an adapter that finds the daemon down starts it."""

import json
import os
import sys
from collections.abc import Iterator
from pathlib import Path

from recalld.client import kept_out, layout, on_demand
from recalld.harnesses.install.edits import FileEdit
from recalld.harnesses.install.target import InstallTarget, program, service_variables


class OnDemand(InstallTarget):
    name = "on-demand"

    def present(self) -> bool:
        return False

    def prepare(self, *, dry_run: bool) -> Iterator[str]:
        layout.make_home(layout.home())
        return iter(())

    def edits(self) -> list[FileEdit]:
        own = {k: v for k, v in os.environ.items() if k.startswith("RECALLD_") or k in ("HOME", "PATH")}
        environment = service_variables() | own
        environment.pop(kept_out.VARIABLE, None)
        plan = {
            "program": program("recalld"),
            "wake": [sys.executable, "-P", "-m", on_demand.__name__, layout.home()],
            "environment": environment,
        }
        return [FileEdit(Path(layout.home(), layout.ON_DEMAND), lambda _: json.dumps(plan), lambda _: "", ours=True)]
