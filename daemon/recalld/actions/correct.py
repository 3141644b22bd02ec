"""Put right one memory or note, knowing only its id."""

from typing import Literal

from recalld.actions.base import Tool, action
from recalld.actions.curation import Curated, CurationRequest, curate
from recalld.actions.guards import Prose, project_to_read
from recalld.actions.reading import stored_memory
from recalld.actions.services import Services
from recalld.memory.fields import Name
from recalld.notes.ids import NoteId


class CorrectRequest(CurationRequest):
    """A request to put right a memory or a note, in whichever tier holds it."""

    action: Literal["correct", "supersede", "retract", "restore"]
    id: Name
    """As a search gave it."""
    reason: Prose | None = None
    """Why. Needed, except for `restore`."""


@action("memories/correct")
@Tool(
    "memory_correct",
    "Put right one memory or note that memory_recall found: `correct` (it was wrong), `supersede` (it has since "
    "changed), `retract` (it no longer holds) or `restore` (undo one of these). Earlier text is kept in the history.",
    ("action", "id", "content", "reason", "confirm"),
    destructive=True,
)
async def correct(services: Services, request: CorrectRequest) -> Curated:
    """Correct, supersede, retract or restore a memory or a note. The id decides the tier."""
    if not NoteId.parse(request.id):
        record = await stored_memory(services, await project_to_read(services, request), request.id)
        request = request.model_copy(update={"tier": record.project.tier_name})
    return await curate(services, request, request.action)
