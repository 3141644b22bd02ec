"""The SQL of observations."""

import json
from collections.abc import Sequence
from sqlite3 import Row

from recalld.memory.types import Project
from recalld.store.database import AMONG, Connection


def ranked(db: Connection, tier: Project, kinds: Sequence[str]) -> list[tuple[Row, list[Row]]]:
    """Observations of these kinds, the most important first, each with its facts, the newest first."""
    rows = db.execute(
        "SELECT id, text, time, author FROM memories JOIN observations ON memory = id WHERE project = ? "
        f"AND state = 'active' AND type = 'observation' AND kind {AMONG} ORDER BY rank",
        (tier.id, json.dumps(list(kinds))),
    ).fetchall()
    facts = "SELECT memories.* FROM evidence JOIN memories ON id = fact WHERE observation = ? ORDER BY epoch DESC"
    return [(row, db.execute(facts, (row["id"],)).fetchall()) for row in rows]
