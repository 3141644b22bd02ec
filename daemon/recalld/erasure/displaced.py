"""Bring back the facts that were retired in favour of one that is erased or withdrawn."""

import json
from collections.abc import Callable, Sequence
from sqlite3 import Row

from recalld.memory import projects
from recalld.memory.types import Project
from recalld.store.database import AMONG, Connection, Database, execute, first_column, grouped
from recalld.upkeep.curation import Curator

_REASON = "what had taken its place was forgotten"
_DISPLACED_BY = (
    f"SELECT memory FROM history AS entry WHERE project = ? AND replaced_by {AMONG} "
    "AND action IN ('prune', 'supersede') "
    "AND id = (SELECT max(id) FROM history WHERE project = entry.project AND memory = entry.memory)"
)


def drop_history(db: Connection, is_erased: Callable[[str], bool]) -> None:
    """Delete the history of erased facts, and list the facts that they displaced."""
    entries = db.execute("SELECT id, project, memory, action, replaced_by FROM history ORDER BY id").fetchall()
    latest = {entry["memory"]: entry for entry in entries}
    for memory, entry in latest.items():
        if _is_displacement(entry) and is_erased(entry["replaced_by"]) and not is_erased(memory):
            last = _last_erased(entry["replaced_by"], latest, is_erased)
            if last is None or last["action"] in ("restore", "correct"):
                db.execute("INSERT OR IGNORE INTO displaced VALUES (?, ?)", (entry["project"], memory))
            else:  # The erased fact no longer held either, so this one stays retired.
                db.execute("UPDATE history SET replaced_by = ? WHERE id = ?", (last["replaced_by"], entry["id"]))
    db.executemany("DELETE FROM history WHERE id = ?", [(one["id"],) for one in entries if is_erased(one["memory"])])


async def restore(db: Database, curator: Curator) -> None:
    for project, facts in (await db.read(grouped, "SELECT project, memory FROM displaced")).items():
        tier = await db.read(projects.by_id, project)
        await curator.restore(tier, facts, _REASON, ("pruned", "superseded"))
        await db.write(execute, "DELETE FROM displaced WHERE project = ?", project)


async def restore_after_withdrawal(db: Database, curator: Curator, tier: Project, withdrawn: Sequence[str]) -> None:
    facts = await db.read(first_column, _DISPLACED_BY, tier.id, json.dumps(list(withdrawn)))
    await curator.restore(tier, facts, "what had taken its place was withdrawn", ("pruned", "superseded"))


def _is_displacement(entry: Row) -> bool:
    return entry["action"] in ("prune", "supersede") and bool(entry["replaced_by"])


def _last_erased(memory: str, latest: dict[str, Row], is_erased: Callable[[str], bool]) -> Row | None:
    """Follow erased facts that gave way to each other, and give what was last done to the last of them."""
    passed = {memory}
    while (entry := latest.get(memory)) and _is_displacement(entry) and is_erased(entry["replaced_by"]):
        if (memory := entry["replaced_by"]) in passed:
            return None
        passed.add(memory)
    return entry
