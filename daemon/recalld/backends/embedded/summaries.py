"""Mental models and pages: a recipe, and lines that each know which facts they came from."""

import asyncio
import time
import uuid
from datetime import datetime
from sqlite3 import Row

from recalld.backends.embedded import table
from recalld.backends.embedded.summary_text import KINDS_LISTED, CitedLine, SummaryText, SummaryWriter, content_of
from recalld.errors import RecalldError
from recalld.memory.summaries import Recipe, Summary, SummaryContent, SummaryLine
from recalld.memory.types import Project, Source
from recalld.ranking.pages import best_pages
from recalld.store.database import Connection, Database, execute

_ONE = "project = ? AND kind = ? AND uid = ?"
SummaryKey = tuple[int, str, str]


class _Summaries:
    kind: str

    def __init__(self, db: Database, writer: SummaryWriter) -> None:
        self._db = db
        self._writer = writer

    async def all(self, tier: Project) -> list[Summary]:
        return await self._db.read(_load, tier, self.kind, None)

    async def get(self, tier: Project, summary: str) -> Summary | None:
        return next(iter(await self._db.read(_load, tier, self.kind, summary)), None)

    async def revise(self, tier: Project, summary: str, recipe: Recipe) -> None:
        await self._db.write(_revise, (tier.id, self.kind, summary), recipe)

    async def refresh(self, tier: Project, summary: str) -> None:
        key = (tier.id, self.kind, summary)
        revision = await self._db.read(table.tier_revision, tier)
        if row := await self._db.read(_row, key):
            writing = await self._writer.write(tier, _recipe(row), unless_from=row["basis"])
            await self._db.write(_save, key, _recipe(row), writing, revision)

    async def delete(self, tier: Project, summary: str) -> None:
        await self._db.write(execute, f"DELETE FROM summaries WHERE {_ONE}", tier.id, self.kind, summary)


class EmbeddedModels(_Summaries):
    """The embedded back end's mental models."""

    kind = "model"

    async def ensure(self, tier: Project, model: str, recipe: Recipe) -> bool:
        key = (tier.id, self.kind, model)
        return not await self._db.read(_row, key) and await self._db.write(_insert, key, recipe, "")

    async def preview(self, tier: Project, model: str) -> SummaryContent:
        summary = await self.get(tier, model)
        writing = await self._writer.write(tier, summary.recipe) if summary else None
        return content_of([cited.line for cited in writing.lines]) if writing else SummaryContent()

    async def clear(self, tier: Project, model: str) -> None:
        await self._db.write(_clear, (tier.id, self.kind, model))

    async def in_force(self, tier: Project) -> list[Summary]:
        return await self.all(tier)


class EmbeddedPages(_Summaries):
    """The embedded back end's pages."""

    kind = "page"

    async def create(self, tier: Project, recipe: Recipe, folder: str) -> str:
        page = f"page-{uuid.uuid4().hex[:12]}"
        await self._db.write(_insert, (tier.id, self.kind, page), recipe, folder)
        return page

    async def search(self, tier: Project, query: str, limit: int) -> list[Summary]:
        return (await asyncio.to_thread(best_pages, await self.all(tier), query))[:limit]


def _row(db: Connection, key: SummaryKey) -> Row | None:
    return next(db.execute(f"SELECT * FROM summaries WHERE {_ONE}", key), None)


def _recipe(row: Row) -> Recipe:
    return Recipe(row["name"], row["source_query"], row["max_tokens"])


def _load(db: Connection, tier: Project, kind: str, uid: str | None) -> list[Summary]:
    revision = table.tier_revision(db, tier)
    query = "SELECT * FROM summaries WHERE project = ? AND kind = ? AND uid = coalesce(?, uid) ORDER BY id"
    return [
        Summary(
            row["uid"],
            _recipe(row),
            content_of(_lines(db, row["id"])),
            is_stale=row["revision"] != revision,
            refreshed=datetime.fromtimestamp(row["refreshed"]).astimezone() if row["refreshed"] else None,
            folder=row["folder"],
            built_in=row["source_query"] in KINDS_LISTED,
        )
        for row in db.execute(query, (tier.id, kind, uid)).fetchall()
    ]


