"""Decide which project a folder or a label means, and remember the decision."""

import asyncio
import contextlib
import hashlib
from collections.abc import Coroutine, Iterator, Sequence
from itertools import count
from pathlib import Path
from typing import Any, TypeVar

from cachetools import TTLCache

from recalld.config.settings import LiveSettings
from recalld.errors import NotFound, RecalldError
from recalld.health import Finding
from recalld.memory import checkout, checkout_records, doubts, identity
from recalld.memory.checkout import Checkout, Sighting
from recalld.memory.identity import Disk, DoubtReason, Known
from recalld.memory.types import Project
from recalld.store.database import Connection, Database, Rehearsal

T = TypeVar("T")


class Projects:
    """The resolver of a folder or a label to its project. `identity` has the rule."""

    def __init__(self, db: Database | Rehearsal, settings: LiveSettings) -> None:
        self._db = db
        self._settings = settings
        self._recent: TTLCache[str | tuple[str, Sighting | None], Project] = TTLCache(maxsize=4096, ttl=60)
        self._under_way: dict[tuple[object, ...], asyncio.Task[Any]] = {}

    async def resolve(self, cwd: str | None, label: str | None) -> Project | None:
        """The project that a label or else a folder names, created on first sight. None if neither is given."""
        if label:
            if (project := self._recent.get(label)) is None:
                project = await self._db.read(by_label, label) or await self._db.write(ensure_label, label, False)
                self._recent[label] = project
            return project
        if not cwd:
            return None
        # The folder may hold another repository than a moment ago. One that hangs takes up a single thread.
        found = await asyncio.shield(self._once(("look", cwd), asyncio.to_thread(checkout.inspect, Path(cwd))))
        if (project := self._recent.get((cwd, found))) is None:
            project = await asyncio.shield(self._once(("assign", cwd, found), self._of_folder(Path(cwd), found)))
            self._recent[cwd, found] = project
        return project

    def forget_recent(self) -> None:
        """Call after changing labels or projects."""
        self._recent.clear()

    async def findings(self) -> list[Finding]:
        return await self._db.read(doubts.findings, self._settings.now) + [
            Finding(
                "label_taken",
                f"{place} is labelled {label!r}, because {wanted!r} does not tell it from other projects.",
                "To choose a label, map the folder to it under `labels` in config.yaml.",
                problem=False,
            )
            for place, label, wanted in await self._db.read(_relabelled)
            if not self._mapped(Path(place))
        ]

    def _once(self, key: tuple[object, ...], work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        """Callers share the task, and it outlasts a prompt's deadline, so that the next prompt has the result."""
        if (task := self._under_way.get(key)) and not task.done():
            work.close()
            return task
        self._under_way[key] = task = asyncio.create_task(work, name=f"projects.{key[0]}")
        task.add_done_callback(lambda done: self._under_way.get(key) is done and self._under_way.pop(key))
        return task

    async def _of_folder(self, folder: Path, found: Sighting | None) -> Project:
        last_seen = await self._db.read(_last_seen, folder)
        if label := await asyncio.to_thread(self._mapped, folder, *([Path(found.place)] if found else [])):
            return last_seen if last_seen and last_seen.label == label else await self._db.write(_map, folder, label)
        if found is None:
            return last_seen or await self._of_vanished(folder)
        before = await self._db.read(checkout_records.at, found.place)
        if before and _is_unchanged(before, found):
            if found.is_git and before.root_commit is None:
                self._once(("walk", found.place), self._learn_root_commit(found))
            if last_seen and last_seen.id == before.project:
                return last_seen
            return await self._db.write(_enter, folder, before)
        return await self._assign(folder, await asyncio.to_thread(found.with_history, before))

    async def _of_vanished(self, folder: Path) -> Project:
        """It is gone, so nothing says that it has changed."""
        gone, around = await asyncio.to_thread(_surroundings, folder)
        for place in gone:
            known = await self._db.read(checkout_records.at, str(place))
            if known and (known.is_git or place == folder):
                return await self._db.write(_enter, folder, known)
        return await (self._of_folder(folder, around) if around else self._assign(folder, Checkout(str(folder))))

    async def _assign(self, folder: Path, found: Checkout) -> Project:
        related = await self._db.read(checkout_records.related, found)
        disk = await asyncio.to_thread(checkout_records.on_disk, related, found)
        return await self._db.write(_assign, folder, found, {**disk, found.place: found})

    async def _learn_root_commit(self, found: Sighting) -> None:
        """For a repository that was empty or shallow. No caller waits for this, and a later one tries again."""
        if (root_commit := await asyncio.to_thread(found.walk_to_root)) is not None:
            with contextlib.suppress(RecalldError):
                await self._db.write(checkout_records.set_root_commit, found, root_commit)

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


def by_uids(db: Connection, uids: Sequence[str]) -> list[Project]:
    """Those that have any of the ids, in their order."""
    return [project for uid in uids if (project := _one(db, "SELECT project FROM project_uids WHERE uid = ?", uid))]


def existing(db: Connection, label: str) -> Project:
    if project := by_label(db, label):
        return project
    raise NotFound(f"There is no project {label!r}. `recalld projects` lists them. Nothing was changed.")


def current(db: Connection, project: Project) -> Project:
    """What a project that was looked up a moment ago is now, should it have been renamed or merged since."""
    return _one(db, "SELECT id FROM projects WHERE id = ?", project.id) or ensure_label(db, project.label, True)


def former_labels(db: Connection, project: Project) -> list[str]:
    return [label for (label,) in db.execute("SELECT label FROM former_labels WHERE project = ?", (project.id,))]


def add_former_label(db: Connection, label: str, project: Project) -> None:
    """Unless the label leads to a project already."""
    if not by_label(db, label):
        db.execute("INSERT INTO former_labels VALUES (?, ?)", (label, project.id))


def ensure_label(db: Connection, label: str, claimed: bool) -> Project:
    return by_label(db, label) or create(db, label, claimed)


def of_own_session(db: Connection, harness: str, session: str) -> Project:
    """For a session that never says where it works."""
    return ensure_label(db, f"session-{short_hash(f'{harness}/{session}', 16)}", True)


def of_session(db: Connection, session: str) -> Project | None:
    return _one(db, "SELECT project FROM sessions WHERE name = ? ORDER BY last_event DESC", session)


def _one(db: Connection, query: str, *parameters: object) -> Project | None:
    row = db.execute(f"{query} LIMIT 1", parameters).fetchone()
    return by_id(db, row[0]) if row else None


def create(db: Connection, label: str, claimed: bool, wanted: str | None = None) -> Project:
    insert = "INSERT INTO projects (label, claimed, wanted_label) VALUES (?, ?, ?) RETURNING id"
    return Project(db.execute(insert, (label, claimed, wanted)).fetchall()[0]["id"], label)


def _last_seen(db: Connection, folder: Path) -> Project | None:
    return _one(db, "SELECT project FROM folders WHERE path = ?", str(folder))


def _surroundings(vanished: Path) -> tuple[list[Path], Sighting | None]:
    """The folders that are gone, from this one upwards, and the repository that was around them."""
    gone: list[Path] = []
    for folder in (vanished, *vanished.parents):
        if nearest := checkout.inspect(folder):
            return gone, nearest if nearest.is_git and not checkout.holds_home(Path(nearest.place)) else None
        gone.append(folder)
    return gone, None


def _is_unchanged(before: Known, found: Sighting) -> bool:
    """If git did not answer, that is no sign that the origin was removed."""
    if not found.origin_is_known:
        return before.is_git and before.stamp in (None, found.stamp)
    stamped = found.stamp is not None or not found.is_git
    same = (before.is_git, before.stamp, before.origin) == (found.is_git, found.stamp, found.origin)
    return before.verified and stamped and same


def _enter(db: Connection, folder: Path, known: Known) -> Project:
    """A folder of a checkout that is on record. Its project may have been merged since the record was read."""
    known = checkout_records.at(db, known.place) or known
    if (own := checkout_records.at(db, str(folder))) and not own.is_git:  # A repository has grown around it.
        doubts.add(db, own.project, {known.project: "folder"})
    return _seen(db, folder, by_id(db, known.project))


def _assign(db: Connection, folder: Path, found: Checkout, disk: Disk) -> Project:
    _verify(db, checkout_records.related(db, found), disk)
    verdict = identity.decide(found, checkout_records.related(db, found), disk)
    others: dict[int, DoubtReason] = dict(verdict.doubts)
    if not (found.is_git or verdict.project) and (last_seen := _last_seen(db, folder)):
        others.setdefault(last_seen.id, "folder")
    project = verdict.project or _new_project(db, found, in_doubt=bool(others)).id
    if earlier := verdict.earlier:
        if earlier.project != project:
            checkout_records.retire(db, earlier, departed=True)
        elif earlier.place == found.place or not identity.is_at_its_place(earlier, disk):
            checkout_records.remove(db, earlier)
    doubts.add(db, project, others)
    return _enter(db, folder, checkout_records.put(db, found, project))


def _verify(db: Connection, known: list[Known], disk: Disk) -> None:
    """Part what recalld 0.1.0 joined on too weak signs. The memories stay where they are."""
    for project in {one.project for one in known if not one.verified}:
        own = [one for one in known if one.project == project and one.state == "present"]
        named = by_id(db, project)
        for stranger in identity.wrongly_joined(own, [named.label, *former_labels(db, named)], disk):
            checkout_records.retire(db, stranger, departed=True)
        checkout_records.mark_verified(db, own)


def _map(db: Connection, folder: Path, label: str) -> Project:
    project = ensure_label(db, label, True)
    db.execute("UPDATE projects SET claimed = 1 WHERE id = ?", (project.id,))
    return _seen(db, folder, project)


def _seen(db: Connection, folder: Path, project: Project) -> Project:
    db.execute("INSERT OR REPLACE INTO folders VALUES (?, ?)", (str(folder), project.id))
    return project


def _new_project(db: Connection, found: Checkout, *, in_doubt: bool) -> Project:
    """A label that the user has given to no folder yet is taken to mean this one.

    In a doubt `status` offers a merge, and does not ask for another label as well.
    """
    labels = hashed_labels(found.name, found)
    label = next(labels) if Path(found.place).name == ".bare" else found.name
    while holder := by_label(db, label):
        if db.execute("UPDATE projects SET claimed = 1 WHERE id = ? AND NOT claimed", (holder.id,)).rowcount:
            return holder
        label = next(labels)
    return create(db, label, True, None if label == found.name or in_doubt else found.name)


def hashed_labels(name: str, found: Checkout) -> Iterator[str]:
    """The labels to try when `name` is taken."""
    mark = found.origin or found.root_commit or found.place
    return (f"{name[:246]}-{short_hash(f'{mark}#{attempt}' if attempt else mark)}" for attempt in count())


def _relabelled(db: Connection) -> list[tuple[str, str, str]]:
    return db.execute(
        "SELECT min(place), label, wanted_label FROM projects JOIN checkouts ON project = id "
        "WHERE wanted_label IS NOT NULL GROUP BY id ORDER BY id DESC LIMIT 10"
    ).fetchall()


def short_hash(text: str, digits: int = 8) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:digits]
