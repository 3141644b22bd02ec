"""What mental models and pages share. On the server, a page is a mental model with a node in a tree."""

import contextlib
from collections.abc import Collection, Iterator
from functools import partial

from cachetools import TTLCache

from recalld.backends.hindsight import operations
from recalld.backends.hindsight.breaker import PromptBreaker
from recalld.backends.hindsight.client import Json, ServerClient, route
from recalld.backends.hindsight.documents import time_of
from recalld.client import redact
from recalld.errors import Invalid, NotFound
from recalld.memory.outline import OutlineItem, outline_of
from recalld.memory.summaries import Recipe, Summary, SummaryContent, SummaryLine
from recalld.store.database import Database, execute

_FEWEST_TOKENS, _MOST_TOKENS = 256, 8192
_CACHE_SECONDS = 15


class Generated:
    """The generated texts of the banks, under the server's own ids."""

    def __init__(self, db: Database, client: ServerClient) -> None:
        self._db = db
        self._client = client
        self._recent: TTLCache[str, list[Json]] = TTLCache(256, _CACHE_SECONDS)
        self._changes = 0

    async def of_bank(self, bank: str) -> list[Json]:
        changes = self._changes
        rows = [row async for row in self._client.rows(route(bank, "mental-models"), detail="content")]
        marks = await self._db.read(execute, "SELECT model, refreshed FROM hindsight_stale WHERE bank = ?", bank)
        marked = set(map(tuple, marks))
        for row in rows:
            stale = row.get("is_stale") or (row["id"], row["last_refreshed_at"]) in marked
            row["is_stale"] = stale and await self._client.has_llm()  # Else upkeep would keep asking for a refresh.
        if changes == self._changes:
            self._recent[bank] = rows
        return rows

    async def recently_of_bank(self, bank: str, breaker: PromptBreaker | None = None) -> list[Json]:
        """A prompt that waits for them gives its breaker."""
        if (rows := self._recent.get(bank)) is not None:
            return rows
        with breaker.asking("mental models", partial(self.of_bank, bank)) if breaker else contextlib.nullcontext():
            return await self.of_bank(bank)

    def changed(self) -> None:
        self._changes += 1
        self._recent.clear()

    async def mark_stale(self, bank: str, model: str) -> None:
        row = await self._client.get(route(bank, "mental-models", model), detail="metadata")
        mark = "INSERT OR REPLACE INTO hindsight_stale VALUES (?, ?, ?)"
        await self._db.write(execute, mark, bank, model, row["last_refreshed_at"])
        self.changed()

    async def clear(self, bank: str, model: str) -> None:
        await self._client.call("POST", route(bank, "mental-models", model, "clear"))
        await self.mark_stale(bank, model)

    async def refresh(self, bank: str, model: str) -> None:
        queued = await self._client.call("POST", route(bank, "mental-models", model, "refresh"))
        await operations.follow(self._client, bank, queued["operation_id"])
        await self._db.write(execute, "DELETE FROM hindsight_stale WHERE bank = ? AND model = ?", bank, model)
        self.changed()

    async def citing(self, bank: str, memories: Collection[str]) -> list[str]:
        rows = self._client.rows(route(bank, "mental-models"), detail="full")
        return [row["id"] async for row in rows if any(memory in memories for memory in _cited(row))]

    async def queue_refresh(self, bank: str, model: str) -> None:
        with contextlib.suppress(Invalid, NotFound):  # The server has no LLM, or the model is gone.
            await self._client.call("POST", route(bank, "mental-models", model, "refresh"))


def fields_of(recipe: Recipe) -> Json:
    tokens = min(max(recipe.max_tokens, _FEWEST_TOKENS), _MOST_TOKENS)
    return {"name": recipe.name, "source_query": recipe.source_query, "max_tokens": tokens}


def summary_of(row: Json, public_id: str, name: str = "", folder: str = "") -> Summary:
    # The time of the last refresh starts out as that of the creation.
    refreshed = row["last_refreshed_at"] if row["last_refreshed_at"] != row["created_at"] else None
    return Summary(
        id=public_id,
        recipe=Recipe(name or row["name"], row["source_query"], row["max_tokens"]),
        content=content_of(row["content"]),
        is_stale=row["is_stale"],
        refreshed=time_of(refreshed),
        refresh_failed=time_of(row.get("last_refresh_failed_at")),
        folder=folder,
    )


def content_of(markdown: str | None) -> SummaryContent:
    text = redact(markdown or "").strip()  # The server may have written it from text that it got unmasked.
    return SummaryContent(text, list(map(_line, outline_of(text.splitlines()).statements)))


def _line(statement: OutlineItem) -> SummaryLine:
    number = "" if statement.number is None else f"{statement.number}. "
    return SummaryLine(number + statement.text.strip(), under=statement.under)


def _cited(row: Json) -> Iterator[str]:
    for memories in ((row.get("reflect_response") or {}).get("based_on") or {}).values():
        yield from (memory["id"] for memory in memories)
