"""Whose words a text is, where that has to be worked out, and what a reader is told of it."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # Every command imports this module, and these would bring pydantic.
    from recalld.memory.types import Author, MemoryType, Role

_LABELS: dict[Author, str] = {"person": "user", "agent": "agent", "unknown": "unknown author"}


def label_of(author: Author, pasted: bool) -> str:
    return "pasted" if pasted else _LABELS[author]


def caveat_of(author: Author, pasted: bool) -> str:
    """The label of a text that is known not to be the person's, and otherwise nothing."""
    return label_of(author, pasted) if pasted or author == "agent" else ""


def author_of_rewording(authors: Iterable[Author]) -> Author:
    """Nobody typed what an LLM wrote, and the agent's words must not lose their label in it."""
    return "agent" if "agent" in authors else "unknown"


def unrecorded_author(kind: MemoryType, role: Role | None, corrected: bool) -> Author:
    """As far as it is known of a fact from 0.1.0, which did not record who kept or corrected one."""
    if kind == "experience":
        return "agent"
    return "person" if role == "user" and not corrected else "unknown"
