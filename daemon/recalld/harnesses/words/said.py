"""What a piece of a harness's text turns out to hold."""

from __future__ import annotations

from recalld.client.limits import PASTE_MARK

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from typing import Literal


class Said:
    """One message that is worth keeping. It is no dataclass, since importing those would slow every hook."""

    __slots__ = ("pasted", "role", "text")

    def __init__(self, role: Literal["user", "assistant"], text: str, pasted: bool = False) -> None:
        self.role = role
        self.text = text
        self.pasted = pasted


def typed(text: str) -> list[Said]:
    return [Said("user", text.strip())] if text.strip() else []


def answered(question: str, answer: str, read: Callable[[str], list[Said]] = typed) -> list[Said]:
    """The agent's question and the person's answer. A question that got none is not kept."""
    asked = [Said("assistant", question.strip())] if question.strip() else []
    return asked + words if (words := read(answer)) else []


def query_of(said: Iterable[Said]) -> str:
    """What memory is searched for, given a prompt's messages."""
    return "\n\n".join(one.text.replace(PASTE_MARK, "") for one in said if one.role == "user").strip()
