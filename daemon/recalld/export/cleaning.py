"""Make an export's text fit to keep: secrets are masked, and what was forgotten here stays out. All of it blocks."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from functools import cache

from more_itertools import split_before

from recalld.capture.stored_masks import redact_passages
from recalld.capture.turns import MaskedText
from recalld.client import redact
from recalld.export.lines import SavedDocument, SavedMemory, SavedRule, SavedSession, SavedTurn
from recalld.memory.archive import Bundle, Fact
from recalld.memory.summaries import PAGE_LINK
from recalld.memory.types import Project
from recalld.rules.rule import Rule
from recalld.store import lineage
from recalld.store.database import Database
from recalld.store.tombstones import Carrier, IncomingText
from recalld.work.files import within


class Cleaner:
    """The filter that masks one export's lines, and leaves out what was forgotten."""

    def __init__(self, db: Database, carrier: Carrier, pages: Mapping[str, str]) -> None:
        self._tombstones = db.tombstones
        self._lineage = cache(lambda project: db.read_here(lineage.of, project))
        self._carrier = carrier
        self._pages = pages

    def text(self, said: IncomingText, tier: Project) -> str:
        """Empty if it may not be kept."""
        if (masked := MaskedText(said.text)).is_barred(self._tombstones, self._with_origin(said, tier)):
            return ""
        return PAGE_LINK.sub(lambda link: self._relinked(link[0]), masked.kept)

    def bundle(self, line: SavedDocument, tier: Project) -> Bundle:
        """The histories in the line are cleaned in place."""
        messages = split_before(line.memories, lambda memory: not memory.passage)
        facts = [fact for message in messages for fact in self._facts(message, tier, line.session)]
        return Bundle(line.id, tier, facts, line.harness, line.session, line.turn)

    def session(self, line: SavedSession, tiers: Mapping[str, Project]) -> None:
        for turn in line.turns:
            turn.outcome = turn.outcome and redact(turn.outcome)
            for one in turn.waiting:
                said = IncomingText(one.text, one.time, None, line.name, one.event, line.parent)
                one.text = self.text(said, tiers[turn.project])
                one.speaker = one.speaker and redact(one.speaker)
            turn.waiting = [message for message in turn.waiting if message.text]
            self._work(turn, line, tiers[turn.project])

    def rule(self, line: SavedRule, tier: Project) -> Rule | None:
        erasures = self._tombstones.all
        if any(one.has("rule", line.id) or one.has("origin", line.origin) for one in erasures):
            return None
        said = IncomingText(line.quote, line.time, None, line.session, line.event)
        quote, edited = self.text(said, tier), line.edited and self.text(replace(said, text=line.edited), tier)
        rule = Rule(**line.model_dump(exclude={"kind", "project"}), project=tier.id)
        cleaned = replace(rule, quote=quote, edited=edited, everywhere=line.everywhere or not tier.id)
        return cleaned if quote and edited != "" else None

    def _work(self, turn: SavedTurn, line: SavedSession, tier: Project) -> None:
        """Its texts were masked as the line was read."""

        def is_barred(text: str) -> bool:
            said = IncomingText(text, turn.said, None, line.name, None, line.parent)
            return self._tombstones.bars_work(turn.id) or self._tombstones.bars(self._with_origin(said, tier))

        if is_barred(""):  # Any message that is imported dates it again.
            turn.began = turn.said = None
        turn.branch = None if is_barred(turn.branch or "") else turn.branch
        turn.files = tuple(path for path in map(within, turn.files) if path and not is_barred(path))
        turn.commands = tuple(run for run in turn.commands if not is_barred(run.command))

    def _facts(self, message: Sequence[SavedMemory], tier: Project, session: str | None) -> Iterator[Fact]:
        """The passages are masked together, and a tombstone may know one as it was before or as it is after."""
        texts = redact_passages([memory.text for memory in message])
        masked = [memory.model_copy(update={"text": text}) for memory, text in zip(message, texts, strict=True)]
        untouched = {memory.id for memory in self._untouched(message, tier)}
        if texts != [memory.text for memory in message]:
            untouched &= {memory.id for memory in self._untouched(masked, tier)}
        for before, after in zip(message, masked, strict=True):
            if before.id in untouched and (before.text == after.text or self._fact(before, tier, session).text):
                yield from [fact] if (fact := self._fact(after, tier, session)).text else []

    def _with_origin(self, said: IncomingText, tier: Project) -> IncomingText:
        return replace(said, project=self._lineage(tier.id), carrier=self._carrier)

    def _untouched(self, message: Sequence[SavedMemory], tier: Project) -> list[SavedMemory]:
        """A forgotten phrase may run from one passage into the next."""
        said = self._with_origin(IncomingText("", message[0].time), tier)
        erasures = [one for one in self._tombstones.all if one.may_follow(said) and one.searches(said.project)]
        touched = {at for erasure in erasures for at in erasure.touched([memory.text for memory in message])}
        return [memory for at, memory in enumerate(message) if at not in touched]

    def _fact(self, memory: SavedMemory, tier: Project, session: str | None) -> Fact:
        def cleaned(text: str | None, time: datetime) -> str:
            return self.text(IncomingText(text or "", time, None, session, memory.event, memory=memory.id), tier)

        for change in memory.history:
            change.reason = cleaned(change.reason, change.time)
            change.old_text = cleaned(change.old_text, memory.time) or None
        fields = {name: value for name, value in memory if name != "history"}
        text = cleaned(memory.text, memory.time)
        indentation = memory.text[: len(memory.text) - len(memory.text.lstrip(" \t"))] if memory.passage else ""
        fields |= {"text": text and indentation + text, "speaker": memory.speaker and redact(memory.speaker)}
        return Fact(**fields, has_history=bool(memory.history))

    def _relinked(self, link: str) -> str:
        page = link.removeprefix("[[page:").removesuffix("]]")
        return f"[[page:{self._pages.get(page, page)}]]"
