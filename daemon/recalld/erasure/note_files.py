"""Which notes files a tombstone reaches, in the home or in a backup. Every call blocks."""

from dataclasses import dataclass, field
from pathlib import Path

from recalld.notes import files
from recalld.store import lineage
from recalld.store.database import Connection
from recalld.store.lineage import Lineage
from recalld.store.tombstones import Tombstone


@dataclass
class Reached:
    """The files that an erasure deletes or edits."""

    taken: list[Path] = field(default_factory=list)
    """Those of a project that goes whole."""
    searched: list[Path] = field(default_factory=list)
    """Those in which whatever holds a phrase goes."""


def reached(db: Connection, tombstone: Tombstone, folder: Path) -> Reached:
    known = {files.file_of(folder, project.label): project for project in lineage.of_all(db).values()}
    found = Reached()
    for file in files.own_files(folder):
        project = known.get(file) or Lineage(file.stem.lower())  # It was written before its project was first seen.
        if tombstone.takes_project(project):
            found.taken.append(file)
        elif tombstone.phrases and tombstone.searches(project):
            found.searched.append(file)
    return found
