"""`recalld forget` and `recalld projects`, on a server that omp writes to as well."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor, wait

from tests.peers.hindsight.omp import Omp
from tests.support.daemon import eventually, turn
from tests.support.erasure import SECRET, forget, traces, write_notes

TAGGED = "per-project-tagged"


def texts(listed):
    return [item["text"] for item in listed["items"]]


def documents(server, bank):
    return {row["id"] for row in server.call("GET", bank, "/documents")["items"]}


def mirrored_fact(server, bank, connect, content, query):
    """A daemon and its one global fact, which it has copied into a project's bank for omp."""
    Omp(server, bank, "per-project", "p").retain("theirs", "The cache is Redis.")
    daemon = connect(hindsight__scoping="per-project", hindsight__mirror_global=True)
    daemon.call("retain", content=content, tier="global", project="p")
    daemon.flush()
    (fact,) = daemon.recall(query, scope="global")
    return daemon, fact


def test_whole_documents_go_and_the_preview_lists_what_else_they_hold(server, bank, connect):
    omp = Omp(server, bank, TAGGED, "商店")
    omp.retain("long", "口令是 swordfish quadrille。", "The build is green today. " * 150)
    omp.retain("other", "The cache is Redis.")
    server.call("POST", bank, "/memories", {"items": [{"content": "Swordfish quadrille opens it."}], "async": True})
    daemon = connect()
    said = turn("mine", 1, "The old motto was swordfish\nquadrille.", project="p", time="2026-03-01T00:00:00Z")
    daemon.call("events", said)
    daemon.flush()
    server.settle(bank)
    assert {"documents", "memory_units", "async_operations"} <= server.tables_holding("quadrille")

    preview = daemon.call("forget", containing="swordfish quadrille")
    assert (preview["documents"], preview["memories"]["count"]) == (3, 3)
    assert preview["along"]["count"] and all("build is green" in text for text in texts(preview["along"]))
    assert "which go too" in daemon.cli("forget", "--containing", "swordfish quadrille", "--dry-run").stdout
    assert len(documents(server, bank)) == 4

    assert daemon.cli("forget", "--containing", "swordfish quadrille", "--yes").returncode == 0
    daemon.call("events", [event | {"session": "resent"} for event in said])
    daemon.flush()
    server.settle(bank)
    assert documents(server, bank) == {"other"}
    assert server.tables_holding("quadrille") == set() and daemon.files_holding("quadrille") == []


def test_an_id_a_session_and_a_project_each_take_their_own_and_no_more(server, bank, connect):
    shop, blog = (Omp(server, bank, TAGGED, label).start() for label in ("shop", "blog"))
    shop.retain("monday", "The queue is orders.", document="monday-1772366400000")
    shop.retain("tuesday", "The cache is Redis.")
    blog.retain("wednesday", "The theme is Ghost.")
    daemon = connect()
    daemon.tell("The vault is in Zanzibar.", project="shop")
    daemon.call("pages", {"action": "create", "name": "Stack", "source_query": "Which stack?", "project": "shop"})
    server.settle(bank)
    assert "Zanzibar" in str(server.models(bank)["project-decisions-shop"])

    vault = next(one for one in daemon.recall("vault", project="shop") if "Zanzibar" in one["text"])
    assert texts(daemon.call("forget", ids=[vault["id"]], confirm=True)["memories"]) == [vault["text"]]
    server.settle(bank)
    assert "Zanzibar" not in str(server.models(bank))
    assert server.tables_holding("Zanzibar") == {"mental_model_history"}, "the manual names this one"

    assert texts(daemon.call("forget", session="monday", confirm=True)["memories"]) == ["The queue is orders."]
    assert documents(server, bank) == {"tuesday", "wednesday"}

    erased = daemon.call("forget", project="shop", confirm=True)
    assert sorted(erased["summaries"]) == ["Project Conventions", "Project Decisions", "Stack"]
    assert documents(server, bank) == {"wednesday"} and not server.call("GET", bank, "/knowledge-base/tree")["roots"]
    assert set(server.models(bank)) == {"user-preferences", "project-conventions-blog", "project-decisions-blog"}


