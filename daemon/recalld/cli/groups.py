"""Groups of commands. Typer has no way to share a set of options, so a command may take a dataclass of them."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import is_dataclass
from typing import Any

import typer


class Commands(typer.Typer):
    """A group of commands. A command whose first parameter is a dataclass takes each of its fields as an option."""

    def command(self, *arguments: Any, **options: Any) -> Callable[[Any], Any]:
        return functools.partial(_register, super().command(*arguments, **options))

    def callback(self, *arguments: Any, **options: Any) -> Callable[[Any], Any]:
        return functools.partial(_register, super().callback(*arguments, **options))

    def group(self, name: str, about: str, *, runs_alone: bool = False) -> "Commands":
        """One that `runs_alone` needs no command after its name: its callback answers."""
        inner = Commands(help=about, no_args_is_help=not runs_alone, invoke_without_command=runs_alone)
        self.add_typer(inner, name=name)
        return inner


app = Commands(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


def _register(register: Callable[[Any], Any], function: Callable[..., None]) -> Any:
    own = list(inspect.signature(function).parameters.values())
    if not (own and is_dataclass(shared := own[0].annotation) and callable(shared)):
        return register(function)
    fields = inspect.signature(shared).parameters

    @functools.wraps(function)
    def command(**given: object) -> None:
        function(shared(**{name: given.pop(name) for name in fields}), **given)

    command.__signature__ = inspect.Signature([*own[1:], *fields.values()])  # type: ignore[attr-defined]
    register(command)
    return function
