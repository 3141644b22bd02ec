"""One author's exact repeats within a tier show as the newest. The others stay, in the state `repeat`."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache
from sqlite3 import Row

from recalld.language.wording import plain_form
from recalld.store import counters
from recalld.store.database import Connection

_MARK = "marks.repeats"
_REVISIONS_AT_ONCE = 1000
# Equal fingerprints are not enough. They ignore all spacing, even that which changes a command, and one that was
# taken before its memory was read as a reply leaves out the question.
COMPARED = "text, iif(form = 'reply', (SELECT text FROM memories AS q WHERE q.id = memories.previous), NULL) AS asked"
SET_STATE = "UPDATE memories SET state = ?, replaced_by = ? WHERE id = ?"


def waiting(db: Connection) -> bool:
    return bool(db.execute("SELECT 1 FROM revisions WHERE number > ?", (counters.value(db, _MARK),)).fetchone())


def fold_some(db: Connection) -> bool:
    """Look at the next few changed memories. True if more remain."""
    mark = counters.value(db, _MARK)
    rows = db.execute(
        "SELECT number, memories.project, fingerprint, state FROM revisions "
        "LEFT JOIN memories ON id = memory WHERE number > ? ORDER BY number LIMIT ?",
        (mark, _REVISIONS_AT_ONCE),
    ).fetchall()
    regroup(db, [row for row in rows if row["state"] == "active"])
    counters.put(db, _MARK, rows[-1]["number"] if rows else mark)
    return len(rows) == _REVISIONS_AT_ONCE


def regroup(db: Connection, members: Iterable[Row]) -> None:
    """Leave the newest of each member's group active. Call it too when a group loses a member."""
    plain = cache(plain_form)
    for group in {(row["project"], row["fingerprint"]) for row in members}:
        rows = db.execute(
            f"SELECT id, state, replaced_by, author, pasted, {COMPARED} FROM memories "
            "WHERE project = ? AND fingerprint = ? AND state IN ('active', 'repeat') ORDER BY epoch DESC, id DESC",
            group,
        ).fetchall()
        by_text: dict[object, dict[bytes | None, int]] = {}
        for row in rows:
            said = (row["author"], row["pasted"], wording(row, plain)) if len(rows) > 1 else ()
            newest_by_reply = by_text.setdefault(said, {})
            # A short reply is found through its question, which therefore stays unless it got that reply again.
            newest_by_reply.setdefault(None, row["id"])
            newest = newest_by_reply.setdefault(_reply_to(db, row) if len(rows) > 1 else None, row["id"])
            wanted = ("active", None) if newest == row["id"] else ("repeat", newest)
            if (row["state"], row["replaced_by"]) != wanted:
                db.execute(SET_STATE, (*wanted, row["id"]))


def copies_of(db: Connection, memories: Sequence[int]) -> list[int]:
    """How many times each was said, itself included."""
    folded = "SELECT count(*) + 1 FROM memories WHERE replaced_by = ? AND +state IN ('repeat', 'pruned')"
    return [db.execute(folded, (memory,)).fetchone()[0] for memory in memories]


def release(db: Connection, members: Iterable[Row]) -> None:
    """For rows that have left their groups. A group can be large, and changes only if one stood for others."""
    stands_for = "SELECT 1 FROM memories WHERE replaced_by = ? AND +state = 'repeat'"
    regroup(db, [row for row in members if db.execute(stands_for, (row["id"],)).fetchone()])


def wording(row: Row, plain: Callable[[str], str]) -> tuple[str, ...]:
    """What exact repeats have in common, of a row with the columns COMPARED."""
    return plain(row["text"]), *(row["asked"] or "").split()


def _reply_to(db: Connection, row: Row) -> bytes | None:
    found = db.execute(
        "SELECT fingerprint FROM memories INDEXED BY replies WHERE previous = ? AND form = 'reply' "
        "AND state IN ('active', 'repeat')",
        (row["id"],),
    ).fetchone()
    return found[0] if found else None
