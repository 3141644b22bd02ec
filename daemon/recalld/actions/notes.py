"""Read, write, forget and search notes."""

from collections.abc import Sequence
from typing import Annotated, Literal

from pydantic import BaseModel, Field, StrictBool

from recalld.actions.base import Reply, Tool, action
from recalld.actions.guards import Where, may_keep_text, project_to_read, tier_to_read, tier_to_write
from recalld.actions.services import Services
from recalld.client.limits import QUERY_CHARS, shorten
from recalld.errors import Forbidden, Invalid, NotFound
from recalld.health import Finding
from recalld.memory.block import quoted
from recalld.memory.types import GLOBAL, Scope, TierName
from recalld.notes import history
from recalld.notes.editor import EditOutcome, new_note
from recalld.notes.history import NoteVersion
from recalld.notes.ids import NoteId, in_the_repository
from recalld.notes.note import Note, NoteAuthor, identity
from recalld.notes.notebook import View
from recalld.notes.selection import NoteOrigin, ScopedNote

_READ_CHARS = 30_000
_WhenGiven = Field(default=None, exclude_if=lambda value: value is None)


class ShownNote(BaseModel):
    """A note, with its secrets masked."""

    key: str
    text: str
    tier: NoteOrigin
    """`repository` is the team's file in the workspace, which is never written."""
    author: NoteAuthor
    date: str | None
    under: str | None = _WhenGiven
    """The headings, lead-in and outer items that it has to be read with."""

    @classmethod
    def of(cls, note: Note, origin: NoteOrigin) -> "ShownNote":
        note = note.masked
        under = note.under or None
        return cls(key=note.key, text=note.text, tier=origin, author=note.author, date=note.date, under=under)


class FoundNote(ShownNote):
    """A note that a search found, with its file and line."""

    path: str
    line: int
    score: float
    by_synonym: bool
    """Nothing but a synonym links it to the query."""


class NotesRequest(Where):
    """A request to read, write or forget notes."""

    action: Literal["read", "write", "forget"]
    tier: TierName | None = None
    """`global` only for what holds in every project. Unset: `read` gives all tiers, and a change goes to `project`."""
    key: str | None = None
    """A short, stable name such as `db.port`. Writing to an existing key replaces its note. Optional for `read`."""
    content: str | None = None
    """For `write`: one fact, in a sentence or two that make sense alone."""
    confirm: StrictBool = False
    """Needed to replace or forget a person's note. Set it only when they have asked for that change."""
    author: NoteAuthor = "model"
    max_chars: Annotated[int, Field(ge=1)] = _READ_CHARS
    """For `read`: past this much text, notes are listed by key alone."""


class NotesReply(Reply):
    """The notes that were read, written or forgotten."""

    notes: list[ShownNote] = Field(default_factory=list)
    """What was read or written."""
    more: list[str] | None = _WhenGiven
    """The keys of notes that did not fit."""
    outcome: EditOutcome | None = _WhenGiven
    removed: list[ShownNote] | None = _WhenGiven
    """What was replaced or forgotten. The history keeps it."""
    repeats: list[ShownNote] | None = _WhenGiven
    """Notes under other keys that seem to say the same."""
    warnings: list[str] = Field(default_factory=list)


def require_notes(services: Services) -> None:
    if not services.settings.now.notes.enabled:
        raise Forbidden("Notes are switched off. Set `notes.enabled: true` to use them.", code="notes_disabled")


@action("notes")
@Tool(
    "memory",
    "Read, write or forget notes: short facts under stable keys, in Markdown files that the user can edit. "
    "Notes are shown at the start of every session. Use this only when the user speaks of notes or their keys: "
    "to remember something, use memory_retain.",
    ("action", "tier", "key", "content", "confirm"),
    destructive=True,
    switch="notes.enabled",
)
async def notes(services: Services, request: NotesRequest) -> NotesReply:
    """Read, write or forget notes."""
    require_notes(services)
    if named := NoteId.in_place_of_key(request.key):
        request = request.model_copy(update={"key": named.key, "tier": named.tier})
    if request.action == "read":
        return await _read(services, request, named)
    if named and named.origin == "repository":
        raise in_the_repository()
    if not (request.key and request.key.strip()):
        raise Invalid(f"`{request.action}` needs a `key`, such as `db.port`.")
    if request.action == "write":
        return await _write(services, request, request.key)
    tier = await tier_to_write(services, request, request.tier or "project")
    removed = await services.notebook.editor.forget(tier, request.key, request.confirm)
    return NotesReply(removed=[ShownNote.of(note, tier.tier_name) for note in removed])


async def _read(services: Services, request: NotesRequest, named: NoteId | None) -> NotesReply:
    scopes: dict[TierName | None, Scope] = {None: "project", "project": "project_only", "global": "global"}
    view = await _view(services, request, scopes[request.tier])
    found, warnings = [one for one in view.notes if not named or one.origin == named.origin], _warnings(view)
    if request.key:
        wanted = identity(request.key.strip().strip("`"))
        if not (found := [scoped for scoped in found if scoped.note.identity == wanted]):
            raise NotFound(" ".join(["No note has that key. Read without a key to list them.", *warnings]))
    warnings += await _withheld_warnings(services, request, found)
    reply, room, more = NotesReply(warnings=warnings), request.max_chars, []
    for scoped in found:
        if room > 0:
            reply.notes.append(_shown(scoped))
        else:
            more.append(scoped.note.key)
        room -= len(scoped.note.wording)
    reply.more = more or None
    return reply


