"""Make rules follow their messages when those are retracted, corrected, superseded, moved or restored."""

from collections.abc import Iterator, Sequence
from datetime import datetime

from more_itertools import map_reduce

from recalld.memory.corrections import InForce, JudgedText
from recalld.memory.facts import StoredMemory
from recalld.memory.types import origin_of
from recalld.rules import hearing
from recalld.rules.hearing import Occasion
from recalld.rules.rule import Rule


class Curation:
    """The corrections in force, as they bear on rules. Nothing is written, so undoing one undoes its effect."""

    def __init__(self, in_force: InForce) -> None:
        self._in_force = in_force
        self._records = map_reduce(in_force.records, lambda record: origin_of(record.document or ""))
        self._old_texts = map_reduce(in_force.corrections, lambda one: one.fact, lambda one: one.text)

    def holds(self, rule: Rule) -> bool:
        sources = self._sources(rule)
        if sources and not any(self._still_says(record, rule) for record in sources):
            return False
        memory = sources[0].id if sources else ""
        said = JudgedText(rule.quote, rule.project, "world", rule.since, memory, rule.session, author=rule.author)
        return not self._in_force.outdates(said)

    def rules_in_corrections(self, heard: Sequence[Rule]) -> Iterator[Rule]:
        """The new text of what stood is kept on request, however it is worded."""
        lost = {
            record.id
            for rule in heard
            if rule.state == "standing" and not self.holds(rule)
            for record in self._sources(rule)
        }
        for record in self._in_force.records:
            if (corrected := self._in_force.corrected.get(record.id)) and record.state in ("active", "repeat"):
                text = JudgedText.of(record).own_text
                found = hearing.in_message(text, record.author) if record.author != "agent" else []
                if record.id in lost and not any(one.state == "standing" for one in found):
                    found = hearing.in_kept_fact(text, record.author)
                time, origin = datetime.fromtimestamp(corrected).astimezone(), origin_of(record.document or "")
                occasion = Occasion(record.project.id, record.author, time, origin, **dict(record.source))
                yield from (occasion.rule(one) for one in found if one.state != "change")

    def _sources(self, rule: Rule) -> list[StoredMemory]:
        """The curated records that it was heard in. A server may have reworded a fact that was kept whole."""
        return [
            record
            for record in self._records.get(rule.origin, ())
            if rule.may_be_from(record.role)
            and (rule.is_whole_fact or any(map(rule.is_quoted_from, self._texts(record))))
        ]

    def _texts(self, record: StoredMemory) -> list[str]:
        return [record.text, *self._old_texts.get(record.id, ())]

    def _still_says(self, record: StoredMemory, rule: Rule) -> bool:
        if record.state in ("retracted", "superseded"):
            return False
        return record.id not in self._in_force.corrected or rule.is_quoted_from(record.text)
