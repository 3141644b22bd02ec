"""Pairs of projects that were kept apart and may be one, and what `status` says of them."""

import shlex
import time
from collections.abc import Mapping

from recalld.config.settings import Settings
from recalld.health import Finding
from recalld.memory.identity import DoubtReason
from recalld.store.database import Connection

_SECONDS_SHOWN = 30 * 86400
_WORDING: dict[DoubtReason, str] = {
    "origin": "they now have the same origin",
    "parted": "they were one project until their origins or histories differed",
    "folder": "they have used the same folder",
    "history": "they begin with the same commit",
    "import": "an import knew both by one name",
}


def add(db: Connection, project: int, others: Mapping[int, DoubtReason]) -> None:
    """The other is named by its uid, so the doubt follows either through a rename or a merge."""
    db.executemany(
        "INSERT OR IGNORE INTO doubts (project, other, reason) SELECT ?1, uid, ?3 FROM project_uids WHERE born_as = ?2",
        [(project, other, reason) for other, reason in others.items() if other != project],
    )


def findings(db: Connection, settings: Settings) -> list[Finding]:
    rows = db.execute(
        "SELECT one.label, two.label, reason, (SELECT min(place) FROM checkouts WHERE project = one.id), max(time) "
        "FROM doubts JOIN project_uids ON uid = other JOIN projects AS one ON one.id = doubts.project "
        "JOIN projects AS two ON two.id = project_uids.project WHERE one.id != two.id AND time > ? "
        "GROUP BY min(one.id, two.id), max(one.id, two.id) ORDER BY max(time) DESC",
        (time.time() - _SECONDS_SHOWN,),
    )
    return [_finding(label, other, reason, place, settings) for label, other, reason, place, _time in rows]


def _finding(label: str, other: str, reason: DoubtReason, place: str | None, settings: Settings) -> Finding:
    """It is a problem if a switch that kept the folder out of memory has ceased to apply to it."""
    labels = ["--", label, other] if "-" in (label[0], other[0]) else [label, other]
    message = f"{label!r}{f' in {place}' if place else ''} is kept apart from {other!r}, though {_WORDING[reason]}."
    remedy = f"If they are one project, run `recalld projects merge {shlex.join(labels)}`."
    if lapsed := label not in settings.projects and _is_captured(settings, label) and not _is_captured(settings, other):
        message += f" It is being captured, which is switched off for {other!r}."
        remedy += f" Otherwise give {label!r} its own switches under `projects` in config.yaml."
    return Finding("projects_kept_apart", message, remedy, problem=lapsed)


def _is_captured(settings: Settings, label: str) -> bool:
    switches = settings.switches(label)
    return switches.enabled and switches.auto_retain and switches.write_enabled
