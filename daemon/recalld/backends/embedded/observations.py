"""Observations: the rules that stand, as memories that cite the facts which they were heard in."""

import json
from collections.abc import Sequence
from sqlite3 import Row

from recalld.backends.embedded import table
from recalld.memory.summaries import StandingRule
from recalld.memory.types import Project
from recalld.ranking.rule_wording import is_decision
from recalld.store.database import AMONG, Connection
from recalld.store.phrases import squeezed


def replace(db: Connection, tier: Project, rules: Sequence[StandingRule]) -> None:
    """Make these the tier's observations. One that is unchanged keeps its row and its id."""
    kept = []
    for rule in rules:
        facts = [fact for origin, quote in rule.heard_in for fact in _quoted(db, origin, quote)]
        if rule.heard_in and not facts:  # Its turn is still waiting, or has just been erased.
            continue
        kept.append(memory := table.put_observation(db, tier, rule))
        kind = "decision" if is_decision(rule.text) else "convention"
        db.execute("INSERT OR REPLACE INTO observations VALUES (?, ?, ?)", (memory, kind, len(kept)))
        db.execute("DELETE FROM evidence WHERE observation = ?", (memory,))
        db.executemany("INSERT OR IGNORE INTO evidence VALUES (?, ?)", [(memory, fact) for fact in facts])
    db.execute(
        f"DELETE FROM memories WHERE project = ? AND state = 'active' AND type = 'observation' AND id NOT {AMONG}",
        (tier.id, json.dumps(kept)),
    )


def ranked(db: Connection, tier: Project, kinds: Sequence[str]) -> list[tuple[Row, list[Row]]]:
    """Observations of these kinds, the most important first, each with its facts, the newest first."""
    rows = db.execute(
        "SELECT id, text, time, author FROM memories JOIN observations ON memory = id WHERE project = ? "
        f"AND state = 'active' AND type = 'observation' AND kind {AMONG} ORDER BY rank",
        (tier.id, json.dumps(list(kinds))),
    ).fetchall()
    facts = "SELECT memories.* FROM evidence JOIN memories ON id = fact WHERE observation = ? ORDER BY epoch DESC"
    return [(row, db.execute(facts, (row["id"],)).fetchall()) for row in rows]


def _quoted(db: Connection, origin: str, quote: str) -> list[int]:
    """The person's words if they hold it, else the agent's. One that runs over two passages cites the message."""
    rows = [row for row in table.of_origin(db, origin) if row["state"] in ("active", "repeat", "pruned")]
    typed = [row for row in rows if row["role"] != "assistant"]
    wanted = squeezed(quote)
    for some in (typed, rows):
        if holding := [row["id"] for row in some if wanted in squeezed(row["text"])]:
            return holding
    return [row["id"] for row in typed] if wanted in squeezed("".join(row["text"] for row in typed)) else []
