"""The harnesses that recalld knows. A module or package here is found by itself, and defines `HARNESS`."""

from __future__ import annotations

import importlib

TYPE_CHECKING = False
if TYPE_CHECKING:
    from recalld.harnesses.harness import Harness


def all_harnesses() -> list[Harness]:
    import pkgutil  # A hook does not need it.

    return [named(module.name) for module in pkgutil.iter_modules(__path__)]


def named(name: str) -> Harness:
    """Loads no other harness. Raises ModuleNotFoundError for an unknown one."""
    harness: Harness = importlib.import_module(f"{__name__}.{name.replace('-', '_')}").HARNESS
    return harness
