"""Read and add rows of `memories` in bulk. They keep their ids and states."""

import json
import uuid
from collections.abc import AsyncIterator, Callable, Sequence
from datetime import datetime
from itertools import groupby
from operator import itemgetter
from sqlite3 import Row

from recalld.backends.embedded import repeats, table
from recalld.backends.embedded.forms import PreparedPassage
from recalld.language.passages import passages
from recalld.memory import projects
from recalld.memory.archive import Added, Bundle, Fact, Observation
from recalld.memory.summaries import Pages, Recipe
from recalld.memory.types import Document, Message, Project
from recalld.store.database import AMONG, Connection, Database, execute

_ROWS_AT_ONCE = 1000
# In `replaced_by`, until the fact that the row repeats has arrived.
_AWAITED = 0


class EmbeddedArchive:
    """The embedded back end's side of an export and an import."""

    def __init__(self, db: Database, pages: Pages, changed: Callable[[], None]) -> None:
        self._db = db
        self._pages = pages
        self._changed = changed

    async def tiers(self) -> list[Project]:
        return await self._db.read(projects.tiers)

    async def bundles(self) -> AsyncIterator[list[Bundle]]:
        after = 0
        while rows := await self._db.read(_whole_documents, after):
            after = rows[-1]["id"]
            yield [_bundle(list(group)) for _key, group in groupby(rows, itemgetter("project", "document"))]

    own_bundles = bundles

    async def observations(self) -> AsyncIterator[list[Observation]]:
        yield await self._db.read(_observations)

    async def add(self, bundles: Sequence[Bundle], added: Added) -> None:
        await self._db.write(_add, bundles, added)
        self._changed()

    async def add_page(self, tier: Project, page: str, recipe: Recipe, folder: str) -> str:
        made = await self._pages.create(tier, recipe, folder)
        rename = "UPDATE summaries SET uid = ? WHERE project = ? AND kind = 'page' AND uid = ?"
        await self._db.write(execute, rename, page, tier.id, made)
        return page


def _whole_documents(db: Connection, after: int) -> list[Row]:
    rows: list[Row] = []
    for row in db.execute(
        f"SELECT *, {table.LABEL}, (SELECT uid FROM memories AS r WHERE r.id = memories.replaced_by) AS repeats "
        "FROM memories WHERE id > ? AND type != 'observation' ORDER BY id",
        (after,),
    ):
        if len(rows) >= _ROWS_AT_ONCE and row["document"] != rows[-1]["document"]:
            break
        rows.append(row)
    return rows


def _bundle(rows: Sequence[Row]) -> Bundle:
    same = ("text", "type", "state", "role", "speaker", "event", "passage", "repeats", "author")
    facts = [
        Fact(
            id=row["uid"],
            time=datetime.fromisoformat(row["time"]),
            pasted=bool(row["pasted"]),
            **{name: row[name] for name in same},
        )
        for row in rows
    ]
    first = rows[0]
    project = Project(first["project"], first["label"])
    return Bundle(first["document"], project, facts, first["harness"], first["session"], first["turn"])


def _observations(db: Connection) -> list[Observation]:
    rows = db.execute(
        f"SELECT project, {table.LABEL}, text, time, kind, author, {table.CITED} FROM memories "
        "LEFT JOIN observations ON memory = id WHERE project IN (SELECT id FROM projects) AND state = 'active' "
        "AND type = 'observation' ORDER BY project, rank, id"
    )
    return [
        Observation(Project(project, label), text, datetime.fromisoformat(time), json.loads(sources), kind, author)
        for project, label, text, time, kind, author, sources in rows
    ]


def _add(db: Connection, bundles: Sequence[Bundle], added: Added) -> None:
    rows = []
    for bundle in bundles:
        if not _is_here(db, bundle):
            rows += _insert(db, bundle)
            added(db, bundle, {})
    folded = "SELECT 1 FROM memories WHERE project = ? AND fingerprint = ? AND +state = 'repeat'"
    groups = {(row["project"], row["fingerprint"]): row for row in rows}
    repeats.regroup(db, [row for group, row in groups.items() if db.execute(folded, group).fetchone()])


def _is_here(db: Connection, bundle: Bundle) -> bool:
    """A document that has been through another back end comes back with its own id, but its facts have new ones."""
    return table.has_document(db, bundle.project, bundle.document) or _has_any(db, [fact.id for fact in bundle.facts])


def _has_any(db: Connection, uids: Sequence[str]) -> bool:
    return bool(db.execute(f"SELECT 1 FROM memories WHERE uid {AMONG}", (json.dumps(uids),)).fetchone())


def _insert(db: Connection, bundle: Bundle) -> list[Row]:
    """A fact that is too long for one row becomes `id`, `id+1` and so on."""
    facts, prepared, ids = [], [], {fact.id for fact in bundle.facts}
    for fact in bundle.facts:
        message = Message(
            fact.text, fact.type, fact.time, fact.role, fact.speaker, fact.event, fact.author, fact.pasted
        )
        for piece, text in enumerate(passages(fact.text)):
            uid = f"{fact.id}+{piece}" if piece else fact.id
            if piece and (uid in ids or _has_any(db, [uid])):
                uid = uuid.uuid4().hex
            prepared.append(PreparedPassage.of(uid, message, fact.passage + piece, text))
            facts.append(fact)
    document = Document(bundle.document, bundle.project, (), bundle.harness, bundle.session, bundle.turn)
    rows = table.insert(db, [(document, prepared)])
    for row, fact in zip(rows, facts, strict=True):
        db.execute("UPDATE memories SET state = ?1 WHERE id = ?2 AND state != ?1", (fact.state, row["id"]))
        if fact.state not in ("active", "repeat"):
            _link_repeats(db, row, fact)
    return rows


def _link_repeats(db: Connection, row: Row, fact: Fact) -> None:
    """So that those that were retired together are restored together."""
    if fact.repeats:
        link = "UPDATE memories SET replaced_by = coalesce((SELECT id FROM memories WHERE uid = ?), ?) WHERE id = ?"
        db.execute(link, (fact.repeats, _AWAITED, row["id"]))
    else:
        db.execute(
            "UPDATE memories INDEXED BY memories_by_fingerprint SET replaced_by = ? "
            "WHERE project = ? AND fingerprint = ? AND state = ? AND replaced_by = ?",
            (row["id"], row["project"], row["fingerprint"], fact.state, _AWAITED),
        )
