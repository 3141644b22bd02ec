"""All that the rest of the daemon may do with the embedded tables. They stay in the home when a server takes over."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from sqlite3 import Row

from more_itertools import split_when

from recalld.backends.embedded import repeats, table
from recalld.client.redaction import MASK, redact
from recalld.memory.types import Project
from recalld.store import counters
from recalld.store.database import AMONG, Connection, first_column, rewrite_column

INDEX_FOLDER = "index"


class LocalStore:
    """The embedded tables of a home or a backup, within one transaction. Masking also works on an older format."""

    TABLES_BY_PROJECT = frozenset({"memories", "revisions", "summaries"})

    def __init__(self, db: Connection) -> None:
        self._db = db

    def messages(self, after: int = 0, *, across_gaps: bool = False) -> Iterator[list[Row]]:
        """Every memory in any state, with the passages of its message: those that adjoin it, or else all."""

        def ends(row: Row, following: Row) -> bool:
            if across_gaps:
                return bool(following["document"] != row["document"] or following["passage"] <= row["passage"])
            return not (following["passage"] and following["id"] == row["id"] + 1)

        rows = self._db.execute(
            "SELECT memories.id, uid, project, label, session, event, time, speaker, role, document, passage, text "
            "FROM memories JOIN projects ON projects.id = project WHERE memories.id > ? ORDER BY memories.id",
            (after,),
        )
        return split_when(rows, ends)

    def summaries(self) -> list[Row]:
        return self._db.execute("SELECT id, project, uid, name, folder, source_query FROM summaries").fetchall()

    def latest_id(self) -> int:
        return table.latest_id(self._db)

    def has_session(self, session: str) -> bool:
        return bool(self._db.execute("SELECT 1 FROM memories WHERE session = ?", (session,)).fetchone())

    def of_origin(self, origin: str) -> list[Row]:
        return table.of_origin(self._db, origin)

    def exact_repeats(self, uids: Sequence[str]) -> list[str]:
        """One of them would come into view in an erased memory's stead."""
        own = f"SELECT project, fingerprint FROM memories WHERE uid {AMONG}"
        query = f"SELECT uid FROM memories WHERE (project, fingerprint) IN ({own})"
        return first_column(self._db, query, json.dumps(uids))

    def erase_memories(self, ids: Sequence[int]) -> set[str]:
        """Gives their uids. Triggers remove what was derived from them."""
        uids = {row["uid"] for row in table.by_ids(self._db, ids).values()}
        rows = self._db.execute(
            f"DELETE FROM memories WHERE id {AMONG} "
            "RETURNING project, fingerprint, session IS NOT NULL AND passage = 0 AS counted",
            (json.dumps(ids),),
        ).fetchall()
        repeats.regroup(self._db, rows)
        stored = counters.value(self._db, counters.STORED_MESSAGES)
        counters.add(self._db, counters.STORED_MESSAGES, -min(stored, sum(row["counted"] for row in rows)))
        return uids

    def erase_summaries(self, ids: Sequence[int], holds: Callable[[int, str], bool]) -> None:
        """Also the lines of any other for which `holds` is true, given their project and text."""
        self._db.execute(f"DELETE FROM summaries WHERE id {AMONG}", (json.dumps(ids),))
        lines = self._db.execute("SELECT l.id, project, text FROM summary_lines l JOIN summaries s ON s.id = summary")
        doomed = [line for line, project, text in lines if holds(project, text)]
        self._db.execute(f"DELETE FROM summary_lines WHERE id {AMONG}", (json.dumps(doomed),))

    def delete_project(self, project: Project) -> None:
        table.delete_project(self._db, project)

    def mask(self, texts: Mapping[int, str]) -> None:
        """Give these memories their masked texts, and mask all other text."""
        update = "UPDATE memories SET text = ?1, form = iif(?1 = ?2, 'filler', form) WHERE id = ?3"
        self._db.executemany(update, [(text, MASK, memory) for memory, text in texts.items()])
        rewrite_column(self._db, "memories", "speaker", redact)
        rewrite_column(self._db, "summary_lines", "text", redact)
        for column in ("folder", "name", "source_query"):
            rewrite_column(self._db, "summaries", column, redact)

    def merge(self, source: Project, target: Project) -> None:
        """Observations are made again from the rules of both. Of two models with one id, the target's stays."""
        for statement in (
            "DELETE FROM memories WHERE project = :source AND type = 'observation'",
            "UPDATE memories SET project = :target WHERE project = :source",
            "UPDATE OR IGNORE summaries SET project = :target, revision = NULL, basis = NULL WHERE project = :source",
            "DELETE FROM summaries WHERE project = :source",
        ):
            self._db.execute(statement, {"source": source.id, "target": target.id})
