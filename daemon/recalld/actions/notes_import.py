"""Bring in the notes and synonyms of dsh-memory-beta. Its files are only read."""

import asyncio
from pathlib import Path

from pydantic import BaseModel, Field

from recalld.actions.base import Reply, action
from recalld.actions.guards import Where, tier_to_write, undisturbed
from recalld.actions.notes import require_notes
from recalld.actions.services import Services
from recalld.config.section import Label
from recalld.errors import RecalldError
from recalld.legacy import dsh_notes
from recalld.memory.fields import Folder
from recalld.memory.types import TierName
from recalld.notes import history
from recalld.search.synonyms import SYNONYMS_FILE


class NotesImportRequest(Where):
    """A request to import the files of dsh-memory-beta."""

    folder: Folder
    """The plugin's folder: $DSH_HOME/memory."""
    places: dict[str, Label] = Field(default_factory=dict)
    """Projects' labels by file name, for files that cannot be placed otherwise."""


class ImportedFile(BaseModel):
    """A notes file that was imported."""

    file: str
    project: str | None
    """None for the global tier."""
    added: int
    conflicts: list[str]
    """Keys that already had other text here. That text stays, and the imported one is in the history."""


class SkippedNotesFile(BaseModel):
    """A file that was not imported, with the reason."""

    file: str
    reason: str


class NotesImported(Reply):
    """The result of importing the files of dsh-memory-beta."""

    imported: list[ImportedFile] = Field(default_factory=list)
    skipped: list[SkippedNotesFile] = Field(default_factory=list)
    synonym_groups: int = 0


@action("notes/import")
async def import_notes(services: Services, request: NotesImportRequest) -> NotesImported:
    """Import the files of dsh-memory-beta. A second run adds only what is new."""
    require_notes(services)
    sources = await asyncio.to_thread(dsh_notes.sources, Path(request.folder), request.places)
    reply = NotesImported()
    known = [*await services.db.read(history.known_folders), *map(str, services.settings.now.labels), request.cwd or ""]
    for source in sources:
        try:
            if source.name == SYNONYMS_FILE:
                await tier_to_write(services, Where(), "global")
                target = services.home / SYNONYMS_FILE
                reply.synonym_groups = await asyncio.to_thread(dsh_notes.merge_synonyms, source, target)
            else:
                reply.imported.append(await _import_file(services, source, request.places.get(source.name), known))
        except RecalldError as error:
            reply.skipped.append(SkippedNotesFile(file=str(source), reason=str(error)))
    return reply


async def _import_file(services: Services, source: Path, label: str | None, known: list[str]) -> ImportedFile:
    wanted: TierName = "global" if source.name == dsh_notes.USER_FILE else "project"
    cwd = None
    if wanted == "project" and not label:
        cwd = await asyncio.to_thread(dsh_notes.workspace_of, source, known, Path.home())
    tier = await tier_to_write(services, Where(cwd=cwd, project=label), wanted)
    async with undisturbed(services, tier) as tier:
        merged = await services.notebook.transfer.adopt(tier, source)
    return ImportedFile(file=str(source), project=tier.label or None, added=merged.added, conflicts=merged.conflicts)
