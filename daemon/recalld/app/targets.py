"""What `recalld install` can install."""

from recalld.errors import Invalid
from recalld.harnesses.adapters import all_harnesses
from recalld.harnesses.install.target import HarnessTarget, InstallTarget
from recalld.service import control
from recalld.service.on_demand import OnDemand


def harness_targets() -> list[HarnessTarget]:
    return [harness.installer() for harness in all_harnesses()]


def all_targets() -> list[InstallTarget]:
    return [*control.MANAGERS, OnDemand(_manager_in_charge), *harness_targets()]


def named(name: str) -> InstallTarget:
    targets = {target.name: target for target in all_targets()}
    if name not in targets:
        raise Invalid(f"{name!r} is not a target. There are: {', '.join(targets)}.", code="unknown_target")
    return targets[name]


def _manager_in_charge() -> str | None:
    return manager.name if (manager := control.manager_in_charge()) else None
