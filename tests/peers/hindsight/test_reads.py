"""What is asked of the server, and what happens when it is slow, absent or the wrong one."""

import json

from tests.support.daemon import eventually


def recalls(relay):
    return [json.loads(body) for _method, path, body in relay.requests if path.endswith("/recall")]


def test_types_budget_and_size_are_settings(server, relay, bank, connect):
    daemon = connect(hindsight__types='["observation"]', hindsight__budget="high", hindsight__max_tokens=300)
    daemon.call("retain", content="Amounts are integers.", project="p")
    daemon.flush()
    server.settle(bank)
    assert {memory["type"] for memory in daemon.recall("amounts")} == {"observation"}
    assert (recalls(relay)[-1]["budget"], recalls(relay)[-1]["max_tokens"]) == ("high", 300)
    assert {memory["type"] for memory in daemon.recall("amounts", types=["world"], budget="low")} == {"world"}
    assert recalls(relay)[-1]["budget"] == "low"


def test_a_prompt_is_judged_by_meaning_and_not_by_the_servers_rank(connect):
    daemon = connect(semantic=True)
    daemon.tell("Our production database is PostgreSQL 16, hosted in Frankfurt.")
    assert daemon.recall("write a haiku about autumn"), "the server must offer it, for silence to mean anything"
    assert daemon.context("write a haiku about autumn")["text"] == ""
    assert "Frankfurt" in daemon.context("我们的生产数据库托管在哪里？")["text"]


def test_a_chore_is_not_told_of_earlier_chores(connect):
    daemon = connect(semantic=True)
    daemon.tell("Remove the unused imports from the file.")
    assert daemon.recall(chore := "clean the unused imports out of this file")
    assert daemon.context(chore)["text"] == ""
    daemon.tell("The checkout test fails when TZ is unset; export TZ=UTC fixes it.")
    assert "TZ=UTC" in daemon.context("fix the failing checkout test")["text"]


def test_a_server_that_is_down_leaves_prompts_silent_and_is_noticed_when_back(relay, connect):
    daemon = connect()
    daemon.tell("The staging server is called atlas.")
    relay.fault = lambda _method, _path: "refuse"
    assert daemon.context("What is the staging server called?")["text"] == ""
    assert daemon.refusal("recall", query="staging", project="p") == (503, "hindsight_unreachable")
    assert daemon.status()["stored"]["memories"] is None
    assert daemon.cli("isolation-check", "a", "b").stderr.startswith("recalld: Hindsight at")
    relay.reset()
    eventually(lambda: "atlas" in daemon.context("What is the staging server called?")["text"])


def test_an_address_that_is_not_hindsight_is_not_taken_for_an_empty_bank(server, connect):
    daemon = connect(hindsight__url=f"{server.url}/v1")
    assert daemon.refusal("recall", query="staging", project="p") == (503, "hindsight_unreachable")
    assert "does not answer as Hindsight" in daemon.cli("status").stdout


def test_a_missing_bank_and_an_empty_one_beside_a_similar_name_are_pointed_out(server, bank, connect):
    daemon = connect(hindsight__bank_id="zyxwv")
    eventually(lambda: "bank_missing" in daemon.findings())
    assert daemon.texts("anything") == []
    server.call("PUT", "zyxwv", body={})
    server.call("POST", "team-ZYXWV", "/memories", {"items": [{"content": "The real memories are here."}]})
    eventually(lambda: "bank_looks_wrong" in daemon.findings())
    assert "'team-ZYXWV'" in daemon.cli("status").stdout


def test_the_home_says_whether_the_back_end_is_remote(connect):
    daemon = connect()
    assert (daemon.home / "remote").read_bytes() == b""
    daemon.env["RECALLD_BACKEND"] = "embedded"
    assert not (daemon.restart().home / "remote").exists()


def test_replies_of_another_shape_stop_neither_the_daemon_nor_capture(server, relay, bank, connect):
    relay.fault = lambda _method, _path: {"hello": "world"}
    daemon = connect(hindsight__scoping="per-project", hindsight__mirror_global=True)
    daemon.call("retain", content="The cache is Redis.", project="p")
    eventually(lambda: "hindsight_not_understood" in daemon.findings())
    relay.reset()
    daemon.flush()
    assert len(server.facts(f"{bank}-p")) == 1


def test_a_server_that_says_it_has_no_llm_is_quoted_and_given_no_models(server, relay, bank, connect):
    relay.fault = lambda _method, path: {"features": {"observations": False}} if path == "/version" else None
    daemon = connect()
    daemon.tell("The staging server is called atlas.")
    answer = daemon.call("reflect", query="What is the staging server called?", project="p")
    assert "atlas" in answer["answer"] and not answer["generated"]
    assert daemon.call("hygiene/nightly")["ran"] and server.models(bank) == {}
    page = {"action": "create", "name": "Servers", "source_query": "Which servers?", "project": "p"}
    assert daemon.refusal("pages", page) == (422, "no_llm")


def test_a_bank_can_be_named_by_an_alias(server, bank, connect):
    server.call("POST", bank, "/memories", {"items": [{"content": "The cache is Redis."}]})
    server.call("POST", bank, "/aliases", {"alias": f"old-{bank}"})
    daemon = connect(hindsight__bank_id=f"old-{bank}")
    eventually(lambda: daemon.status()["stored"]["memories"])
    assert (
        daemon.texts("cache") == ["The cache is Redis."]
        and not {"bank_missing", "bank_looks_wrong"} & daemon.findings()
    )


def test_a_key_that_may_not_list_banks_still_serves_prompts(relay, connect):
    relay.fault = lambda _method, path: 403 if path.endswith("/banks") else None
    daemon = connect()
    daemon.tell("The staging server is called atlas.")
    eventually(lambda: "hindsight_forbidden" in daemon.findings())
    assert "atlas" in daemon.context("What is the staging server called?")["text"]
