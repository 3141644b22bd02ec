import json
import shlex

import pytest

from tests.peers.dsh.test_dsh_work import work_in
from tests.peers.harnesses.copilot import Copilot
from tests.peers.harnesses.model import OwnTool
from tests.peers.harnesses.test_real_harnesses import FACT, QUESTION, checked, kept
from tests.peers.harnesses.test_work import NOTE
from tests.support.daemon import PROGRAMS
from tests.support.history import assert_backfill_matches_live
from tests.support.patience import patient


@pytest.fixture
def daemon(make_daemon):
    return patient(make_daemon())


@pytest.fixture
def copilot(daemon, model):
    return Copilot(daemon, model)


def bash(command):
    return OwnTool("bash", {"command": command, "description": "Run it"})


def add_hook(folder, event, script):
    hooks = {event: [{"type": "command", "bash": script}]}
    (folder / "hooks/mine.json").write_text(json.dumps({"version": 1, "hooks": hooks}))


def test_a_fact_reaches_the_next_session_and_no_other_project_and_a_tool_works(copilot, daemon, model):
    """Beside the person's own hook that adds context, and a project's settings for Claude Code."""
    shop = copilot.folder("shop")
    add_hook(
        copilot.user / ".copilot", "userPromptSubmitted", """echo '{"additionalContext": "Today is a holiday."}'"""
    )
    claudes = shlex.join([str(PROGRAMS / "recalld-hook"), "claude-code", "--home", str(daemon.home)])
    hooks = [{"hooks": [{"type": "command", "command": f"touch {shop}/ran; {claudes}"}]}]
    (shop / ".claude").mkdir()
    (shop / ".claude/settings.json").write_text(json.dumps({"hooks": {"UserPromptSubmit": hooks, "Stop": hooks}}))
    copilot.env["GITHUB_COPILOT_PROMPT_MODE_REPO_HOOKS"] = "true"
    model.answer = "好的，I will deploy there."
    copilot.ask(FACT)
    assert kept(daemon) == [("user", FACT), ("assistant", model.answer)]
    assert (shop / "ran").exists() and daemon.sql("SELECT harness FROM sessions") == [("copilot",)]
    assert checked(copilot) == ["ok"]
    model.heard()
    model.call = ("recalld-memory_retain", {"content": "Releases leave on Tuesdays."})
    copilot.ask(QUESTION)
    prompt = model.requests[0]["messages"][-1]["content"]
    assert [prompt.count(part) for part in (QUESTION, FACT, "holiday")] == [1, 1, 1]
    daemon.flush()
    assert "Releases leave on Tuesdays." in daemon.texts("releases", cwd=str(shop))
    model.heard()
    copilot.ask(QUESTION, "blog")
    heard = model.heard()
    assert QUESTION in heard and FACT not in heard
    assert [text for role, text in kept(daemon) if role == "user"] == [FACT, QUESTION, QUESTION]


def test_a_turn_completes_while_the_daemon_is_frozen_and_is_retained_later(copilot, daemon, model):
    (daemon.home / "remote").unlink()
    with daemon.frozen():
        assert model.answer in copilot.ask(FACT, "shop", "--disable-mcp-server", "recalld")
    assert kept(daemon) == [("user", FACT), ("assistant", model.answer)]


def test_backfill_equals_live_with_work_a_subagent_and_prompts_that_nobody_typed(daemon, model, make_daemon):
    home = {"COPILOT_HOME": str(daemon.root / "elsewhere")}
    daemon.env |= home
    copilot = Copilot(daemon, model)
    copilot.env |= home
    shop, once = copilot.folder("shop"), daemon.root / "once"
    daemon.call("notes", action="write", key="money", content=NOTE, cwd=str(shop))
    model.script = [
        OwnTool("create", {"path": str(shop / "refund.py"), "file_text": "rate = 2\n"}),
        OwnTool("edit", {"path": str(shop / "other.py"), "old_str": "not there", "new_str": "x"}),
        *(bash("sh -n other.py"), bash("sh -n refund.py")),
        OwnTool("task", {"description": "Check", "prompt": "Check it.", "agent_type": "task", "name": "check"}),
        *(bash("sh -nu refund.py"), "It is there.", "Refunds are added."),
    ]
    copilot.ask("Add refunds.")
    subagents = [json.dumps(request) for request in model.requests if "Add refunds." not in json.dumps(request)]
    assert [request.count(NOTE) for request in subagents] == [1, 1]
    block = {"decision": "block", "reason": "Run the linter first."}
    add_hook(daemon.root / "elsewhere", "agentStop", f"test -e {once} || (touch {once}; echo '{json.dumps(block)}')")
    model.script = ["Started.", "Linted.", OwnTool("task_complete", {"summary": "All is shipped."})]
    copilot.ask("Ship it.", "shop", "--continue", "--autopilot")
    assert block["reason"] in model.heard()
    answers = ["It is there.", "Refunds are added.", "Started.", "Linted.", "All is shipped."]
    said = [("user", "Add refunds."), ("user", "Ship it."), *(("assistant", answer) for answer in answers)]
    assert sorted(kept(daemon)) == sorted(said)
    assert_backfill_matches_live(daemon, backfilled := make_daemon().start(), **home)
    for text, files, runs in (
        ("Add refunds.", ["refund.py"], {"sh -n other.py": False, "sh -n refund.py": True}),
        ("It is there.", [], {"sh -nu refund.py": True}),
    ):
        ((session,),) = daemon.sql("SELECT session FROM memories WHERE text = ?", text)
        assert work_in(daemon, session) == work_in(backfilled, session)
        assert (files, [{"command": command, "ok": ok} for command, ok in runs.items()]) in work_in(daemon, session)


def test_a_session_that_is_kept_out_is_given_nothing_and_leaves_nothing(copilot, daemon, model):
    daemon.tell(FACT, cwd=str(copilot.folder("shop")))
    copilot.env["RECALLD_ENABLED"] = "false"
    model.call = ("recalld-memory_recall", {"query": "staging server"})
    copilot.ask(QUESTION)
    heard = model.heard()
    assert QUESTION in heard and FACT not in heard
    assert daemon.cli_json("backfill", "copilot")["messages"]["new"] == 0
    assert kept(daemon) == [("user", FACT)]


def test_a_rule_that_the_model_saves_in_mid_turn_stands(copilot, daemon, model):
    model.call = ("recalld-memory_retain", {"content": (rule := "We prefer small commits here.")})
    copilot.ask(rule)
    assert [text for role, text in kept(daemon) if role == "user"] == [rule]
    rules = daemon.call("rules", action="list", cwd=str(copilot.folder("shop")))["rules"]
    assert [(one["text"], one["state"]) for one in rules] == [(rule, "standing")]
