"""Find the files, commands and branches that go with an erasure: by their own text, and by their turn's."""

import json
from collections.abc import Collection, Iterator, Sequence
from functools import cache, partial
from sqlite3 import Row

from more_itertools import chunked, map_reduce

from recalld.backends.embedded.local_store import LocalStore
from recalld.erasure.heard_rules import journal_of, origin_of_row
from recalld.store.database import AMONG, Connection, execute
from recalld.store.tombstones import Tombstone
from recalld.work import table

_TEXTS = {"edits": "path", "commands": "command"}
_TEXTS_AT_ONCE = 500


def turns_losing_work(db: Connection, memories: Sequence[Row], journalled: Sequence[Row]) -> set[str]:
    """The uids of those whose work goes with these texts: with any part of an answer, or with a turn's last text."""
    stored, waiting = ({row["id"] for row in rows} for rows in (memories, journalled))
    return {
        uid
        for uid, going in map_reduce([*memories, *journalled], origin_of_row).items()
        if any(row["role"] == "assistant" for row in going) or not _has_text(db, uid, stored, waiting)
    }


def _has_text(db: Connection, uid: str, stored: Collection[int] = (), waiting: Collection[int] = ()) -> bool:
    """Besides the memories and the journal's rows with these ids."""
    in_memories = any(row["id"] not in stored for row in LocalStore(db).of_origin(uid))
    return in_memories or any(row["id"] not in waiting for row in journal_of(db, uid))


class DoomedWork:
    """The work that one tombstone takes from one database."""

    def __init__(
        self, db: Connection, tombstone: Tombstone, taken: Collection[int], searched: Collection[int], losing: set[str]
    ) -> None:
        """The projects `taken` go whole. The phrases count in those `searched`. `losing` adds to the marked turns."""
        self._db = db
        self._tombstone = tombstone
        self._searched = searched
        has_session = cache(partial(tombstone.has, "session"))
        turns = execute(
            db,
            "SELECT turns.id, uid, turns.project, branch AS text, name FROM turns "
            "JOIN sessions ON sessions.id = session WHERE coalesce(turns.said, branch) IS NOT NULL",
        )
        self._whole = {turn["id"] for turn in turns if turn["project"] in taken or has_session(turn["name"])}
        self._losing = {
            one["id"]: one["uid"] for one in turns if one["uid"] in losing or tombstone.takes_work(one["uid"])
        }
        self._branches = list(self._holding({(turn["project"], turn["text"]): turn for turn in turns}.values()))
        self._rows: dict[str, list[Row]] = {}
        for name, text in _TEXTS.items():
            rows = execute(db, f"SELECT id, turn, project, {text} AS text FROM {name} ORDER BY id")
            held, going = {row["id"] for row in self._holding(rows)}, self._whole | self._losing.keys()
            self._rows[name] = [r for r in rows if r["id"] in held or r["turn"] in going or r["project"] in taken]

    def texts(self) -> list[tuple[str, str]]:
        """The label of each one's project, and its command, path or branch."""
        labels = dict(self._db.execute("SELECT id, label FROM projects"))
        rows = *self._rows["commands"], *self._rows["edits"], *self._branches
        return [(labels[row["project"]], row["text"]) for row in rows]

    def erase(self) -> None:
        """Call once the texts have gone."""
        for name, rows in self._rows.items():
            self._db.execute(f"DELETE FROM {name} WHERE id {AMONG}", (json.dumps([row["id"] for row in rows]),))
        branches = [(row["project"], row["text"]) for row in self._branches]
        self._db.executemany("UPDATE turns SET branch = NULL WHERE project = ? AND branch = ?", branches)
        emptied = {turn for turn, uid in self._losing.items() if not _has_text(self._db, uid)}
        table.drop_turns(self._db, self._whole | emptied)

    def _holding(self, rows: Collection[Row]) -> Iterator[Row]:
        """One search is far quicker than many, but also finds a phrase that runs from one text into the next."""
        for batch in chunked((row for row in rows if row["text"] and row["project"] in self._searched), _TEXTS_AT_ONCE):
            suspects = (batch[at] for at in sorted(self._tombstone.touched([row["text"] for row in batch])))
            yield from (row for row in suspects if self._tombstone.holds(row["text"]))
