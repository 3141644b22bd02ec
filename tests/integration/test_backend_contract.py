"""What every back end must do. It runs here on the embedded store, and in tests/peers/hindsight on a server."""

import uuid

import pytest

from tests.support.daemon import turn
from tests.support.shared import shared_daemon
from tests.support.work import ran, turns_of, work


@pytest.fixture(scope="module")
def daemon():
    with shared_daemon() as running:
        yield running


class Agent:
    """Works in one project."""

    def __init__(self, daemon):
        self.daemon = daemon
        self.label = f"项目 {uuid.uuid4().hex[:10]}"

    def tell(self, *texts, **fields):
        self.daemon.tell(*texts, project=self.label, **fields)

    def texts(self, query, scope="project_only"):
        return self.daemon.texts(query, project=self.label, scope=scope)

    def context(self, prompt, session=None):
        return self.daemon.context(prompt, session, project=self.label)

    def call(self, route, **fields):
        return self.daemon.call(route, {"project": self.label} | fields)

    def refusal(self, route, **fields):
        return self.daemon.refusal(route, {"project": self.label} | fields)[1]

    def keep(self, text, **fields):
        self.call("retain", content=text, **fields)
        self.daemon.flush()
        return next(one["id"] for one in self.daemon.recall(text, project=self.label) if one["text"] == text)


@pytest.fixture
def agent(daemon):
    return Agent(daemon)


@pytest.fixture
def other(daemon):
    return Agent(daemon)


def test_the_nightly_run_and_a_round_trip_complete(daemon, agent):
    """It comes first, since the run covers every project that the other tests have made."""
    agent.keep("We decided to use Redis for the cache.", time="2020-01-01T00:00:00Z")
    (report,) = [one for one in daemon.call("hygiene/nightly")["run"]["tiers"] if one["project"] == agent.label]
    assert (report["observations"], report["audit"]) == (1, {"stale_facts": 1})
    assert daemon.call("doctor")["ok"]
    assert agent.texts("cache") and daemon.status()["healthy"]


def test_a_turn_is_recalled_with_its_session_and_its_local_time(daemon, agent):
    agent.tell("The staging server is called atlas.", session="monday", time="2026-03-01T23:30:00+08:00")
    (memory,) = daemon.recall("staging server", project=agent.label, scope="project_only")
    assert (memory["text"], memory["type"], memory["tier"]) == (
        "The staging server is called atlas.",
        "world",
        "project",
    )
    assert (memory["source"]["session"], memory["time"]) == ("monday", "2026-03-01T23:30:00+08:00")


def test_each_scope_reads_its_tiers_and_no_other_project(daemon, agent, other):
    agent.keep("This mascot is a heron.")
    other.keep("That mascot is a badger.")
    agent.keep("My own mascot is an otter.", tier="global")

    def seen(**fields):
        found = daemon.call("recall", query="mascot", **fields)["memories"]
        return {(memory["text"].split()[-1], memory["tier"]) for memory in found if "mascot" in memory["text"]}

    assert seen(project=agent.label) == {("heron.", "project"), ("otter.", "global")}
    assert seen(project=agent.label, scope="project_only") == {("heron.", "project")}
    assert seen(project=agent.label, scope="global") == seen() == {("otter.", "global")}


def test_the_isolation_check_passes_and_leaves_nothing_behind(daemon, agent, other):
    result = daemon.cli("isolation-check", agent.label, other.label)
    assert result.returncode == 0, result.stdout + result.stderr
    rows = [line.split()[-4:] for line in result.stdout.splitlines()[1:7]]
    assert [" ".join(row) for row in rows] == [
        "project yes no yes",
        "project_only yes no no",
        "global no no yes",
        "project no yes yes",
        "project_only no yes no",
        "global no no yes",
    ]
    assert not any("probe" in text for one in (agent, other) for text in one.texts("isolation probe", "project"))


def test_a_prompt_gets_what_bears_on_it_once_and_otherwise_nothing(agent, other):
    agent.tell("预发布服务器的名字是天枢。", session="earlier")
    question = "预发布服务器的名字是什么？"
    assert "天枢" in agent.context(question, "later")["text"]
    assert agent.context(question, "later")["memories"] == []
    assert agent.context("write a haiku about autumn")["memories"] == []
    assert "天枢" not in other.context(question)["text"]


def test_a_session_is_not_told_what_it_has_just_said(agent):
    agent.tell("The staging server is called atlas.", session=agent.label)
    assert agent.context("What is the staging server called?", agent.label)["memories"] == []
    assert agent.context("What is the staging server called?")["memories"]


def test_a_resent_turn_is_stored_once_and_an_aborted_one_is_withdrawn(daemon, agent):
    events = turn(agent.label, 1, "Drop the orders table.", project=agent.label)
    for _ in range(2):
        daemon.call("events", events)
        daemon.flush()
    assert agent.texts("orders table") == ["Drop the orders table."]
    daemon.call("events", events[-1] | {"id": "abort", "reason": "aborted"})
    daemon.flush()
    assert agent.texts("orders table") == []


