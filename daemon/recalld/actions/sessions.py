"""List sessions, and show one. The list can span every project, so no agent may read it."""

import asyncio
from collections.abc import Sequence
from datetime import datetime
from sqlite3 import Row
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

from recalld.actions.base import Reply, Request, action
from recalld.actions.guards import Where, project_to_read
from recalld.actions.services import Services
from recalld.client.limits import shorten
from recalld.memory.facts import StoredMemory
from recalld.memory.fields import Name, OptionalName
from recalld.memory.turn_work import Command
from recalld.memory.types import Author, Role
from recalld.ranking.excerpts import excerpt_of, result_among
from recalld.work import sessions, turns
from recalld.work.threads import says_what_is_wanted, threads_of
from recalld.work.turns import StoredTurn

_TURNS_FOR_A_TITLE = 3
_TITLE_CHARS = 200
_PROMPT_CHARS = 600
_ANSWER_BYTES = 500
_MESSAGE_CHARS = 20_000

Offset = Annotated[int, Field(ge=0, le=10**9)]


class Described(BaseModel):
    """A part of a reply whose fields are documented."""

    model_config = ConfigDict(use_attribute_docstrings=True)


class ListedSession(Described):
    """A session of which something is stored."""

    session: str
    harness: str | None
    project: str
    branch: str | None
    """That of its last turn."""
    began: datetime
    ended: datetime
    """When its last message was said."""
    turns: int
    title: str
    """The start of its first request."""


class SessionsRequest(Where):
    """A request for the latest sessions."""

    limit: Annotated[int, Field(ge=1, le=200)] = 20
    offset: Offset = 0


class Sessions(Reply):
    """Sessions, newest first."""

    sessions: list[ListedSession]
    more: bool


@action("sessions")
async def list_sessions(services: Services, request: SessionsRequest) -> Sessions:
    """The latest sessions, without subagents. Without a project: of all of them."""
    project = await project_to_read(services, request)
    rows = await services.db.read(sessions.latest, project if project.id else None, request.limit + 1, request.offset)
    return Sessions(sessions=await _listed(services, rows[: request.limit]), more=len(rows) > request.limit)


class ShownMessage(Described):
    """A message of a turn."""

    id: str | None
    """That of its first passage. None while it waits to be retained."""
    role: Role | None
    author: Author
    pasted: bool
    text: str
    """A very long one lacks its middle."""


class ShownTurn(Described):
    """A turn, with what it did."""

    time: datetime
    project: str
    """A session can move from one to another."""
    branch: str | None
    outcome: str | None
    """The reason of its end. None while it is open."""
    prompt: str
    """What the person typed first. A long one lacks its middle."""
    answer: str
    """The sentences of its last answer that best give the result."""
    messages: list[ShownMessage]
    files: list[str]
    commands: list[Command]


class ShownThread(Described):
    """A request and its follow-ups."""

    turns: list[ShownTurn]


class SessionRequest(Request):
    """A request to show one session."""

    session: Name
    """Its name, or the start of it."""
    harness: OptionalName = None
    """Needed only if two harnesses have a session of that name."""
    limit: Annotated[int, Field(ge=1, le=500)] = 100
    """The most turns to give."""
    offset: Offset = 0


class ShownSession(Reply):
    """A session's threads, in order."""

    session: ListedSession
    threads: list[ShownThread]
    more: bool
    """It has later turns than these."""
    subagents: list[ListedSession]


@action("sessions/show")
async def show_session(services: Services, request: SessionRequest) -> ShownSession:
    """One session, as threads with their files and commands."""
    db = services.db
    session = await db.read(sessions.named, request.session, request.harness)
    await project_to_read(services, Where(project=session["label"]))
    rows = await db.read(sessions.first_turns, session, request.limit, request.offset)
    stored = await turns.read(db, services.backend, rows)
    own, *subagents = await _listed(services, [session, *await db.read(sessions.subagents_of, session)])
    threads = await asyncio.to_thread(
        lambda: [ShownThread(turns=[*map(_shown, thread.turns)]) for thread in threads_of(stored)]
    )
    return ShownSession(session=own, threads=threads, more=request.offset + len(rows) < own.turns, subagents=subagents)


async def _listed(services: Services, rows: Sequence[Row]) -> list[ListedSession]:
    titles = await _titles(services, rows)
    return [
        ListedSession(
            session=row["name"],
            harness=row["harness"] or None,
            project=row["label"],
            branch=row["branch"],
            began=_local(row["began"]),
            ended=_local(row["said"]),
            turns=row["turns"],
            title=titles.get(row["id"], ""),
        )
        for row in rows
    ]


async def _titles(services: Services, rows: Sequence[Row]) -> dict[int, str]:
    """By session. A later turn is read only for those that open with a greeting or the like."""
    titles: dict[int, str] = {}
    untitled = list(rows)
    for place in range(_TURNS_FOR_A_TITLE):
        at = await services.db.read(sessions.turns_at, untitled, place)
        for turn in await turns.read(services.db, services.backend, at):
            prompt = turn.wording.prompt_opening
            if (is_telling := says_what_is_wanted(prompt)) or not titles.get(turn.row["session"]):
                titles[turn.row["session"]] = _start_of(prompt or turn.wording.answer_opening)
            untitled = [row for row in untitled if not (is_telling and row["id"] == turn.row["session"])]
    return titles


def _start_of(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= _TITLE_CHARS else f"{line[: _TITLE_CHARS - 1]}…"


def _shown(turn: StoredTurn) -> ShownTurn:
    _, result = result_among([one.text for one in turn.answer], {}) if turn.answer else (0, "")
    is_typed = turn.prompt and turn.prompt[0].author == "person"
    return ShownTurn(
        time=_local(turn.row["began"]),
        project=turn.row["label"],
        branch=turn.row["branch"],
        outcome=turn.row["outcome"],
        prompt=shorten(_text_of(turn.prompt), _PROMPT_CHARS) if is_typed else "",
        answer=excerpt_of(result, _ANSWER_BYTES, {}, by_agent=True) or result,
        messages=[_message(passages) for passages in turn.messages],
        files=list(turn.work.files),
        commands=list(turn.work.commands),
    )


def _message(passages: Sequence[StoredMemory]) -> ShownMessage:
    first, text = passages[0], shorten(_text_of(passages), _MESSAGE_CHARS)
    return ShownMessage(id=first.id or None, role=first.role, author=first.author, pasted=first.pasted, text=text)


def _text_of(passages: Sequence[StoredMemory]) -> str:
    return "\n".join(one.text for one in passages)


def _local(epoch: float) -> datetime:
    return datetime.fromtimestamp(epoch).astimezone()
