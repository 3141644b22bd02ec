"""Decide which project a folder or a label means, and remember the decision."""

import asyncio
import hashlib
from pathlib import Path

from cachetools import TTLCache

from recalld.config.settings import LiveSettings
from recalld.errors import NotFound
from recalld.health import Finding
from recalld.memory import checkout
from recalld.memory.checkout import Checkout
from recalld.memory.records import Project
from recalld.store.database import Connection, Database

_BARE = ".bare"


class Projects:
    def __init__(self, db: Database, settings: LiveSettings) -> None:
        self._db = db
        self._settings = settings
        self._recent: TTLCache[tuple[str, str], Project] = TTLCache(maxsize=4096, ttl=60)

    async def resolve(self, cwd: str | None, label: str | None) -> Project | None:
        """The project that a label or else a folder names, created on first sight. None if neither is given."""
        if not (name := label or cwd):
            return None
        key = ("label" if label else "folder", name)
        if (project := self._recent.get(key)) is None:
            project = await (self._labelled(name) if label else self._of_folder(Path(name)))
            self._recent[key] = project
        return project

    def forget_recent(self) -> None:
        """Call after changing labels or projects."""
        self._recent.clear()

    async def findings(self) -> list[Finding]:
        return [
            Finding(
                "label_taken",
                f"{place} is labelled {label!r}, because {wanted!r} does not tell it from other projects.",
                "To choose a label, map the folder to it under `labels` in config.yaml.",
                problem=False,
            )
            for place, label, wanted in await self._db.read(_relabelled)
            if not self._mapped(Path(place))
        ]

    async def _labelled(self, label: str) -> Project:
        return await self._db.read(by_label, label) or await self._db.write(ensure_label, label, False)

    async def _of_folder(self, folder: Path) -> Project:
        found = await asyncio.to_thread(checkout.inspect, folder)
        last_seen = await self._db.read(_last_seen, folder)
        if label := await asyncio.to_thread(self._mapped, folder, *([Path(found.place)] if found else [])):
            return last_seen if last_seen and last_seen.label == label else await self._db.write(_map, folder, label)
        if found is None:
            if last_seen:
                return last_seen
            found = await asyncio.to_thread(_nearest_repository, folder) or Checkout(str(folder))
        known = await self._db.read(_known_checkout, found)
        if known and known == last_seen:
            return known
        return await self._db.write(_settle, folder, found, await asyncio.to_thread(found.root_commit))

    def _mapped(self, *folders: Path) -> str | None:
        if not (labels := self._settings.now.labels):
            return None
        labels = labels | {checkout.real(path): label for path, label in labels.items()}
        spellings = (spelling for folder in folders for spelling in (folder, checkout.real(folder)))
        return next((labels[p] for path in spellings for p in (path, *path.parents) if p in labels), None)


def tiers(db: Connection) -> list[Project]:
    """The global one first."""
    return [Project(*row) for row in db.execute("SELECT id, label FROM projects ORDER BY id")]


def by_id(db: Connection, project: int) -> Project:
    return Project(*db.execute("SELECT id, label FROM projects WHERE id = ?", (project,)).fetchone())


def by_label(db: Connection, label: str) -> Project | None:
    """A label that was renamed or merged away still means its project."""
    query = "SELECT id FROM projects WHERE label = ?1 UNION ALL SELECT project FROM former_labels WHERE label = ?1"
    return _one(db, query, label)


def existing(db: Connection, label: str) -> Project:
    if project := by_label(db, label):
        return project
    raise NotFound(f"There is no project {label!r}. `recalld projects` lists them. Nothing was changed.")


def current(db: Connection, project: Project) -> Project:
    """What a project that was looked up a moment ago is now, should it have been renamed or merged since."""
    return _one(db, "SELECT id FROM projects WHERE id = ?", project.id) or ensure_label(db, project.label, True)


def former_labels(db: Connection, project: Project) -> list[str]:
    return [label for (label,) in db.execute("SELECT label FROM former_labels WHERE project = ?", (project.id,))]


def ensure_label(db: Connection, label: str, claimed: bool) -> Project:
    return by_label(db, label) or _create(db, label, claimed)


def of_own_session(db: Connection, harness: str, session: str) -> Project:
    """For a session that never says where it works."""
    return ensure_label(db, f"session-{short_hash(f'{harness}/{session}', 16)}", True)