def test_messages_are_withdrawn_from_a_turn_one_by_one_and_then_all_of_it(daemon, agent):
    said = [("user", "Open tabs: walrus.py"), ("user", "Wake up and check the heron."), ("assistant", "Otters done.")]
    where = {"session": agent.label, "harness": "test"}
    events = [where | {"type": "message", "turn": "t", "role": role, "text": text} for role, text in said]
    end = where | {"type": "turn/end", "turn": "t"}
    daemon.call("events", [events[0] | {"project": agent.label}, *events[1:], end])

    def left():
        daemon.flush()
        found = " ".join(agent.texts("walrus heron otters"))
        return [word for word in ("walrus", "heron", "Otters") if word in found]

    assert left() == ["walrus", "heron", "Otters"]
    for number, rest in enumerate((["heron", "Otters"], ["Otters"])):
        misread = {"id": str(number), "role": "user", "text": said[number][1], "time": "2025-03-01T12:00:00Z"}
        reply = daemon.call("backfill", turns=[where | {"key": "t", "messages": [], "misread": [misread]}])
        assert (reply["messages"], left()) == ({"withdrawn": 1}, rest)
    daemon.call("events", end | {"reason": "aborted", "undone": True})
    assert left() == []


def test_a_query_without_words_finds_nothing(agent):
    agent.keep("Releases go out on Tuesdays.")
    assert agent.texts("???") == []


def test_a_fact_can_be_retracted_restored_corrected_and_superseded(agent, other):
    fact = agent.keep("Deploys go out on Tuesdays.")
    deed = {"id": fact, "confirm": True, "reason": "a test"}
    assert other.refusal("hygiene", action="retract", **deed) == "not_found"
    assert agent.refusal("hygiene", action="retract", **deed | {"id": "../config"}) == "not_found"

    assert agent.call("hygiene", action="retract", **deed)["state"] == "retracted"
    assert agent.texts("deploys") == []
    assert agent.call("hygiene", action="restore", **deed)["state"] == "active"
    agent.call("hygiene", action="correct", content="Deploys go out on Thursdays.", **deed)
    assert agent.texts("deploys") == ["Deploys go out on Thursdays."]
    replaced = agent.call("hygiene", action="supersede", content="Deploys go out daily.", **deed)
    assert (replaced["state"], agent.texts("deploys")) == ("superseded", ["Deploys go out daily."])
    assert [item["id"] for item in agent.call("hygiene", action="audit")["superseded_facts"]["items"]] == [fact]


def test_a_prune_keeps_the_newest_and_the_audit_lists_the_old(agent, other):
    text = "The nightly export writes its archive to the shared reports bucket and then notifies the finance channel"
    old = agent.keep(f"{text} afterwards.", time="2020-01-01T00:00:00Z")
    new = agent.keep(f"{text}.")
    other.keep(f"{text}.")
    assert [item["id"] for item in agent.call("hygiene", action="audit")["stale_facts"]["items"]] == [old]
    (group,) = agent.call("hygiene", action="preview")["groups"]
    assert (group["keep"]["id"], [one["id"] for one in group["duplicates"]]) == (new, [old])
    assert agent.call("hygiene", action="prune", dry_run=False)["pruned"] == 0
    assert agent.call("hygiene", action="prune", dry_run=False, ids=[old])["pruned"] == 1
    assert agent.texts("nightly export") == other.texts("nightly export") == [f"{text}."]


def test_observations_and_models_follow_their_facts(daemon, agent, other):
    fact = agent.keep("Always store amounts as integers, never as floats.")
    agent.call("mental-models", action="refresh", id="project-conventions")
    model = agent.call("mental-models", action="content", id="project-conventions")
    assert model["content"] and not model["is_stale"]
    assert any(rule["text"] in model["content"] for rule in agent.call("rules", action="list")["rules"])
    assert "as integers" in agent.context("add a refund endpoint")["standing"][0]["text"]
    assert agent.call("overview")["counts"]["project"] == {"world": 1, "experience": 0, "observation": 1}
    assert other.call("overview")["counts"]["project"] == {"world": 0, "experience": 0, "observation": 0}

    daemon.flush()
    (observation,) = daemon.recall("amounts", project=agent.label, scope="project_only", types=["observation"])
    deed = {"action": "retract", "confirm": True, "reason": "a test"}
    assert agent.refusal("hygiene", id=observation["id"], **deed) == "observation_not_curatable"
    agent.call("hygiene", id=fact, **deed)
    assert agent.call("overview")["counts"]["project"]["observation"] == 0
    assert agent.call("mental-models", action="content", id="project-conventions")["content"] != model["content"]


