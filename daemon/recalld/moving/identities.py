"""Carry what tells one project from another, so that each finds its memories again and no namesake does."""

import os
from collections import defaultdict
from collections.abc import Sequence

from recalld.memory import projects
from recalld.memory.records import GLOBAL, Project
from recalld.moving.lines import SavedCheckout, SavedProject
from recalld.store.database import Connection


def saved(db: Connection) -> list[SavedProject]:
    folders, declined = defaultdict(list), defaultdict(list)
    for path, project in db.execute("SELECT path, project FROM folders"):
        folders[project].append(path)
    for project, model in db.execute("SELECT project, model FROM declined_models"):
        declined[project].append(model)
    return [
        SavedProject(
            project=row["label"] or None,
            claimed=row["claimed"],
            wanted_label=row["wanted_label"],
            checkouts=_checkouts(db, row["id"]),
            folders=folders[row["id"]],
            declined_models=declined[row["id"]],
        )
        for row in db.execute("SELECT * FROM projects ORDER BY id").fetchall()
    ]


def is_recognisable(project: SavedProject) -> bool:
    """A plain folder is known by its path alone, so on another machine the first folder of its name must claim it."""
    return not project.checkouts or any(_is_git(one) or os.access(one.place, os.F_OK) for one in project.checkouts)


def restore(db: Connection, project: SavedProject, recognisable: bool) -> Project:
    """Gives the project here that it is."""
    here = GLOBAL
    if project.project:
        here = _same_checkout(db, project.checkouts) or _by_label(db, project.project, project, recognisable)
        if project.claimed and recognisable:
            db.execute("UPDATE projects SET claimed = 1 WHERE id = ?", (here.id,))
        checkouts = [(one.place, here.id, one.origin, one.root_commit) for one in project.checkouts]
        db.executemany("INSERT OR IGNORE INTO checkouts VALUES (?, ?, ?, ?)", checkouts)
        db.executemany("INSERT OR IGNORE INTO folders VALUES (?, ?)", [(path, here.id) for path in project.folders])
    declined = [(here.id, model) for model in project.declined_models]
    db.executemany("INSERT OR IGNORE INTO declined_models VALUES (?, ?)", declined)
    return here


def _checkouts(db: Connection, project: int) -> list[SavedCheckout]:
    return [SavedCheckout(**row) for row in db.execute("SELECT * FROM checkouts WHERE project = ?", (project,))]


def _is_git(checkout: SavedCheckout) -> bool:
    return bool(checkout.origin or checkout.root_commit)


def _same_checkout(db: Connection, checkouts: Sequence[SavedCheckout]) -> Project | None:
    for condition in (
        "origin = :origin",
        "place = :place AND NOT coalesce(origin != :origin AND root_commit != :root_commit, 0)",
        "root_commit = :root_commit AND (origin IS NULL OR :origin IS NULL)",
    ):
        for checkout in checkouts:
            if row := db.execute(f"SELECT project FROM checkouts WHERE {condition}", dict(checkout)).fetchone():
                return projects.by_id(db, row[0])
    return None


def _by_label(db: Connection, label: str, project: SavedProject, recognisable: bool) -> Project:
    holder, wanted = projects.by_label(db, label), project.wanted_label
    if holder and recognisable and project.checkouts and _checkouts(db, holder.id):  # Both are known, and differ.
        first = project.checkouts[0]
        mark = projects.short_hash(first.origin or first.root_commit or first.place)
        label, wanted = f"{label[:246]}-{mark}", label
    db.execute("INSERT OR IGNORE INTO projects (label, claimed, wanted_label) VALUES (?, 0, ?)", (label, wanted))
    return projects.ensure_label(db, label, False)
