"""Carry what tells one project from another, so that each finds its memories again and no namesake does."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from recalld.export.lines import FormerCheckout, SavedCheckout, SavedProject
from recalld.memory import checkout_records, doubts, identity, projects
from recalld.memory.checkout import Checkout
from recalld.memory.identity import Disk, DoubtReason, Known
from recalld.memory.types import GLOBAL, Project
from recalld.store import lineage
from recalld.store.database import Connection, grouped


def saved(db: Connection) -> list[SavedProject]:
    folders = grouped(db, "SELECT project, path FROM folders")
    declined = grouped(db, "SELECT project, model FROM declined_models")
    labels = grouped(db, "SELECT project, label FROM former_labels")
    rows = db.execute("SELECT * FROM projects ORDER BY id").fetchall()
    present, former = defaultdict(list), defaultdict(list)
    for one in checkout_records.of_projects(db, [row["id"] for row in rows]):
        if one.state == "present":
            present[one.project].append(SavedCheckout(**vars(one)))
        else:
            former[one.project].append(FormerCheckout(**vars(one), departed=one.state == "departed"))
    return [
        SavedProject(
            project=row["label"] or None,
            claimed=row["claimed"],
            wanted_label=row["wanted_label"],
            uids=list(lineage.uids(db, row["id"])),
            former_labels=labels[row["id"]],
            checkouts=present[row["id"]],
            former_checkouts=former[row["id"]],
            folders=folders[row["id"]],
            declined_models=declined[row["id"]],
        )
        for row in rows
    ]


def related(db: Connection, lines: Sequence[SavedProject]) -> list[Checkout]:
    """The checkouts whose places `restore` needs to know about."""
    own = [one for line in lines for one in _checkouts(line)]
    return [*own, *(known for one in own for known in checkout_records.related(db, one))]


def restore(db: Connection, lines: Sequence[SavedProject], disk: Disk, made: set[int]) -> list[Project]:
    """Gives the project here that each is, and adds the new ones to `made`."""
    found = [_restore(db, line, line.project, disk, made) if line.project else GLOBAL for line in lines]
    declined = [(here.id, model) for line, here in zip(lines, found, strict=True) for model in line.declined_models]
    db.executemany("INSERT OR IGNORE INTO declined_models VALUES (?, ?)", declined)
    return found


def _restore(db: Connection, line: SavedProject, label: str, disk: Disk, made: set[int]) -> Project:
    checkouts, labels = _checkouts(line), [label, *line.former_labels]
    # A plain folder is known by its path alone, so on another machine the first folder of its name must claim it.
    recognisable = not checkouts or any(one.is_git or disk.get(one.place) for one in checkouts)
    verdicts = list(_verdicts(db, checkouts, disk, made))
    holders = [holder.id for name in labels if (holder := projects.by_label(db, name))]
    same = [verdict.project for verdict in verdicts if verdict.project]
    by_uid = [project.id for project in projects.by_uids(db, line.uids)]
    candidates = [
        *by_uid,
        *sorted(same, key=lambda project: project not in holders),
        *(holder for holder in holders if _may_be(db, holder, checkouts, recognisable)),
    ]
    if candidates:
        here = projects.by_id(db, candidates[0])
        for other in set(by_uid or same):  # They were merged after this store's backup, or on the other machine.
            doubts.add(db, other, {here.id: "import"})
    else:
        others: dict[int, DoubtReason] = {other: why for verdict in verdicts for other, why in verdict.doubts.items()}
        here = _create(db, label, line.wanted_label, checkouts, in_doubt=bool(others))
        db.executemany("UPDATE project_uids SET uid = ? WHERE project = ?", [(uid, here.id) for uid in line.uids[:1]])
        doubts.add(db, here.id, others)
        made.add(here.id)
    if line.claimed and recognisable:
        db.execute("UPDATE projects SET claimed = 1 WHERE id = ?", (here.id,))
    for name in labels:
        projects.add_former_label(db, name, here)
    db.executemany("INSERT OR IGNORE INTO project_uids VALUES (?, ?, NULL)", [(uid, here.id) for uid in line.uids])
    db.executemany("INSERT OR IGNORE INTO folders VALUES (?, ?)", [(path, here.id) for path in line.folders])
    _add_checkouts(db, [replace(one, project=here.id) for one in checkouts], made, met_before=bool(by_uid))
    return here


def _checkouts(line: SavedProject) -> list[Known]:
    """They have no project here yet, and no stamp, which holds on one disk only."""

    def read(one: SavedCheckout) -> Known:
        is_git = bool(one.origin or one.root_commit)
        known = Known(one.place, one.origin, one.root_commit, is_git, project=GLOBAL.id, verified=one.verified)
        if isinstance(one, FormerCheckout):
            return replace(known, state="departed" if one.departed else "replaced")
        return known

    return [read(one) for one in (*line.checkouts, *line.former_checkouts)]


def _verdicts(
    db: Connection, checkouts: Sequence[Known], disk: Disk, made: Collection[int]
) -> Iterator[identity.Identification]:
    for one in checkouts:
        if one.state == "present" or (one.state == "replaced" and one.origin):
            known = [other for other in checkout_records.related(db, one) if other.project not in made]
            yield identity.decide(one, known, disk)


def _may_be(db: Connection, holder: int, checkouts: Sequence[Checkout], recognisable: bool) -> bool:
    """A label decides only if the checkouts cannot."""
    own = checkout_records.of_projects(db, [holder])
    return not (own and checkouts) or not (recognisable or any(one.is_git for one in own))


def _create(db: Connection, label: str, wanted: str | None, checkouts: Sequence[Known], *, in_doubt: bool) -> Project:
    if projects.by_label(db, label):
        free = (name for name in projects.hashed_labels(label, checkouts[0]) if not projects.by_label(db, name))
        label, wanted = next(free), None if in_doubt else label
    return projects.create(db, label, False, wanted)


def _add_checkouts(db: Connection, checkouts: Sequence[Known], made: Collection[int], *, met_before: bool) -> None:
    """What this store knows of a repository stands, so that an old export does not bring an old origin back."""

    def covers(known: Known, one: Known) -> bool:
        if known.project != one.project:
            return known.project not in made and known.origin == one.origin and identity.is_record_of(known, one)
        return identity.is_record_of(known, one) or (met_before and identity.same_root(known, one))

    fresh = [one for one in checkouts if not any(covers(known, one) for known in checkout_records.related(db, one))]
    for one in fresh:
        if one.state != "present":
            checkout_records.put_former(db, one)
        elif checkout_records.at(db, one.place):
            checkout_records.put_former(db, replace(one, state="replaced"))
        else:
            checkout_records.put(db, one, one.project, verified=one.verified)
