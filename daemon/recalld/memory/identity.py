"""The rule that says which project a checkout belongs to, for a folder that is in use and for an import.

1. A checkout that has been seen before keeps its project, unless it has parted from the clones that share it.
2. Otherwise it joins the project of a checkout with the same origin.
3. Otherwise it is a new project. A common folder or first commit only raises a doubt, which `status` reports.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from recalld.memory import stamps
from recalld.memory.checkout import Checkout, Sighting

DoubtReason = Literal["origin", "parted", "folder", "history", "import"]
Disk = Mapping[str, Checkout | None]
"""What the places in question hold now."""


@dataclass(frozen=True, kw_only=True)
class Known(Checkout):
    """A checkout as it was last seen, with its project."""

    project: int
    state: Literal["present", "replaced", "departed"] = "present"
    """Something else has taken the folder of a replaced one. A departed one leads to its project no longer."""
    verified: bool = True
    """False if recalld 0.1.0 chose its project, and that has not been checked."""


@dataclass(frozen=True)
class Identification:
    """The decision on which project a checkout belongs to."""

    project: int | None
    """None for a new one."""
    earlier: Known | None = None
    """Its own record."""
    doubts: Mapping[int, DoubtReason] = field(default_factory=dict)
    """The other projects that it may belong with."""


def decide(found: Checkout, known: Sequence[Known], disk: Disk) -> Identification:
    leading = [one for one in known if one.state != "departed"]
    earlier = _earlier(found, leading, disk)
    clones = [one.project for one in leading if one != earlier and _leads_to(one, found, known, disk)]
    if earlier and _stays(earlier, found, known, disk):
        repointed = earlier.origin != found.origin
        return Identification(earlier.project, earlier, dict.fromkeys(clones[:1] if repointed else [], "origin"))
    doubts: dict[int, DoubtReason] = {earlier.project: "parted"} if earlier else {}
    before = [one for one in known if one.place == found.place and not _unrelated(one, found)]
    if clones:
        doubts |= {one.project: "folder" for one in before[:1] if not one.is_git}
        return Identification(clones[0], earlier, doubts)
    kin = sorted((one for one in leading if same_root(one, found)), key=lambda one: one.name != found.name)
    if not doubts:
        doubts = {one.project: "history" for one in kin[:1]}
        doubts |= {one.project: "parted" if one.state == "departed" else "folder" for one in before[:1]}
    return Identification(None, earlier, doubts)


def wrongly_joined(checkouts: Sequence[Known], labels: Iterable[str], disk: Disk) -> list[Known]:
    """Those of one project's checkouts that are not clones of one which it is named after.

    A merge leaves a former label, so what the user has joined stays joined.
    """
    live = {one: now for one in checkouts if (now := _now(one, disk))}
    groups: list[list[Known]] = []
    for one, now in live.items():
        linked = [group for group in groups if any(_same_source(now, live[other]) for other in group)]
        groups = [group for group in groups if group not in linked] + [[one, *(o for group in linked for o in group)]]
    gone = [one for one in checkouts if one not in live]

    def is_named(group: list[Known], label: str) -> bool:
        moved = [old for old in gone if any(same_root(old, one) or _same_source(old, one) for one in group)]
        return any(re.fullmatch(rf"{re.escape(one.name)}(-[0-9a-f]{{8}})?", label) for one in (*group, *moved))

    unnamed = list(groups)
    for label in labels:
        if named := next((group for group in unnamed if is_named(group, label)), None):
            unnamed.remove(named)
    return [one for group in (unnamed[1:] if unnamed == groups else unnamed) for one in group if not one.verified]


def is_at_its_place(one: Checkout, disk: Disk) -> bool:
    return _now(one, disk) is not None


def is_record_of(known: Known, found: Checkout) -> bool:
    return known.place == found.place and _continues(known, found)


def _earlier(found: Checkout, known: Sequence[Known], disk: Disk) -> Known | None:
    stamped = [one for one in known if found.stamp and one.stamp == found.stamp]
    # An import has no stamps, and finds the place taken if this store has not yet seen what it holds now.
    possible = [one for one in known if one.state == "present" or (not one.stamp and same_root(one, found))]
    in_place = [one for one in possible if is_record_of(one, found)]
    if same := sorted(stamped, key=lambda one: one.place != found.place) or in_place:
        return same[0]
    kin = [one for one in known if same_root(one, found)]
    if len({one.project for one in kin}) > 1:  # They may be apps from one template.
        kin = [one for one in kin if one.name == found.name]
    moved = [one for one in kin if _has_moved(one, found, disk)]
    return moved[0] if len({one.project for one in moved}) == 1 else None


def _continues(old: Checkout, new: Checkout) -> bool:
    """Whether a place still holds what it held, though the stamp does not say so."""
    if not old.is_git:
        if not (new.is_git and isinstance(new, Sighting)):
            return not new.is_git
        remade = old.stamp and new.folder_stamp and old.stamp != new.folder_stamp
        return not (remade or new.cloned)
    if not new.is_git or _are_clones(old, new):
        return new.is_git
    if old.stamp and new.stamp:
        return stamps.same_time(old.stamp, new.stamp) and old.origin == new.origin
    return same_root(old, new) or not (old.root_commit or old.origin)


def _has_moved(old: Checkout, new: Checkout, disk: Disk) -> bool:
    """To another disk or machine, which changes the inode. An origin would say more, so this is for those without."""
    made_together = not (old.stamp and new.stamp) or stamps.same_time(old.stamp, new.stamp)
    both_exist = is_at_its_place(old, disk) and is_at_its_place(new, disk)
    return made_together and not (old.origin or new.origin or both_exist)


def _stays(old: Known, new: Checkout, known: Sequence[Known], disk: Disk) -> bool:
    """A new origin may be a new address, or an app that leaves its template. Only other clones can tell."""
    if old.origin == new.origin:
        return True
    clones = [
        one
        for one in known
        if one.project == old.project and one != old and not (one.stamp and one.stamp == old.stamp)
        if _same_source(one, old)
    ]
    return not _unrelated(old, new) and all(_same_source(_now(one, disk) or one, new) for one in clones)


def _leads_to(one: Known, found: Checkout, known: Sequence[Known], disk: Disk) -> bool:
    """Its origin may have changed since it was last seen."""
    now = _now(one, disk) or one
    return _are_clones(now, found) and _stays(one, now, known, disk)


def _now(one: Checkout, disk: Disk) -> Checkout | None:
    """With its present origin. None if its place no longer holds it."""
    there = disk.get(one.place)
    if there is None or there.place != one.place or there.is_git != one.is_git:
        return None
    if _differ(one.stamp, there.stamp) or (isinstance(one, Known) and one.state == "replaced" and not one.stamp):
        return None
    return replace(one, origin=there.origin, root_commit=there.root_commit or one.root_commit)


def _same_source(one: Checkout, other: Checkout) -> bool:
    """They have one origin, or one is the other's."""
    return (bool(one.origin) and one.origin == other.origin) or one.is_origin_of(other) or other.is_origin_of(one)


def _are_clones(one: Checkout, other: Checkout) -> bool:
    """An origin that is a path may have held several repositories in turn, so there the history must agree too."""
    if one.origin and one.origin == other.origin:
        return not (one.origin.startswith("/") and _differ(one.root_commit, other.root_commit))
    return _same_source(one, other) and one.root_commit == other.root_commit


def same_root(one: Checkout, other: Checkout) -> bool:
    return bool(one.root_commit) and one.root_commit == other.root_commit


def _unrelated(one: Checkout, other: Checkout) -> bool:
    return _differ(one.origin, other.origin) and _differ(one.root_commit, other.root_commit)


def _differ(one: str | None, other: str | None) -> bool:
    return bool(one and other and one != other)
