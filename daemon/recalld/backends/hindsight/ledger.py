"""The local record of which documents went to which bank, and in which of the server's operations."""

import json
from collections.abc import Sequence

from recalld.backends.hindsight.authors import AUTHORS, authors_of
from recalld.memory.types import Document
from recalld.store.database import AMONG, Connection, first_column

_LISTED = f"document {AMONG}"


def carriers(db: Connection, bank: str, documents: Sequence[str]) -> dict[str, str | None]:
    """For each document that was ever sent: its operation, or None if it is stored."""
    select = f"SELECT document, operation FROM hindsight_documents WHERE bank = ? AND {_LISTED}"
    return dict(db.execute(select, (bank, json.dumps(documents))))


def assign(db: Connection, bank: str, documents: Sequence[Document], operation: str) -> None:
    db.executemany(
        "INSERT INTO hindsight_documents (bank, document, project, session, operation, authors, scoped) "
        "VALUES (?, ?, ?, ?, ?, ?, 1) ON CONFLICT DO UPDATE SET operation = excluded.operation",
        [(bank, one.id, one.project.id, one.session, operation, authors_of(one)) for one in documents],
    )


def mark_stored(db: Connection, operation: str) -> None:
    db.execute("UPDATE hindsight_documents SET operation = NULL WHERE operation = ?", (operation,))


def carried_by(db: Connection, operation: str) -> list[str]:
    return first_column(db, "SELECT document FROM hindsight_documents WHERE operation = ?", operation)


def of_project(db: Connection, bank: str, project: int) -> list[str]:
    return first_column(db, "SELECT document FROM hindsight_documents WHERE bank = ? AND project = ?", bank, project)


def unscoped(db: Connection, bank: str) -> dict[str, str | None]:
    """The projects' documents that were sent without an observation scope, each with its operation if under way."""
    select = "SELECT document, operation FROM hindsight_documents WHERE bank = ? AND project != 0 AND NOT scoped"
    return dict(db.execute(select, (bank,)))


def mark_scoped(db: Connection, bank: str, document: str) -> None:
    db.execute("UPDATE hindsight_documents SET scoped = 1 WHERE bank = ? AND document = ?", (bank, document))


def of_session(db: Connection, bank: str, session: str) -> list[str]:
    select = "SELECT document FROM hindsight_documents WHERE bank = ? AND session = ? ORDER BY id"
    return first_column(db, select, bank, session)


def of_turns(db: Connection, bank: str, turns: Sequence[str]) -> list[str]:
    """A turn's documents are named after it."""
    select = "SELECT document FROM hindsight_documents WHERE document >= ?1 AND document < ?1 || '.' AND +bank = ?2"
    return [document for turn in turns for document in first_column(db, select, turn, bank)]


def metadata(db: Connection, documents: Sequence[str]) -> dict[str, dict[str, str | None]]:
    select = f"SELECT document, session, authors FROM hindsight_documents WHERE {_LISTED}"
    rows = db.execute(select, (json.dumps(documents),))
    return {document: {"session_id": session, AUTHORS: authors} for document, session, authors in rows}


def drop(db: Connection, bank: str, documents: Sequence[str]) -> None:
    db.execute(f"DELETE FROM hindsight_documents WHERE bank = ? AND {_LISTED}", (bank, json.dumps(documents)))
