"""The back end without a daemon around it, for what no route reaches or would take long to."""

import pytest

from recalld.backends.hindsight import client, retain
from recalld.backends.hindsight.backend import HindsightBackend
from recalld.config.settings import LiveSettings, Settings
from recalld.memory.facts import Selection
from recalld.memory.fields import now
from recalld.memory.summaries import Recipe
from recalld.memory.types import FACT_TYPES, Document, Message, Project
from recalld.search.semantic import Semantic
from recalld.store.database import Database
from tests.peers.hindsight.server import KEY

SHOP, BLOG = Project(1, "shop"), Project(2, "blog")


@pytest.fixture
async def backend(server, bank, root):
    settings = Settings(hindsight={"url": server.url, "api_key": KEY, "bank_id": bank}, semantic={"enabled": False})
    db = Database(root / "db")
    await db.open()
    opened = HindsightBackend(db, LiveSettings(settings), Semantic(settings.semantic))
    yield opened
    await opened.close()
    db.close()


def said(name, project, text):
    return Document(name, project, (Message(text, "world", now(), "user"),), session="s")


async def test_a_project_is_listed_read_in_order_and_erased_apart_from_the_others(server, bank, backend):
    await backend.retain(
        [*(said(f"d{n}", SHOP, f"Step {n} is 100% done.") for n in range(4)), said("b", BLOG, "Hello.")]
    )
    await backend.pages.create(SHOP, Recipe("Steps", "Which steps are done?", 300), "")
    newest = await backend.facts.listing(Selection(None, FACT_TYPES), 2, offset=1)
    assert (newest.total, [record.text[:6] for record in newest.records]) == (5, ["Step 3", "Step 2"])
    assert (await backend.facts.listing(Selection(SHOP, FACT_TYPES, containing="step % done"), 0)).total == 0
    around = await backend.facts.conversation(newest.records[1], 1)
    assert [record.text[:6] for record in around] == ["Step 1", "Step 2", "Step 3"]

    server.settle(bank)
    assert await backend.delete_project(SHOP) == 4
    assert await backend.pages.all(SHOP) == [] and server.call("GET", bank, "/knowledge-base/tree")["roots"] == []
    assert [fact["tags"] for fact in server.facts(bank)] == [["project:blog"]]


async def test_a_write_that_is_never_answered_is_given_up_and_sent_again(server, relay, bank, backend, monkeypatch):
    turn = [said("d", SHOP, "The cache is Redis.")]
    relay.fault = lambda _method, _path: "hang"
    with monkeypatch.context() as hurried:
        hurried.setattr(client, "_REQUEST_SECONDS", 0.2)
        hurried.setattr(retain, "_PATIENCE_SECONDS", 0)
        with pytest.raises(client.ServerUnavailable, match="recalld stopped waiting"):
            await backend.retain(turn)
    assert [finding.code for finding in await backend.findings() if finding.problem] == ["hindsight_unreachable"]
    relay.reset()
    await backend.retain(turn)
    assert len(server.facts(bank)) == 1 and not any(finding.problem for finding in await backend.findings())
