"""List and curate the rows of `memories`. Triggers remove whatever was derived from a fact that changes."""

import json
import re
from collections.abc import AsyncIterator, Callable, Sequence
from datetime import datetime
from functools import cache
from sqlite3 import Row

from more_itertools import chunked

from recalld.backends.embedded import repeats, table
from recalld.language.message_kinds import REPLY_BYTES
from recalld.language.wording import plain_form
from recalld.memory.facts import MemoryPage, NewText, Retirement, Selection, StoredMemory
from recalld.memory.types import Project, Source
from recalld.store.database import AMONG, Connection, Database, first_column

_BATCH = 2000
_COLUMNS = f"""memories.*, {table.LABEL}, iif(type = 'observation', {table.CITED}, NULL) AS sources,
    iif(form = 'reply' OR (role = 'assistant' AND NOT passage AND length(CAST(text AS BLOB)) <= {REPLY_BYTES}),
        (SELECT text FROM memories AS asked WHERE asked.id = memories.previous), NULL) AS question,
    form IN ('reply', 'filler') OR EXISTS (SELECT 1 FROM memories AS reply
        WHERE reply.previous = memories.id AND reply.form = 'reply' AND reply.state = 'active') AS half_of_exchange"""
_FACT = f"SELECT *, {repeats.COMPARED} FROM memories WHERE uid = ? AND +project = ? AND type != 'observation'"


class EmbeddedFacts:
    """The embedded back end's facts, to be listed and curated."""

    prunes_unasked = True

    def __init__(self, db: Database, changed: Callable[[], None]) -> None:
        self._db = db
        self._changed = changed

    async def get(self, tier: Project, ids: Sequence[str]) -> list[StoredMemory]:
        return await self._db.read(_select, f"uid {AMONG} AND +project = ?", [json.dumps(list(ids)), tier.id])

    async def of_documents(self, tier: Project, documents: Sequence[str]) -> list[StoredMemory]:
        chosen = f"document {AMONG} AND +project = ? ORDER BY id"
        return await self._db.read(_select, chosen, [json.dumps(list(documents)), tier.id])

    async def listing(self, selection: Selection, limit: int, offset: int = 0) -> MemoryPage:
        return await self._db.read(_listing, selection, limit, offset)

    async def scan(self, selection: Selection) -> AsyncIterator[list[StoredMemory]]:
        condition, values = _where(selection)
        ids = await self._db.read(first_column, f"SELECT id FROM memories WHERE {condition} ORDER BY id", *values)
        for some in chunked(ids, _BATCH):
            yield await self._db.read(_select, f"id {AMONG}", [json.dumps(some)])

    async def conversation(self, record: StoredMemory, around: int) -> list[StoredMemory]:
        return await self._db.read(_conversation, record, around)

    async def repeats(self, fact: StoredMemory) -> list[str]:
        return await self._db.read(_repeats_of, fact, False)

    async def retired_with(self, fact: StoredMemory) -> list[str]:
        return await self._db.read(_repeats_of, fact, True)

    async def retire(self, tier: Project, ids: Sequence[str], state: Retirement, reason: str) -> None:
        await self._db.write(_retire, tier, ids, state)
        self._changed()

    async def restore(self, tier: Project, ids: Sequence[str]) -> None:
        await self._db.write(_restore, tier, ids)
        self._changed()

    async def correct(self, tier: Project, fact: str, new: NewText, *, with_repeats: bool = True) -> None:
        await self._db.write(_correct, tier, fact, new, with_repeats)
        self._changed()

    async def derive_again(self, tier: Project, ids: Sequence[str]) -> None:
        await self._db.write(_derive_again, tier, ids)
        self._changed()


def _select(db: Connection, condition: str, values: Sequence[object]) -> list[StoredMemory]:
    return [_stored(row) for row in db.execute(f"SELECT {_COLUMNS} FROM memories WHERE {condition}", values)]


def _stored(row: Row) -> StoredMemory:
    return StoredMemory(
        id=row["uid"],
        project=Project(row["project"], row["label"]),
        text=row["text"],
        type=row["type"],
        state=row["state"],
        time=datetime.fromisoformat(row["time"]),
        source=Source(session=row["session"], event=row["event"]),
        document=row["document"],
        role=row["role"],
        speaker=row["speaker"],
        harness=row["harness"],
        sources=tuple(json.loads(row["sources"])) if row["sources"] else (),
        half_of_exchange=bool(row["half_of_exchange"]),
        question=row["question"],
        author=row["author"],
        pasted=bool(row["pasted"]),
    )


def _where(selection: Selection) -> tuple[str, list[object]]:
    conditions: dict[str, object] = {
        "project = ?": selection.tier.id if selection.tier else None,
        f"state {AMONG}": json.dumps(selection.states),
        f"type {AMONG}": json.dumps(selection.types),
        "epoch >= ?": selection.since and selection.since.timestamp(),
        "epoch < ?": selection.before and selection.before.timestamp(),
    } | _holding(selection.containing)
    given = {condition: value for condition, value in conditions.items() if value is not None}
    everywhere = [] if selection.tier else ["project IN (SELECT id FROM projects)"]  # Lets the index serve.
    return " AND ".join([*everywhere, *given]), list(given.values())


