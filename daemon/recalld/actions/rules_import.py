"""Turn the statements in a harness's own memory files into suggestions. None stands until the person accepts it."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from more_itertools import map_reduce
from pydantic import BaseModel

from recalld.actions.base import Reply, Request, action
from recalld.actions.services import Services
from recalld.capture.gate import Gate
from recalld.capture.turns import MaskedText
from recalld.errors import RecalldError
from recalld.language.wording import plain_form
from recalld.memory import projects
from recalld.memory.fields import Folder, OptionalName, Time
from recalld.memory.projects import Projects
from recalld.memory.types import GLOBAL, Project
from recalld.notes.editor import MOST_NOTE_CHARS, new_note
from recalld.rules import table
from recalld.rules.hearing import HeardQuote, Occasion
from recalld.rules.rule import FILE_PREFIX, Rule
from recalld.store import lineage
from recalld.store.database import Connection, Rehearsal
from recalld.store.tombstones import IncomingText, Tombstones

Outcome = Literal[
    "suggested", "known", "dismissed", "forgotten", "ignored", "paused", "switched_off", "too_long", "no_note"
]  # fmt: skip


class OfferedFile(BaseModel):
    """The statements of one file."""

    path: Folder
    texts: list[str]
    author: Literal["agent", "unknown"]
    time: Time
    folders: list[Folder] = []
    """Where it was written. The first names its project. With none, it is for every project."""
    session: OptionalName = None


class RulesImportRequest(Request):
    """A request to suggest what some files say."""

    files: list[OfferedFile]
    dry_run: bool = False


class ImportedStatement(BaseModel):
    """What became of one statement."""

    file: str
    outcome: Outcome
    project: str | None = None
    id: str | None = None
    text: str | None = None
    """Only a new suggestion has these three. `project` is None for the global tier."""


class RulesImported(Reply):
    """What became of each statement."""

    statements: list[ImportedStatement]


@dataclass(frozen=True)
class _Statement:
    file: OfferedFile
    text: MaskedText

    def rule(self, tier: Project) -> Rule:
        file = self.file
        occasion = Occasion(tier.id, file.author, file.time, FILE_PREFIX + file.path, file.session)
        return occasion.rule(HeardQuote(self.text.kept, "suggested"))


@action("rules/import", internal=True)
async def import_rules(services: Services, request: RulesImportRequest) -> RulesImported:
    """Suggest what a harness's memory files say. A second run adds only what is new."""
    gate = Gate(services.db)
    await asyncio.to_thread(gate.require_open, None)
    db = Rehearsal(services.db) if request.dry_run else services.db
    resolver = Projects(db, services.settings) if request.dry_run else services.projects
    results, placed = [], []
    for file in request.files:
        # An ignored folder must not become a project.
        outcome = await asyncio.to_thread(_exclusion, gate, file)
        tier = await resolver.resolve(file.folders[0], None) if file.folders and not outcome else None
        switches = services.settings.now.switches((tier or GLOBAL).label)
        if outcome := outcome or (None if switches.enabled and switches.write_enabled else "switched_off"):
            results += [ImportedStatement(file=file.path, outcome=outcome) for _ in file.texts]
        else:
            placed.append((tier or GLOBAL, file))
    for tier, files in map_reduce(placed, lambda pair: pair[0], lambda pair: pair[1]).items():
        fit, unfit = await asyncio.to_thread(_masked, files)
        results += [*unfit, *await db.write(_suggest, services.db.tombstones, tier, files, fit)]
    return RulesImported(statements=results)


def _exclusion(gate: Gate, file: OfferedFile) -> Outcome | None:
    if any(map(gate.exclusions.ignores, file.folders)):
        return "ignored"
    return "paused" if gate.exclusions.paused_at(file.time.timestamp()) else None


def _masked(files: Sequence[OfferedFile]) -> tuple[list[_Statement], list[ImportedStatement]]:
    """Those that could be accepted as notes, and the rest. None is cut, since its end may hold its exceptions."""
    fit, unfit = [], []
    for file in files:
        for text in map(MaskedText, file.texts):
            try:
                new_note("rule", text.kept, "human")
                fit.append(_Statement(file, text))
            except RecalldError:
                is_long = len(text.kept) > MOST_NOTE_CHARS
                unfit.append(ImportedStatement(file=file.path, outcome="too_long" if is_long else "no_note"))
    return fit, unfit


def _suggest(
    db: Connection, tombstones: Tombstones, tier: Project, files: Sequence[OfferedFile], found: Sequence[_Statement]
) -> list[ImportedStatement]:
    """In the writer's thread, so that a suggestion is either swept by an erasure or meets its tombstone."""
    tier = projects.current(db, tier)
    rules = [statement.rule(tier) for statement in found]
    _drop_reworded(db, files, rules)
    same_id = {rule.id: rule for rule in table.by_ids(db, [rule.id for rule in rules])}
    stored = table.reaching(db, tier, ("standing", "suggested", "accepted", "dismissed"))
    same_words = {plain_form(rule.quote): rule for rule in stored}
    project, results = lineage.of(db, tier.id), []
    for statement, rule in zip(found, rules, strict=True):
        file = statement.file
        said = IncomingText(rule.quote, file.time, project, file.session, folder=next(iter(file.folders), None))
        if earlier := same_id.get(rule.id) or same_words.get(rule.plain):
            outcome: Outcome = "dismissed" if earlier.state == "dismissed" else "known"
            results.append(ImportedStatement(file=file.path, outcome=outcome))
        elif _was_forgotten(tombstones, rule, statement.text, said):
            results.append(ImportedStatement(file=file.path, outcome="forgotten"))
        else:
            table.add(db, [same_words.setdefault(rule.plain, rule)])
            label = tier.label or None
            results.append(
                ImportedStatement(file=file.path, outcome="suggested", project=label, id=rule.id, text=rule.text)
            )
    return results


def _drop_reworded(db: Connection, files: Sequence[OfferedFile], rules: Sequence[Rule]) -> None:
    """A suggestion that nobody has decided about follows its file."""
    current = {rule.id for rule in rules}
    earlier = table.from_origins(db, [FILE_PREFIX + file.path for file in files])
    table.delete(db, [rule for rule in earlier if rule.decided is None and rule.id not in current])


def _was_forgotten(tombstones: Tombstones, rule: Rule, text: MaskedText, said: IncomingText) -> bool:
    """A file's time is that of its last change, so erased words are barred however late it is."""
    return text.is_barred(tombstones, said) or any(
        one.has("rule", rule.id)
        or one.has("session", rule.session)
        or any(one.recognises(replace(said, text=form)) for form in (*text.forms, rule.file_name))
        for one in tombstones.all
    )
