"""Keep what was corrected, superseded or retracted from coming back in other records.

Those records are never changed. They are judged when they are read, by what the history says was taken back.
"""

import asyncio
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from sqlite3 import Row
from typing import Self

from more_itertools import map_reduce

from recalld.language.restatement import Outdated, RestatementVerdict, Text
from recalld.memory import ended_rules
from recalld.memory.facts import Facts, StoredMemory
from recalld.memory.summaries import PAGE_LINK
from recalld.memory.types import GLOBAL, Author, Match, Memory, MemoryType, Project, Query, Source, origin_of
from recalld.store.database import AMONG, Connection, Database

_SPARE_MATCHES = 10
# A server may keep a whole turn as one record.
_NOT_TYPED = re.compile(r"^(?:assistant|pasted): .*?(?=^user: |\Z)", re.MULTILINE | re.DOTALL)
_ROLE = re.compile(r"^(?:user|assistant|pasted): ", re.MULTILINE)


@dataclass(frozen=True)
class JudgedText:
    """A memory, or a line derived from memories, as a correction judges it."""

    text: str
    tier: int
    type: MemoryType = "experience"
    epoch: float = 0
    id: str = ""
    session: str | None = None
    question: str | None = None
    author: Author = "unknown"
    pasted: bool = False

    @property
    def by_agent(self) -> bool:
        return self.author == "agent" or (self.author == "unknown" and self.type == "experience")

    @cached_property
    def words(self) -> Text:
        return Text(_ROLE.sub("", self.text), self.question)

    @cached_property
    def own_text(self) -> str:
        """Of a whole turn, what the person typed."""
        return _ROLE.sub("", _NOT_TYPED.sub("", self.text)).strip()

    @cached_property
    def persons_words(self) -> Text:
        return Text(self.own_text, self.question) if _NOT_TYPED.search(self.text) else self.words

    @classmethod
    def of(cls, one: StoredMemory) -> Self:
        origin = one.id, one.source.session, one.question, one.author, one.pasted
        return cls(one.text, one.project.id, one.type, one.time.timestamp(), *origin)

    @classmethod
    def found(cls, one: Memory, project: Project, question: str | None = None) -> Self:
        """`project` is the one that was searched."""
        tier = project if one.tier == "project" else GLOBAL
        origin = one.id, one.source.session, question, one.author, one.pasted
        return cls(one.text, tier.id, one.type, one.time.timestamp(), *origin)


@dataclass(frozen=True)
class Correction:
    """One text that a fact had, and that no longer holds."""

    fact: str
    tier: Project
    epoch: float
    source: Source
    text: str
    outdated: Outdated
    current: str | None
    """The id of the record that gives the new value."""

    def is_overruled_by(self, said: JudgedText) -> bool:
        """Whether the person says the old value again, afterwards."""
        if said.by_agent or said.pasted or said.tier != self.tier.id or said.id == self.current:
            return False
        return said.epoch > self.epoch and self.outdated.verdict(said.persons_words) in ("only", "partly")


@dataclass(frozen=True)
class InForce:
    """The corrections of one or more tiers."""

    corrections: Sequence[Correction] = ()
    vouched: Mapping[str, float] = field(default_factory=dict)
    """By id, when a record was last restored or corrected. No earlier correction applies to it."""
    corrected: Mapping[str, float] = field(default_factory=dict)
    """By id, when a record was given its present text. It keeps its date, but is newer than what came before."""
    records: Sequence[StoredMemory] = ()
    """Those that the history names, as they are now."""

    def __bool__(self) -> bool:
        return bool(self.corrections)

    def about(self, fact: str) -> "InForce":
        return replace(self, corrections=[one for one in self.corrections if one.fact == fact])

    def judge(self, said: JudgedText) -> tuple[RestatementVerdict, Correction] | None:
        """The surest verdict of any correction."""
        doubt: tuple[RestatementVerdict, Correction] | None = None
        for one in self.corrections:
            in_reply = said.type == "experience" and said.session is not None and said.session == one.source.session
            verdict = one.outdated.verdict(said.words, in_reply=in_reply)
            if verdict and self._applies(one, said):
                if verdict != "perhaps":
                    return verdict, one
                doubt = verdict, one
        return doubt

    def outdates(self, said: JudgedText) -> bool:
        return (found := self.judge(said)) is not None and found[0] != "perhaps"

    def may_replace(self, newer: JudgedText, older: JudgedText) -> bool:
        """False where the corrections know better than a ranking that takes the one for an update of the other."""
        if newer.epoch < self.corrected.get(older.id, 0) or self.outdates(newer):
            return False
        found = self.judge(older)
        return not (found and found[0] == "perhaps" and found[1].current == newer.id)

    def overruled(self, found: Sequence[JudgedText]) -> set[str | None]:
        """The records with a new value whose old one the person has since said again."""
        return {one.current for one in self.corrections if any(one.is_overruled_by(said) for said in found)}

    def _applies(self, correction: Correction, said: JudgedText) -> bool:
        if said.id == correction.current or self.vouched.get(said.id, 0) >= correction.epoch:
            return False
        if said.by_agent:  # The agent repeats a global fact in whichever project it is.
            return correction.tier.id in (said.tier, GLOBAL.id)
        return correction.tier.id == said.tier and not correction.is_overruled_by(said)


