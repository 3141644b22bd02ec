"""A statement that was heard, with its source and what was decided about it."""

import hashlib
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Literal

from recalld.language.wording import plain_form
from recalld.memory.types import Author, Role, Source
from recalld.ranking import lasting
from recalld.store.phrases import squeezed

RuleState = Literal["standing", "suggested", "dismissed"]
StoredState = Literal[RuleState, "accepted", "change"]
"""An accepted rule is a note. A change is no rule, but may end one."""

NOTE_PREFIX = "rule."
FILE_PREFIX = "file:"


@dataclass(frozen=True)
class Rule:
    """A quotation that stands, is suggested, or may end a rule."""

    id: str
    project: int
    """Where it was said, or the project that it was accepted into."""
    everywhere: bool
    state: StoredState
    quote: str
    author: Author
    time: datetime
    origin: str = ""
    """The uid of its turn, the document of a fact that was kept on request, or its file. Empty if it was added."""
    session: str | None = None
    event: str | None = None
    score: float | None = None
    """None unless it was found by its wording."""
    decided: float | None = None
    """When someone last accepted, dismissed, moved or quoted it."""
    edited: str | None = None
    verdict: bool | None = None
    """Whether the LLM takes it for a rule."""
    number: int = 0
    """Its row's, which orders what was said at one time."""

    @property
    def text(self) -> str:
        return self.edited or self.quote

    @cached_property
    def plain(self) -> str:
        """Equal for two that differ only in spacing, punctuation or case."""
        return plain_form(self.text)

    @cached_property
    def subject(self) -> frozenset[str]:
        return lasting.subject_of(self.quote)

    @property
    def is_whole_fact(self) -> bool:
        """It is all of a fact that was kept on request."""
        return self.origin.startswith("fact-") and self.score is None

    @property
    def is_from_wording_alone(self) -> bool:
        """Nobody asked for it or decided about it, so a better reading may replace it."""
        return self.decided is None and (self.score is not None or self.state == "change")

    @property
    def source(self) -> Source:
        return Source(session=self.session, event=self.event)

    @property
    def file(self) -> str | None:
        """The path of the harness's memory file that it was imported from."""
        return self.origin.removeprefix(FILE_PREFIX) if self.origin.startswith(FILE_PREFIX) else None

    @property
    def file_name(self) -> str:
        """A model names a file after what it says, so that is erased like text. A name in capitals is the harness's."""
        name = (self.file or "").rpartition("/")[2].removesuffix(".md")
        return "" if name.isupper() else name

    @property
    def note_key(self) -> str:
        return NOTE_PREFIX + self.id

    @cached_property
    def since(self) -> float:
        """Only what is said after this time can end it."""
        return max(self.time.timestamp(), self.decided or 0) if self.state == "accepted" else self.time.timestamp()

    def may_be_from(self, role: Role | None) -> bool:
        """An answer that repeats the person's words is not their source."""
        return role != "assistant" or self.author == "agent"

    def is_worded(self, text: str) -> bool:
        return squeezed(self.text) == squeezed(text)

    def is_quoted_from(self, text: str) -> bool:
        return squeezed(self.quote) in squeezed(text)


def id_of(*parts: str) -> str:
    """The same for the same words from the same source, so that hearing them again adds nothing."""
    return hashlib.blake2b("\n".join(map(squeezed, parts)).encode(errors="replace"), digest_size=6).hexdigest()
