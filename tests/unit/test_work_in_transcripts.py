"""The files and commands in the transcripts of Claude Code and Codex, as the hook and a backfill each read them."""

import json
from collections import defaultdict
from datetime import timedelta

import pytest

from recalld.harnesses.adapters.claude_code import history as claude_history
from recalld.harnesses.adapters.claude_code import live as claude_live
from recalld.harnesses.adapters.codex import history as codex_history
from recalld.harnesses.adapters.codex import live as codex_live
from recalld.harnesses.history.records import Damage
from recalld.harnesses.live.transcript import Transcript
from tests.support import rollout
from tests.support.claude_lines import DECLINED, agent, attached, bash, chained, notification, result, tool, user
from tests.support.history import LONG_AGO, encoded, save, stable_uuid
from tests.support.rollout import COMPLETE, called, executed, header, message, patched, start

BACKGROUND = "Command running in background with ID: b1."
PATCH = "*** Begin Patch\n*** Update File: a.py\n*** Move to: b.py\n@@\n-1\n+2\n*** Delete File: c.py\n*** End Patch"
PAGINATED = {"history_mode": "paginated"}


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("RECALLD_HOME", str(home := tmp_path / "recalld"))
    monkeypatch.setenv("CODEX_HOME", str(tmp_path))
    home.mkdir()
    return home


def work(*commands, files=()):
    """A command that failed starts with `!`."""
    runs = [{"command": command.removeprefix("!"), "ok": not command.startswith("!")} for command in commands]
    return {name: value for name, value in {"files": list(files), "commands": runs}.items() if value}


def added_up(events):
    """As the daemon does, which takes an id once."""
    total = defaultdict(list)
    for event in {event.get("id"): event for event in events}.values():
        for name in event.keys() & {"files", "commands"}:
            total[name] += event[name]
    return total


def hook(live, home, event, file, session="s", **fields):
    call = {"session_id": session, "hook_event_name": event, "transcript_path": str(file)} | fields
    transcript = Transcript(str(home), live.__name__, call.get("agent_id", session))
    events = live.heard(call, transcript).events
    transcript.save()
    return events


def turns_in(history, folder):
    damage = Damage()
    turns = [turn for source in history.sources(folder, damage) for turn in source.turns]
    assert damage == Damage()
    return turns


def followed(live, home, file, lines, **turn):
    """What one hook at the end gives, once a hook after every line is seen to give the same and to note no command."""
    totals = []
    for session, pieces in (("at once", [b"".join(lines)]), ("line by line", lines)):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(b"")
        events = hook(live, home, "UserPromptSubmit", file, session, prompt="Go.", **turn)
        for piece in pieces:
            file.write_bytes(file.read_bytes() + piece)
            events += hook(live, home, "SessionStart", file, session, cwd=turn["cwd"])
            assert not any("make" in mark.read_text().split('", ', 1)[1] for mark in home.glob("marks/*"))
        totals.append(added_up(events))
    assert totals[0] == totals[1]
    return totals[0]


@pytest.fixture
def claude(home, tmp_path):
    def read(lines):
        lines = [*map(encoded, chained([user("Go.", promptId="p"), *lines, agent("Done.")]))]
        live = followed(claude_live, home, tmp_path / "projects/shop/s.jsonl", lines, prompt_id="p", cwd="/shop")
        assert turns_in(claude_history, tmp_path)[0].tool_use.fields() == live
        return live

    return read


@pytest.fixture
def codex(home, tmp_path):
    def read(lines, **fields):
        lines = [header(**fields), start("a"), message("user", "Go."), *lines, message("assistant", "Done."), COMPLETE]
        file = tmp_path / "sessions/rollout-1.jsonl"
        lines = rollout.append(file, lines).read_bytes().splitlines(keepends=True)
        live = followed(codex_live, home, file, lines, turn_id=stable_uuid("a"), cwd="/atlas")
        assert turns_in(codex_history, tmp_path)[0].tool_use.fields() == live
        return live

    return read


def notified(status, call="call"):
    return attached(notification(call, status), commandMode="task-notification")


