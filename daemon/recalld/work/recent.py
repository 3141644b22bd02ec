"""Find where work stands: for a session that opens, one that is asked to carry on, and one that was compacted."""

import asyncio
from collections.abc import AsyncIterator, Iterator, Sequence
from dataclasses import dataclass, replace
from sqlite3 import Row

from recalld.context.recent import Occasion, Recent, RecentPart, RecentQuery, RecentThread
from recalld.language.answers import without_cut_code
from recalld.language.carrying_on import closing_question, left_open
from recalld.language.terms import query_terms
from recalld.memory import checkout
from recalld.memory.backend import Backend
from recalld.memory.corrections import JudgedText
from recalld.memory.facts import StoredMemory
from recalld.memory.turn_work import ShownWork
from recalld.memory.types import Match, origin_of
from recalld.ranking.common_terms import telling
from recalld.ranking.excerpts import Subject, excerpt_of, result_among
from recalld.ranking.scorer import MOST_THREADS, SCORER
from recalld.store.database import Connection, Database, execute
from recalld.store.phrases import squeezed
from recalld.work.shown import WorkView
from recalld.work.threads import Thread, ending_with
from recalld.work.turns import TURNS

_LATEST_TURNS = 60
_LATEST_ON_A_BRANCH = 12
_CLOCK_SLACK_SECONDS = 3600
_BRANCH_PREFERRED_SECONDS = 30 * 86400
_CLOSING_PASSAGES = 3


@dataclass(frozen=True)
class _Room:
    """How much is shown of a thread. Texts are in bytes."""

    request: int
    ending: int
    left_open: int
    files: int
    commands: int


_OPENING = _Room(160, 220, 220, 0, 0)
_LATEST = _Room(260, 400, 400, 10, 3)
_OLDER = _Room(140, 200, 200, 4, 1)


@dataclass
class RecentReader:
    """The reading of where work stands for one prompt."""

    _db: Database
    _backend: Backend
    _view: WorkView
    _asked: RecentQuery

    async def read(self) -> Recent | None:
        asked, wish = self._asked, self._asked.carry_on
        own = await self._db.read(_own_turns, asked)
        if asked.is_first and any(turn["began"] < asked.in_view_since for turn in own):
            return await self._told("compacted", await self._back_to_work(own))
        if asked.is_a_subagents:  # It has its task, and other work would distract it.
            return None
        looks_back = wish and (wish.names_the_past or not await self._last_work(own))
        if wish and looks_back and (threads := await self._to_carry_on(wish.subject)):
            return await self._told("carrying_on", threads)
        if asked.is_first and all(turn["said"] < asked.in_view_since for turn in own):
            return await self._told("opening", await self._last_work(await self._latest()))
        return None

    async def _to_carry_on(self, subject: str) -> list[Thread]:
        """A prompt that names a subject means the threads about that. Talk comes only if it is newer than the work."""
        wanted = telling(query_terms(subject), SCORER)
        work: list[Thread] = []
        talk: list[Thread] = []
        async for thread in self._threads(await self._latest()):
            if thread.has_substance and _is_about(thread, wanted) and (thread.is_work or not work):
                (work if thread.is_work else talk).append(thread)
            if len(work) == MOST_THREADS:
                break
        return [*work, *talk[:1]][:MOST_THREADS] if work else talk[:MOST_THREADS]

    async def _back_to_work(self, own: Sequence[Row]) -> list[Thread]:
        """A session's last thread and, if that is only talk, its last piece of work."""
        threads: list[Thread] = []
        async for thread in self._threads(own):
            if thread.is_work:
                return [thread, *threads]
            threads = threads or ([thread] if thread.has_substance else [])
        return threads

    async def _last_work(self, latest: Sequence[Row]) -> list[Thread]:
        async for thread in self._threads(latest):
            if thread.is_work:
                return [thread]
        return []

    def _threads(self, latest: Sequence[Row]) -> AsyncIterator[Thread]:
        return ending_with(self._db, self._backend, latest)

    async def _latest(self) -> list[Row]:
        asked = self._asked
        branch = asked.branch or (asked.cwd and await asyncio.to_thread(checkout.branch_at, asked.cwd))
        return await self._db.read(_latest_turns, asked, branch or None)

    async def _told(self, occasion: Occasion, threads: Sequence[Thread]) -> Recent:
        rooms = [_OPENING] if occasion == "opening" else [_LATEST, *[_OLDER] * len(threads)]
        return Recent(occasion, await asyncio.to_thread(lambda: [*map(self._shown, threads, rooms)]) if threads else [])

    def _shown(self, thread: Thread, room: _Room) -> RecentThread:
        asked = " ".join(turn.wording.prompt_opening for turn in thread.requests)
        subject, work = telling(query_terms(asked), SCORER), thread.work
        parts = [(part, one) for part, one in _parts(thread, room, subject) if self._holds(one)]
        if room is _OPENING:  # What is left open says more than how it ended.
            parts = [
                *(one for one in parts[:1] if one[0] == "asked"),
                *[one for one in parts if one[0] != "asked"][-1:],
            ]
        files = list(work.files)[::-1][: room.files][::-1]
        turns = [turn.uid for turn in thread.turns]
        commands = self._view.commands(work, turns, query_terms(asked), "any", room.commands)
        shown = ShownWork(
            files,
            len(work.files) - len(files) if files else 0,
            commands,
            self._view.has_changed(work, files or work.files),
        )
        last = thread.turns[-1]
        matches = [(part, match) for part, (_, match) in parts]
        return RecentThread(last.uid, last.time, matches, last.row["branch"], thread.is_cut_short, shown)

    def _holds(self, part: tuple[StoredMemory, Match]) -> bool:
        return not self._view.in_force.outdates(JudgedText.of(part[0]))


