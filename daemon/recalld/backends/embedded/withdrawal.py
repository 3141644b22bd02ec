"""Take messages out of recall for good, and close the gap that they leave in their conversation."""

import json
from collections.abc import Collection
from sqlite3 import Row

from more_itertools import split_before

from recalld.backends.embedded import forms, repeats, table
from recalld.memory.types import Project, wording_digest
from recalld.store.database import AMONG, Connection, execute

_OF_DOCUMENT = "SELECT * FROM memories INDEXED BY memories_by_document WHERE document = ? AND project = ? ORDER BY id"


def withdraw(db: Connection, project: Project, document: str, wordings: Collection[str] | None) -> list[str]:
    """As `Backend.withdraw`."""
    rows = execute(db, _OF_DOCUMENT, document, project.id)
    if wordings is not None:
        messages = split_before(rows, lambda row: not row["passage"])
        rows = [row for message in messages if _wording(message) in wordings for row in message]
    ids = {row["id"] for row in rows}
    # A message that is withdrawn alone was not what its role says. A retraction goes on withholding its echoes.
    db.execute(
        "UPDATE memories SET state = iif(?1 AND state IN ('retracted', 'superseded'), state, 'aborted'), "
        "role = iif(?1, NULL, role), author = iif(?1, 'unknown', author), "
        f"replaced_by = NULL, previous = NULL WHERE id {AMONG}",
        (wordings is not None, json.dumps(list(ids))),
    )
    for row in rows:
        if (following := forms.said_after(db, forms.Moment.of(row))) and following["previous"] in ids:
            table.link(db, following, forms.last_said(db, forms.Moment.of(following)))
    repeats.release(db, rows)
    return [row["uid"] for row in rows]


def _wording(message: list[Row]) -> str:
    return wording_digest(message[0]["role"] or "", "".join(row["text"] for row in message))