CLAUDE_CASES = {
    "edits": (
        [
            *(tool("Write", {"file_path": "new.py"}), result()),
            *(tool("Edit", {"file_path": "/shop/a.py"}), result()),
            *(tool("MultiEdit", {"file_path": "/shop/b.py"}), result()),
            *(tool("NotebookEdit", {"notebook_path": "/shop/c.ipynb"}), result(toolUseResult={"error": ""})),
            *(tool("Read", {"file_path": "/shop/d.py"}), result()),
        ],
        work(files=["/shop/new.py", "/shop/a.py", "/shop/b.py", "/shop/c.ipynb"]),
    ),
    "edits without effect": (
        [
            *(tool("Edit", {"file_path": "/shop/a.py"}), result("String not found", is_error=True)),
            *(tool("NotebookEdit", {"notebook_path": "/shop/c.ipynb"}), result(toolUseResult={"error": "No cell"})),
            tool("Write", {"file_path": "/shop/unanswered.py"}),
        ],
        {},
    ),
    "a command that works, fails and works again": (
        [*bash("make"), *bash("make", "Exit code 2\nNo rule", is_error=True), *bash("make", "Exit code 1 is fine")],
        work("make", "!make", "make"),
    ),
    "commands with no known result": (
        [
            *bash("make a", DECLINED, is_error=True),
            *bash("make b", "Exit code 137\n[Request interrupted by user for tool use]", is_error=True),
            *bash("make c", toolUseResult={"interrupted": True}),
            *bash("make d | grep x", toolUseResult={"returnCodeInterpretation": "No matches found"}),
            *bash("make e", "Command did not complete within its 1s timeout and was moved to the background"),
            *bash("make f", toolUseResult={"backgroundTaskId": "b1"}),
            *(*bash("make g", BACKGROUND), notified("killed")),
        ],
        {},
    ),
    "background commands that end": (
        [
            *(tool("Bash", {"command": "make a"}, "a"), result(BACKGROUND, call="a")),
            *(tool("Bash", {"command": "make b"}, "b"), result(BACKGROUND, call="b")),
            *bash("cd web", cwd="/shop/web"),
            *(notified("failed", "b"), notified("completed", "a")),
        ],
        work("cd web", "!make b", "make a"),
    ),
    "a background command that outlasts its turn": (
        [*bash("make", BACKGROUND), user("Next.", promptId="q"), notified("completed")],
        {},
    ),
    "other folders": (
        [
            *(tool("Bash", {"command": "make a"}, cwd="/shop/my web"), result()),
            *(tool("Bash", {"command": "cd /shop && make b"}, cwd="/shop/web"), result()),
            *(tool("Write", {"file_path": "../a.py"}, cwd="/shop/web"), result()),
        ],
        work("cd 'my web' && make a", "cd /shop && make b", files=["/shop/a.py"]),
    ),
    "odd arguments": (
        [tool("Bash", {"command": 7}), result(), tool("Edit", {"file_path": []}), result(), tool([], "x"), result()],
        {},
    ),
}


@pytest.mark.parametrize(("lines", "expected"), CLAUDE_CASES.values(), ids=CLAUDE_CASES)
def test_claude_code(claude, lines, expected):
    assert claude(lines) == expected


def test_a_call_runs_where_the_one_before_it_in_its_message_ended(home, tmp_path):
    calls = [tool("Bash", {"command": command}, command) for command in ("cd web", "make")]
    results = [result(call=command, cwd="/shop/web") for command in ("cd web", "make")]
    save(tmp_path / "projects/shop/s.jsonl", chained([user("Go."), *calls, *results]))
    assert turns_in(claude_history, tmp_path)[0].tool_use.fields() == work("cd web", "cd web && make")


def exited(code):
    return f"Wall time: 0 seconds\nProcess exited with code {code}\nOutput:\nExit code: 9\n"


def as_json(code):
    return json.dumps({"output": "", "metadata": {"exit_code": code}})


RUNNING = "Wall time: 1 seconds\nProcess running with session ID 7\nOutput:\nProcess exited with code 0\n"
MOVED = {"/atlas/c.py": {"type": "delete"}, "/atlas/a.py": {"type": "update", "move_path": "/atlas/b.py"}}
ITEM_CASES = {
    "patches": (
        [patched(MOVED), patched({"/atlas/no.py": {}}, "declined"), patched({"/atlas/bad.py": {}}, "failed")],
        work(files=["/atlas/a.py", "/atlas/c.py", "/atlas/b.py"]),
    ),
    "commands, once each": (
        [executed("make a", 2), *called("exec_command", {"cmd": "make a"}, exited(2)), executed("make b")],
        work("!make a", "make b"),
    ),
    "other folders": (
        [executed("make", cwd=folder) for folder in ("/atlas/my%20web", "/", "/opt/lib")],
        work("cd 'my web' && make", "cd / && make", "cd /opt/lib && make"),
    ),
    "refused, ended, the person's, and an earlier turn's": (
        [
            executed("make a", None, status="declined"),
            executed("make b", -1),
            executed("make c", source="user_shell"),
            executed("make d", turn="earlier"),
        ],
        {},
    ),
}
CALL_CASES = {
    "each shell tool": (
        [
            *called("exec_command", {"cmd": "make a", "workdir": "web"}, exited(0)),
            *called("shell", {"command": ["bash", "-lc", "make b"], "workdir": "/atlas"}, as_json(2)),
            *called("shell", {"command": ["make", "c d"]}, as_json(0)),
            *called("shell_command", {"command": "make e"}, "Exit code: 5\nWall time: 0 seconds\nOutput:\n"),
            *called("shell", {"command": ["make", "f"]}, "exec command rejected by user"),
        ],
        work("cd web && make a", "!make b", "make 'c d'", "!make e"),
    ),
    "a process that is waited for, and one that is not": (
        [
            *called("exec_command", {"cmd": "make a"}, RUNNING),
            *called("write_stdin", {"session_id": 7}, RUNNING),
            *called("write_stdin", {"session_id": 7}, exited(4)),
            *called("exec_command", {"cmd": "make b"}, RUNNING),
        ],
        work("!make a"),
    ),
    "patches": (
        [
            *called("apply_patch", PATCH, as_json(0)),
            *called("apply_patch", PATCH.replace("a.py", "bad.py"), "apply_patch verification failed"),
            *called("shell", {"command": ["apply_patch", PATCH.replace("a.py", "worse.py")]}, as_json(1)),
            *called("exec_command", {"cmd": f"cd web && apply_patch <<'EOF'\n{PATCH}\nEOF"}, exited(0)),
        ],
        work(files=[f"/atlas/{folder}{name}.py" for folder in ("", "web/") for name in "abc"]),
    ),
    "a patch's own event": (
        [("event_msg", {"type": "patch_apply_end", "success": True, "changes": {"/atlas/a.py": {}}})],
        work(files=["/atlas/a.py"]),
    ),
}