def test_a_write_that_the_server_has_yet_to_store_is_forgotten_and_its_neighbour_is_not(server, relay, bank, connect):
    relay.poison = "wolfsbane"
    Omp(server, bank, TAGGED, "p").retain("failed", "Their host is wolfsbane.")
    daemon = connect()
    both = (*turn("s", 1, "Our host is wolfsbane.", project="p"), *turn("s", 2, "The cache is Redis.", project="p"))
    daemon.call("events", [*both, {"type": "session/end", "session": "s", "harness": "test"}])
    eventually(lambda: "outbox_retrying" in daemon.findings())

    erased = daemon.call("forget", containing="wolfsbane", confirm=True)
    assert "Their host is wolfsbane." in texts(erased["memories"])
    relay.poison = None
    daemon.flush()
    server.settle(bank)
    assert server.tables_holding("wolfsbane") == set() and daemon.texts("cache host") == ["The cache is Redis."]


def test_an_erasure_that_the_server_cuts_short_is_finished_later_with_the_copies_for_omp(server, relay, bank, connect):
    daemon, fact = mirrored_fact(server, bank, connect, "My editor is Kakoune.", "editor")
    assert len(documents(server, f"{bank}-p")) == 2

    relay.fault = lambda method, _path: 503 if method == "DELETE" else None
    assert daemon.refusal("forget", ids=[fact["id"]], confirm=True) == (503, "erasure_unfinished")
    assert "erasure_unfinished" in daemon.findings()
    daemon.kill()
    relay.reset()
    daemon.start()
    eventually(lambda: not {"erasing", "erasure_unfinished"} & daemon.findings())
    eventually(lambda: documents(server, f"{bank}-p") == {"theirs"})
    assert server.tables_holding("Kakoune") == set()


def test_a_fact_that_was_read_for_copying_is_not_copied_after_its_erasure(server, relay, bank, connect):
    daemon, fact = mirrored_fact(server, bank, connect, "My shell is Elvish.", "shell")
    held, released = threading.Event(), threading.Event()

    async def hold():
        held.set()
        await asyncio.to_thread(released.wait, 60)

    daemon.kill()
    relay.requests.clear()
    relay.fault = lambda _method, path: hold() if path.endswith(f"{bank}-p/documents") and not held.is_set() else None
    daemon.start()
    assert held.wait(60)
    with ThreadPoolExecutor(1) as pool:
        erasing = pool.submit(daemon.call, "forget", ids=[fact["id"]], confirm=True)
        wait([erasing], 3)  # Time for it to overtake the copying, if it may.
        released.set()
        erasing.result()
    daemon.flush()
    assert [path for _method, path, body in relay.requests if b"Elvish" in body] == []
    assert server.tables_holding("Elvish") == set()


def test_a_prompt_that_an_erasure_overtakes_writes_none_of_it_back(relay, connect):
    daemon = connect()
    daemon.tell("The cache is Redis.")
    write_notes(daemon, "p", f"- `tool` We deploy with {SECRET}.\n")
    held, released = threading.Event(), threading.Event()

    async def hold():
        held.set()
        await asyncio.to_thread(released.wait, 60)

    relay.fault = lambda _method, path: hold() if path.endswith("/recall") else None
    with ThreadPoolExecutor(1) as pool:
        asking = pool.submit(daemon.context, "How do we deploy?", "overtaken")
        assert held.wait(60)
        assert SECRET in daemon.context("ok")["text"]  # By now the first prompt has read the note too.
        forget(daemon, containing=SECRET)
        released.set()
        assert SECRET in asking.result()["text"]
    assert SECRET not in daemon.context("And the cache?", "overtaken")["text"]
    daemon.stop()
    assert traces(daemon) == []


def test_a_renamed_project_takes_its_documents_models_and_pages_along(server, bank, connect):
    Omp(server, bank, TAGGED, "shop").start().retain("theirs", "The cache is Redis.")
    daemon = connect()
    daemon.call("pages", {"action": "create", "name": "Stack", "source_query": "Which stack?", "project": "shop"})
    daemon.call("projects/rename", project="shop", label="商店")
    assert [fact["tags"] for fact in server.facts(bank)] == [["project:商店"]]
    assert sorted(model["tags"] for model in server.models(bank).values()) == [[], ["project:商店"], ["project:商店"]]
    assert [page["name"] for page in daemon.call("pages", {"action": "list", "project": "商店"})["pages"]] == ["Stack"]
