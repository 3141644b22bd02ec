"""Carry a tombstone out on the database. It needs the hashes alone, so it can be done again after a restore."""

import json
from collections.abc import Collection, Iterator
from sqlite3 import Row

from recalld.backends.embedded import erasure as memories
from recalld.backends.embedded import record
from recalld.capture import refusals
from recalld.memory.projects import tiers as all_tiers
from recalld.memory.records import Project
from recalld.store.database import Connection
from recalld.store.tombstones import Tombstone

# The other free text in the database, and what happens to a row that holds a phrase.
_FREE_TEXT = {
    "SELECT id, reason FROM history": "UPDATE history SET reason = '[erased]'",
    "SELECT id, old_text FROM history": "UPDATE history SET old_text = NULL",
    "SELECT id, error FROM operations": "UPDATE operations SET error = '[erased]'",
    "SELECT id, payload FROM operations WHERE kind = 'refresh'": "DELETE FROM operations",
    "SELECT id, report FROM nightly_runs": "UPDATE nightly_runs SET report = NULL",
    "SELECT id, outcome FROM turns WHERE outcome NOT IN ('completed', 'aborted')": "UPDATE turns SET outcome = 'error'",
    "SELECT id, text FROM summary_lines": "DELETE FROM summary_lines",
}
_BY_PROJECT = ("history", "declined_models", "consolidations", "model_notes")


def stored(db: Connection, tombstone: Tombstone, tiers: Collection[int] = (), after: int = 0) -> Iterator[list[Row]]:
    """The memories that must go, by message. In `tiers`, so does whatever holds a phrase."""
    for message in memories.messages(db, after):
        first = message[0]
        if _is_named(tombstone, first):
            yield message
            continue
        searched = tombstone.by_text or first["project"] in tiers
        touched = tombstone.touched([row["text"] for row in message]) if searched else ()
        by_speaker = searched and tombstone.holds(first["speaker"])
        doomed = [
            row for at, row in enumerate(message) if by_speaker or at in touched or tombstone.has("memory", row["uid"])
        ]
        if doomed:
            yield doomed


def journalled(db: Connection, tombstone: Tombstone) -> list[Row]:
    """The messages that must go before they reach the back end."""
    rows = db.execute(
        "SELECT journal.*, label, name AS session FROM journal JOIN projects ON projects.id = journal.project "
        "LEFT JOIN turns ON turns.id = turn LEFT JOIN sessions ON sessions.id = turns.session"
    )
    return [
        row
        for row in rows
        if _is_named(tombstone, row) or tombstone.touched([row["text"]]) or tombstone.holds(row["speaker"])
    ]


def refused(db: Connection, tombstone: Tombstone) -> list[int]:
    rows = db.execute("SELECT id, reason || ' ' || payload FROM refusals")
    return [refusal for refusal, payload in rows if refusals.is_forgotten(payload, tombstone)]


def summaries(db: Connection, tombstone: Tombstone) -> list[Row]:
    """Models and pages whose own name or question holds a phrase, or whose project goes."""
    rows = db.execute("SELECT summaries.*, label FROM summaries JOIN projects ON projects.id = project")
    return [
        row
        for row in rows
        if tombstone.has("project", row["label"])
        or any(tombstone.holds(row[column]) for column in ("uid", "name", "folder", "source_query"))
    ]


def projects(db: Connection, tombstone: Tombstone) -> list[Project]:
    return [tier for tier in all_tiers(db) if tombstone.has("project", tier.label)]


def apply(db: Connection, tombstone: Tombstone, found: Collection[int] = (), searched_through: int = 0) -> None:
    """`found` are the memories that must go among those up to the id `searched_through`."""
    doomed = [*found, *(row["id"] for message in stored(db, tombstone, after=searched_through) for row in message)]
    uids = {row["uid"] for row in record.by_ids(db, doomed).values()}
    memories.delete(db, doomed)
    entries = db.execute("SELECT id, memory FROM history")
    _change(db, "DELETE FROM history", [entry for entry, uid in entries if uid in uids or tombstone.has("memory", uid)])
    _change(db, "DELETE FROM journal", [row["id"] for row in journalled(db, tombstone)])
    _change(db, "DELETE FROM refusals", refused(db, tombstone))
    _change(db, "DELETE FROM summaries", [row["id"] for row in summaries(db, tombstone)])
    for query, change in _FREE_TEXT.items():
        _change(db, change, [row for row, text in db.execute(query) if text and tombstone.holds_escaped(text)])
    for project in projects(db, tombstone):
        for table in _BY_PROJECT:
            db.execute(f"DELETE FROM {table} WHERE project = ?", (project.id,))


def _is_named(tombstone: Tombstone, row: Row) -> bool:
    return tombstone.has("session", row["session"]) or tombstone.has("project", row["label"])


def _change(db: Connection, statement: str, ids: list[int]) -> None:
    db.execute(f"{statement} WHERE id IN (SELECT value FROM json_each(?))", (json.dumps(ids),))
