"""Carry the rules that were heard, with what was decided about them."""

from collections.abc import Sequence
from dataclasses import asdict

from recalld.export.lines import SavedObservation, SavedRule
from recalld.memory import projects
from recalld.memory.facts import StoredMemory
from recalld.memory.types import origin_of
from recalld.rules import table
from recalld.rules.rule import Rule, id_of
from recalld.store.database import Connection


def saved(db: Connection) -> list[SavedRule]:
    labels = {tier.id: tier.label or None for tier in projects.tiers(db)}
    return [SavedRule(**asdict(rule) | {"project": labels[rule.project]}) for rule in table.everything(db)]


def restore(db: Connection, rules: Sequence[Rule]) -> None:
    """A decision is taken over for a rule about which none was made here."""
    undecided = {rule.id for rule in table.by_ids(db, [rule.id for rule in rules]) if rule.decided is None}
    table.add(db, rules)
    table.save(db, [rule for rule in rules if rule.decided and rule.id in undecided])


def suggested_from(line: SavedObservation, facts: Sequence[StoredMemory]) -> list[SavedRule]:
    """Nothing if none of its evidence is here."""
    holding = [fact for fact in facts if fact.state in ("active", "repeat")]
    return [
        SavedRule(
            project=line.project,
            id=id_of("observation", fact.id, line.text),
            state="suggested",
            quote=line.text,
            time=fact.time,
            author=line.author or (fact.author if line.text in fact.text else "unknown"),
            origin=origin_of(fact.document or ""),
            **dict(fact.source),
        )
        for fact in sorted(holding, key=lambda fact: line.text not in fact.text)[:1]
    ]
