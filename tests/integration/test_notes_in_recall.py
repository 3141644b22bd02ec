"""Notes among the results of recall and reflect, and what their ids can be used for."""

import uuid
from pathlib import Path

import pytest

from recalld.client import Refused
from tests.support.shared import changed, shared_daemon

MERCHANT = "The payment sandbox merchant id is MRC-2291."
QUESTION = "what is the sandbox merchant id?"
ID = "note:project:merchant"


@pytest.fixture(scope="module")
def daemon():
    with shared_daemon() as running:
        yield running


class Workspace:
    """A project of the test's own, as a person and a model reach it."""

    def __init__(self, daemon):
        self.daemon, self.label = daemon, uuid.uuid4().hex
        (folder := daemon.root / self.label / ".recalld").mkdir(parents=True)
        self.cwd, self.team_file = str(folder.parent), folder / "project.md"
        self.file = Path(self.call("notes/file", create=True)["path"])

    def call(self, route, **fields):
        return self.daemon.call(route, {"cwd": self.cwd} | fields)

    def write(self, key, content, author="human", **fields):
        self.call("notes", action="write", key=key, content=content, author=author, **fields)

    def tool(self, name, **arguments):
        try:
            return self.call("tools/call", name=name, arguments=arguments)
        except Refused as refused:
            return refused.reply

    def recall(self, query=QUESTION, **fields):
        return self.call("recall", query=query, **fields)["memories"]

    def ids(self, query=QUESTION, **fields):
        return [found["id"] for found in self.recall(query, **fields)]

    def cli(self, *words):
        return self.daemon.cli(*words, cwd=self.cwd)


@pytest.fixture
def shop(daemon):
    made = Workspace(daemon)
    made.write("merchant", MERCHANT)
    made.write("money", "Amounts are integer cents.")
    yield made
    Path(made.call("notes/file", tier="global")["path"]).unlink(missing_ok=True)


def test_a_note_has_every_field_of_a_memory_and_says_whose_it_is(shop):
    shop.write("refunds", "Sandbox merchant refunds need the id too.", "model", tier="global")
    shop.team_file.write_text("- `team: id` Ask Ana for a sandbox merchant id.\n")
    fact = shop.call("retain", content="The sandbox merchant id was issued in May.")["memories"][0]["id"]
    found = {one["id"]: one for one in shop.tool("memory_recall", query=QUESTION)["memories"]}
    fields = set(found.pop(fact))
    assert all(set(one) - {"tier"} == fields | {"note"} for one in found.values())
    assert {name: (one["note"], one["author"], one.get("tier", "project")) for name, one in found.items()} == {
        ID: ({"key": "merchant", "whose": "person"}, "person", "project"),
        "note:global:refunds": ({"key": "refunds", "whose": "model"}, "agent", "global"),
        "note:repository:team: id": ({"key": "team: id", "whose": "repository"}, "unknown", "project"),
    }
    for name, one in found.items():
        assert shop.tool("memory_recall", id=name)["memories"][0]["text"] == one["text"]
        assert shop.call("memories/show", id=name)["memory"]["text"] == one["text"]


def test_only_the_tiers_asked_for_are_searched_and_never_another_project(daemon, shop):
    shop.write("own", "My own sandbox merchant id is MRC-1.", tier="global")
    shop.team_file.write_text("- `team` The team's sandbox merchant id is MRC-2.\n")
    assert shop.ids(scope="global") == ["note:global:own"]
    assert set(shop.ids(scope="project_only")) == {ID, "note:repository:team"}
    other = Workspace(daemon)
    assert other.ids() == shop.ids(project=other.label) == ["note:global:own"]
    assert other.tool("memory_recall", id=ID)["error"] == "not_found"
    assert other.tool("memory_correct", action="retract", id=ID, confirm=True)["error"] == "not_found"


def test_notes_can_be_left_out(daemon, shop):
    assert shop.ids("what is our Kubernetes setup?") == shop.ids("") == []
    assert shop.ids(notes=False) == shop.ids(types=["experience"]) == []
    with changed(daemon, notes__enabled=False):
        assert shop.ids() == []
        assert not shop.call("reflect", query=QUESTION)["found"]
        assert shop.tool("memory_correct", action="retract", id=ID, confirm=True)["error"] == "notes_disabled"


def test_notes_keep_to_the_limits_and_leave_room_for_memories(shop):
    shop.file.write_text("".join(f"- `m{n}` Sandbox merchant id number {n} is spare.\n" for n in range(30)))
    assert len(shop.ids(limit=7)) == 7
    assert sum(len(one["text"]) for one in shop.recall(max_tokens=25)) in range(1, 101)
    for place in ("Paris", "Lagos", "Quito"):
        shop.call("retain", content=f"The {place} office has a sandbox merchant.")
    found = shop.recall(limit=4, explain=True)
    assert sum("note" in one for one in found) == 2
    assert [one["score"] for one in found] == sorted((one["score"] for one in found), reverse=True)