def test_a_projects_own_model_can_be_added_changed_cleared_and_deleted(agent, other):
    def models(who, action, **fields):
        return who.call("mental-models", action=action, **fields)

    agent.keep("A release starts by tagging main.")
    made = models(agent, "ensure", id="releases", source_query="How does a release start?")
    ids = {"project-conventions", "project-decisions", "user-preferences"}
    assert (made["created"], {model["id"] for model in made["models"]}) == (["releases"], ids | {"releases"})
    assert models(agent, "ensure", id="releases", source_query="Anything else")["created"] == []
    assert other.refusal("mental-models", action="content", id="releases") == "not_found"

    patched = models(agent, "patch", id="releases", source_query="What starts a release?")
    assert patched["content"] and patched["is_stale"] and patched["source_query"] == "What starts a release?"
    assert models(agent, "clear", id="releases", confirm=True)["content"] == ""
    assert models(agent, "dry-run", id="releases")["content"]
    assert models(agent, "content", id="releases")["content"] == ""
    models(agent, "delete", id="releases", confirm=True)
    assert {model["id"] for model in models(agent, "list")["models"]} == ids


def test_two_projects_can_have_a_page_of_one_name_and_neither_sees_the_others(agent, other):
    recipe = {
        "action": "create",
        "name": "Releases",
        "source_query": "How does a release start?",
        "folder": "Guides/Ops",
    }
    agent.keep("A release starts by tagging main.")
    mine, theirs = agent.call("pages", **recipe), other.call("pages", **recipe)
    assert mine["content"] and (theirs["name"], theirs["folder"]) == ("Releases", "Guides/Ops")
    assert agent.refusal("pages", **recipe) == other.refusal("pages", **recipe) == "name_taken"
    assert [page["id"] for page in agent.call("pages", action="search", query="releases")["pages"]] == [mine["id"]]
    (guides,) = other.call("pages", action="list")["folders"]
    assert [page["id"] for page in guides["folders"][0]["pages"]] == [theirs["id"]]
    assert other.refusal("pages", action="delete", id=mine["id"], confirm=True) == "not_found"

    assert agent.call("pages", action="update", id=mine["id"], name="Shipping")["name"] == "Shipping"
    agent.call("pages", action="delete", id=mine["id"], confirm=True)
    assert agent.call("pages", action="search", query="shipping")["pages"] == []


def test_an_initiative_is_a_page_and_a_marker_that_link_to_each_other(agent, other):
    capture = {"action": "capture", "name": "退款功能", "content": "Let customers ask for refunds."}
    page = agent.call("initiative", **capture)
    assert page["marker"] and agent.call("initiative", **capture)["marker"] == page["marker"]
    (marker,) = agent.texts("refunds")
    assert f"[[page:{page['id']}]]" in marker
    assert [one["id"] for one in agent.call("initiative", action="list")["initiatives"]] == [page["id"]]
    assert other.call("initiative", action="list")["initiatives"] == []


def test_reflect_cites_this_projects_memories_alone(agent, other):
    fact = agent.keep("The staging server is called atlas.")
    question = {"query": "What is the staging server called?", "scope": "project_only"}
    answer = agent.call("reflect", **question)
    assert answer["found"] and fact in [source["id"] for source in answer["sources"]]
    assert not other.call("reflect", **question)["found"]


def test_operations_are_listed_and_a_finished_one_can_be_deleted(agent):
    agent.keep("The cache is Redis.")
    done = agent.call("operations", action="list", state="done", limit=100)["operations"]
    assert "retain" in {work["kind"] for work in done}
    assert agent.refusal("operations", action="retry", id=done[0]["id"]) == "not_retryable"
    agent.call("operations", action="delete", id=done[0]["id"], confirm=True)
    assert agent.refusal("operations", action="retry", id=done[0]["id"]) == "not_found"


def test_work_is_told_by_file_by_command_and_when_a_session_carries_on(daemon, agent):
    asked, ended = (
        "Totals are off by a cent on invoices.",
        "VAT is now rounded once an invoice. Still to do: credit notes.",
    )
    commands = ran("uv run pytest tests/totals", failed=["pytest tests/totals"])
    session = work(daemon, asked, ended, files=["src/billing.py"], commands=commands, project=agent.label)
    (thread,) = agent.context("Continue where we left off.")["recent"]
    assert [(one["author"], one["text"]) for one in thread["messages"]] == [("person", asked), ("agent", ended)]
    assert (thread["files"], thread["commands"]) == (["src/billing.py"], ["uv run pytest tests/totals"])
    assert [(one["prompt"], one["commands"]) for one in turns_of(daemon, session)] == [(asked, commands)]

    work(daemon, "Totals are missing from the PDF.", "The template shows them.", files=["pdf.py"], project=agent.label)
    assert "rounded once" in " ".join(one["text"] for one in agent.context("what about billing.py?")["memories"])
    found = agent.call("recall", query="totals", file="src/billing.py")["memories"]
    assert "rounded once" in str(found) and "uv run pytest" in str(found) and "PDF" not in str(found)

    daemon.call("forget", session=session, confirm=True)
    assert "billing" not in agent.context("continue")["text"] and daemon.files_holding("tests/totals") == []
