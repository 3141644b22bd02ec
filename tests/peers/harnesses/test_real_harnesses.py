import json
import signal

import pytest

from tests.peers.harnesses.programs import ClaudeCode, Codex, Hermes
from tests.support.daemon import eventually
from tests.support.patience import patient
from tests.support.spool import age_the_spool

FACT = "my staging server is called atlas"
QUESTION = "what is my staging server called?"


@pytest.fixture
def daemon(make_daemon):
    return patient(make_daemon(notes__max_chars=20_000))


@pytest.fixture
def claude(daemon, model):
    return ClaudeCode(daemon, model)


@pytest.fixture
def codex(daemon, model):
    return Codex(daemon, model).trust()


@pytest.fixture
def hermes(daemon, model):
    return Hermes(daemon, model)


@pytest.fixture(params=["claude", "codex", "hermes"])
def harness(request):
    return request.getfixturevalue(request.param)


def kept(daemon):
    daemon.flush()
    return daemon.sql("SELECT role, text FROM memories WHERE state = 'active' AND role IS NOT NULL ORDER BY id")


def checked(harness):
    return [c["result"] for c in harness.daemon.cli_json("doctor")["checks"] if c["name"] == harness.name]


def test_a_fact_reaches_the_next_session_and_no_other_project_and_a_tool_works(harness, daemon, model):
    model.answer = "好的，I will deploy there."
    harness.ask(FACT)
    assert kept(daemon) == [("user", FACT), ("assistant", model.answer)]
    assert checked(harness) == ["ok"]
    assert daemon.cli_json("backfill", harness.name)["messages"]["known"] == 2
    model.heard()
    has_tools = harness.name != "codex"  # One prompt can be over before Codex has started its MCP servers.
    model.call = has_tools and ("memory_retain", {"content": "Releases leave on Tuesdays."})
    harness.ask(QUESTION)
    assert FACT in model.heard()
    daemon.flush()  # A retain waits only a moment for its fact to be indexed.
    assert ("Releases leave on Tuesdays." in daemon.texts("releases", cwd=str(harness.folder("shop")))) == has_tools
    harness.ask(QUESTION, "blog")
    heard = model.heard()
    assert QUESTION in heard and FACT not in heard
    assert [text for role, text in kept(daemon) if role == "user"] == [FACT, QUESTION, QUESTION]


def test_a_turn_completes_while_the_daemon_is_frozen_and_is_retained_later(harness, daemon, model):
    (daemon.home / "remote").unlink()
    with daemon.frozen():
        assert model.answer in harness.ask(FACT)
    assert kept(daemon) == [("user", FACT), ("assistant", model.answer)]


def test_claude_code_tells_the_person_of_a_long_outage_once(claude, daemon, model):
    daemon.kill()
    assert "recalld doctor" not in claude.ask(FACT)
    age_the_spool(daemon.home)
    assert "recalld doctor" in claude.ask(QUESTION, "shop", "--continue")
    assert "recalld doctor" not in claude.ask(QUESTION, "shop", "--continue")
    assert "recalld doctor" not in model.heard()


def test_claude_code_is_told_again_after_compaction(claude, daemon, model):
    daemon.tell(FACT, cwd=str(claude.folder("shop")))
    claude.ask(QUESTION)
    claude.compact_and_ask(QUESTION)
    assert FACT in model.heard()
    assert len(kept(daemon)) == 5  # The summary is not a subagent's answer.


def test_claude_code_keeps_nothing_of_an_interrupted_turn(claude, daemon, model):
    model.stalled = True
    with claude.running(claude.command("--input-format=stream-json")) as process:
        print(
            json.dumps({"type": "user", "message": {"role": "user", "content": FACT}}), file=process.stdin, flush=True
        )
        eventually(lambda: model.requests)
        interrupt = {"type": "control_request", "request_id": "1", "request": {"subtype": "interrupt"}}
        print(json.dumps(interrupt), file=process.stdin, flush=True)
        eventually(lambda: daemon.status()["skipped"].get("aborted"))
    assert kept(daemon) == []


def test_codex_keeps_nothing_of_an_interrupted_turn(codex, daemon, model):
    model.stalled = True
    with codex.running(codex.command(FACT)) as process:
        process.stdin.close()
        eventually(lambda: model.requests)
        process.send_signal(signal.SIGINT)
        eventually(lambda: daemon.status()["skipped"].get("aborted"))
    assert kept(daemon) == []


def test_doctor_knows_that_codex_skips_untrusted_hooks(daemon, model):
    codex = Codex(daemon, model)
    codex.ask(FACT)
    assert kept(daemon) == []
    assert "failed" in checked(codex)


def test_a_codex_thread_has_tools_and_is_told_again_after_compaction(codex, daemon, model):
    shop = str(codex.folder("shop"))
    daemon.tell(FACT, cwd=shop)
    with codex.app_server() as request:
        thread = request("thread/start", until="mcpServer/startupStatus/updated:ready", cwd=shop)["thread"]["id"]

        def ask(text):
            model.heard()
            request("turn/start", until="turn/completed", threadId=thread, input=[{"type": "text", "text": text}])
            return model.heard()

        assert ask(QUESTION).count(FACT) == 1
        assert ask(QUESTION).count(FACT) == 1
        request("thread/compact/start", until="turn/completed", threadId=thread)
        assert ask(QUESTION).count(FACT) == 1
        model.call = ("memory_recall", {"query": "staging"})
        assert '\\"memories\\":[{' in ask("look it up")


@pytest.mark.parametrize("harness", ["claude", "codex"], indirect=True)
def test_a_full_block_of_chinese_arrives_uncut(harness, daemon, model):
    """Matches are too few and too short to fill one, so notes do."""
    shop, written = str(harness.folder("shop")), set()
    for number in range(12):
        filler = "".join(chr(0x4E00 + number * 400 + place) for place in range(380))
        key, text = f"staging.{number}", f"预发布服务器的第{number}条规定：{filler}"
        daemon.call("notes", action="write", key=key, content=text, cwd=shop)
        written.add(f"`{key}` {text}")
    harness.ask("预发布服务器的规定")
    block, closed, _ = model.heard().rpartition("<recalld-memory>")[2].partition("</recalld-memory>")
    assert closed and 8000 < len(block.encode()) < 10_000
    lines = [line.partition("] ")[2] for line in block.split("\\n") if line.startswith("- ")]
    assert lines and set(lines) <= written
