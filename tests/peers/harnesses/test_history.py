"""Backfill from history that the real programs wrote, beside what live capture made of the same sessions."""

import signal

import pytest

from tests.peers.harnesses import model as mock
from tests.peers.harnesses.programs import ClaudeCode, Codex, Hermes
from tests.support.daemon import eventually
from tests.support.history import assert_backfill_matches_live

FACT = "我的服务器叫 atlas,\n  and its port is 8443."


@pytest.fixture
def compare(daemon, make_daemon):
    return lambda: assert_backfill_matches_live(daemon, make_daemon().start())["messages"]


def test_claude_code_with_a_tool_a_compaction_and_a_fork(daemon, model, compare):
    claude = ClaudeCode(daemon, model)
    model.call = ("memory_status", {})
    claude.ask(FACT)
    claude.compact_and_ask("Which port does atlas use?")
    claude.ask("Try another way.", "shop", "--continue", "--fork-session")
    assert compare()["new"] == 6


def test_claude_code_with_a_subagent(daemon, model, compare, monkeypatch):
    def with_own_tools(reply, uid):
        events = mock.messages(reply, uid)
        if not isinstance(reply, str):
            events[1]["content_block"]["name"] = reply[0]
        return events

    monkeypatch.setitem(mock.PROTOCOLS, "/v1/messages", with_own_tools)
    model.call = ("Agent", {"description": "Find", "prompt": "List the files.", "subagent_type": "general-purpose"})
    ClaudeCode(daemon, model).ask(FACT)
    compare()
    assert daemon.sql("SELECT 1 FROM sessions JOIN heard ON session = id WHERE parent IS NOT NULL")


def test_codex_with_an_interruption_and_a_fork(daemon, model, compare):
    codex = Codex(daemon, model).trust()
    codex.ask(FACT)
    daemon.flush()  # A hook spools what the daemon does not take at once.
    ((session,),) = daemon.sql("SELECT name FROM sessions")
    model.stalled = True
    with codex.running(codex.command("Write a long essay.", "resume", session)) as process:
        eventually(lambda: "long essay" in model.heard())
        process.send_signal(signal.SIGINT)
        process.wait(60)
    model.stalled = False
    codex.ask("Try another way.", "shop", "fork", session)
    messages = compare()
    assert (messages["new"], messages["aborted"]) == (4, 1)


def test_hermes_with_a_tool_and_an_injected_block(daemon, model, compare):
    hermes = Hermes(daemon, model)
    model.call = ("memory_status", {})
    hermes.ask(FACT)
    daemon.flush()
    hermes.ask("Which port does atlas use?")
    assert compare()["new"] == 4
