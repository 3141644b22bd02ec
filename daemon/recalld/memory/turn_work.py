"""What a turn did besides talking: the files that it edited and the commands that it ran."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ConfigDict

from recalld.client.work import masked_branch, masked_commands, masked_files


class Command(BaseModel):
    """A command that a turn ran, and whether it succeeded."""

    model_config = ConfigDict(frozen=True)

    command: str
    ok: bool


def _masked_commands(value: object) -> object:
    """What has been read before is masked already."""
    is_read = isinstance(value, tuple) and all(isinstance(run, Command) for run in value)
    return value if is_read else masked_commands(value)


# Each is masked and bounded as it is read. A value of another shape is ignored.
Branch = Annotated[str | None, BeforeValidator(masked_branch)]
Files = Annotated[tuple[str, ...], BeforeValidator(masked_files)]
Commands = Annotated[tuple[Command, ...], BeforeValidator(_masked_commands)]


@dataclass(frozen=True)
class TurnWork:
    """The files and commands that are kept beside a turn, in order."""

    files: Mapping[str, int | None] = field(default_factory=dict)
    """By path within the checkout, the checksum of the file as the turn left it, if that was seen."""
    commands: Sequence[Command] = ()
    said: float = 0
    """When the turn ended, once it is stored."""

    def __bool__(self) -> bool:
        return bool(self.files or self.commands)

    def without(self, is_barred: Callable[[str], bool]) -> "TurnWork":
        files = {path: checksum for path, checksum in self.files.items() if not is_barred(path)}
        return TurnWork(files, [run for run in self.commands if not is_barred(run.command)])


@dataclass(frozen=True)
class ShownWork:
    """The part of a turn's work that is given with one of its messages."""

    files: Sequence[str] = ()
    more_files: int = 0
    commands: Sequence[str] = ()
    """Only those that did not fail."""
    changed: bool = False
    """One of its files is no longer as the turn left it."""
