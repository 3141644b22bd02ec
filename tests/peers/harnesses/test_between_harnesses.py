"""Memory follows the person from one harness to the next, with no daemon started by hand."""

import pytest

from tests.peers.harnesses.copilot import Copilot
from tests.peers.harnesses.gemini import Gemini
from tests.peers.harnesses.opencode import OpenCode
from tests.peers.harnesses.programs import ClaudeCode, Codex
from tests.support.daemon import eventually
from tests.support.unmanaged import ending_daemons_of, pid_of, succeeds

FACTS = {
    "my staging server is called atlas": "what is my staging server called?",
    "我们的数据库备份放在青鸟机房": "数据库备份放在哪里？",
    "the billing dashboard listens on port 8443": "which port does the billing dashboard listen on?",
}


@pytest.fixture
def daemon(make_daemon):
    succeeds(user := make_daemon(), "install", "on-demand")
    with ending_daemons_of(user.home):
        yield user


def test_a_fact_told_to_one_harness_reaches_another(daemon, model):
    tellers = [kind(daemon, model) for kind in (Gemini, OpenCode, Copilot)]
    for teller, fact in zip(tellers, FACTS, strict=True):
        teller.ask(fact)
        eventually(lambda: pid_of(daemon))
    daemon.flush()
    assert daemon.status()["started_by"] == "recalld"
    (daemon.home / "remote").touch()  # A loaded machine can miss a prompt's usual deadline.
    askers = [tellers[2], ClaudeCode(daemon, model), tellers[0]]
    for asker, (fact, question) in zip(askers, FACTS.items(), strict=True):
        model.heard()
        asker.ask(question)
        assert fact in model.heard(), asker.name


def test_codex_passes_the_variable_that_keeps_a_session_out_to_the_mcp_server(daemon, model):
    codex = Codex(daemon, model).trust()
    codex.env["RECALLD_ENABLED"] = "false"
    with codex.app_server() as request:
        thread = request("thread/start", until="mcpServer/startupStatus/updated:ready", cwd=str(codex.folder("shop")))
        prompt = [{"type": "text", "text": "The merger is wombat."}]
        request("turn/start", until="turn/completed", threadId=thread["thread"]["id"], input=prompt)
    heard = model.heard()
    assert "wombat" in heard and "memory_recall" not in heard
    assert not pid_of(daemon)
    succeeds(daemon, "start")
    messages = daemon.cli_json("backfill")["messages"]
    assert (messages["new"], messages["excluded"], daemon.stored()) == (0, 2, 0)
