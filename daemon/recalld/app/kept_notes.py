"""Fit a restored database to notes that are newer than it is. Every call blocks."""

import shutil
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from recalld.client import layout
from recalld.erasure.eraser import sweep_beside_kept_notes
from recalld.memory import projects
from recalld.memory.types import Project
from recalld.notes import owners
from recalld.notes.files import file_of
from recalld.notes.owners import Owner
from recalld.store import lineage
from recalld.store.database import Connection, Connections
from recalld.store.migrate import migrate
from recalld.store.tombstones import Tombstones
from recalld.upkeep import backups


def fit(home: Path, file: Path, added_notes: Path) -> None:
    """A project that had since been merged into another gets its last notes, which are put in `added_notes`."""
    tombstones = Tombstones(home)
    tombstones.load()
    with closing(Connections(file, "foreign_keys = ON", "secure_delete = ON")) as connections:
        migrate(db := connections.own(), file)
        with db:
            db.execute("BEGIN")
            sweep_beside_kept_notes(db, tombstones.all)
            for project in _relabel(db, owners.recorded(home / layout.NOTES)):
                last = _last_notes(home, lineage.uids(db, project.id))
                if last and not file_of(home / layout.NOTES, project.label).exists():
                    target = file_of(added_notes, project.label)
                    target.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                    shutil.copy(last, target)


def _relabel(db: Connection, filed: Sequence[Owner]) -> list[Project]:
    """Give each project the label that its notes are filed under. Gives those that have since been merged away."""
    labels: dict[Project, str] = {}
    found = [(owner, _restored(db, owner)) for owner in filed]
    for owner, project in found:
        if project and labels.get(project) != project.label:
            labels[project] = owner.label
    merged_away = {one for owner in filed for one in projects.by_uids(db, owner.uids)} - labels.keys()
    taken = {owner.label for owner in filed}
    for other in set(projects.tiers(db)) - labels.keys():
        if other.label in (taken if other in merged_away else labels.values()):
            labels[other] = f"{other.label[:246]}-{projects.short_hash(lineage.uids(db, other.id)[0])}"
    db.executemany("DELETE FROM former_labels WHERE label = ?", [(label,) for label in taken])
    # In two steps, since labels may have been swapped.
    db.executemany("UPDATE projects SET label = char(10) || id WHERE id = ?", [(one.id,) for one in labels])
    db.executemany("UPDATE projects SET label = ? WHERE id = ?", [(label, one.id) for one, label in labels.items()])
    # One that is newer than the backup is made again, for its folder to claim.
    owned = [(owner, project or projects.ensure_label(db, owner.label, False)) for owner, project in found]
    for owner, project in owned:  # So that every label leads where it did. The present ones go first.
        projects.add_former_label(db, owner.label, project)
    for owner, project in owned:
        for label in owner.former_labels:
            projects.add_former_label(db, label, project)
    return [projects.by_id(db, project.id) for project in merged_away]


def _restored(db: Connection, owner: Owner) -> Project | None:
    """The project itself, and not one that was merged into it."""
    namesakes = [project for project in projects.by_uids(db, owner.uids) if project.label == owner.label]
    return next(iter(projects.by_uids(db, owner.uids[:1]) or namesakes), None)


def _last_notes(home: Path, uids: Sequence[str]) -> Path | None:
    """From the home's own backups, which hold nothing that was forgotten."""
    for backup in reversed(backups.existing(home)):
        for owner in owners.recorded(backup / layout.NOTES):
            if owner.uids[0] in uids:
                return file if (file := file_of(backup / layout.NOTES, owner.label)).is_file() else None
    return None
