import json

import pytest

from recalld.client import Client, kept_out, on_demand, spool
from recalld.harnesses.hermes import Provider
from tests.support.hermes_rows import HermesHome
from tests.support.patience import patient
from tests.support.spool import age_the_spool

FACT = "my staging server is called atlas"
QUESTION = "what is my staging server called?"


def provider(daemon, session, **about):
    made = Provider(str(daemon.home), lambda: daemon.root / "shop")
    made.initialize(session, **about)
    return made


def test_memories_are_given_once_until_compression_or_a_new_session(make_daemon):
    daemon = patient(make_daemon())
    provider(daemon, "cron", platform="cron").sync_turn("check the staging server", "It is up.")
    provider(daemon, "first").sync_turn(FACT, "Noted.")
    daemon.flush()
    assert daemon.stored() == 2
    second = provider(daemon, "second")
    assert [FACT in second.prefetch(QUESTION) for _ in range(2)] == [True, False]
    second.on_session_switch("second", reason="compression")
    assert FACT in second.prefetch(QUESTION)
    second.on_session_switch("third")
    assert FACT in second.prefetch(QUESTION)
    assert json.loads(second.handle_tool_call("memory_recall", {"project": "other"}))["error"] == "unknown_argument"


@pytest.mark.parametrize("prompt", ["continue", "继续"])
def test_a_short_prompt_after_a_new_session_is_that_sessions_first_call(make_daemon, monkeypatch, prompt):
    asked = []

    def context(_client, prompt, session, **about):
        asked.append((prompt, session, about["reset"]))
        return {"text": ""}

    monkeypatch.setattr(Client, "context", context)
    made = provider(make_daemon(), "old")
    made.on_session_switch("new", reset=True, reason="new_session")
    made.prefetch(prompt)
    assert asked == [(prompt, "new", False)]


def test_without_a_daemon_tools_are_offered_and_the_person_is_warned_once(make_daemon):
    down, warnings = make_daemon(), []
    made = provider(down, "s", warning_callback=warnings.append)
    assert "memory_recall" in [tool["name"] for tool in made.get_tool_schemas()]
    assert json.loads(made.handle_tool_call("memory_status", {}))["error"] == "daemon_down"
    made.sync_turn(FACT, "Noted.")
    age_the_spool(down.home)
    assert [made.prefetch(QUESTION) for _ in range(2)] == ["", ""]
    assert len(warnings) == 1 and "recalld doctor" in warnings[0]


def keep_out(daemon, monkeypatch, session):
    with monkeypatch.context() as patch:
        patch.setenv(kept_out.VARIABLE, "false")
        provider(daemon, session)


def is_recorded(daemon, session):
    return kept_out.holds(str(daemon.home), "hermes", session)


@pytest.mark.parametrize("resumed", [False, True])
def test_a_kept_out_session_gets_nothing_and_leaves_only_its_record(make_daemon, monkeypatch, resumed):
    down = make_daemon()
    monkeypatch.setattr(on_demand, "wake", pytest.fail)  # Any call would fail, and so wake the daemon.
    keep_out(down, monkeypatch, "s") if resumed else monkeypatch.setenv(kept_out.VARIABLE, "false")
    made = provider(down, "s")
    assert (made.get_tool_schemas(), made.system_prompt_block(), made.prefetch(QUESTION)) == ([], "", "")
    assert json.loads(made.handle_tool_call("memory_retain", {"content": FACT}))["error"] == "kept_out"
    made.sync_turn(FACT, "Noted.")
    made.on_session_switch("compressed", reason="compression")
    assert is_recorded(down, "s") and is_recorded(down, "compressed")
    made.sync_turn(FACT, "Noted.")
    made.shutdown()
    assert [file.name for file in down.home.iterdir()] == ["kept-out"]


def test_a_new_session_after_a_resumed_kept_out_one_is_kept_without_its_late_turn(make_daemon, monkeypatch):
    keep_out(down := make_daemon(), monkeypatch, "private")
    made = provider(down, "private")
    made.on_session_switch("new", parent_session_id="private", reset=True, reason="new_session")
    made.sync_turn("Between us.", "Noted.", session_id="private")
    assert not spool.waiting(str(down.home))
    made.sync_turn(FACT, "Noted.")
    assert down.files_holding(FACT) and not is_recorded(down, "new")


def test_a_session_follows_the_ancestors_in_hermess_database(make_daemon, monkeypatch, root):
    keep_out(down := make_daemon(), monkeypatch, "s")
    hermes = HermesHome(root)
    hermes.sql("ALTER TABLE sessions ADD parent_session_id")
    hermes.sql("INSERT INTO sessions VALUES ('compressed', 1, 's'), ('branch', NULL, 'compressed')")
    assert provider(down, "branch", hermes_home=str(root)).system_prompt_block() == ""
    assert is_recorded(down, "branch")
    assert provider(down, "other", hermes_home=str(root)).system_prompt_block()


def test_the_daemon_is_woken_before_the_first_prompt(make_daemon, monkeypatch):
    woken = []
    monkeypatch.setattr(on_demand, "wake", woken.append)
    provider(down := make_daemon(), "s")
    assert woken == [str(down.home)]