def _lines(db: Connection, summary: int) -> list[SummaryLine]:
    return [_line(row) for row in db.execute("SELECT * FROM summary_lines WHERE summary = ? ORDER BY id", (summary,))]


def _line(row: Row) -> SummaryLine:
    said, source = datetime.fromisoformat(row["time"]), row["source"] and Source.model_validate_json(row["source"])
    return SummaryLine(row["text"], said, source, author=row["author"], pasted=bool(row["pasted"]))


def _insert(db: Connection, key: SummaryKey, recipe: Recipe, folder: str) -> bool:
    _refuse_taken_name(db, key, recipe.name, folder)
    added = db.execute(
        "INSERT OR IGNORE INTO summaries (project, kind, uid, folder, name, source_query, max_tokens) "
        "VALUES (?, ?, ?, ?, ?, ?, ?)",
        (*key, folder, recipe.name, recipe.source_query, recipe.max_tokens),
    )
    return bool(added.rowcount)


def _revise(db: Connection, key: SummaryKey, recipe: Recipe) -> None:
    if (row := _row(db, key)) and _recipe(row) != recipe:
        _refuse_taken_name(db, key, recipe.name, row["folder"])
        db.execute(
            "UPDATE summaries SET name = ?, source_query = ?, max_tokens = ?, revision = NULL WHERE id = ?",
            (recipe.name, recipe.source_query, recipe.max_tokens, row["id"]),
        )


def _refuse_taken_name(db: Connection, key: SummaryKey, name: str, folder: str) -> None:
    others = db.execute("SELECT folder, name FROM summaries WHERE project = ? AND kind = ? AND uid != ?", key)
    if key[1] == "page" and (folder.casefold(), name.casefold()) in {(f.casefold(), n.casefold()) for f, n in others}:
        message = f"That folder has a page called {name!r}. Choose another name."
        raise RecalldError(message, code="name_taken", status=409)


def _save(db: Connection, key: SummaryKey, recipe: Recipe, writing: SummaryText | None, revision: int) -> None:
    if not (row := _row(db, key)) or _recipe(row) != recipe:
        return
    if writing is not None:
        _clear(db, key)
        saved = [_add_line(db, row["id"], cited) for cited in writing.lines]
        db.execute("UPDATE summaries SET basis = ? WHERE id = ?", (writing.basis if all(saved) else None, row["id"]))
    db.execute("UPDATE summaries SET revision = ?, refreshed = ? WHERE id = ?", (revision, time.time(), row["id"]))


def _add_line(db: Connection, summary: int, cited: CitedLine) -> bool:
    """Not if one of its facts was taken back or corrected while the line was being written."""
    unchanged = "SELECT id FROM memories WHERE uid = ? AND +state IN ('active', 'repeat', 'pruned') AND text = ?"
    facts = [db.execute(unchanged, (fact.id, fact.text)).fetchone() for fact in cited.facts]
    if not all(facts):
        return False
    line, said = cited.line, (cited.line.time or cited.facts[0].time).isoformat()
    added = db.execute(
        "INSERT INTO summary_lines (summary, text, time, source, author, pasted) VALUES (?, ?, ?, ?, ?, ?)",
        (summary, line.text, said, line.source and line.source.model_dump_json(), line.author, line.pasted),
    )
    db.executemany("INSERT OR IGNORE INTO line_evidence VALUES (?, ?)", [(added.lastrowid, fact[0]) for fact in facts])
    return True


def _clear(db: Connection, key: SummaryKey) -> None:
    db.execute(f"DELETE FROM summary_lines WHERE summary IN (SELECT id FROM summaries WHERE {_ONE})", key)
    db.execute(f"UPDATE summaries SET revision = NULL, basis = NULL WHERE {_ONE}", key)
