"""Let a rule stand that a model has saved, if the person did say it."""

import asyncio
import contextlib
import time
from collections.abc import Callable, Iterable
from dataclasses import replace
from datetime import datetime

from recalld.client.limits import PASTE_MARK, QUERY_CHARS, shorten
from recalld.errors import TryLater
from recalld.memory.backend import Backend
from recalld.memory.corrections import JudgedText
from recalld.memory.fields import now
from recalld.memory.types import Project, Query, origin_of
from recalld.ranking.lasting import quoted_rule
from recalld.rules import table
from recalld.rules.hearing import HeardQuote, Occasion
from recalld.rules.rule import Rule
from recalld.store.database import Connection, Database

_MOST_WAITING = 200
_SEARCH_SECONDS = 8  # As long as a prompt waits for a server.

_Typed = tuple[str, Occasion]


async def quoted_in(db: Database, backend: Backend, project: Project, saved: str) -> Rule | None:
    """The person's own sentence, from a message of this project that the saved text quotes."""
    if rule := await asyncio.to_thread(_first_quoted, saved, await db.read(_local, project)):
        return rule
    with contextlib.suppress(TimeoutError, TryLater):  # It is then a suggestion.
        async with asyncio.timeout(_SEARCH_SECONDS):
            return await asyncio.to_thread(_first_quoted, saved, await _stored(backend, project, saved))
    return None


def let_stand(db: Connection, rule: Rule, saved_as: str, may_be_erased: Callable[[], bool]) -> None:
    """Unless the person has decided about it. The model's own wording, in that document, is suggested no longer."""
    if may_be_erased():
        return
    table.delete(db, table.from_origins(db, [saved_as]))
    known = next(iter(table.by_ids(db, [rule.id])), None)
    if not known or known.state == "suggested":
        table.save(db, [replace(rule, everywhere=known.everywhere if known else rule.everywhere, decided=time.time())])


def _first_quoted(saved: str, typed: Iterable[_Typed]) -> Rule | None:
    for text, occasion in typed:
        if (reading := quoted_rule(saved, text)) and PASTE_MARK not in reading.quote:
            return occasion.rule(HeardQuote(reading.quote, "standing", reading.everywhere, reading.score))
    return None


def _local(db: Connection, project: Project) -> list[_Typed]:
    """The messages that no back end has yet, such as the prompt of the turn that is under way. The newest first."""
    rows = db.execute(
        "SELECT text, time, uid, name, event FROM journal JOIN turns ON turns.id = turn "
        "JOIN sessions ON sessions.id = turns.session WHERE journal.project = ? AND author = 'person' "
        "AND parent IS NULL ORDER BY journal.id DESC LIMIT ?",
        (project.id, _MOST_WAITING),
    )
    return [
        (text, Occasion(project.id, "person", datetime.fromisoformat(said), *source)) for text, said, *source in rows
    ]


async def _stored(backend: Backend, project: Project, saved: str) -> list[_Typed]:
    query = Query(shorten(saved, QUERY_CHARS), project, now(), "project_only", ("world",), limit=20, budget="low")
    ids = [match.memory.id for match in await backend.recall(query) if not match.earlier]
    records = sorted(await backend.facts.get(project, ids), key=lambda one: one.time, reverse=True)
    if backend.server:  # It holds what teammates typed, too.
        by_document = {one.document: one for one in records if one.document}
        originals = await backend.server.typed_in(project, list(by_document))
        typed = [(text, one) for document, one in by_document.items() for text in originals.get(document, ())]
    else:
        typed = [(JudgedText.of(one).own_text, one) for one in records if one.author == "person" and one.document]
    return [
        (text, Occasion(project.id, "person", one.time, origin_of(one.document or ""), **dict(one.source)))
        for text, one in typed
    ]
