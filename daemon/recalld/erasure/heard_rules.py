"""Find the rules that go with an erasure: by their own text, and by the message that they were heard in."""

from collections.abc import Sequence
from sqlite3 import Row

from more_itertools import map_reduce

from recalld.backends.embedded.local_store import LocalStore
from recalld.memory.types import origin_of
from recalld.rules import table
from recalld.rules.rule import Rule
from recalld.store.database import Connection


def heard_in(db: Connection, memories: Sequence[Row], journalled: Sequence[Row]) -> list[Rule]:
    """Those of these texts, which are about to go. One stays if a passage that stays holds it too."""
    going = map_reduce([*memories, *journalled], origin_of_row)
    stored, waiting = ({row["id"] for row in rows} for rows in (memories, journalled))
    doomed = []
    for rule in table.from_origins(db, going):
        if any(rule.may_be_from(row["role"]) for row in going[rule.origin]):
            left = [row for row in LocalStore(db).of_origin(rule.origin) if row["id"] not in stored]
            left += (row for row in journal_of(db, rule.origin) if row["id"] not in waiting)
            if not rule.is_quoted_from("".join(row["text"] for row in left if rule.may_be_from(row["role"]))):
                doomed.append(rule)
    return doomed


def origin_of_row(row: Row) -> str:
    return origin_of(row["document"]) if row["document"] else str(row["turn_uid"])


def journal_of(db: Connection, origin: str) -> list[Row]:
    query = "SELECT journal.id, role, text FROM journal JOIN turns ON turns.id = turn WHERE uid = ? ORDER BY 1"
    return db.execute(query, (origin,)).fetchall()
