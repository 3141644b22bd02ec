"""What a search gives: memories, and notes in the same form."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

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


class FoundMemory(MemoryOrNote):
    """A memory or a note that fits the query."""

    earlier: bool
    """It gives a value that has since been corrected or replaced."""
