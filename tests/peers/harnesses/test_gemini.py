"""The real Gemini CLI. It is slow to start, so each run shows several things."""

import json

import pytest

from tests.peers.dsh.test_dsh_work import CHECK, FAILING, WORKING, work_in
from tests.peers.harnesses.gemini import Gemini
from tests.peers.harnesses.model import STALL, OwnTool
from tests.peers.harnesses.test_real_harnesses import FACT, QUESTION, checked, kept
from tests.peers.harnesses.test_work import IN_WEB, NOTE, SUBAGENTS
from tests.support.daemon import eventually
from tests.support.history import assert_backfill_matches_live
from tests.support.patience import patient

RULE = "Our releases should leave on Tuesdays."


@pytest.fixture
def daemon(make_daemon):
    return patient(make_daemon())


@pytest.fixture
def gemini(daemon, model):
    return Gemini(daemon, model)


def shell(command, **options):
    return OwnTool("run_shell_command", {"command": command} | options)


def test_a_fact_outlasts_a_frozen_daemon_and_reaches_only_its_project_and_sessions_that_want_it(gemini, daemon, model):
    (daemon.home / "remote").unlink()
    with daemon.frozen():
        assert model.answer in gemini.ask(FACT)
    (daemon.home / "remote").touch()
    assert kept(daemon) == [("user", FACT), ("assistant", model.answer)]
    assert checked(gemini) == ["ok"]

    model.heard()
    model.call = ("memory_retain", {"content": RULE})  # It stands only if the running turn's prompt is known.
    gemini.ask(f"{QUESTION} {RULE}")
    assert FACT in model.heard()
    standing = daemon.call("rules", action="list", cwd=str(gemini.folder("shop")))["rules"]
    assert [(rule["text"], rule["state"]) for rule in standing] == [(RULE, "standing")]

    gemini.ask(QUESTION, "blog")
    heard = model.heard()
    assert QUESTION in heard and FACT not in heard

    before = kept(daemon)
    gemini.env |= {"RECALLD_ENABLED": "false", "GITHUB_SHA": "1"}  # With which it passes on the fewest variables.
    assert daemon.cli("install", "gemini", env=daemon.env | {"GITHUB_SHA": "1"}).returncode == 0
    gemini.ask(QUESTION)
    heard = model.heard()
    assert QUESTION in heard and FACT not in heard and "memory_recall" not in heard
    assert daemon.cli_json("backfill", "gemini")["messages"]["excluded"] == 2 and kept(daemon) == before


def test_a_session_in_the_terminal_is_kept_alike_live_and_by_backfill(gemini, daemon, model, make_daemon):
    ((shop := gemini.folder("shop")) / "web").mkdir()
    (shop / "check.sh").write_text(CHECK)
    (shop / "rates.txt").write_text("What the file holds.\n")
    gemini.write(".gemini/commands/audit.toml", 'prompt = "You are an auditor. Look at {{args}}."')
    daemon.call("notes", action="write", key="money", content=NOTE, cwd=str(shop))
    options = [{"label": "Postgres", "description": "A server"}, {"label": "SQLite", "description": "A file"}]
    question = {"question": "Which database?", "header": "Store", "type": "choice", "options": options}

    with gemini.terminal() as terminal:

        def ask(prompt, *script, until=None):
            """Gives how many times the model then had the note in front of it."""
            model.heard()
            model.script = list(script)
            terminal.enter(prompt, until or script[-1])
            return json.dumps(model.requests[-1]).count(NOTE)

        def stop(prompt, *script):
            model.script = [*script, STALL]
            terminal.enter(prompt)
            eventually(lambda: not model.script)
            terminal.press("\x1b[27u", "Request cancelled.")
            terminal.wait_until_idle()

        stop("Write a long essay.")
        write = OwnTool("write_file", {"file_path": "refund.py", "content": "rate = 2\n"})
        missed = OwnTool("replace", {"file_path": "no.py", "old_string": "a", "new_string": "b", "instruction": "c"})
        work = write, missed, shell(FAILING), shell(IN_WEB, dir_path="web")
        assert ask("Use @rates.txt for refunds.", *work, "Refunds work.") == 1
        report = OwnTool("complete_task", {"result": {"response": "The locks hold."}})
        delegate = OwnTool("invoke_agent", {"agent_name": "generalist", "prompt": "Try the locks."})
        assert ask("/audit the locks", delegate, shell(SUBAGENTS), report, "All audited.") == 1
        ask("Set up storage.", OwnTool("ask_user", {"questions": [question]}), "Storage is set.", until="SQLite")
        terminal.press("\r", "Storage is set.")
        stop("Migrate the orders.", shell(WORKING))
        ask("Drop the old table.", "It is dropped.")
        terminal.enter("/rewind", "Stay at current position", offered="Jump back")
        terminal.press("\x1b[A", "Drop the old table.")
        terminal.press("\r", "Rewind conversation")
        terminal.press("\r")
        terminal.erase("Drop the old table.")
        ask("Keep the old table.", "It stays.")
        model.answer = "A summary."
        terminal.enter("/compress", "compressed from", offered="Compresses the context")
        ask("Tidy up.", "All tidy.")
        assert NOTE in json.dumps(model.requests[-1]["contents"][-1])

    said = ["Use @rates.txt for refunds.", "Refunds work.", "/audit the locks", "All audited.", "The locks hold."]
    said += ["Set up storage.", "Which database?", "Postgres", "Storage is set.", "Migrate the orders."]
    said += ["Keep the old table.", "It stays.", "Tidy up.", "All tidy."]
    assert sorted(text for _, text in kept(daemon)) == sorted(said)
    assert_backfill_matches_live(daemon, backfilled := make_daemon().start())
    runs = [{"command": FAILING, "ok": False}, {"command": f"cd web && {IN_WEB}", "ok": True}]
    for text, work in (
        ("Refunds work.", (["refund.py"], runs)),
        ("Migrate the orders.", ([], [{"command": WORKING, "ok": True}])),
        ("The locks hold.", ([], [{"command": SUBAGENTS, "ok": True}])),
    ):
        ((session,),) = daemon.sql("SELECT session FROM memories WHERE text = ?", text)
        assert work in work_in(daemon, session) and work_in(daemon, session) == work_in(backfilled, session)
