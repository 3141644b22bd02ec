"""Distil a tier's facts into observations. Only what changed since the last time is read."""

import asyncio
from collections.abc import Sequence
from datetime import date
from sqlite3 import Row

from recalld.backends.embedded import repeats, table
from recalld.backends.embedded.distil import observations
from recalld.backends.embedded.distil.observations import Draft
from recalld.client.limits import PASTE_MARK
from recalld.config.settings import LiveSettings
from recalld.memory.authors import author_of_rewording
from recalld.memory.corrections import Corrections
from recalld.memory.llm import Llm, LlmStatement
from recalld.memory.summaries import PAGE_LINK
from recalld.memory.types import GLOBAL, Project
from recalld.ranking.claim_choice import StoredClaim, choose
from recalld.ranking.lasting import Claim, ClaimAuthor, claim_of, subject_of
from recalld.search.priority import Priority
from recalld.store.database import Database

_TOKENS_PER_STATEMENT = 50


class Consolidator:
    """The maker of a tier's observations."""

    def __init__(
        self, db: Database, settings: LiveSettings, priority: Priority, llm: Llm, corrections: Corrections
    ) -> None:
        self._db = db
        self._settings = settings
        self._priority = priority
        self._llm = llm
        self._corrections = corrections

    def strategy(self, tier: Project) -> tuple[str, int]:
        chosen = self._settings.now.consolidation
        return (chosen.project_mission, chosen.project_cap) if tier.id else (chosen.global_mission, chosen.global_cap)

    async def consolidate(self, tier: Project) -> None:
        while await self._db.read(repeats.waiting) and await self._db.write(repeats.fold_some):
            await asyncio.to_thread(self._priority.give_way)
        mission, cap = self.strategy(tier)
        in_force = await self._corrections.in_force(tier, GLOBAL)
        corrected = [one.epoch for one in in_force.corrections]
        conditions = table.digest([mission, cap, self._llm.model, *corrected]).hex()
        progress = await self._db.read(observations.progress, tier)
        if progress is None:
            await self._db.write(observations.begin, tier)
        elif progress["settled"] == f"{await self._db.read(table.tier_revision, tier)}/{conditions}":
            return
        read_to = await self._read_new_facts(tier)
        candidates = await self._db.read(observations.candidates, tier, in_force)
        chosen = await asyncio.to_thread(choose, candidates, cap, self._priority.give_way)
        basis: str | None = table.digest([conditions, [(c.quote, _facts([c])) for c in chosen]]).hex()
        drafts = None
        if not (progress and progress["basis"] == basis):
            records = [(date.fromtimestamp(candidate.epoch), candidate.quote) for candidate in chosen]
            task = f"{mission} Merge records that say the same. Write at most {cap} statements."
            statements = await self._llm.reword(task, records, len(chosen) * _TOKENS_PER_STATEMENT + 100)
            drafts = _drafts(chosen, statements or [])[:cap]
            if statements is None and chosen and self._llm.model:
                basis = None  # Ask it again next time.
        await self._db.write(observations.save, tier, drafts, basis, read_to, conditions)

    async def _read_new_facts(self, tier: Project) -> int:
        """Gives a revision up to which all has been read."""
        read_to = await self._db.read(table.tier_revision, tier)
        while rows := await self._db.read(observations.unread, tier):
            found = await asyncio.to_thread(self._claims, rows)
            await self._db.write(observations.save_claims, tier, found, rows[-1]["number"])
            if rows[-1]["number"] >= read_to:
                break
        return read_to

    def _claims(self, rows: Sequence[Row]) -> list[tuple[int, Claim, frozenset[str]]]:
        found = []
        for row in rows:
            author = _claim_author(row)
            if not author or row["state"] != "active" or row["form"] == "filler" or PAGE_LINK.search(row["text"]):
                continue
            self._priority.give_way()
            # "Always follow [pasted text]" means nothing without the paste.
            if (claim := claim_of(row["text"], author)) and PASTE_MARK not in claim.quote:
                found.append((row["number"], claim, subject_of(claim.quote if author == "assistant" else row["text"])))
        return found


def _claim_author(row: Row) -> ClaimAuthor | None:
    """How a memory's claim is weighed. None if it cannot stand: a paste, or the agent's words in the user's role."""
    if row["pasted"]:
        return None
    if row["role"] is None:
        return "request" if row["type"] == "world" else None
    if row["author"] == "person" or (row["author"], row["type"]) == ("unknown", "world"):
        return "user"
    return "assistant" if row["role"] == "assistant" else None


def _facts(candidates: Sequence[StoredClaim]) -> tuple[int, ...]:
    return tuple(dict.fromkeys(c.fact for candidate in candidates for c in (candidate, *candidate.echoes)))


def _drafts(chosen: Sequence[StoredClaim], statements: Sequence[LlmStatement]) -> list[Draft]:
    """In the order of `chosen`. Without statements, each claim is quoted."""
    cited = {position for statement in statements for position in statement.cites}
    drafts = []
    for position, candidate in enumerate(chosen):
        for statement in (statement for statement in statements if statement.cites[0] == position):
            grounds = [chosen[at] for at in statement.cites]
            author = author_of_rewording(claim.author for claim in grounds)
            drafts.append(Draft(statement.text, candidate.kind, author, _facts(grounds)))
        if position not in cited and (not statements or candidate.is_indisputable):
            drafts.append(Draft(candidate.quote, candidate.kind, candidate.author, _facts([candidate])))
    return drafts
