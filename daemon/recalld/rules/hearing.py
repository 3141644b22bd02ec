"""Find the rules and changes in a message, or in a fact that was kept on request."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from recalld.client.limits import PASTE_MARK
from recalld.language import withdrawal, word_lists
from recalld.language.rule_reach import names_every_project
from recalld.memory.summaries import PAGE_LINK
from recalld.memory.types import Author
from recalld.ranking import lasting
from recalld.ranking.rule_wording import is_passing
from recalld.rules import table
from recalld.rules.rule import Rule, StoredState, id_of
from recalld.store.database import Connection

VERSION = word_lists.version_of(1, lasting.VERSION, withdrawal.VERSION)
"""Stored messages are heard again when this changes."""
MARK = "marks.hearing"
"""The counter that holds the version with which all of them have been heard."""

_LONGEST_KEPT_BYTES = 660


@dataclass(frozen=True)
class HeardQuote:
    """A part of a text that is worth a row."""

    quote: str
    state: StoredState
    everywhere: bool = False
    score: float | None = None


@dataclass(frozen=True)
class Occasion:
    """Who said a text, where and when."""

    project: int
    author: Author
    time: datetime
    origin: str
    session: str | None = None
    event: str | None = None

    def rule(self, heard: HeardQuote) -> Rule:
        id_ = id_of(self.origin, "change" if heard.state == "change" else "rule", heard.quote)
        everywhere, said = heard.everywhere or not self.project, vars(self)
        return Rule(id_, everywhere=everywhere, state=heard.state, quote=heard.quote, score=heard.score, **said)


def in_message(text: str, author: Author = "person") -> list[HeardQuote]:
    """Only what the person typed stands by itself, or ends a rule."""
    typed = author == "person"
    found = [
        HeardQuote(one.quote, "standing" if one.stands and typed else "suggested", one.everywhere, one.score)
        for one in lasting.rules_in(text)
        if PASTE_MARK not in one.quote  # "Always follow [pasted text]" means nothing without the paste.
    ]
    changes = withdrawal.changes_in(text) if typed else ()
    return [*found, *(HeardQuote(change, "change", names_every_project(change)) for change in changes)]


def in_kept_fact(text: str, author: Author) -> list[HeardQuote]:
    """A short one stands whole, since someone asked for it to last. From the agent, it is a suggestion."""
    if PAGE_LINK.search(text):
        return []
    found = in_message(text, author)
    if len(text.encode()) > _LONGEST_KEPT_BYTES or is_passing(text):
        return found
    everywhere = author != "agent" and any(one.everywhere for one in found)
    whole = HeardQuote(text, "suggested" if author == "agent" else "standing", everywhere)
    return [whole, *(one for one in found if one.state == "change")]


def record(db: Connection, occasion: Occasion, found: Sequence[HeardQuote]) -> None:
    if found:
        table.add(db, map(occasion.rule, found))


def take_back(db: Connection, origin: str, texts: Sequence[str] | None = None) -> None:
    """Remove what was heard in a turn, or in these of its messages."""
    heard = table.from_origins(db, [origin])
    table.delete(db, [rule for rule in heard if texts is None or any(map(rule.is_quoted_from, texts))])


def clear_caches() -> None:
    """They hold texts, which may have been erased."""
    lasting.clear_cache()
    withdrawal.clear_cache()
