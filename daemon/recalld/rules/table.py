"""The SQL of the `rules` table."""

import json
from collections.abc import Collection, Iterable
from dataclasses import fields
from datetime import datetime
from sqlite3 import Row
from typing import Any

from recalld.memory.types import Project
from recalld.rules.rule import Rule
from recalld.store import counters
from recalld.store.database import AMONG, Connection, first_column

_FIELDS = [field.name for field in fields(Rule) if field.name != "number"]
_INSERT = f"INSERT INTO rules ({', '.join(_FIELDS)}) VALUES (:{', :'.join(_FIELDS)}) ON CONFLICT DO "
_CHANGEABLE = ("project", "everywhere", "state", "decided", "edited", "verdict")


def add(db: Connection, rules: Iterable[Rule]) -> int:
    """Gives the number that were new. One that is here already stays as it is."""
    return db.executemany(_INSERT + "NOTHING", map(_row, rules)).rowcount


def save(db: Connection, rules: Iterable[Rule]) -> None:
    """Record a decision, and the rule with it if that is not here yet."""
    changes = ", ".join(f"{name} = excluded.{name}" for name in _CHANGEABLE)
    db.executemany(f"{_INSERT} UPDATE SET {changes}", map(_row, rules))


def record_verdicts(db: Connection, verdicts: Iterable[tuple[bool, str]]) -> None:
    db.executemany("UPDATE rules SET verdict = ? WHERE id = ?", verdicts)


def delete(db: Connection, rules: Iterable[Rule]) -> None:
    db.executemany("DELETE FROM rules WHERE id = ?", [(rule.id,) for rule in rules])


def version(db: Connection) -> tuple[int, int]:
    """How often a row has been changed or deleted, and the number of the latest."""
    (latest,) = db.execute("SELECT coalesce(max(number), 0) FROM rules").fetchone()
    return counters.value(db, "marks.rules_rewritten"), latest


def everything(db: Connection) -> list[Rule]:
    return _select(db, "1")


def reaching(db: Connection, project: Project, states: Collection[str]) -> list[Rule]:
    """Those of the project and the global tier."""
    own, everywhere = (
        f"SELECT number FROM rules WHERE {one} AND state {AMONG}" for one in ("project = ?", "everywhere")
    )
    listed = json.dumps(list(states))
    return _select(db, f"number IN ({own} UNION {everywhere})", project.id, listed, listed)


def statements(db: Connection, projects: Collection[int], after: int, through: int) -> list[Rule]:
    """What can end a rule, among the rows with these numbers that are of these projects or the global tier."""
    states = "+state IN ('change', 'standing', 'accepted') AND author != 'agent' OR +state = 'accepted'"
    condition = f"number > ? AND number <= ? AND (+project {AMONG} OR +everywhere) AND ({states})"
    return _select(db, condition, after, through, json.dumps(list(projects)))


def projects_with_global_rules(db: Connection) -> list[int]:
    query = "SELECT DISTINCT project FROM rules INDEXED BY global_rules WHERE everywhere AND project ORDER BY 1"
    return first_column(db, query)


def by_ids(db: Connection, ids: Collection[str]) -> list[Rule]:
    return _select(db, f"id {AMONG}", json.dumps(list(ids)))


def from_origins(db: Connection, origins: Collection[str]) -> list[Rule]:
    return _select(db, f"origin {AMONG}", json.dumps(list(origins)))


def _select(db: Connection, condition: str, *values: object) -> list[Rule]:
    return list(map(_rule, db.execute(f"SELECT * FROM rules WHERE {condition} ORDER BY number", values)))


def _rule(row: Row) -> Rule:
    values: dict[str, Any] = dict(row, time=datetime.fromisoformat(row["time"]), everywhere=bool(row["everywhere"]))
    values["verdict"] = None if row["verdict"] is None else bool(row["verdict"])
    return Rule(**values)


def _row(rule: Rule) -> dict[str, object]:
    return {name: getattr(rule, name) for name in _FIELDS} | {"time": rule.time.isoformat()}
