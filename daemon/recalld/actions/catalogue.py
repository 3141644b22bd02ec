"""Every action that a module of this package declares."""

import importlib
import pkgutil

from recalld import actions
from recalld.actions.base import DECLARED, Action


def all_actions() -> list[Action]:
    for module in pkgutil.iter_modules(actions.__path__):
        importlib.import_module(f"{actions.__name__}.{module.name}")
    return [DECLARED[name] for name in sorted(DECLARED)]
