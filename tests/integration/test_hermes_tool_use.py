"""The provider and the history reader must find the same files and commands in Hermes's messages."""

import json

import pytest

from recalld.client import masked_work
from recalld.harnesses.adapters.hermes import history as hermes
from recalld.harnesses.history.records import Damage
from tests.integration.test_dsh_plugin import spooled
from tests.integration.test_hermes_capture import STOPPED, Chat
from tests.support.hermes_rows import answer, steer, tool, user

SUMMARY = user("[CONTEXT COMPACTION — REFERENCE ONLY] a summary")
STARTED = {"output": "Background process started", "session_id": "p1", "exit_code": 0}


@pytest.fixture
def chat(root):
    made = Chat(root)
    made.hermes.sql("ALTER TABLE sessions ADD cwd")
    made.hermes.sql("UPDATE sessions SET cwd = ?", str(made.folder))
    return made


def terminal(command, code=0, output="The output.", call="c1", **arguments):
    return tool("terminal", {"command": command} | arguments, {"output": output, "exit_code": code}, call)


def waited(**result):
    started = tool("terminal", {"command": "make", "background": True}, STARTED)
    return [*started, *tool("process", {"action": "wait", "session_id": "p1"}, result, "c2")]


def stored_turns(chat):
    return [turn for source in hermes.sources(chat.root, Damage()) for turn in source.turns if turn.messages]


def work_in(chat):
    """The files and the commands of the first turn, which both agree on."""
    carriers = [event for event in spooled(chat.root) if masked_work(event)]
    live = masked_work(carriers[0]) if carriers else {}
    assert len({event["id"] for event in carriers}) <= 1
    assert masked_work(stored_turns(chat)[0].tool_use.fields()) == live
    assert "The output." not in json.dumps(spooled(chat.root))
    return live.get("files", []), [(one["command"], one["ok"]) for one in live.get("commands", [])]


def work_of(chat, rows):
    chat.provider.sync_turn("Go.", "Done.", messages=chat.turn("Go.", *rows, answer("Done.")))
    return work_in(chat)


RESULTS = {
    "success": (terminal("make"), True),
    "an exit code": (terminal("make", 2), False),
    "a timeout": (terminal("make", 124, "[Command timed out after 5s]"), False),
    "denied": (terminal("make", -1, ""), None),
    "interrupted": (terminal("make", 130, "so far\n[Command interrupted]"), None),
    "steered": ([(pair := terminal("make"))[0], pair[1] | {"content": pair[1]["content"] + steer("Hurry.")}], True),
    "a result that was put aside": ([pair[0], pair[1] | {"content": "<persisted-output>"}], None),
    "still running": (waited(status="timeout"), None),
    "waited for": (waited(status="exited", exit_code=1, completion_reason="exited"), False),
    "killed": (waited(status="exited", exit_code=-15, completion_reason="killed"), None),
}


@pytest.mark.parametrize(("rows", "ok"), RESULTS.values(), ids=RESULTS)
def test_a_command_counts_once_its_result_is_known(chat, rows, ok):
    assert work_of(chat, rows) == ([], [] if ok is None else [("make", ok)])


def test_commands_keep_their_order_and_folder_even_under_one_call_id(chat):
    rows = [
        *terminal("make", 2),
        *terminal("make", workdir=str(chat.folder / "web")),
        *terminal("make", workdir="/srv"),
    ]
    assert work_of(chat, rows)[1] == [("make", False), ("cd web && make", True), ("cd /srv && make", True)]


@pytest.mark.parametrize(
    ("before", "command"),
    [
        (terminal("cd web"), "cd web && make"),
        (terminal("cd 'my web' && make test", 2), "cd 'my web' && make"),
        (terminal("true", workdir="web"), "cd web && make"),
        ([*terminal("cd web"), *terminal("cd ..")], "make"),
        (terminal("cd web && make", 1, "bash: line 3: cd: web: No such file or directory"), "make"),
        (terminal("(cd web && make)"), "make"),
        ([*terminal("cd web"), *terminal("cd $OLDPWD")], "make"),
    ],
)
def test_a_command_runs_where_the_one_before_left_the_shell(chat, before, command):
    assert work_of(chat, [*before, *terminal("make"), *terminal("cd /srv && make")])[1][-2:] == [
        (command, True),
        ("cd /srv && make", True),
    ]