def _parts(thread: Thread, room: _Room, subject: Subject) -> Iterator[tuple[RecentPart, tuple[StoredMemory, Match]]]:
    """In the order in which they were said."""
    ending, requests = thread.ending, thread.requests
    last_request = [turn for turn in requests[1:][-1:] if room is _LATEST]
    is_unanswered = bool(last_request) and not (ending and ending.row["said"] >= last_request[0].row["said"])

    def asked(part: RecentPart, prompt: Sequence[StoredMemory]) -> tuple[RecentPart, tuple[StoredMemory, Match]]:
        return part, _quoted(prompt, 0, excerpt_of(prompt[0].text, room.request, subject, by_agent=False))

    yield from (asked("asked", turn.prompt) for turn in requests[:1])
    yield from (asked("last asked", turn.prompt) for turn in last_request if not is_unanswered)
    if ending:
        texts = [one.text for one in ending.answer]
        at, result = result_among(texts, subject)
        if len(texts) > 1 or len(result.encode()) > room.ending:
            result = excerpt_of(result, room.ending, subject, by_agent=True) or result
        yield "ended", _quoted(ending.answer, at, result)
        for turn in thread.last_results:
            is_last = turn is thread.turns[-1] and room is not _OPENING
            at, still_open = _left_open([one.text for one in turn.answer], room, with_question=is_last)
            if squeezed(still_open) not in squeezed(result):
                yield "left open", _quoted(turn.answer, at, still_open)
            if still_open:
                break
    yield from (asked("last asked", turn.prompt) for turn in last_request if is_unanswered)


def _left_open(answer: Sequence[str], room: _Room, *, with_question: bool) -> tuple[int, str]:
    """The place of a passage, and the part of it that says so. An answer comes to that at its end."""
    closing = {at: without_cut_code(answer[at], answer[:at]) for at in range(len(answer))[-_CLOSING_PASSAGES:]}
    found = [(at, text) for at, passage in closing.items() if (text := left_open(passage, room.left_open))]
    last = len(answer) - 1
    return found[-1] if found else (last, closing_question(closing[last]) if with_question else "")


def _quoted(message: Sequence[StoredMemory], at: int, shown: str) -> tuple[StoredMemory, Match]:
    record = message[at]
    is_whole = shown.strip() in ("", record.text.strip())
    match = Match(record.as_memory(), 1, partial=len(message) > 1, turn=origin_of(record.document or ""))
    return record, match if is_whole else replace(match, shown=shown)


def _is_about(thread: Thread, subject: Subject) -> bool:
    """Whether it has half of the subject's words."""
    terms = set(query_terms(" ".join(thread.work.files))).union(*(turn.wording.terms for turn in thread.turns))
    return 2 * sum(amount for term, amount in subject.items() if term in terms) >= sum(subject.values())


def _own_turns(db: Connection, asked: RecentQuery) -> list[Row]:
    """The asking session's latest. An open turn is that of the present prompt, if there is one and it has no work."""
    rows = execute(
        db,
        f"{TURNS.format('INDEXED BY turns_by_session')} AND session IN (SELECT id FROM sessions WHERE name = ?) "
        "AND +turns.project = ? ORDER BY turns.said DESC, turns.id DESC LIMIT ?",
        *(asked.session, asked.project.id, _LATEST_TURNS),
    )
    return [row for row in rows if not (asked.has_a_prompt and row["state"] == "open" and row["began"] == row["said"])]


def _latest_turns(db: Connection, asked: RecentQuery, branch: str | None) -> list[Row]:
    """Of the project's other sessions, this branch's first. What a subagent did, its parent has summed up."""
    others = (
        "AND turns.project = :project AND turns.said <= :now AND parent IS NULL "
        "AND (name IS NOT :session OR turns.said < :in_view) ORDER BY turns.said DESC, turns.id DESC LIMIT :most"
    )
    now, own = (
        asked.as_of.timestamp() + _CLOCK_SLACK_SECONDS,
        {"session": asked.session, "in_view": asked.in_view_since},
    )
    values = {"project": asked.project.id, "now": now, "most": _LATEST_TURNS, "branch": branch, **own}
    latest = db.execute(f"{TURNS.format('INDEXED BY turns_by_time')} {others}", values).fetchall()
    if not (latest and branch):
        return latest
    values |= {"oldest": latest[0]["said"] - _BRANCH_PREFERRED_SECONDS, "most": _LATEST_ON_A_BRANCH}
    on_branch = "AND branch = :branch AND branch IS NOT NULL AND turns.said >= :oldest"
    return [*db.execute(f"{TURNS.format('INDEXED BY turns_by_branch')} {on_branch} {others}", values), *latest]