class Corrections:
    """Each tier's corrections, read from its history, and their effect on what a back end finds."""

    def __init__(self, db: Database, facts: Facts) -> None:
        self._db = db
        self._facts = facts
        self._loaded: dict[Project, tuple[object, asyncio.Task[InForce]]] = {}

    def changed(self, tier: Project) -> None:
        """The history is written before a fact changes, so it cannot show when that is done."""
        self._loaded.pop(tier, None)

    async def in_force(self, *tiers: Project) -> InForce:
        parts = [await self._of_tier(tier) for tier in dict.fromkeys(tiers)]
        vouched = {memory: epoch for part in parts for memory, epoch in part.vouched.items()}
        corrected = {memory: epoch for part in parts for memory, epoch in part.corrected.items()}
        records = [record for part in parts for record in part.records]
        return InForce([one for part in parts for one in part.corrections], vouched, corrected, records)

    async def for_query(self, query: Query) -> tuple[Query, InForce]:
        """The query asks for more if some of its matches may be withheld."""
        in_force = await self.in_force(query.project, GLOBAL)
        return replace(query, limit=query.limit + _SPARE_MATCHES) if in_force else query, in_force

    async def applied(self, query: Query, in_force: InForce, matches: list[Match]) -> list[Match]:
        """A match that gives an old value yields its place to the new one. It stays, marked, if it says more."""
        matches = ended_rules.marked(matches, query.ended_rules)
        if not in_force:
            return matches
        said = [JudgedText.found(match.memory, query.project, match.question) for match in matches]
        judged, overruled = await asyncio.to_thread(lambda: ([*map(in_force.judge, said)], in_force.overruled(said)))
        sound = {m.memory.id: m for m, found in zip(matches, judged, strict=True) if not found or found[0] == "perhaps"}
        kept: dict[str, Match] = {}
        for match, found in zip(matches, judged, strict=True):
            if not found or found[0] == "perhaps":
                kept.setdefault(
                    match.memory.id, replace(match, earlier=True) if match.memory.id in overruled else match
                )
                continue
            verdict, correction = found
            if correction.current not in overruled and (
                heir := kept.get(correction.current or "") or await self._current(query, correction, match, sound)
            ):
                kept[heir.memory.id] = replace(
                    heir,
                    relevance=max(heir.relevance, match.relevance),
                    thread=match.thread if heir.thread is None else heir.thread,
                    part="match" if heir.part == "request" else heir.part,
                )
            if verdict == "partly":
                kept[match.memory.id] = replace(match, earlier=True, retracted=not correction.current)
        return list(kept.values())[: query.limit]

    async def _current(
        self, query: Query, correction: Correction, outdated: Match, found: Mapping[str, Match]
    ) -> Match | None:
        """The record with the new value, scored as the outdated match was."""
        if not correction.current or correction.tier.id not in query.project_ids:
            return None
        score = {"score": outdated.memory.score}
        if match := found.get(correction.current):
            return replace(match, memory=match.memory.model_copy(update=score))
        for record in await self._facts.get(correction.tier, [correction.current]):
            if record.state in ("active", "repeat") and record.type in query.types:
                memory = record.as_memory(outdated.memory.score)
                return Match(
                    memory,
                    outdated.relevance,
                    outdated.signals,
                    False,
                    record.question,
                    record.speaker,
                    turn=origin_of(record.document or ""),
                )
        return None

    async def _of_tier(self, tier: Project) -> InForce:
        version = await self._db.read(_version, tier)
        if not version[0]:
            self.changed(tier)
            return InForce()
        known, loading = self._loaded.get(tier, (None, None))
        if not loading or known != version or (loading.done() and (loading.cancelled() or loading.exception())):
            loading = asyncio.create_task(self._load(tier), name="corrections")
            self._loaded[tier] = version, loading
        return await asyncio.shield(loading)  # If this prompt cannot wait for it, the next one has it.

    async def _load(self, tier: Project) -> InForce:
        entries = await self._db.read(_entries, tier)
        named = {entry[column] for entry in entries for column in ("memory", "replaced_by") if entry[column]}
        records = {record.id: record for record in await self._facts.get(tier, list(named))}
        return await asyncio.to_thread(_in_force, entries, records)


