"""What `recalld install` can install."""

from recalld.errors import Invalid
from recalld.harnesses.adapters import all_harnesses
from recalld.harnesses.install.launchd import Launchd
from recalld.harnesses.install.on_demand import OnDemand
from recalld.harnesses.install.systemd import Systemd
from recalld.harnesses.install.target import InstallTarget, Service


def all_targets() -> list[InstallTarget]:
    return [Systemd(), Launchd(), OnDemand(), *(harness.installer() for harness in all_harnesses())]


def service_here() -> Service | None:
    return next((target for target in all_targets() if isinstance(target, Service) and target.present()), None)


def named(name: str) -> InstallTarget:
    targets = {target.name: target for target in all_targets()}
    if name not in targets:
        raise Invalid(f"{name!r} is not a target. There are: {', '.join(targets)}.", code="unknown_target")
    return targets[name]
