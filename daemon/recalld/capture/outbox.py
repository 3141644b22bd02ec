"""Carry journalled text to the back end. It leaves the journal only once the back end has it."""

import json
import uuid
from collections.abc import Awaitable, Callable, Iterable, Sequence
from datetime import datetime
from functools import partial
from itertools import groupby
from operator import itemgetter
from sqlite3 import Row

from recalld.config.settings import LiveSettings
from recalld.memory import projects
from recalld.memory.backend import Backend
from recalld.memory.facts import NewText
from recalld.memory.types import Document, Message, Project
from recalld.rules import hearing
from recalld.rules.hearing import Occasion
from recalld.store import counters, operations
from recalld.store.database import Connection, Database
from recalld.store.operations import Operation
from recalld.store.worker import Completion, Worker

RETAIN = "retain"
WITHDRAW = "withdraw"
_OPERATIONS_AT_ONCE = 32

AfterWithdrawal = Callable[[Project, Sequence[str]], Awaitable[None]]


class Outbox(Worker):
    """The worker that carries documents from the journal to the back end."""

    def __init__(self, db: Database, settings: LiveSettings, backend: Backend, withdrawn: AfterWithdrawal) -> None:
        handlers = {RETAIN: self._retain, WITHDRAW: self._withdraw}
        super().__init__("outbox", db, settings, handlers, batch=_OPERATIONS_AT_ONCE, keep_trying=True)
        self._backend = backend
        self._withdrawn = withdrawn

    async def _retain(self, batch: Sequence[Operation]) -> Completion:
        await self._backend.retain(await self._db.read(_documents, batch))
        return partial(_trim_journal, batch=batch)

    async def _withdraw(self, batch: Sequence[Operation]) -> None:
        for operation in batch:
            project = await self._db.read(projects.by_id, operation.project or 0)
            document, wordings = operation.payload["document"], operation.payload.get("wordings")
            await self._withdrawn(project, await self._backend.withdraw(project, document, wordings))


def queue_turns(db: Connection, turns: Iterable[Row]) -> None:
    """Close the turns and queue their waiting messages: one document a turn, one operation a project."""
    queued: dict[int, int] = {}
    for turn in turns:
        documents = json.loads(turn["documents"])
        waiting = "FROM journal INDEXED BY journal_by_turn WHERE turn = ? AND operation IS NULL"
        parts = db.execute(f"SELECT project, min(id) {waiting} GROUP BY project", (turn["id"],)).fetchall()
        for project, first in parts:
            if project not in queued:
                queued[project] = operations.add(db, RETAIN, project)
            documents.append([project, f"{turn['uid']}-{first}"])
            db.execute(
                f"UPDATE journal SET operation = ?, document = ? WHERE id IN (SELECT id {waiting} AND project = ?)",
                (queued[project], documents[-1][1], turn["id"], project),
            )
        db.execute(
            "UPDATE turns SET state = 'closed', documents = ? WHERE id = ?",
            (json.dumps(documents), turn["id"]),
        )


def queue_fact(db: Connection, project: Project, new: NewText, time: datetime) -> tuple[int, str]:
    """Queue redacted text that someone asked to keep. Gives the operation's id and the document's."""
    project = projects.current(db, project)
    operation, document = operations.add(db, RETAIN, project.id), f"fact-{uuid.uuid4().hex}"
    db.execute(
        "INSERT INTO journal (project, text, time, operation, document, author, pasted) VALUES (?, ?, ?, ?, ?, ?, ?)",
        (project.id, new.text, time.isoformat(), operation, document, new.author, new.pasted),
    )
    if not new.pasted:
        hearing.record(db, Occasion(project.id, new.author, time, document), hearing.in_kept_fact(new.text, new.author))
    return operation, document


def queue_withdrawal(db: Connection, turn: Row, wordings: list[str] | None = None) -> None:
    """Of what the turn has had retained: all, or the messages with these `wording_digest`s."""
    for project, document in json.loads(turn["documents"]):
        operations.add(db, WITHDRAW, project, {"document": document, "wordings": wordings})


def _documents(db: Connection, batch: Sequence[Operation]) -> list[Document]:
    documents = []
    for operation in batch:
        project = projects.by_id(db, operation.project or 0)
        rows = db.execute(
            "SELECT journal.*, turns.uid AS turn_uid, harness, name AS session, parent FROM journal "
            "LEFT JOIN turns ON turns.id = turn LEFT JOIN sessions ON sessions.id = turns.session "
            "WHERE operation = ? ORDER BY turn, document, journal.id",
            (operation.id,),
        )
        for document, group in groupby(rows, itemgetter("document")):
            ordered = sorted(group, key=lambda row: (not row["leads"], datetime.fromisoformat(row["time"])))
            first, messages = ordered[0], tuple(map(_message, ordered))
            documents.append(
                Document(document, project, messages, first["harness"] or None, first["session"], first["turn_uid"])
            )
    return documents


def _message(row: Row) -> Message:
    # A subagent's task was written by the parent agent, not by a person.
    by_agent = row["role"] == "assistant" or row["parent"]
    said = datetime.fromisoformat(row["time"]), row["role"], row["speaker"], row["event"]
    if by_agent:
        return Message(row["text"], "experience", *said, "agent")
    return Message(row["text"], "world", *said, row["author"], bool(row["pasted"]))


def _trim_journal(db: Connection, batch: Sequence[Operation]) -> None:
    for operation in batch:
        rows = db.execute("DELETE FROM journal WHERE operation = ? RETURNING turn", (operation.id,)).fetchall()
        counters.add(db, counters.STORED_MESSAGES, sum(row["turn"] is not None for row in rows))
