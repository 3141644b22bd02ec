"""Put right a note that is named by its id, as a fact would be."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from recalld.actions.guards import Maintenance, confirmed, given, may_keep_text, project_to_read, tier_to_write
from recalld.actions.note_search import as_memory, note_named, own_folder
from recalld.actions.notes import require_notes
from recalld.actions.services import Services
from recalld.errors import Invalid
from recalld.memory.types import Author
from recalld.notes.editor import new_note
from recalld.notes.ids import NoteId, in_the_repository
from recalld.upkeep.history import Deed

_REMEDIES = {
    "restore": "`{history}` shows its earlier texts, and `{write} TEXT` puts one back.",
    "history": "`{history}` shows its earlier texts.",
    "move": "To move it, write it with `recalld notes write --tier global`, and then run `{forget}`.",
    "forget": "In its project, `{forget}` removes it. `recalld forget --containing TEXT` erases its text for good.",
}


def refuse_notes(ids: Iterable[str | None], deed: str) -> None:
    """For what is done to memories alone. The error names the command that does it to a note."""
    for note in filter(None, map(NoteId.parse, ids)):
        if note.origin == "repository":
            raise in_the_repository()
        remedy = _REMEDIES[deed].format(**{verb: note.command(verb) for verb in ("history", "write", "forget")})
        raise Invalid(f"{note} is a note. {remedy} Nothing was changed.", code="is_a_note")


async def curate_note(
    services: Services, request: Maintenance, wanted: NoteId, deed: Deed, content: str | None, author: Author
) -> dict[str, Any]:
    """Replace or remove the note, in the tier that its id names. Gives the fields of the reply."""
    require_notes(services)
    if deed in _REMEDIES:
        refuse_notes([request.id], deed)
    tier = await tier_to_write(services, request, wanted.tier)
    cwd = await own_folder(services, request, await project_to_read(services, request))
    old = note_named(wanted, (await services.notebook.view([tier], cwd)).notes)
    if old.origin == "repository":
        raise in_the_repository(f"line {old.line} of {old.path}")
    confirmed(request, deed)
    if deed == "retract":
        await services.notebook.editor.forget(tier, old.note.key, confirm=True)
        return {**dict(as_memory(old, old.note.text)), "state": "retracted", "history": []}
    new = new_note(old.note.key, given(content, "content", deed), "human" if author == "person" else "model")
    if new.text == old.note.text:
        raise Invalid("`content` is what the note says already.", code="unchanged")
    if new.author == "model":
        await may_keep_text(services, request)
    written = await services.notebook.editor.write(tier, new, confirm=True)
    return {**dict(as_memory(replace(old, note=written.note), written.note.text)), "state": "active", "history": []}
