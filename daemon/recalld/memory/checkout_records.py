"""Keep the checkouts that have been seen, each with its project."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from recalld.memory import checkout
from recalld.memory.checkout import Checkout
from recalld.memory.identity import Disk, Known
from recalld.store.database import AMONG, Connection

_COLUMNS = "place, project, origin, root_commit, is_git, stamp"
_VALUES = ":place, :project, :origin, :root_commit, :is_git, :stamp"
_PRESENT = f"SELECT {_COLUMNS}, verified, 'present' AS state FROM checkouts"
_ALL = (
    f"SELECT *, 0 AS age FROM ({_PRESENT}) UNION ALL "
    f"SELECT {_COLUMNS}, 1, iif(departed, 'departed', 'replaced'), 1.0 / rowid FROM former_checkouts"
)


def at(db: Connection, place: str) -> Known | None:
    row = db.execute(f"{_PRESENT} WHERE place = ?", (place,)).fetchone()
    return Known(**row) if row else None


def of_projects(db: Connection, projects: Iterable[int]) -> list[Known]:
    """The present ones first, and then the former ones from the latest."""
    rows = db.execute(
        f"SELECT {_COLUMNS}, verified, state FROM ({_ALL}) WHERE project {AMONG} ORDER BY age, project, place",
        (json.dumps(list(projects)),),
    )
    return [Known(**row) for row in rows]


def related(db: Connection, found: Checkout) -> list[Known]:
    """Every checkout of each project that has something in common with this one."""
    rows = db.execute(
        f"SELECT DISTINCT project FROM ({_ALL}) WHERE place IN (:place, :origin, :origin || '.git') "
        "OR origin IN (:origin, :address) OR root_commit = nullif(:root_commit, '') OR stamp = :stamp",
        vars(found) | {"address": checkout.normalise_origin(found.place)},
    )
    return of_projects(db, [project for (project,) in rows])


def on_disk(checkouts: Iterable[Checkout], clone: Checkout | None = None) -> Disk:
    """What their places hold now. The origin of `clone` comes with its root commit, which may have been amended."""
    disk = {place: checkout.inspect(Path(place)) for place in {one.place for one in checkouts}}
    return {
        place: there.with_history(None) if there and clone and there.is_origin_of(clone) else there
        for place, there in disk.items()
    }


def put(db: Connection, found: Checkout, project: int, *, verified: bool = True) -> Known:
    """Whatever else was at its place becomes a former checkout."""
    if occupant := at(db, found.place):
        retire(db, occupant, departed=False)
    insert = f"INSERT INTO checkouts ({_COLUMNS}, verified) VALUES ({_VALUES}, :verified) RETURNING *"
    return Known(**db.execute(insert, vars(found) | {"project": project, "verified": verified}).fetchall()[0])


def put_former(db: Connection, one: Known) -> None:
    _remove_former(db, one)
    insert = f"INSERT INTO former_checkouts ({_COLUMNS}, departed) VALUES ({_VALUES}, :state = 'departed')"
    db.execute(insert, vars(one))


def retire(db: Connection, one: Known, *, departed: bool) -> None:
    remove(db, one)
    put_former(db, replace(one, state="departed" if departed else "replaced"))


def remove(db: Connection, one: Known) -> None:
    if one.state == "present":
        db.execute("DELETE FROM checkouts WHERE place = ?", (one.place,))
    else:
        _remove_former(db, one)


def mark_verified(db: Connection, checkouts: Sequence[Known]) -> None:
    db.executemany("UPDATE checkouts SET verified = 1 WHERE place = ?", [(one.place,) for one in checkouts])


def set_root_commit(db: Connection, found: Checkout, root_commit: str) -> None:
    update = "UPDATE checkouts SET root_commit = ? WHERE place = ? AND stamp IS ?"
    db.execute(update, (root_commit, found.place, found.stamp))


def _remove_former(db: Connection, one: Known) -> None:
    db.execute(f"DELETE FROM former_checkouts WHERE ({_COLUMNS}) IS ({_VALUES})", vars(one))
