"""List the rules that stand or are suggested, and decide about them. It is never a tool: only a person decides."""

import time
from dataclasses import replace
from datetime import datetime
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field

from recalld.actions.base import Reply, action
from recalld.actions.guards import Where, given, project_to_read, tier_to_write, undisturbed
from recalld.actions.notes import require_notes
from recalld.actions.services import Services
from recalld.errors import Invalid, NotFound
from recalld.memory.fields import OptionalName, now
from recalld.memory.types import GLOBAL, Author, Project, Source, TierName
from recalld.notes.editor import new_note
from recalld.notes.rule_list import ListEntry
from recalld.rules import table
from recalld.rules.rule import Rule, RuleState, id_of
from recalld.upkeep.jobs import CONSOLIDATE


class RulesRequest(Where):
    """A request to list rules, or to decide about one."""

    action: Literal["list", "add", "accept", "dismiss", "move"]
    id: OptionalName = None
    """As `list` gives it."""
    text: str | None = None
    """For `add`, the rule. For `accept`, another wording to accept it with."""
    tier: TierName | None = None
    """Where it is to hold. Unset: `add` takes the project, `accept` leaves it, and `move` takes the other tier."""


class EndingWords(BaseModel):
    """What the person said that ended a rule."""

    text: str
    time: datetime
    source: Source


class ListedRule(BaseModel):
    """A rule, a suggestion or a note."""

    model_config = ConfigDict(use_attribute_docstrings=True)

    id: str
    text: str
    state: RuleState
    tier: TierName
    source: Source
    """The message that it was heard in. Both fields are null for a note, and for a fact that was kept on request."""
    file: str | None
    """The harness's memory file that it was imported from."""
    author: Author
    date: str | None
    sessions: int
    """The number in which it was said."""
    note: str | None
    """Its key, if it is a note."""
    under: str | None
    """The headings and lead-in that a note has to be read with."""
    ended_by: EndingWords | None
    """Set if it is `dismissed` because the person has replaced, withdrawn or contradicted it."""

    @classmethod
    def of(cls, entry: ListEntry) -> Self:
        note, later = entry.note and entry.note.note, entry.ended_by
        return cls(
            id=entry.rule.id,
            text=entry.text,
            state=entry.state,
            tier="global" if entry.everywhere else "project",
            source=entry.rule.source,
            file=entry.rule.file,
            author=entry.author,
            date=note.date if note else entry.rule.time.date().isoformat(),
            sessions=entry.sessions,
            note=note.key if note else None,
            under=note.under or None if note else None,
            ended_by=later and EndingWords(text=later.text, time=later.time, source=later.source),
        )


class Rules(Reply):
    """The rules of a project and of the global tier, as they are after the action."""

    rules: list[ListedRule]
    """What stands, then the suggestions, best first, then what was dismissed."""
    id: str | None = Field(default=None, exclude_if=lambda value: value is None)
    """The rule that was added or decided about."""


@action("rules")
async def rules(services: Services, request: RulesRequest) -> Rules:
    """List what stands and what is suggested, or add, accept, dismiss or move a rule."""
    project, changed = await project_to_read(services, request), None
    if request.action != "list":
        await tier_to_write(services, request, request.tier or project.tier_name)
        async with undisturbed(services, project) as project:
            changed = await _carry_out(services, request, project)
        for tier in () if services.backend.server else dict.fromkeys((project, GLOBAL)):
            await services.upkeep.queue(CONSOLIDATE, tier)  # Observations are a view of the rules.
    return Rules(rules=[ListedRule.of(entry) for entry in await services.rule_list.of(project)], id=changed)


async def _carry_out(services: Services, request: RulesRequest, project: Project) -> str:
    if request.action == "add":
        tier = await tier_to_write(services, request, request.tier or "project")
        text = _as_noted(given((request.text or "").strip(), "text", "add"))
        added = Rule(id_of(tier.label, text), tier.id, tier == GLOBAL, "suggested", text, "person", now())
        await _accept(services, project, ListEntry(added, "suggested"), tier, text)
        return added.id
    entry = await _entry(services, project, given(request.id, "id", request.action))
    if request.action == "dismiss":
        await _dismiss(services, project, entry)
        return entry.rule.id
    everywhere = request.tier == "global" if request.tier else entry.everywhere != (request.action == "move")
    tier = await tier_to_write(services, request, "global" if everywhere else "project")
    if request.action == "move":
        await _move(services, project, entry, tier)
    elif request.text is not None or (entry.state, entry.author, entry.everywhere) != (
        "standing",
        "person",
        everywhere,
    ):
        text = entry.text if request.text is None else given(request.text.strip(), "text", "accept")
        await _accept(services, project, entry, tier, text)
    return entry.rule.id


