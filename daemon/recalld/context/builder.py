"""Gather what a prompt should be told, by a deadline."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import structlog

from recalld.client.redaction import search_text, without_private
from recalld.config.settings import LiveSettings
from recalld.context.choice import Block, compose
from recalld.context.explanation import PromptOutcome
from recalld.context.recent import RecentQuery, WorkSource
from recalld.context.sessions import AlreadyGiven, Sessions, digest
from recalld.context.standing import Standing, StandingSource
from recalld.language.acknowledgements import is_trivial
from recalld.language.carrying_on import carry_on_in
from recalld.memory.backend import Backend
from recalld.memory.block import without_blocks
from recalld.memory.types import GLOBAL, Match, Project, Query
from recalld.ranking.lasting import probably_holds_a_rule, rules_in

log = structlog.get_logger()

_OPENED = "recent", digest("opened")


@dataclass(frozen=True)
class Prompt:
    """A prompt that asks for context, and where it comes from."""

    text: str
    project: Project
    as_of: datetime
    session: str | None = None
    """None tries the prompt out, as the first of a session that is not recorded."""
    max_bytes: int | None = None
    cwd: str | None = None
    can_save_a_rule: Callable[[], Awaitable[bool]] | None = None
    """Whether the session's model could, should the prompt state one."""
    branch: str | None = None
    is_a_subagents: bool = False


@dataclass(frozen=True)
class Context:
    """The block for a prompt, and how the search for it went."""

    block: Block
    outcome: PromptOutcome
    missing: Sequence[str] = ()
    """The parts that failed, or were not ready in time."""


class ContextBuilder:
    """The maker of each prompt's block, from matches, rules, notes and mental models that it looks up at once."""

    def __init__(
        self,
        settings: LiveSettings,
        backend: Backend,
        sessions: Sessions,
        sources: Mapping[str, StandingSource],
        work: WorkSource,
    ) -> None:
        self._work = work
        self._settings = settings
        self._backend = backend
        self._sessions = sessions
        self._sources = sources
        self.outcomes: Counter[str] = Counter()
        """How prompts have fared since the daemon started."""

    def deadline(self, asked_ms: int | None) -> float:
        """The event loop's time by which a reply is due. A caller can only bring it forward."""
        allowed_ms = self._settings.now.context.deadline_ms or self._backend.context_deadline_ms
        return asyncio.get_running_loop().time() + min(allowed_ms if asked_ms is None else asked_ms, allowed_ms) / 1000

    async def build(self, prompt: Prompt, deadline: float) -> Context:
        """Whatever is ready by the deadline. It counts as given only after `delivered`."""
        already = await self._sessions.already_given(prompt.session) if prompt.session else AlreadyGiven()
        text = search_text(without_blocks(prompt.text))
        lookups: dict[str, asyncio.Task[Any]] = {
            part: asyncio.create_task(source.standing(prompt.project, text, prompt.cwd))
            for part, source in self._sources.items()
        }
        wish, is_first = carry_on_in(text), _OPENED not in already.given
        if not (is_trivial(text) or (wish and not wish.says_more)):
            lookups["matches"] = asyncio.create_task(self._matches(prompt, text, already))
        if (wish or is_first) and prompt.project != GLOBAL:
            where = prompt.project, prompt.as_of, prompt.session, prompt.cwd, prompt.branch
            asked = RecentQuery(*where, bool(text), wish, is_first, already.since, prompt.is_a_subagents)
            lookups["recent"] = asyncio.create_task(self._work.recent(asked))
        if prompt.can_save_a_rule and not is_trivial(text):
            lookups["hint"] = asyncio.create_task(_deserves_a_hint(prompt.text, prompt.can_save_a_rule))
        ready = await self._ready(lookups, deadline)
        missing = [part for part in lookups if part not in ready]
        has_opened = is_first and "recent" in ready
        found, recent = ready.pop("matches", []), ready.pop("recent", None)
        hint = ready.pop("hint", False) and not ready.get("rules", Standing()).in_prompt
        budgets = self._settings.now.context
        block = compose(text, found, ready, already, budgets, prompt.max_bytes, rule_hint=hint, recent=recent)
        block.given |= {_OPENED: None} if has_opened else {}
        return Context(block, _outcome(text, block), missing)

    def delivered(self, session: str, block: Block) -> None:
        self.outcomes["injected" if block.text else "silent"] += 1
        if block.text or block.given:
            self._sessions.record(session, block.given, block.withdrawn)

    async def _matches(self, prompt: Prompt, text: str, already: AlreadyGiven) -> list[Match]:
        query = Query(
            text,
            prompt.project,
            prompt.as_of,
            limit=self._settings.now.context.max_matches + 8,
            for_block=True,
            in_threads=True,
            own_session=(prompt.session, already.since) if prompt.session else None,
        )
        query = await self._work.with_named_files(query)
        return await self._work.beside(query, await self._backend.recall(query), prompt.cwd)

    async def _ready(self, lookups: Mapping[str, asyncio.Task[Any]], deadline: float) -> dict[str, Any]:
        try:
            timeout = max(deadline - asyncio.get_running_loop().time(), 0)
            done, _ = await asyncio.wait(lookups.values(), timeout=timeout)
        finally:
            for lookup in lookups.values():
                lookup.cancel()
        ready = {}
        for part, lookup in lookups.items():
            if lookup not in done:
                self.outcomes["missed_deadline"] += 1
            elif error := lookup.exception():
                self.outcomes["failed"] += 1
                log.warning("context_part_failed", part=part, exc_info=error)
            else:
                ready[part] = lookup.result()
        return ready


async def _deserves_a_hint(prompt: str, can_save: Callable[[], Awaitable[bool]]) -> bool:
    return await asyncio.to_thread(_leaves_a_rule_to_the_model, prompt) and await can_save()


def _leaves_a_rule_to_the_model(prompt: str) -> bool:
    """What is private is not kept. A plain rule stands once the prompt is published, which dsh does after asking."""
    kept = without_private(without_blocks(prompt)).strip()
    return probably_holds_a_rule(kept) and not any(reading.stands for reading in rules_in(kept))


def _outcome(prompt: str, block: Block) -> PromptOutcome:
    if block.matches:
        return "injected"
    if block.recent and carry_on_in(prompt):
        return "carried_on"
    if is_trivial(prompt):
        return "trivial_prompt"
    return "nothing_relevant" if block.verdicts else "nothing_found"
