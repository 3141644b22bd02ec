"""Rename a project, or make two into one. The old label goes on meaning it."""

import json

from recalld.backends.embedded.local_store import LocalStore
from recalld.memory.types import Project
from recalld.store.database import Connection

_TABLES_BY_PROJECT = """
    SELECT tables.name FROM sqlite_schema AS tables, pragma_table_info(tables.name) AS columns
    WHERE tables.type = 'table' AND columns.name = 'project'
"""


def rename(db: Connection, project: Project, label: str) -> None:
    db.execute("DELETE FROM former_labels WHERE label = ?", (label,))
    db.execute("UPDATE projects SET label = ?, wanted_label = NULL WHERE id = ?", (label, project.id))
    if label != project.label:
        db.execute("INSERT INTO former_labels VALUES (?, ?)", (project.label, project.id))


def merge(db: Connection, source: Project, target: Project) -> None:
    """Where both have a row under one key, the target's stays."""
    ids = {"source": source.id, "target": target.id}
    LocalStore(db).merge(source, target)
    for turn, documents in db.execute("SELECT id, documents FROM turns WHERE documents != '[]'").fetchall():
        pairs = json.loads(documents)
        if (moved := [[target.id if at == source.id else at, document] for at, document in pairs]) != pairs:
            db.execute("UPDATE turns SET documents = ? WHERE id = ?", (json.dumps(moved), turn))
    for table in sorted({name for (name,) in db.execute(_TABLES_BY_PROJECT)} - LocalStore.TABLES_BY_PROJECT):
        db.execute(f"UPDATE OR IGNORE {table} SET project = :target WHERE project = :source", ids)
        db.execute(f"DELETE FROM {table} WHERE project = :source", ids)
    db.execute("UPDATE projects SET claimed = 1 WHERE id = ?1 AND ?1 IN (SELECT project FROM checkouts)", (target.id,))
    db.execute("DELETE FROM projects WHERE id = :source", ids)
    db.execute("INSERT INTO former_labels VALUES (?, ?)", (source.label, target.id))
