"""An ignored folder is ignored wherever the session was launched, and wherever its turn goes on."""

import json

import pytest

from recalld.client import tool_calls
from recalld.harnesses.hermes import Provider
from tests.integration.test_hook import Chat
from tests.support import history
from tests.support.erasure import SECRET, kept, traces
from tests.support.patience import patient


@pytest.fixture
def daemon(make_daemon):
    """Not started. `inside` is an ignored folder below `outside`."""
    daemon = make_daemon()
    daemon.outside, daemon.inside = str(daemon.root / "shop"), str(daemon.root / "shop" / "acme")
    (daemon.root / "shop" / "acme").mkdir(parents=True)
    daemon.home.mkdir()
    (daemon.home / "ignore").write_text(daemon.inside)
    return daemon


def launched(daemon, folder, harness="claude-code"):
    chat = Chat(daemon, harness, folder)
    chat.env = daemon.env | {"CLAUDE_PROJECT_DIR": folder}
    return chat


def visit(transcript, folder):
    with transcript.open("a") as stream:
        stream.write(json.dumps({"type": "user", "cwd": folder}, separators=(",", ":")) + "\n")


def retained(daemon, content):
    """As `recalld mcp` asks, from where it was launched."""
    return tool_calls.call_tool(daemon.client, "memory_retain", {"content": content}, daemon.outside)


@pytest.mark.parametrize("harness", ["claude-code", "codex"])
@pytest.mark.parametrize("running", [True, False])
def test_a_turn_is_left_out_from_the_moment_that_it_is_in_the_folder(daemon, harness, running):
    if running:
        patient(daemon)
    chat, transcript = launched(daemon, daemon.outside, harness), daemon.root / "transcript.jsonl"
    chat.prompt("Go in.")
    chat.answer(SECRET, cwd=daemon.inside)
    chat.prompt(f"{SECRET}, and come out.", cwd=daemon.inside)
    chat.hook("UserPromptSubmit", prompt=f"Also {SECRET}.")
    chat.hook("SubagentStop", agent_id="helper", agent_type="Explore", last_assistant_message=SECRET)
    chat.answer(SECRET)
    chat.prompt("Go in and out.", transcript_path=str(transcript))
    visit(transcript, daemon.inside)
    visit(transcript, daemon.outside)
    chat.answer(SECRET, transcript_path=str(transcript))
    chat.prompt("Stay out.", transcript_path=str(transcript))
    visit(transcript, daemon.outside)
    chat.answer("I did.", transcript_path=str(transcript))
    assert traces(daemon) == []
    if not running:
        daemon.start()
    assert kept(daemon, "shop") == ["Go in and out.", "Go in.", "I did.", "Stay out."]
    assert daemon.status()["skipped"] == {"ignored": 6 if harness == "claude-code" else 8}  # With its turn's events.
    assert daemon.stop() == 0 and traces(daemon) == []


def test_a_session_launched_in_the_folder_is_left_out_elsewhere_too(daemon):
    chat = launched(patient(daemon), daemon.inside)
    chat.prompt(SECRET, cwd=daemon.outside)
    chat.answer(SECRET, cwd=daemon.outside)
    daemon.flush()
    assert daemon.status()["skipped"]["ignored"]
    assert daemon.stop() == 0 and traces(daemon) == []


def test_a_prompt_in_the_folder_is_told_what_its_sessions_project_knows_and_is_not_logged(daemon):
    patient(daemon).tell("my staging server is called atlas", cwd=daemon.outside)
    assert "atlas" in launched(daemon, daemon.outside).told("what is my staging server called?", cwd=daemon.inside)
    assert daemon.stop() == 0
    assert [json.loads(entry)["prompt"] for (entry,) in daemon.sql("SELECT entry FROM injections")] == [None]


def test_tools_keep_nothing_while_a_turn_is_in_the_folder(daemon):
    chat, transcript = launched(patient(daemon), daemon.outside), daemon.root / "transcript.jsonl"
    chat.prompt("Go in.", transcript_path=str(transcript))
    assert retained(daemon, "Before.")["ok"]
    visit(transcript, daemon.inside)
    assert retained(daemon, SECRET)["error"] == "ignored"
    recipe = {"name": "Merger", "source_query": SECRET}
    for tool, arguments in {
        "memory": {"action": "write", "key": "key", "content": SECRET},
        "memory_mental_models": {"action": "ensure", "id": "merger"} | recipe,
    }.items():
        assert tool_calls.call_tool(daemon.client, tool, arguments, daemon.outside)["error"] == "ignored"
    assert daemon.refusal("pages", {"action": "create", "cwd": daemon.outside} | recipe) == (403, "ignored")
    assert daemon.call("retain", content="Elsewhere.", cwd=str(daemon.root))["ok"]
    chat.answer("Done.")
    assert retained(daemon, "After.")["ok"] and traces(daemon) == []


@pytest.mark.parametrize("running", [True, False])
def test_hermes_leaves_out_a_turn_that_has_been_in_the_folder(daemon, running):
    def move(folder):
        working[0] = daemon.root / folder

    if running:
        patient(daemon)
    working = [daemon.root / "shop"]
    provider = Provider(str(daemon.home), lambda: working[0])
    provider.initialize("s")
    provider.on_turn_start(1, "Go in.")
    move(daemon.inside)
    assert not json.loads(provider.handle_tool_call("memory_retain", {"content": SECRET}))["ok"]
    move(daemon.outside)
    provider.sync_turn("Go in.", SECRET)
    move(daemon.inside)
    provider.on_turn_start(2, SECRET)
    provider.prefetch(SECRET)
    move(daemon.outside)
    provider.on_turn_start(3, "Stay out.")
    provider.sync_turn(SECRET, SECRET)
    provider.sync_turn("Stay out.", "I did.")
    provider.on_turn_start(4, "Go in again.")
    move(daemon.inside)
    provider.sync_turn("Go in again.", SECRET)
    assert traces(daemon) == []
    assert kept(daemon if running else daemon.start(), "shop") == ["I did.", "Stay out."]
    assert daemon.stop() == 0 and traces(daemon) == []


def test_backfill_leaves_out_each_turn_that_has_a_line_in_the_folder(daemon):
    turns = [("Before.", "Yes."), (SECRET, f"{SECRET} one"), ("Go in.", f"{SECRET} two"), ("After.", "No.")]
    lines = history.claude_lines("s", daemon.outside, [(history.LONG_AGO, *each) for each in turns])
    lines[5]["cwd"] = lines[13]["cwd"] = daemon.inside  # A prompt, and a tool's result.
    others = history.claude_lines(
        "t", daemon.outside, [(history.LONG_AGO, "Hello.", "Hi."), (history.LONG_AGO, SECRET, "")]
    )
    others[0]["cwd"] = daemon.inside
    for name, each in {"s": lines, "t": others}.items():
        history.save(daemon.root / "user" / ".claude" / "projects" / "p" / f"{name}.jsonl", each)
    rollout = history.codex_lines("c", daemon.inside, [(history.LONG_AGO, SECRET, "Moved.")])
    rollout.insert(-2, rollout[-1] | {"type": "turn_context", "payload": {"cwd": daemon.outside}})
    history.save(daemon.root / "user" / ".codex" / "sessions" / "rollout-c.jsonl", rollout)
    assert daemon.start().cli_json("backfill")["messages"]["excluded"] == 9
    assert kept(daemon, "shop") == ["After.", "Before.", "No.", "Yes."] and traces(daemon) == []
