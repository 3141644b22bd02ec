"""The SQL of claims and observations."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from sqlite3 import Row

from recalld.backends.embedded import table
from recalld.language import rule_markers
from recalld.memory.corrections import InForce, JudgedText
from recalld.memory.types import Author, Project
from recalld.ranking.claim_choice import StoredClaim
from recalld.ranking.lasting import READING_VERSION, Claim
from recalld.store.database import AMONG, Connection

_REVISIONS_AT_ONCE = 1000


@dataclass(frozen=True)
class Draft:
    """An observation that is yet to be saved."""

    text: str
    kind: rule_markers.RuleKind
    author: Author
    facts: tuple[int, ...]
    """The first is the one that it quotes, if it is a quotation."""


def progress(db: Connection, tier: Project) -> Row | None:
    """How far the tier has been consolidated under the present rules."""
    query = "SELECT * FROM consolidations WHERE project = ? AND rules = ?"
    return next(db.execute(query, (tier.id, READING_VERSION)), None)


def begin(db: Connection, tier: Project) -> None:
    db.execute("DELETE FROM claims WHERE project = ?", (tier.id,))
    db.execute("INSERT OR REPLACE INTO consolidations (project, rules) VALUES (?, ?)", (tier.id, READING_VERSION))


def unread(db: Connection, tier: Project) -> list[Row]:
    """The next memories that changed since the last search for claims. A deleted one has NULL columns."""
    return db.execute(
        "SELECT number, memory, state, type, role, author, pasted, form, text FROM revisions "
        "LEFT JOIN memories ON id = memory AND memories.project = revisions.project "
        "WHERE revisions.project = ?1 AND number > (SELECT scanned FROM consolidations WHERE project = ?1) "
        "ORDER BY number LIMIT ?2",
        (tier.id, _REVISIONS_AT_ONCE),
    ).fetchall()


def save_claims(
    db: Connection, tier: Project, found: Sequence[tuple[int, Claim, frozenset[str]]], through: int
) -> None:
    """Each claim comes with the revision that it was read at, and is dropped if its fact has changed since."""
    db.executemany(
        "INSERT OR REPLACE INTO claims SELECT memory, project, ?, ?, ?, ?, ? FROM revisions WHERE number = ?",
        [(c.kind, c.weight, c.change, c.quote, " ".join(subject), revision) for revision, c, subject in found],
    )
    db.execute("UPDATE consolidations SET scanned = ? WHERE project = ?", (through, tier.id))


def candidates(db: Connection, tier: Project, in_force: InForce) -> list[StoredClaim]:
    """Without those that give a corrected value, and without the agent's rewrites of words that were not its own.

    A corrected fact counts from the time of its correction.
    """
    rows = db.execute(
        "SELECT fact, document, role, epoch, uid, type, session, author, terms, kind, weight, change, quote "
        "FROM claims JOIN memories ON id = fact WHERE claims.project = ?",
        (tier.id,),
    )
    found = []
    for fact, document, role, epoch, uid, type_, session, author, terms, kind, weight, change, quote in rows:
        said = JudgedText(quote, tier.id, type_, epoch, uid, session, author=author)
        if uid not in in_force.rewrites and not in_force.outdates(said):
            since, subject = in_force.corrected.get(uid, epoch), frozenset(terms.split())
            found.append(StoredClaim(fact, (document, role), since, kind, weight, change, quote, subject, author))
    return sorted(found, key=lambda candidate: (candidate.epoch, candidate.fact))


def save(
    db: Connection, tier: Project, drafts: Sequence[Draft] | None, basis: str | None, read_to: int, conditions: str
) -> None:
    """Without drafts, the observations stay. The tier is up to date if nothing has changed since it was read."""
    undisturbed = table.tier_revision(db, tier) == read_to
    if drafts is not None:
        _replace(db, tier, drafts, basis)
    mark = f"{table.tier_revision(db, tier)}/{conditions}" if undisturbed and basis else None
    db.execute("UPDATE consolidations SET settled = ? WHERE project = ?", (mark, tier.id))


def _replace(db: Connection, tier: Project, drafts: Sequence[Draft], basis: str | None) -> None:
    """Make these the tier's observations. One that is unchanged keeps its row and its id."""
    kept = []
    for draft in drafts:
        cited = json.dumps(draft.facts)
        (claimed,) = db.execute("SELECT count(*) FROM json_each(?) JOIN claims ON fact = value", (cited,)).fetchone()
        if claimed < len(draft.facts):  # One of its facts was retired or corrected meanwhile.
            basis = None
            continue
        kept.append(memory := table.put_observation(db, tier, draft.text, draft.author, draft.facts))
        db.execute("INSERT OR REPLACE INTO observations VALUES (?, ?, ?)", (memory, draft.kind, len(kept)))
        db.execute("DELETE FROM evidence WHERE observation = ?", (memory,))
        db.execute("INSERT INTO evidence SELECT DISTINCT ?, value FROM json_each(?)", (memory, cited))
    db.execute(
        f"DELETE FROM memories WHERE project = ? AND state = 'active' AND type = 'observation' AND id NOT {AMONG}",
        (tier.id, json.dumps(kept)),
    )
    db.execute("UPDATE consolidations SET basis = ? WHERE project = ?", (basis, tier.id))


def ranked(db: Connection, tier: Project, kinds: Sequence[str]) -> list[tuple[Row, list[Row]]]:
    """Observations of these kinds, the most important first, each with its facts, the newest first."""
    rows = db.execute(
        "SELECT id, text, time, author FROM memories JOIN observations ON memory = id WHERE project = ? "
        f"AND state = 'active' AND type = 'observation' AND kind {AMONG} ORDER BY rank",
        (tier.id, json.dumps(list(kinds))),
    ).fetchall()
    facts = "SELECT memories.* FROM evidence JOIN memories ON id = fact WHERE observation = ? ORDER BY epoch DESC"
    return [(row, db.execute(facts, (row["id"],)).fetchall()) for row in rows]
