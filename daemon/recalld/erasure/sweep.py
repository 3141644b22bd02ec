"""Carry a tombstone out on a database. It needs the hashes alone, so it can be done again after a restore."""

import json
from collections.abc import Collection, Iterator, Sequence
from functools import cache, partial
from sqlite3 import Row

from more_itertools import chunked

from recalld.backends.embedded.local_store import LocalStore
from recalld.capture import refusals
from recalld.capture.turns import UNDONE
from recalld.erasure import displaced, heard_rules
from recalld.erasure.turn_work import DoomedWork, turns_losing_work
from recalld.rules import table as rules
from recalld.rules.rule import Rule
from recalld.store import lineage
from recalld.store.database import AMONG, Connection
from recalld.store.tombstones import Tombstone

# The other free text in the database, with its project, and what happens to a row that holds a phrase.
_FREE_TEXT = {
    "SELECT id, project, reason FROM history": "UPDATE history SET reason = '[erased]'",
    "SELECT id, project, old_text FROM history": "UPDATE history SET old_text = NULL",
    "SELECT id, project, error FROM operations": "UPDATE operations SET error = '[erased]'",
    "SELECT id, project, payload FROM operations WHERE kind = 'refresh'": "DELETE FROM operations",
    "SELECT id, NULL, report FROM nightly_runs": "UPDATE nightly_runs SET report = NULL",
    f"SELECT id, project, outcome FROM turns WHERE outcome NOT IN ('completed', 'aborted', '{UNDONE}')": (
        "UPDATE turns SET outcome = 'error'"
    ),
}
_MESSAGES_AT_ONCE = 500
_BY_PROJECT = ("history", "displaced", "declined_models", "model_notes")