def _holding(text: str) -> dict[str, object]:
    """LIKE is four times as quick as GLOB, but knows the cases of ASCII alone."""
    if all(character.isascii() or character.lower() == character.upper() for character in text):
        return {"text LIKE ? ESCAPE '\\'": "%" + re.sub(r"[\\%_]", r"\\\g<0>", text) + "%"} if text else {}
    return {"text GLOB ?": f"*{''.join(map(_either_case, text))}*"}


def _either_case(character: str) -> str:
    cases = {case for case in (character, character.lower(), character.upper()) if len(case) == 1}
    return f"[{''.join(cases)}]" if len(cases) > 1 or character in "*?[" else character


def _listing(db: Connection, selection: Selection, limit: int, offset: int) -> MemoryPage:
    condition, values = _where(selection)
    (total,) = db.execute(f"SELECT count(*) FROM memories WHERE {condition}", values).fetchone()
    if not (limit and total):
        return MemoryPage(total, [])
    order = "ORDER BY epoch DESC, id DESC"
    page = f"id IN (SELECT id FROM memories WHERE {condition} {order} LIMIT ? OFFSET ?) {order}"
    return MemoryPage(total, _select(db, page, [*values, limit, offset]))


def _conversation(db: Connection, middle: StoredMemory, around: int) -> list[StoredMemory]:
    own = db.execute("SELECT id, epoch FROM memories WHERE uid = ?", (middle.id,)).fetchone()
    if not (own and middle.source.session):
        return [middle]
    side = (
        "id IN (SELECT id FROM memories INDEXED BY memories_by_session WHERE session = ? AND project = ? "
        "AND harness IS ? AND (epoch, id) {0} (?, ?) ORDER BY epoch {1}, id {1} LIMIT ?) ORDER BY epoch, id"
    )
    values = [middle.source.session, middle.project.id, middle.harness, own["epoch"], own["id"], around]
    return [*_select(db, side.format("<", "DESC"), values), middle, *_select(db, side.format(">", "ASC"), values)]


def _retire(db: Connection, tier: Project, uids: Sequence[str], state: Retirement) -> None:
    for uid in uids:
        if (fact := db.execute(_FACT, (uid, tier.id)).fetchone()) and fact["state"] != "aborted":
            db.execute(repeats.SET_STATE, (state, None, fact["id"]))
            if state != "pruned":  # The keeper of a pruned fact can be an exact repeat of it.
                _retire_repeats(db, fact, state)


def _repeats(db: Connection, fact: Row, retired: bool = False) -> list[Row]:
    among = "replaced_by = ?3 AND state IN ('retracted', 'superseded')" if retired else "state IN ('active', 'repeat')"
    rows = db.execute(
        f"SELECT id, uid, {repeats.COMPARED} FROM memories INDEXED BY memories_by_fingerprint "
        f"WHERE project = ?1 AND fingerprint = ?2 AND id != ?3 AND {among}",
        (fact["project"], fact["fingerprint"], fact["id"]),
    )
    plain = cache(plain_form)
    return [row for row in rows if repeats.wording(row, plain) == repeats.wording(fact, plain)]


def _repeats_of(db: Connection, fact: StoredMemory, retired: bool) -> list[str]:
    row = db.execute(_FACT, (fact.id, fact.project.id)).fetchone()
    return [repeat["uid"] for repeat in _repeats(db, row, retired)] if row else []


def _retire_repeats(db: Connection, fact: Row, state: Retirement) -> None:
    """They would say it again. Each points at the fact, so that it can come back with it."""
    for repeat in _repeats(db, fact):
        db.execute(repeats.SET_STATE, (state, fact["id"], repeat["id"]))


def _restore(db: Connection, tier: Project, uids: Sequence[str]) -> None:
    restored = []
    for uid in uids:
        if (fact := db.execute(_FACT, (uid, tier.id)).fetchone()) and fact["state"] not in ("active", "aborted"):
            for row in (fact, *_repeats(db, fact, retired=True)):
                db.execute(repeats.SET_STATE, ("active", None, row["id"]))
            restored.append(fact)
    repeats.regroup(db, restored)


def _correct(db: Connection, tier: Project, uid: str, new: NewText, with_repeats: bool) -> None:
    if fact := db.execute(_FACT, (uid, tier.id)).fetchone():
        if with_repeats:
            _retire_repeats(db, fact, "superseded")
        table.rewrite(db, fact, new)
        repeats.regroup(db, [fact])


def _derive_again(db: Connection, tier: Project, uids: Sequence[str]) -> None:
    chosen, values = f"uid {AMONG} AND +project = ?", (json.dumps(list(uids)), tier.id)
    db.execute(f"INSERT INTO lapsed_facts SELECT id FROM memories WHERE {chosen}", values)
    db.execute(f"UPDATE memories SET form = form WHERE {chosen}", values)  # A new revision makes summaries stale.