def standing_corrections(entries: Iterable[Row]) -> list[Row]:
    """Of one fact's history, the corrections that have not been undone."""
    standing: list[Row] = []
    for entry in entries:
        if entry["action"] == "correct":
            standing.append(entry)
        elif entry["action"] == "restore" and entry["old_text"] is not None:
            standing = standing[:-1]
    return standing


def authors_of_corrected(db: Connection, ids: Sequence[str]) -> dict[str, Author]:
    """For each of these facts whose text is a correction, who wrote that."""
    entries = db.execute(
        f"SELECT * FROM history WHERE project IN (SELECT id FROM projects) AND memory {AMONG} ORDER BY id",
        (json.dumps(ids),),
    )
    standing = map_reduce(entries, lambda entry: entry["memory"], reducefunc=standing_corrections)
    return {memory: own[-1]["author"] or "unknown" for memory, own in standing.items() if own}


def _version(db: Connection, tier: Project) -> tuple[int, ...]:
    """It changes with an import, a merge and a forget too."""
    query = "SELECT count(*), max(id), count(old_text) FROM history WHERE project = ? AND action != 'prune'"
    return tuple(db.execute(query, (tier.id,)).fetchone())


def _entries(db: Connection, tier: Project) -> list[Row]:
    """Without prunes and their undoing, which say nothing about what is true."""
    return db.execute(
        "SELECT * FROM history AS entry WHERE project = ? AND action != 'prune' AND (action != 'restore' OR "
        "(SELECT action FROM history WHERE project = entry.project AND memory = entry.memory AND id < entry.id "
        "ORDER BY id DESC LIMIT 1) IS NOT 'prune') ORDER BY id",
        (tier.id,),
    ).fetchall()


def _in_force(entries: Sequence[Row], records: Mapping[str, StoredMemory]) -> InForce:
    histories = map_reduce(entries, lambda entry: entry["memory"])
    corrections, corrected = [], {}
    for memory, history in histories.items():
        if not (fact := records.get(memory)) or PAGE_LINK.search(fact.text):
            continue
        texts = [(entry["old_text"], entry["time"]) for entry in standing_corrections(history) if entry["old_text"]]
        if texts:
            corrected[memory] = texts[-1][1]
        if fact.state in ("retracted", "superseded") and history[-1]["action"] in ("retract", "supersede"):
            texts.append((fact.text, history[-1]["time"]))
        current = _successor(fact, histories, records)
        new_id, new_text = (current.id, _ROLE.sub("", current.text)) if current else (None, None)
        for text, epoch in texts:
            outdated = Outdated(_ROLE.sub("", text), new_text, fact.question)
            corrections.append(Correction(memory, fact.project, epoch, fact.source, text, outdated, new_id))
    vouched = {entry["memory"]: entry["time"] for entry in entries if entry["action"] in ("restore", "correct")}
    return InForce(corrections, vouched, corrected, list(records.values()))


def _successor(
    fact: StoredMemory, histories: Mapping[str, Sequence[Row]], records: Mapping[str, StoredMemory]
) -> StoredMemory | None:
    """The fact itself, or the last of those that superseded it in turn. None if that was retracted, or is gone."""
    record: StoredMemory | None = fact
    for _ in records:
        if not record or record.state != "superseded" or record.id not in histories:
            break
        last = histories[record.id][-1]
        if last["action"] == "move":
            return record
        record = records.get(last["replaced_by"])
    return record if record and record.state not in ("retracted", "superseded", "aborted") else None