class Sweep:
    """One tombstone's pass over one database, within one transaction."""

    def __init__(self, db: Connection, tombstone: Tombstone) -> None:
        self._db = db
        self._local = LocalStore(db)
        self._tombstone = tombstone
        self._has_session = cache(partial(tombstone.has, "session"))
        known = lineage.of_all(db)
        self.taken = {project for project, one in known.items() if tombstone.takes_project(one)}
        """The projects that go whole."""
        self.searched = {project for project, one in known.items() if tombstone.phrases and tombstone.searches(one)}
        """The projects in which whatever holds a phrase goes."""

    def stored(self, after: int = 0) -> Iterator[list[Row]]:
        """The memories that must go, by message."""
        tombstone = self._tombstone
        # A tombstone of version 1 does not say where its phrases count. It has marked the memories that held them.
        searched = self.searched if tombstone.by_text or tombstone.by_id else ()
        for batch in chunked(self._local.messages(after), _MESSAGES_AT_ONCE):
            rows = [row for message in batch if message[0]["project"] in searched for row in message]
            # One search is far quicker than many, but also finds a phrase that runs from one message into the next.
            suspects = {rows[at]["id"] for at in tombstone.touched([row["text"] for row in rows])}
            for message in batch:
                first = message[0]
                if self._is_named(first) or (first["project"] in searched and tombstone.holds(first["speaker"])):
                    yield message
                elif doomed := self._doomed(message, suspects):
                    yield doomed

    def journalled(self) -> list[Row]:
        """The messages that must go before they reach the back end."""
        rows = self._db.execute(
            "SELECT journal.*, label, name AS session, uid AS turn_uid FROM journal "
            "JOIN projects ON projects.id = journal.project "
            "LEFT JOIN turns ON turns.id = turn LEFT JOIN sessions ON sessions.id = turns.session"
        )
        return [
            row
            for row in rows
            if self._is_named(row)
            or self._holds(row["project"], row["text"], row["speaker"])
            or self._tombstone.has("event", row["session"], row["event"])
        ]

    def rules(self, memories: Sequence[Row], journalled: Sequence[Row]) -> list[Rule]:
        """The rules that must go, if these memories and messages do."""
        named = [
            rule
            for rule in rules.everything(self._db)
            if rule.project in self.taken
            or self._has_session(rule.session)
            or self._holds(rule.project, rule.quote, rule.edited, rule.file_name)
            or self._tombstone.has("rule", rule.id)
            or self._tombstone.has("origin", rule.origin)
        ]
        return list(dict.fromkeys([*named, *heard_rules.heard_in(self._db, memories, journalled)]))

    def losing_work(self, memories: Sequence[Row], journalled: Sequence[Row]) -> set[str]:
        """The turns whose work goes with these memories and messages, unless their whole session or project does."""
        unnamed = ([row for row in rows if not self._is_named(row)] for rows in (memories, journalled))
        return turns_losing_work(self._db, *unnamed)

    def work(self, losing: set[str]) -> DoomedWork:
        return DoomedWork(self._db, self._tombstone, self.taken, self.searched, losing)

    def refused(self) -> list[int]:
        rows = self._db.execute("SELECT id, reason || ' ' || payload FROM refusals")
        return [refusal for refusal, payload in rows if refusals.is_forgotten(payload, self._tombstone)]

    def summaries(self) -> list[Row]:
        """Models and pages whose own name or question holds a phrase, or whose project goes."""
        return [
            row
            for row in self._local.summaries()
            if row["project"] in self.taken
            or self._holds(row["project"], row["uid"], row["name"], row["folder"], row["source_query"])
        ]

    def note_versions(self) -> list[Row]:
        rows = self._db.execute("SELECT note_history.*, label FROM note_history JOIN projects ON projects.id = project")
        return [
            row
            for row in rows
            if row["project"] in self.taken
            or self._holds(row["project"], wording := f"`{row['key']}` {row['text']}")
            or self._tombstone.marks_note(wording)
        ]

    def is_quoted(self) -> bool:
        """Whether the record of what prompts were given holds any of it. A running daemon empties that instead."""
        rows = self._db.execute(
            "SELECT session, project, entry AS text, (SELECT json_group_array(json_extract(value, '$.memory.id')) "
            "FROM json_each(entry, '$.candidates')) AS uids FROM injections UNION ALL "
            "SELECT session, project, text, '[]' FROM given LEFT JOIN sessions ON name = session WHERE text IS NOT NULL"
        )
        return any(
            self._is_named(row)
            or self._holds(row["project"], row["text"])
            or any(self._tombstone.has("memory", uid) for uid in json.loads(row["uids"]))
            for row in rows
        )

    def apply(self, found: Collection[int] = (), searched_through: int = 0) -> None:
        """`found` are the memories that must go among those up to the id `searched_through`."""
        db = self._db
        later, journalled = [row for message in self.stored(searched_through) for row in message], self.journalled()
        rules.delete(db, self.rules(later, journalled))  # Those of `found` are marked.
        work = self.work(self.losing_work(later, journalled))
        uids = self._local.erase_memories([*found, *(row["id"] for row in later)])
        displaced.drop_history(db, lambda uid: uid in uids or self._tombstone.has("memory", uid))
        self._change("DELETE FROM journal", [row["id"] for row in journalled])
        work.erase()
        self._change("DELETE FROM refusals", self.refused())
        self._local.erase_summaries([row["id"] for row in self.summaries()], self._holds)
        self.drop_note_versions()
        for query, change in _FREE_TEXT.items() if self.searched else ():
            self._change(change, [row for row, project, text in db.execute(query) if self._holds(project, text)])
        for name in _BY_PROJECT:
            self._change(f"DELETE FROM {name}", self.taken, "project")

    def drop_note_versions(self) -> None:
        self._change("DELETE FROM note_history", [row["id"] for row in self.note_versions()])

    def _doomed(self, message: list[Row], suspects: Collection[int]) -> list[Row]:
        is_suspect = suspects and any(row["id"] in suspects for row in message)
        touched = self._tombstone.touched([row["text"] for row in message]) if is_suspect else ()
        return [row for at, row in enumerate(message) if at in touched or self._tombstone.has("memory", row["uid"])]

    def _is_named(self, row: Row) -> bool:
        return row["project"] in self.taken or self._has_session(row["session"])

    def _holds(self, project: int | None, *texts: str | None) -> bool:
        searched = project is None or project in self.searched
        return searched and any(self._tombstone.holds_escaped(text) for text in texts if text)

    def _change(self, statement: str, ids: Collection[int], column: str = "id") -> None:
        self._db.execute(f"{statement} WHERE {column} {AMONG}", (json.dumps(list(ids)),))
