"""What the hook does with a turn's files and commands, and for a subagent that starts."""

import json
from pathlib import Path

import pytest

from recalld.client import spool
from tests.integration.test_claude_code_transcript import Terminal
from tests.integration.test_hook import Chat
from tests.support.claude_lines import STOPPED, bash, result, tool
from tests.support.patience import patient

NOTE = "Amounts are integer cents."


@pytest.fixture
def terminal(make_daemon):
    """The daemon is down, so the spool shows what the hook sends."""
    (daemon := make_daemon()).home.mkdir()
    return Terminal(daemon)


def spooled(terminal):
    files = map(Path, spool.waiting(str(terminal.daemon.home)))
    return [event for file in files for event in json.loads(file.read_text())["events"]]


def commands(terminal):
    return [(event["turn"], run["command"]) for event in spooled(terminal) for run in event.get("commands") or ()]


@pytest.mark.parametrize("hook", ["Stop", "StopFailure", "Interrupt", "SessionStart", "SessionEnd"])
def test_work_is_sent_however_its_turn_ends_and_at_a_compaction(terminal, hook):
    terminal.types("Build it.")
    terminal.writes(*bash("make"), *([STOPPED] if hook == "Interrupt" else []))
    terminal.hook(hook, **({"source": "compact"} if hook == "SessionStart" else {}))
    assert commands(terminal) == [(terminal.turn, "make")]


def test_work_that_is_written_late_joins_its_own_turn(terminal):
    terminal.types("Build it.")
    terminal.writes(tool("Bash", {"command": "make"}))
    terminal.answer("Built.")
    first = terminal.turn
    terminal.writes(result())
    terminal.types("Thanks.")
    assert commands(terminal) == [(first, "make")]


def test_a_command_is_masked_and_its_output_is_not_sent(terminal):
    secret = "ghp_" + "a1" * 18
    terminal.types("Ship it.")
    terminal.writes(*bash(f"deploy --with {secret}", "Deployed to Globex."))
    terminal.ends("Shipped.")
    assert commands(terminal)[0][1].startswith("deploy --with ")
    assert terminal.daemon.files_holding(secret) == terminal.daemon.files_holding("Globex") == [terminal.file]


@pytest.mark.parametrize("is_late", [False, True])
def test_no_work_is_sent_of_a_turn_that_has_been_in_an_ignored_folder(terminal, is_late):
    (terminal.daemon.home / "ignore").write_text(inside := str(terminal.daemon.root / "acme"))
    terminal.types("Go in.")
    terminal.writes(tool(cwd=inside), result())
    if is_late:
        terminal.answer("Back.")
    terminal.writes(*bash("make globex"), tool("Write", {"file_path": "globex.py"}), result())
    (terminal.types if is_late else terminal.ends)("Done.")
    assert terminal.daemon.files_holding("globex") == [terminal.file]


def test_a_command_of_a_pause_stays_out_of_the_spool_when_it_is_read_later(terminal):
    terminal.types("Go.")
    terminal.daemon.cli("pause", check=True)
    terminal.writes(*bash("make globex"))
    terminal.daemon.cli("resume", check=True)
    terminal.writes(*bash("make"))
    terminal.ends("Done.")
    assert commands(terminal) == [(terminal.turn, "make")]


def test_a_subagent_is_given_what_stands_once(make_daemon):
    daemon = patient(make_daemon())
    for harness in ("claude-code", "codex"):
        chat, who = Chat(daemon, harness), {"agent_id": f"{harness}-child", "agent_type": "default"}
        daemon.call("notes", action="write", key="money", content=NOTE, cwd=chat.cwd)
        output = chat.hook("SubagentStart", **who)["hookSpecificOutput"]
        assert output["hookEventName"] == "SubagentStart" and NOTE in output["additionalContext"]
        assert NOTE not in chat.told("List the files.", **who)
        assert NOTE in chat.told("List the files.")
