"""Find the later answer, in any session, that does away with something that an earlier one names."""

from collections.abc import Sequence
from sqlite3 import Row

from recalld.backends.embedded import table
from recalld.language.terms import index_terms
from recalld.language.turn_cues import done_away_with, literals_in
from recalld.search.keywords import Search
from recalld.store.database import Connection

_MOST_NAMES = 12
_HOLDERS_OF_A_NAME = 12  # A name that many more messages hold is not this answer's own.


def reversal_of(db: Connection, search: Search, answer: Sequence[Row]) -> Row | None:
    """The newest, if there are several."""
    texts = [row["text"] for row in answer]
    names = sorted(set().union(*map(literals_in, texts)).difference(*map(done_away_with, texts)))[:_MOST_NAMES]
    whole = {name: terms[-1] for name in names if (terms := index_terms(name))}
    rare = {name: term for name, term in whole.items() if 1 < search.frequency(term) <= _HOLDERS_OF_A_NAME}
    if not rare:
        return None
    ids, _ = search.best(dict.fromkeys(rare.values(), 1.0), 2 * _HOLDERS_OF_A_NAME)
    later = (row for row in table.by_ids(db, ids.tolist()).values() if _is_a_later_answer(row, answer[-1]))
    reversals = (row for row in later if not done_away_with(row["text"]).isdisjoint(rare))
    return max(reversals, key=lambda row: row["epoch"], default=None)


def _is_a_later_answer(row: Row, earlier: Row) -> bool:
    is_later = row["epoch"] > earlier["epoch"] and row["turn"] != earlier["turn"]
    return bool(is_later and (row["project"], row["state"], row["role"]) == (earlier["project"], "active", "assistant"))