def test_a_note_is_found_by_its_key_and_given_with_its_context(shop):
    shop.file.write_text(
        "- `deploys` Ship on any day\n  - except Fridays\n- `old` Kept. <!-- @2026-13-45 -->\n"
        f"- `long` {'Filler goes here. ' * 300}The wombat is last.\n\n## Never\n\n- force-push to main\n"
    )
    assert shop.recall("deploys")[0]["text"] == "Ship on any day\n- except Fridays"
    assert shop.ids("`OLD`") == ["note:project:old"]
    (banned,) = shop.recall("force-push")
    assert banned["text"] == '(under "Never") force-push to main'
    assert shop.ids(banned["note"]["key"]) == [banned["id"]]
    (long,) = shop.recall("wombat")
    assert long["text"].startswith("(excerpt)") and "wombat" in long["text"] and len(long["text"]) < 2100
    assert len(shop.tool("memory_recall", id=long["id"])["memories"][0]["text"]) > 5000


def test_a_secret_in_a_file_is_masked(shop):
    shop.file.write_text(f"- `token` The release token is ghp_{'a1B2' * 9}\n")
    for reply in (shop.recall("release token"), shop.tool("memory_recall", id="note:project:token")):
        assert "release token" in str(reply) and "a1B2" not in str(reply)


def test_reflect_quotes_the_notes_that_answer(shop):
    reply = shop.tool("memory_reflect", query=QUESTION)
    assert reply["found"] and f"the person's note `merchant`] {MERCHANT}" in reply["answer"]
    assert [(source["id"], source["note"]["whose"]) for source in reply["sources"]] == [(ID, "person")]
    assert not shop.tool("memory_reflect", query="what is our Kubernetes setup?")["found"]


def test_a_block_gives_a_note_once(daemon, shop):
    block = daemon.context(QUESTION, cwd=shop.cwd)
    assert (block["text"].count("MRC-2291"), block["memories"]) == (1, [])


@pytest.mark.parametrize("tool", ["memory_correct", "memory_hygiene"])
def test_a_model_changes_a_note_only_with_confirmation_and_as_its_own(shop, tool):
    change = {"action": "correct", "id": ID, "content": "The sandbox merchant id is MRC-7.", "reason": "reissued"}
    assert shop.tool(tool, **change)["error"] == "confirm_required"
    assert shop.tool(tool, **change | {"content": MERCHANT}, confirm=True)["error"] == "unchanged"
    assert shop.tool(tool, **change | {"content": None}, confirm=True)["error"] == "content_required"
    assert shop.tool(tool, **change, confirm=True)["author"] == "agent"
    assert [(one["text"], one["note"]["whose"]) for one in shop.recall()] == [(change["content"], "model")]
    assert shop.tool(tool, action="retract", id=ID, reason="closed", confirm=True)["state"] == "retracted"
    assert shop.ids() == []
    assert "recalld notes history merchant" in shop.tool(tool, action="restore", id=ID, confirm=True)["message"]
    assert [past["text"] for past in shop.call("notes/history", key=ID)["versions"]] == [change["content"], MERCHANT]


def test_a_repositorys_note_is_never_changed(shop):
    shop.team_file.write_text(text := "- `merchant` Ask Ana.\n")
    theirs = "note:repository:merchant"
    for reply in (
        shop.tool("memory_correct", action="retract", id=theirs, confirm=True),
        shop.tool("memory", action="forget", key=theirs, confirm=True),
    ):
        assert reply["error"] == "is_a_note" and ".recalld/project.md" in reply["message"]
    assert shop.team_file.read_text() == text and ID in shop.ids()
    assert [note["text"] for note in shop.tool("memory", action="read", key=theirs)["notes"]] == ["Ask Ana."]


def test_commands_take_a_notes_id_or_name_the_command_that_does(shop):
    assert f"note `merchant`  person  project  {ID}\n{MERCHANT}" in shop.cli("recall", QUESTION).stdout
    assert "a note, which a block gives" in shop.cli("recall", "--explain", QUESTION).stdout
    assert "`recalld notes forget merchant`" in shop.cli("forget", ID, "--yes").stderr
    assert "`recalld notes history merchant`" in shop.cli("hygiene", "history", ID).stderr
    assert "--tier global" in shop.cli("hygiene", "move", ID, "--confirm").stderr
    assert "(user) is active" in shop.cli("hygiene", "correct", ID, "It is MRC-7.", "--confirm").stdout
    assert "Removed: `merchant` It is MRC-7." in shop.cli("notes", "forget", ID, "--yes").stdout


def test_a_memory_is_read_with_its_conversation_and_corrected_in_its_own_tier(daemon, shop):
    daemon.tell("Why is the export slow?", "The invoices table lacks an index.", cwd=shop.cwd)
    wanted = shop.ids("why is the export slow")[0]
    said = shop.tool("memory_recall", id=wanted)["memories"]
    assert "export slow" in said[0]["text"] and "lacks an index" in said[-1]["text"]
    assert Workspace(daemon).tool("memory_recall", id=wanted)["error"] == "not_found"
    fact = shop.call("retain", content=f"The laptop is called {shop.label}.", tier="global")["memories"][0]["id"]
    assert shop.tool("memory_correct", action="retract", id=fact, reason="sold", confirm=True)["state"] == "retracted"
    assert shop.tool("memory_recall", id=fact)["error"] == "not_active"
    assert shop.tool("memory_correct", action="restore", id=fact, confirm=True)["state"] == "active"


@pytest.mark.parametrize("arguments", [{}, {"id": "note:merchant"}, {"id": "note:project:"}, {"id": ID, "query": "a"}])
def test_a_faulty_search_is_told_its_fault(shop, arguments):
    reply = shop.tool("memory_recall", **arguments)
    assert reply["error"] == "invalid" and "id" in reply["message"]
