"""Find the notes that the person has contradicted since. One that they wrote themselves is given until it is edited."""

from collections.abc import Mapping, Sequence

from recalld.language.restatement import Outdated
from recalld.memory.types import GLOBAL, Project
from recalld.notes import history
from recalld.notes.selection import ScopedNote
from recalld.rules import table
from recalld.rules.rule import NOTE_PREFIX, Rule
from recalld.rules.rulebook import Rulebook
from recalld.store.database import Connection, Database


async def withheld(
    db: Database, rulebook: Rulebook, project: Project, notes: Sequence[ScopedNote]
) -> dict[ScopedNote, Rule]:
    """Of a model's notes and accepted rules, those that no longer hold, each with the words that ended it."""
    if not (open_to_it := [one for one in notes if one.origin != "repository" and _can_be_ended(one)]):
        return {}
    rules = await db.read(_as_rules, project, open_to_it)
    ended = await rulebook.ended(project, rules.values())
    return {scoped: ended[rule] for scoped, rule in rules.items() if rule in ended}


def outdated(ended: Mapping[ScopedNote, Rule]) -> list[Outdated]:
    return [Outdated(scoped.note.text, later.text) for scoped, later in ended.items()]


def accepted_as(db: Connection, notes: Sequence[ScopedNote]) -> dict[ScopedNote, Rule]:
    """The rule that each of them was accepted or added as, if it was."""
    ids = [one.note.key.removeprefix(NOTE_PREFIX) for one in notes if one.note.key.startswith(NOTE_PREFIX)]
    rules = {rule.note_key: rule for rule in table.by_ids(db, ids) if rule.state == "accepted"}
    return {one: rules[one.note.key] for one in notes if one.note.key in rules and one.origin != "repository"}


def _can_be_ended(scoped: ScopedNote) -> bool:
    return scoped.note.author == "model" or scoped.note.key.startswith(NOTE_PREFIX)


def _as_rules(db: Connection, project: Project, notes: Sequence[ScopedNote]) -> dict[ScopedNote, Rule]:
    """An accepted rule that was then edited in its file is a note like any other of the person's."""
    accepted = accepted_as(db, notes).items()
    rules = {one: rule for one, rule in accepted if one.note.author == "human" and rule.is_worded(one.note.text)}
    for one in (one for one in notes if one.note.author == "model"):
        tier = project if one.origin == "project" else GLOBAL
        if written := history.written_by_a_model(db, tier, one.note):
            text = f"{one.note.key.replace('.', ' ')}: {one.note.text}" if one.note.keyed else one.note.text
            rules[one] = Rule(one.note.key, tier.id, tier == GLOBAL, "standing", text, "agent", written)
    return rules
