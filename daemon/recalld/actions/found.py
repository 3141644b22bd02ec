"""What a search gives: memories, and notes in the same form."""

from operator import not_
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from recalld.memory.turn_work import ShownWork
from recalld.memory.types import Memory

NoteOwner = Literal["person", "model", "repository"]


class NoteLabel(BaseModel):
    """What marks a result as a note."""

    model_config = ConfigDict(use_attribute_docstrings=True)

    key: str
    whose: NoteOwner
    """`repository` is the team's file in the workspace, which anyone who can commit may have written."""


class MemoryOrNote(Memory):
    """A memory, or a note in the form of one."""

    note: NoteLabel | None = Field(default=None, exclude_if=lambda note: note is None)
    """Present only on a note."""


class WithWork(BaseModel):
    """The part of a turn's work that is given. Each field is present only if it has something to say."""

    model_config = ConfigDict(use_attribute_docstrings=True)

    files: list[str] = Field(default_factory=list, exclude_if=not_)
    """Some of the paths that it edited."""
    files_changed: bool = Field(default=False, exclude_if=not_)
    """One of them is no longer as the turn left it."""
    commands: list[str] = Field(default_factory=list, exclude_if=not_)
    """Some of the commands that it ran. Each exited with 0."""


def work_fields(work: ShownWork) -> dict[str, Any]:
    return {"files": list(work.files), "files_changed": work.changed, "commands": list(work.commands)}


class FoundMemory(MemoryOrNote, WithWork):
    """A memory or a note that fits the query."""

    earlier: bool
    """It gives a value that has since been corrected or replaced."""