async def _write(services: Services, request: NotesRequest, key: str) -> NotesReply:
    tier = await tier_to_write(services, request, request.tier or "project")
    if request.author == "model":
        await may_keep_text(services, request)
    note = new_note(key, request.content or "", request.author)
    written = await services.notebook.editor.write(tier, note, request.confirm)
    view = await _view(services, request, "project")
    reply = NotesReply(
        notes=[ShownNote.of(written.note, tier.tier_name)], outcome=written.outcome, warnings=_warnings(view)
    )
    if under := written.note.under:
        reply.warnings.append(f'The note stands under "{under}" in its file, and is given with those words.')
    if written.previous:
        reply.removed = [ShownNote.of(written.previous, tier.tier_name)]
    if repeats := (await services.notebook.repeats_of(note, view.notes))[:3]:
        reply.repeats = list(map(_shown, repeats))
        keys = ", ".join(f"`{scoped.note.key}` ({scoped.origin})" for scoped in repeats)
        reply.warnings.append(f"This seems to repeat {keys}. If it does, keep one and forget the other.")
    return reply


class SearchRequest(Where):
    """A request to search notes."""

    query: str
    """Words or a question, in any language."""
    scope: Scope = "project"
    """`project` is this project's notes and the global ones."""
    limit: Annotated[int, Field(ge=1, le=100)] = 10


class SearchReply(Reply):
    """The notes that a search found, best first."""

    notes: list[FoundNote]
    warnings: list[str]


@action("notes/search")
@Tool(
    "memory_search",
    "Search the notes alone, and give each one's file and line. memory_recall searches them too.",
    ("query", "scope", "limit"),
    read_only=True,
    switch="notes.enabled",
)
async def search(services: Services, request: SearchRequest) -> SearchReply:
    """Search notes, best first."""
    require_notes(services)
    if not (query := shorten(request.query.strip(), QUERY_CHARS)):
        raise Invalid("`query` is empty. Say what to look for.")
    view = await _view(services, request, request.scope)
    hits = (await services.notebook.search(query, view.notes))[: request.limit]
    found = [
        FoundNote(
            **dict(_shown(scoped)),
            path=str(scoped.path),
            line=scoped.line,
            score=round(bearing.score, 4),
            by_synonym=bearing.by_synonym,
        )
        for scoped, bearing in hits
    ]
    withheld = await _withheld_warnings(services, request, [scoped for scoped, _bearing in hits])
    return SearchReply(notes=found, warnings=[*_warnings(view), *withheld])


class TierRequest(Where):
    """A request about the notes of one tier."""

    tier: TierName = "project"


class HistoryRequest(TierRequest):
    """A request for earlier versions of notes."""

    key: str | None = None
    limit: Annotated[int, Field(ge=1)] = 100


class HistoryReply(Reply):
    """Earlier versions of notes, the latest first."""

    versions: list[NoteVersion]


@action("notes/history")
async def notes_history(services: Services, request: HistoryRequest) -> HistoryReply:
    """Text that was replaced or forgotten, the latest first."""
    require_notes(services)
    if named := NoteId.in_place_of_key(request.key):
        if named.origin == "repository":
            raise in_the_repository()
        request = request.model_copy(update={"key": named.key, "tier": named.tier})
    tier = await tier_to_read(services, request, request.tier)
    versions = await services.db.read(history.versions, tier, request.key)
    return HistoryReply(versions=list(versions.values())[: request.limit])


class AuditReply(Reply):
    """The findings about a tier's notes."""

    findings: list[Finding]


@action("notes/audit")
async def notes_audit(services: Services, request: TierRequest) -> AuditReply:
    """List repeated and old notes. It changes nothing."""
    require_notes(services)
    return AuditReply(findings=await services.notebook.audit(await tier_to_read(services, request, request.tier)))


class FileRequest(TierRequest):
    """A request for the path of a notes file."""

    create: bool = False


class FileReply(Reply):
    """The path of a notes file."""

    path: str


@action("notes/file")
async def notes_file(services: Services, request: FileRequest) -> FileReply:
    """Where a tier's notes are."""
    require_notes(services)
    editor = services.notebook.editor
    if request.create:
        return FileReply(path=str(await editor.create(await tier_to_write(services, request, request.tier))))
    return FileReply(path=str(editor.file_of(await tier_to_read(services, request, request.tier))))


async def _view(services: Services, where: Where, scope: Scope) -> View:
    if scope == "project_only":
        return await services.notebook.view([await tier_to_read(services, where, "project")], where.cwd)
    project = await project_to_read(services, where)
    if scope == "global":
        return await services.notebook.view([GLOBAL], None)
    return await services.notebook.view([project, GLOBAL], where.cwd)


async def _withheld_warnings(services: Services, where: Where, notes: Sequence[ScopedNote]) -> list[str]:
    """These calls show the file as it is, so that such a note can be mended."""
    withheld = await services.notebook.withheld(await project_to_read(services, where), notes)
    return [
        f"`{scoped.note.key}` no longer holds. On {later.time.date()} the user said: {quoted(later.text)}"
        for scoped, later in withheld.items()
    ]


def _shown(scoped: ScopedNote) -> ShownNote:
    return ShownNote.of(scoped.note, scoped.origin)


def _warnings(view: View) -> list[str]:
    return [fault.message for fault in view.faults]