@pytest.mark.parametrize(("lines", "expected"), ITEM_CASES.values(), ids=ITEM_CASES)
def test_codex_with_items(codex, lines, expected):
    assert codex(lines, **PAGINATED) == expected


@pytest.mark.parametrize(("lines", "expected"), CALL_CASES.values(), ids=CALL_CASES)
def test_codex_with_calls(codex, lines, expected):
    assert codex(lines) == expected


def test_work_that_began_or_ended_in_a_pause_is_left_out(claude, home):
    since, until = ((LONG_AGO + timedelta(seconds=seconds)).timestamp() for seconds in (3.5, 8.5))
    (home / "past-pauses").write_text(f"{since} {until}\n")
    assert claude([line for name in "abcde" for line in bash(f"make {name}")]) == work("make a", "make e")


def test_a_command_that_is_sent_to_an_ignored_folder_is_left_out(codex, home):
    (home / "ignore").write_text("/acme\n")
    assert codex([executed("make a", cwd="/acme/web"), executed("make b")], **PAGINATED) == work("make b")


def test_a_claude_code_turn_has_the_branch_that_it_ended_on(home, tmp_path):
    file, lines = tmp_path / "projects/shop/s.jsonl", [user("Go.", promptId="p", gitBranch="main"), *bash("make")]
    hook(claude_live, home, "UserPromptSubmit", file, prompt="Go.", prompt_id="p")
    save(file, chained([*lines, agent("Done.", gitBranch="fix")]))
    events = hook(claude_live, home, "Stop", file, prompt_id="p", last_assistant_message="Done.")
    assert [event["branch"] for event in events] == ["fix"] * 3
    assert turns_in(claude_history, tmp_path)[0].branch == "fix"


@pytest.mark.parametrize(
    ("command", "code", "branch"),
    [
        ("make", 0, "main"),
        ("git checkout -- a.py", 0, "main"),
        ("git pull && git checkout -b fix/cart origin/main", 0, "fix/cart"),
        ("git switch next", 0, "next"),
        ("git switch next && make", 2, None),
        ("git switch --detach v1", 0, None),
        ("git checkout next", 0, None),
        ("gh pr checkout 12", 0, None),
    ],
)
def test_a_codex_session_keeps_its_first_branch_until_a_command_leaves_it(command, code, branch, tmp_path):
    lines = [*rollout.turn("a"), *rollout.turn("b", executed(command, code)), *rollout.turn("c")]
    rollout.append(tmp_path / "sessions/rollout-1.jsonl", [header(git={"branch": "main"}, **PAGINATED), *lines])
    assert [turn.branch for turn in turns_in(codex_history, tmp_path)] == ["main", branch, branch]


def test_a_claude_code_subagent_reports_each_piece_of_its_own_work_once(home, tmp_path):
    parent = save(tmp_path / "projects/shop/s.jsonl", chained([user("Go."), *bash("make all")]))
    file, lines, live = tmp_path / "projects/shop/s/subagents/agent-a1.jsonl", [], []
    who = {"agent_id": "a1", "agent_type": "general-purpose", "agent_transcript_path": str(file), "cwd": "/shop"}
    for name in "ab":
        lines += [user(f"Do {name}."), *bash(f"make {name}"), agent("Done.")]
        save(file, chained([line | {"isSidechain": True} for line in lines], cwd="/shop/web"))
        live.append(added_up(hook(claude_live, home, "SubagentStop", parent, **who)))
    backfilled = [turn.tool_use.fields() for turn in turns_in(claude_history, tmp_path) if turn.parent]
    assert live == backfilled == [work("cd web && make a"), work("cd web && make b")]


def test_a_forked_codex_subagent_does_not_report_its_parents_work(home, tmp_path):
    copied, own = (rollout.turn(name, *called("exec_command", {"cmd": f"make {name}"}, exited(0))) for name in "ab")
    file = rollout.append(tmp_path / "rollout.jsonl", [header(), *copied, *own[:-1]])
    events = hook(codex_live, home, "SubagentStop", "", agent_id="a1", agent_transcript_path=str(file), cwd="/atlas")
    assert added_up(events) == work("make b")
