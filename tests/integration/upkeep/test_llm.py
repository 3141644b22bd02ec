from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.daemon import eventually
from tests.support.llm import MockLlm
from tests.support.shared import changed, shared_daemon

RULE = "ugh, never log customer emails again!!"
KEY = "key-for-the-mock"


@pytest.fixture(scope="module")
def served():
    with (
        MockLlm() as llm,
        shared_daemon(**llm.settings, llm__api_key=KEY, consolidation__project_mission="Keep the bans.") as daemon,
    ):
        yield daemon, llm


@pytest.fixture
def llm(served):
    served[1].reset()
    return served[1]


@pytest.fixture
def p(served, tenant, llm):
    project = tenant(served[0])
    project.tell(RULE)
    return project


def test_capture_and_recall_never_call_it(p, llm):
    assert p.texts("emails") == [RULE]
    assert p.daemon.context("may I log customer emails?", project=p.label)["text"]
    assert llm.calls == []


def test_statements_replace_quotations_only_where_they_cite_a_real_source(p, llm):
    llm.answer = "Here you are:\n- Do not log emails. [1]\n- Emails are fine. [7]\n- Deploy on Fridays. [1]\nLog less."
    before = p.daemon.status()["llm"]
    p.call("mental-models", "ensure", id="logs", source_query="log customer emails")
    p.consolidate()
    assert (p.observations(), p.standing()) == ({RULE}, [RULE, "Do not log emails."])
    assert p.daemon.context("hi", project=p.label)["standing"][1].get("source") is None
    (call,) = llm.calls
    assert (call["path"], call["model"], call["authorization"]) == ("/v1/chat/completions", "mock", f"Bearer {KEY}")
    after = p.daemon.status()["llm"]
    assert (after["calls"] - before["calls"], after["tokens"] - before["tokens"]) == (1, 100)
    reply = p.call("reflect", query="log customer emails?")
    assert (reply["answer"], reply["generated"], reply["sources"][0]["text"]) == ("Do not log emails.", True, RULE)


def test_suggestions_are_judged_by_the_mission(p, llm):
    p.tell(suggestion := "No, don't use mocks here")
    p.consolidate()
    (asked,) = (call["messages"][1]["content"] for call in llm.calls)
    assert ("Keep the bans." in asked, suggestion in asked, RULE in asked) == (True, True, False)


def test_unchanged_evidence_costs_no_second_call(p, llm):
    llm.answer = "Do not log emails. [1]"
    page = p.call("pages", "create", name="Logs", source_query="log customer emails")
    p.consolidate()
    p.tell("rebase on main please", "Rebased.")
    p.consolidate()
    assert len(llm.calls) == 1
    read = p.call("pages", "read", id=page["id"])
    assert (read["content"].endswith("] Do not log emails."), read["is_stale"]) == (True, False)


@pytest.mark.parametrize("fault", [{"status": 500}, {"body": b"<html>"}, {"body": b'{"choices": []}'}])
def test_a_failure_gives_the_result_without_it_and_is_made_good_later(p, llm, fault):
    vars(llm).update(fault)
    page = p.call("pages", "create", name="Logs", source_query="log customer emails")
    assert RULE in page["content"]
    assert RULE in p.call("reflect", query="log customer emails?")["answer"]
    status = p.daemon.status()
    assert (status["healthy"], "llm_failed" in p.daemon.findings()) == (True, True)
    assert KEY not in str(status) + p.daemon.log.read_text()
    llm.reset()
    llm.answer = "Do not log emails. [1]"
    p.consolidate()
    assert p.call("pages", "read", id=page["id"])["content"].endswith("] Do not log emails.")
    assert "llm_failed" not in p.daemon.findings()


def test_a_fact_retracted_while_it_writes_does_not_come_back(p, llm):
    llm.answer = "Do not log emails. [1]"
    llm.released.clear()
    with ThreadPoolExecutor(1) as pool:
        writing = pool.submit(p.call, "pages", "create", name="Logs", source_query="log customer emails")
        eventually(lambda: llm.calls)
        (fact,) = p.daemon.recall("emails", project=p.label)
        p.call("hygiene", "retract", id=fact["id"], confirm=True, reason="wrong")
        llm.released.set()
    assert not writing.result()["content"]


def test_a_slow_answer_is_given_up_and_the_daily_cap_stops_calls_across_a_restart(make_daemon, tenant, llm):
    p = tenant(make_daemon(**llm.settings).start())
    p.tell(RULE)
    before = p.daemon.status()["llm"]
    with changed(p.daemon, llm__daily_tokens=before["tokens_today"] + 750, llm__timeout_seconds=0.5):
        llm.released.clear()
        assert not p.call("reflect", query="log customer emails?")["generated"]
        assert "llm_failed" in p.daemon.findings()
        llm.released.set()
        p.daemon.restart()
        assert RULE in p.call("reflect", query="log customer emails?")["answer"]
        assert (p.daemon.status()["llm"]["calls"], "llm_capped" in p.daemon.findings()) == (before["calls"] + 1, True)
