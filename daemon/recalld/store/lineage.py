"""Recognise a project across renames, merges, restores and exports, which its label and its row id do not survive."""

from dataclasses import dataclass
from sqlite3 import Connection


@dataclass(frozen=True)
class Lineage:
    """The label, ids and locations by which a project is known."""

    label: str
    uids: tuple[str, ...] = ()
    """Its own, and then those of the projects that were merged or imported into it."""
    places: tuple[str, ...] = ()
    """Its folders and its repositories' origins."""


def of(db: Connection, project: int) -> Lineage:
    label = _column(db, "SELECT label FROM projects WHERE id = :id", project)
    places = "SELECT path FROM folders WHERE project = :id UNION SELECT origin FROM checkouts WHERE project = :id"
    return Lineage("".join(label), uids(db, project), _column(db, places, project))


def uids(db: Connection, project: int) -> tuple[str, ...]:
    return _column(db, "SELECT uid FROM project_uids WHERE project = :id ORDER BY born_as IS NOT project", project)


def of_all(db: Connection) -> dict[int, Lineage]:
    return {project: of(db, project) for (project,) in db.execute("SELECT id FROM projects").fetchall()}


def _column(db: Connection, query: str, project: int) -> tuple[str, ...]:
    return tuple(value for (value,) in db.execute(query, {"id": project}) if value is not None)