def of_session(db: Connection, session: str) -> Project | None:
    return _one(db, "SELECT project FROM sessions WHERE name = ? ORDER BY last_event DESC", session)


def _one(db: Connection, query: str, *parameters: object) -> Project | None:
    row = db.execute(f"{query} LIMIT 1", parameters).fetchone()
    return by_id(db, row[0]) if row else None


def _create(db: Connection, label: str, claimed: bool, wanted: str | None = None) -> Project:
    insert = "INSERT INTO projects (label, claimed, wanted_label) VALUES (?, ?, ?) RETURNING id"
    return Project(db.execute(insert, (label, claimed, wanted)).fetchall()[0]["id"], label)


def _last_seen(db: Connection, folder: Path) -> Project | None:
    return _one(db, "SELECT project FROM folders WHERE path = ?", str(folder))


def _nearest_repository(vanished: Path) -> Checkout | None:
    nearest = next(filter(None, map(checkout.inspect, vanished.parents)), None)
    return nearest if nearest and nearest.git_directory else None


def _known_checkout(db: Connection, found: Checkout) -> Project | None:
    """The checkout's project, if its record is complete and still true."""
    return _one(
        db,
        "SELECT project FROM checkouts WHERE place = ? AND origin IS ? AND (root_commit IS NOT NULL OR ?)",
        found.place,
        found.origin,
        found.git_directory is None,
    )


def _settle(db: Connection, folder: Path, found: Checkout, root_commit: str | None) -> Project:
    project = _same_repository(db, found, root_commit) or _new_project(db, found, root_commit)
    db.execute(
        "INSERT OR REPLACE INTO checkouts VALUES (?, ?, ?, ?)",
        (found.place, project.id, found.origin, root_commit),
    )
    return _seen(db, folder, project)


def _map(db: Connection, folder: Path, label: str) -> Project:
    project = ensure_label(db, label, True)
    db.execute("UPDATE projects SET claimed = 1 WHERE id = ?", (project.id,))
    return _seen(db, folder, project)


def _seen(db: Connection, folder: Path, project: Project) -> Project:
    db.execute("INSERT OR REPLACE INTO folders VALUES (?, ?)", (str(folder), project.id))
    return project


def _same_repository(db: Connection, found: Checkout, root_commit: str | None) -> Project | None:
    select = "SELECT project FROM checkouts WHERE"
    # A path holds another repository only if both its origin and its history have changed.
    replaced = "coalesce(origin != ? AND root_commit != ?, 0)"
    # A copy without an origin must not be the bridge between a repository and its fork.
    no_origin = "project NOT IN (SELECT project FROM checkouts WHERE origin IS NOT NULL)"
    return (
        _one(db, f"{select} place = ? AND NOT {replaced}", found.place, found.origin, root_commit)
        or _one(db, f"{select} origin = ?1 OR place = ?1", found.origin)
        or _one(db, f"{select} root_commit = ? AND (? IS NULL OR {no_origin})", root_commit, found.origin)
    )


def _new_project(db: Connection, found: Checkout, root_commit: str | None) -> Project:
    for label in (found.name, _distinct_label(found, root_commit)):
        holder = by_label(db, label)
        if holder is None and label != _BARE:
            return _create(db, label, True, None if label == found.name else found.name)
        claim = "UPDATE projects SET claimed = 1 WHERE id = ? AND NOT claimed"
        if holder and label != _BARE and db.execute(claim, (holder.id,)).rowcount:
            return holder
    assert holder, "the label with the identity's hash is taken, so this is that project"
    return holder


def _distinct_label(found: Checkout, root_commit: str | None) -> str:
    name = Path(found.place).parent.name.lower() if found.name == _BARE else found.name
    return f"{name}-{short_hash(found.origin or root_commit or found.place)}"


def _relabelled(db: Connection) -> list[tuple[str, str, str]]:
    return db.execute(
        "SELECT min(place), label, wanted_label FROM projects JOIN checkouts ON project = id "
        "WHERE wanted_label IS NOT NULL GROUP BY id ORDER BY id DESC LIMIT 10"
    ).fetchall()


def short_hash(text: str, digits: int = 8) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:digits]
