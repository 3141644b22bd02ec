import json

import pytest

from recalld.client import Client
from recalld.harnesses.hermes import Provider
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
