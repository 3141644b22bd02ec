"""Make an export's text fit to keep: secrets are masked, and what was forgotten here stays out. All of it blocks."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime

from recalld.capture.turns import kept_text
from recalld.client import redact
from recalld.memory.archive import Bundle, Fact
from recalld.memory.records import Project
from recalld.memory.summaries import PAGE_LINK
from recalld.moving.lines import SavedDocument, SavedMemory, SavedSession
from recalld.store.tombstones import Said, Tombstones


class Cleaner:
    def __init__(self, tombstones: Tombstones, pages: Mapping[str, str]) -> None:
        self._tombstones = tombstones
        self._pages = pages

    def text(self, said: Said) -> str:
        """Empty if it may not be kept."""
        if self._tombstones.bars(said):
            return ""
        return PAGE_LINK.sub(lambda link: self._relinked(link[0]), kept_text(said.text))

    def bundle(self, line: SavedDocument, tier: Project) -> Bundle:
        """The histories in the line are cleaned in place."""
        facts = [
            fact
            for message in _messages(line.memories)
            for memory in self._untouched(message)
            if (fact := self._fact(memory, tier, line.session)).text
        ]
        return Bundle(line.id, tier, facts, line.harness, line.session, line.turn)

    def session(self, line: SavedSession, tiers: Mapping[str, Project]) -> None:
        for turn in line.turns:
            turn.outcome = turn.outcome and redact(turn.outcome)
            for one in turn.waiting:
                one.text = self.text(Said(one.text, one.time, tiers[turn.project].label, line.name, one.event))
                one.speaker = one.speaker and redact(one.speaker)
            turn.waiting = [message for message in turn.waiting if message.text]

    def _untouched(self, message: Sequence[SavedMemory]) -> list[SavedMemory]:
        """A forgotten phrase may run from one passage into the next."""
        texts, said = [memory.text for memory in message], message[0].time.timestamp()
        touched = {at for erasure in self._tombstones.all if said <= erasure.time for at in erasure.touched(texts)}
        return [memory for at, memory in enumerate(message) if at not in touched]

    def _fact(self, memory: SavedMemory, tier: Project, session: str | None) -> Fact:
        def cleaned(text: str | None, time: datetime) -> str:
            return self.text(Said(text or "", time, tier.label, session, memory.event))

        for change in memory.history:
            change.reason = cleaned(change.reason, change.time)
            change.old_text = cleaned(change.old_text, memory.time) or None
        fields = {name: value for name, value in memory if name != "history"}
        fields |= {"text": cleaned(memory.text, memory.time), "speaker": memory.speaker and redact(memory.speaker)}
        return Fact(**fields, has_history=bool(memory.history))

    def _relinked(self, link: str) -> str:
        page = link.removeprefix("[[page:").removesuffix("]]")
        return f"[[page:{self._pages.get(page, page)}]]"


def _messages(memories: Sequence[SavedMemory]) -> Iterator[list[SavedMemory]]:
    message: list[SavedMemory] = []
    for memory in memories:
        if message and not memory.passage:
            yield message
            message = []
        message.append(memory)
    if message:
        yield message
