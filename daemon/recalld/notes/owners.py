"""Record beside the notes which project each file belongs to, for a restore that keeps them. Every call blocks.

A file is named after its project's label, and an older database may know that project by another.
"""

from pathlib import Path

from pydantic import BaseModel, TypeAdapter, ValidationError

from recalld.durable import replacing
from recalld.errors import StorageError
from recalld.memory import projects
from recalld.store import lineage
from recalld.store.database import Connection

OWNERS_FILE = ".projects.json"


class Owner(BaseModel):
    """A project as it was when the notes were last filed."""

    label: str
    uids: list[str]
    """Its own comes first."""
    former_labels: list[str]


_OWNERS = TypeAdapter(list[Owner])


def record(db: Connection, folder: Path) -> None:
    owners = [
        Owner(label=tier.label, uids=[*lineage.uids(db, tier.id)], former_labels=projects.former_labels(db, tier))
        for tier in projects.tiers(db)[1:]
    ]
    if owners == recorded(folder):
        return
    try:
        folder.mkdir(mode=0o700, exist_ok=True)
        with replacing(folder / OWNERS_FILE) as stream:
            stream.write(_OWNERS.dump_json(owners))
    except OSError as error:
        raise StorageError(f"{folder} cannot be written: {error.strerror}. Mend that and try again.") from None


def recorded(folder: Path) -> list[Owner]:
    try:
        return _OWNERS.validate_json((folder / OWNERS_FILE).read_bytes())
    except (OSError, ValidationError):
        return []
