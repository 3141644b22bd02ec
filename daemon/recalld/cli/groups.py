"""Groups of commands. Typer has no way to share a set of options, so a command may take a dataclass of them."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import is_dataclass
from typing import Any

import typer
from typer.core import TyperGroup


class Commands(typer.Typer):
    """A group of commands. A command whose first parameter is a dataclass takes each of its fields as an option."""

    def command(self, *arguments: Any, **options: Any) -> Callable[[Any], Any]:
        return functools.partial(_register, super().command(*arguments, **options))

    def callback(self, *arguments: Any, **options: Any) -> Callable[[Any], Any]:
        return functools.partial(_register, super().callback(*arguments, **options))

    def group(
        self, name: str, about: str, *, runs_alone: bool = False, cls: type[TyperGroup] = TyperGroup
    ) -> "Commands":
        """One that `runs_alone` needs no command after its name: its callback answers."""
        inner = Commands(cls=cls, help=about, no_args_is_help=not runs_alone, invoke_without_command=runs_alone)
        self.add_typer(inner, name=name)
        return inner


class ShowsByName(TyperGroup):
    """A group in which a word that is no command is a name for `show`. Options may come before either."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        parameters = (one for command in self.commands.values() for one in command.params)
        options = (one for one in parameters if one.param_type_name == "option")
        with_value = {name for one in options if not getattr(one, "is_flag", False) for name in one.opts}
        at = 0
        while at < len(args) and args[at].startswith("-") and args[at] != "--":
            at += 2 if args[at] in with_value else 1
        if at < len(args):
            args = [args[at], *args[:at], *args[at + 1 :]] if args[at] in self.commands else ["show", *args]
        return super().parse_args(ctx, args)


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
