"""Give matches the work of their turns, and a query the turns that edited its files."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from more_itertools import map_reduce

from recalld.config.settings import LiveSettings
from recalld.context.recent import Recent, RecentQuery
from recalld.language.paths import paths_in
from recalld.language.terms import query_terms
from recalld.language.turn_cues import has_cue
from recalld.memory.backend import Backend
from recalld.memory.turn_work import ShownWork, TurnWork
from recalld.memory.types import Match, Query
from recalld.ranking.scorer import MOST_THREADS
from recalld.store.database import Connection, Database
from recalld.work import table
from recalld.work.commands import Wanted
from recalld.work.files import path_as_kept
from recalld.work.recent import RecentReader
from recalld.work.shown import WorkView, view_of
from recalld.work.threads import that_went_wrong

_MOST_NAMED_FILES = 3  # More are a listing or a stack trace.
_MOST_PATHS_LOOKED_UP = 20
_FILES_OF_A_RESULT = 5
_COMMANDS_OF_THE_BEST = 2
_OPENING_CHARS = 100


class ProjectWork:
    """The projects' work, as prompts and searches are given it."""

    def __init__(self, db: Database, settings: LiveSettings, backend: Backend) -> None:
        self._db = db
        self._backend = backend
        self._view = partial(view_of, db, settings, backend)

    async def recent(self, asked: RecentQuery) -> Recent | None:
        return await RecentReader(self._db, self._backend, await self._view(asked.project, asked.cwd), asked).read()

    async def with_named_files(self, query: Query) -> Query:
        named = paths_in(query.text)
        if not 0 < len(named) <= _MOST_PATHS_LOOKED_UP or query.scope == "global":
            return query
        return await self._db.read(_with_named_files, query, named)

    async def narrowed_to(self, query: Query, file: str, cwd: str | None) -> Query:
        """To the turns that edited this file, or any file in this folder."""
        return await self._db.read(_narrowed_to, query, await asyncio.to_thread(path_as_kept, file, cwd))

    async def beside(self, query: Query, matches: Sequence[Match], cwd: str | None) -> list[Match]:
        """In a block the threads get theirs, and in a search each turn does."""
        wanted = [match for match in matches if match.turn and (match.thread is not None or not query.for_block)]
        works = (
            await self._db.read(table.of_turns, {one.turn or "": query.project.id for one in wanted}) if wanted else {}
        )
        if not works:
            return list(matches)
        view = await self._view(query.project, cwd)
        worked = await asyncio.to_thread(_with_work, view, query, wanted, works)
        if offering := [match.turn or "" for match in worked.values() if match.work.commands]:
            wrong = await that_went_wrong(self._db, self._backend, offering, for_block=query.for_block)
            worked |= {
                key: replace(m, work=replace(m.work, commands=())) for key, m in worked.items() if m.turn in wrong
            }
        return [worked.get(id(match), match) for match in matches]


def _with_named_files(db: Connection, query: Query, named: Sequence[str]) -> Query:
    meant = (table.paths_meant(db, query.project.id, path) for path in named)
    paths = list(dict.fromkeys(found[0] for found in meant if len(found) == 1))
    if not 0 < len(paths) <= _MOST_NAMED_FILES:
        return query
    return replace(query, files=tuple(paths), file_turns=tuple(table.turns_that_edited(db, query.project.id, paths)))


def _narrowed_to(db: Connection, query: Query, file: str) -> Query:
    project = query.project.id
    paths = table.paths_meant(db, project, file) or table.paths_below(db, project, file)
    turns = table.turns_that_edited(db, project, paths, query.since, query.until)
    return replace(query, files=tuple(paths), file_turns=tuple(turns), only_file_turns=True)


def _with_work(view: WorkView, query: Query, matches: Sequence[Match], works: dict[str, TurnWork]) -> dict[int, Match]:
    """By the identity of the match that carries it, which is the turn's answer if that is there."""
    subject, worked = query_terms(query.text), dict[int, Match]()
    # What a thread's conclusion ran replaces what was tried before it.
    settled = {match.thread for match in matches if match.part == "reversal"}
    for turn, own in map_reduce(matches, lambda match: match.turn or "").items():
        if turn not in works or any(match.earlier or match.part == "withdrawn" for match in own):
            continue
        match, work = min(own, key=lambda match: match.memory.type != "experience"), works[turn]
        is_best = own[0] is matches[0] or match.thread == 0
        has_enough = match.thread in settled or sum(bool(one.work.commands) for one in worked.values()) == MOST_THREADS
        most = 0 if has_enough else _COMMANDS_OF_THE_BEST if is_best else 1
        # Where nothing was edited, running something was the work.
        is_about_running = not (work.files and query.for_block) or has_cue(
            "asks_how_to_run", query.text[:_OPENING_CHARS]
        )
        wanted: Wanted = "mending" if is_best or not query.for_block else "fitting"
        wanted = "any" if not subject or (is_best and is_about_running) else wanted
        commands = view.commands(work, [turn], subject, wanted, most)
        settled |= {match.thread} - {None} if commands else set()
        named = [path for path in work.files if path in query.files]
        files = (named if named or query.for_block else list(work.files))[-_FILES_OF_A_RESULT:]
        changed = view.has_changed(work, named or work.files)
        worked[id(match)] = replace(match, work=ShownWork(files, 0, commands, changed))
    return worked