def test_hermess_list_of_failed_edits_is_no_part_of_the_answer(chat):
    listed = "\n\n⚠️ File-mutation verifier: 1 file(s) were NOT modified this turn.\n  • `a.py` — [patch] The output."
    chat.provider.sync_turn("Go.", f"Done.{listed}", messages=chat.turn("Go.", answer("Done.")))
    assert chat.published() == [["Go.", "Done.", "completed"]]


def test_an_edit_counts_if_it_took_effect(chat):
    rows = [
        *tool("write_file", {"path": "a.py"}, {"bytes_written": 1, "files_modified": ["/web/a.py"]}),
        *tool("write_file", {"path": "b.py"}, {"bytes_written": 1}),
        *tool("write_file", {"path": "denied.py"}, {"bytes_written": 0, "error": "Write denied"}),
        *tool("patch", {"mode": "patch"}, {"success": True, "files_modified": ["/c.py", "/d.py"]}),
        *tool("patch", {"path": "missed.py"}, {"success": False, "error": "Could not find a match"}),
        *tool("read_file", {"path": "read.py"}, {"success": True}),
        *tool("patch", None, []),
    ]
    assert work_of(chat, rows) == (["/web/a.py", str(chat.folder / "b.py"), "/c.py", "/d.py"], [])


def test_an_interrupted_turn_keeps_its_work(chat):
    first = chat.turn("Go.", *terminal("make"), STOPPED)
    chat.provider.sync_turn("Stop.", "Stopped.", messages=first + chat.turn("Stop.", answer("Stopped.")))
    assert work_in(chat) == ([], [("make", True)])
    assert [(event["turn"], event["text"]) for event in spooled(chat.root) if "commands" in event] == [("1", "")]


@pytest.mark.parametrize("answered", [True, False])
def test_a_turn_keeps_its_work_through_compactions(chat, answered):
    messages = chat.turn("Go.", *terminal("make one", 2))
    for name in ("two", "three"):
        assert chat.provider.on_pre_compress(messages) == ""
        chat.hermes.sql("UPDATE messages SET active = 0, compacted = 1")
        pruned = [messages[-2], messages[-1] | {"content": "[terminal] ran `make` -> exit 0, 1 lines output"}]
        messages = [SUMMARY, user("Go."), *pruned, *terminal(f"make {name}", call=name)]
        chat.hermes.write(*messages)
    chat.hermes.write(last := answer("Done.") if answered else STOPPED)
    if answered:
        chat.provider.sync_turn("Go.", "Done.", messages=[*messages, last])
    chat.provider.on_session_end([*messages, last])
    chat.provider.shutdown()
    assert work_in(chat) == ([], [("make one", False), ("make two", True), ("make three", True)])


def test_no_work_is_spooled_from_a_turn_that_ended_in_an_ignored_folder(chat, root):
    (root / "ignore").write_text(str(root / "acme"))
    chat.turn("Go.", *terminal("make hidden"), STOPPED)
    chat.folder = root / "acme"
    chat.provider.shutdown()
    assert "interrupted" in json.dumps(spooled(root))
    assert "hidden" not in json.dumps(spooled(root))


def test_a_command_that_ran_in_an_ignored_folder_is_left_out(chat, root, monkeypatch):
    monkeypatch.setenv("RECALLD_HOME", str(root))
    (root / "ignore").write_text(str(root / "acme"))
    hidden = [*terminal("cd ../acme && make one"), *terminal("make two"), *terminal("make", workdir=str(root / "acme"))]
    assert work_of(chat, [*hidden, *terminal("make", workdir=str(chat.folder))]) == ([], [("make", True)])


def test_history_gives_the_sessions_branch(chat):
    chat.turn("Go.", answer("Done."))
    assert stored_turns(chat)[0].branch is None
    chat.hermes.sql("ALTER TABLE sessions ADD git_branch DEFAULT 'refunds'")
    assert stored_turns(chat)[0].branch == "refunds"