async def _entry(services: Services, project: Project, id_: str) -> ListEntry:
    """A rule that has been said again since it was listed is known by either id."""
    for entry in await services.rule_list.of(project):
        if id_ in entry.ids:
            return entry
    raise NotFound(f"No rule here has the id {id_!r}. `recalld rules` lists them.")


def _as_noted(text: str) -> str:
    return new_note("rule", text, "human").text


async def _accept(services: Services, project: Project, entry: ListEntry, tier: Project, text: str) -> None:
    """The note comes first, so that a crash leaves the rule in two places and never in none."""
    require_notes(services)
    written = await _write_note(services, project, entry, tier, text, as_the_persons=True)
    if not entry.note or entry.rule.state == "accepted":
        edited = None if written == entry.rule.quote else written
        rule = replace(entry.rule, state="accepted", everywhere=tier == GLOBAL, decided=time.time(), edited=edited)
        if tier == GLOBAL:
            await services.db.write(table.save, [rule])
        else:  # No other project may see its new wording, or keep a copy of it for every project.
            copies = [replace(one, everywhere=False, project=one.project or tier.id) for one in entry.copies]
            await services.db.write(table.save, [replace(rule, project=tier.id), *copies])


async def _write_note(
    services: Services, project: Project, entry: ListEntry, tier: Project, text: str, *, as_the_persons: bool
) -> str:
    """Gives the text as it is noted."""
    old, moving = entry.note and entry.note.note, entry.everywhere != (tier == GLOBAL)
    if old and moving:
        await _require_movable(services, entry, tier)
    author = old.author if old and not as_the_persons else "human"
    note = new_note(old.key if old else entry.rule.note_key, text, author)
    await services.notebook.editor.write(tier, note, confirm=True)
    if old and moving:
        await services.notebook.editor.forget(GLOBAL if entry.everywhere else project, old.key, confirm=True)
    return note.text


async def _require_movable(services: Services, entry: ListEntry, tier: Project) -> None:
    if not (note := entry.note and entry.note.note):
        return
    if note.under:
        raise Invalid(f'That note has to be read with "{note.under}". Move it with `recalld notes edit`.')
    if any(other.note.identity == note.identity for other in (await services.notebook.view([tier], None)).notes):
        message = f"The {tier.tier_name} tier has a note with the key `{note.key}` already. Forget one of the two."
        raise Invalid(message, code="key_taken", status=409)


async def _dismiss(services: Services, project: Project, entry: ListEntry) -> None:
    if entry.note:
        await services.notebook.editor.forget(GLOBAL if entry.everywhere else project, entry.note.note.key, True)
    if not entry.note or entry.rule.state == "accepted":
        dismissed = [replace(rule, state="dismissed", decided=time.time()) for rule in (entry.rule, *entry.copies)]
        await services.db.write(table.save, dismissed)


async def _move(services: Services, project: Project, entry: ListEntry, tier: Project) -> None:
    if entry.state == "dismissed":
        raise Invalid("That rule is dismissed. Accept it, with a `tier`, to have it stand.", code="dismissed")
    if entry.everywhere == (tier == GLOBAL):
        raise Invalid(f"That rule is in the {tier.tier_name} tier already.", code="unchanged")
    heard = [entry.rule, *entry.copies]
    if entry.note and entry.rule.state != "accepted":
        await _write_note(services, project, entry, tier, entry.text, as_the_persons=False)
    elif entry.note or (tier != GLOBAL and all(rule.project != tier.id for rule in heard)):
        await _accept(services, project, entry, tier, entry.text)  # Only a note can be filed where it was not said.
    else:
        moved = [replace(rule, everywhere=tier == GLOBAL or not rule.project, decided=time.time()) for rule in heard]
        await services.db.write(table.save, moved)
