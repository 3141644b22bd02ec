"""Find notes for recall and reflect, and give them in the form of memories."""

import contextlib
from collections.abc import Sequence
from datetime import datetime

from recalld.actions.found import FoundMemory, MemoryOrNote, NoteLabel, NoteOwner
from recalld.actions.guards import Where
from recalld.actions.services import Services
from recalld.client.limits import shorten
from recalld.errors import NotFound
from recalld.language.passages import excerpt
from recalld.language.terms import index_terms
from recalld.memory.block import quoted
from recalld.memory.fields import now
from recalld.memory.types import GLOBAL, Author, Match, Project, Query, Scope, Source
from recalld.notes.editor import MOST_NOTE_CHARS
from recalld.notes.ids import NoteId
from recalld.notes.note import identity
from recalld.notes.selection import ScopedNote
from recalld.ranking.notes import HEAD

# Notes whose vectors take longer, as hundreds do after a start, are found by keywords meanwhile.
_PATIENCE_SECONDS = 0.3
_READ_CHARS = 30_000
_AUTHORS: dict[NoteOwner, Author] = {"person": "person", "model": "agent", "repository": "unknown"}


async def searchable_notes(services: Services, project: Project, cwd: str | None, scope: Scope) -> list[ScopedNote]:
    """Every note in that scope."""
    if not services.settings.now.notes.enabled:
        return []
    tiers = {"project": [project, GLOBAL], "project_only": [project], "global": [GLOBAL]}[scope]
    return (await services.notebook.view(tiers, None if scope == "global" else cwd)).notes


async def own_folder(services: Services, where: Where, project: Project) -> str | None:
    """`project` overrides `cwd`, which may then lie in another project's repository."""
    if where.project and where.cwd and await services.projects.resolve(where.cwd, None) != project:
        return None
    return where.cwd


async def matching_notes(services: Services, where: Where, query: Query) -> list[Match]:
    """The notes that bear on the query, or whose key it is, best first. None that the person has contradicted."""
    cwd = await own_folder(services, where, query.project)
    notes = await searchable_notes(services, query.project, cwd, query.scope)
    withheld = await services.notebook.withheld(query.project, notes)
    if not (notes := [scoped for scoped in notes if scoped not in withheld]):
        return []
    hits = await services.notebook.search(query.text, notes, _PATIENCE_SECONDS, by_meaning=query.budget != "low")
    bar, key = HEAD.bars["fits_a_search"], identity(query.text.strip("`"))
    found = [(scoped, 1.0) for scoped in notes if scoped.note.identity == key]
    found += [
        (one, bearing.relevance) for one, bearing in hits if bearing.relevance >= bar and one.note.identity != key
    ]
    found.sort(key=lambda hit: -hit[1])
    return [_match(scoped, relevance, notes, query.text) for scoped, relevance in found[: query.limit]]


async def read_note(services: Services, where: Where, project: Project, wanted: NoteId) -> FoundMemory:
    notes = await searchable_notes(services, project, await own_folder(services, where, project), "project")
    scoped = note_named(wanted, notes)
    note = as_memory(scoped, shorten(_with_inner_items(scoped, notes), _READ_CHARS))
    return FoundMemory(**dict(note), earlier=bool(await services.notebook.withheld(project, [scoped])))


def note_named(wanted: NoteId, notes: Sequence[ScopedNote]) -> ScopedNote:
    for scoped in notes:
        if (scoped.origin, scoped.note.identity) == (wanted.origin, identity(wanted.key)):
            return scoped
    raise NotFound("No note in force here has that id. Search again for its present id.")


def as_memory(scoped: ScopedNote, text: str) -> MemoryOrNote:
    """The text is given with what it stands under: "force-push" needs its "Never"."""
    whose: NoteOwner = "person" if scoped.note.author == "human" else "model"
    whose = "repository" if scoped.origin == "repository" else whose
    name = NoteId(scoped.origin, scoped.note.key)
    return MemoryOrNote(
        id=str(name),
        text=f"(under {quoted(under)}) {text}" if (under := scoped.note.under) else text,
        type="world",
        tier=name.tier,
        time=_time_of(scoped),
        score=0,
        source=Source(),
        author=_AUTHORS[whose],
        note=NoteLabel(key=name.key, whose=whose),
    )


def _match(scoped: ScopedNote, relevance: float, notes: Sequence[ScopedNote], query: str) -> Match:
    if len(text := _with_inner_items(scoped, notes)) > MOST_NOTE_CHARS:
        wanted = set(index_terms(query))
        part = excerpt(text, MOST_NOTE_CHARS, lambda piece: len(wanted.intersection(index_terms(piece))))
        text = f"(excerpt) {shorten(part, MOST_NOTE_CHARS)}"
    memory = as_memory(scoped, text).model_copy(update={"score": round(relevance, 4)})
    return Match(memory, relevance, {"note": round(relevance, 3)})


def _with_inner_items(scoped: ScopedNote, notes: Sequence[ScopedNote]) -> str:
    """They may be its conditions or exceptions."""
    note, lines = scoped.note, [scoped.note.text]
    nested = [other.note for other in notes if other.note.under and other.path == scoped.path]
    if nested and note.leads != note.under:
        for item in nested:
            if f"{item.under} > ".startswith(f"{note.leads} > "):
                lines.append("  " * item.under.count(" > ", len(note.leads)) + f"- {item.wording}")
    return "\n".join(lines)


def _time_of(scoped: ScopedNote) -> datetime:
    """Its date or, if it has no valid one, the last change of its file."""
    with contextlib.suppress(ValueError, OverflowError):
        return datetime.fromisoformat(scoped.note.date or "").astimezone()
    with contextlib.suppress(OSError):
        return datetime.fromtimestamp(int(scoped.path.stat().st_mtime)).astimezone()
    return now()
