"""What `recalld install` can install. A module here is found by itself, and defines `TARGET`."""

import importlib
import pkgutil

from recalld.errors import Invalid
from recalld.harnesses.install.target import InstallTarget, Service


def all_targets() -> list[InstallTarget]:
    return [importlib.import_module(f"{__name__}.{module.name}").TARGET for module in pkgutil.iter_modules(__path__)]


def service_here() -> Service | None:
    return next((target for target in all_targets() if isinstance(target, Service) and target.present()), None)


def named(name: str) -> InstallTarget:
    targets = {target.name: target for target in all_targets()}
    if name not in targets:
        raise Invalid(f"{name!r} is not a target. There are: {', '.join(targets)}.", code="unknown_target")
    return targets[name]
