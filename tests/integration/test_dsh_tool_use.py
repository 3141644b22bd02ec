"""The plugin and the history reader are given the same events of dsh's, and must find the same files and commands."""

import json

import pytest

from recalld.client import limits, masked_work
from tests.integration.test_dsh_plugin import HEADER, event, host, spooled
from tests.integration.test_dsh_words import CHILD, from_history, message, one_turn
from tests.support.history import blocks

CWD = HEADER["cwd"]
ANSWER = "assistant/message", {"turn": 1, "message": {"content": blocks("Done.")}}
SPILLED = "\n\n(Omitted 78541 bytes. Full formatted result stored at: /tmp/bash.txt. Use read with offset/limit.)"
MOVED = "[still running after 100ms; moved to background job bash-1]\nThe command keeps running in the background."
RESET = "\nThe persistent bash shell was reset; the next bash call starts from the workspace."
DENIED = "[sandbox: file access denied under workspace-write mode]"


def tool(name, arguments, result="", *, error=False, **meta):
    returned = {"toolCallId": "c", "content": blocks(result), "isError": error}
    return [
        ("tool/call", {"turn": 1, "callId": "c", "name": name, "arguments": json.dumps(arguments)}),
        ("tool/result", {"turn": 1, "message": returned} | ({"meta": meta} if meta else {})),
    ]


def bash(command, result="(no output)", *, cwd=CWD, error=False, **arguments):
    return tool("bash", {"description": "Run it", "command": command} | arguments, result, error=error, cwd=cwd)


def persistent(command, result):
    return tool("bash", {"command": command}, result)


def settled(detail):
    return "job/settled", {"toolCall": {"callId": "c"}, "detail": detail}


def write(path):
    return tool("write", {"file_path": path, "content": "The contents."}, "Created file", path=path)


def work_in(root, steps):
    """The files and the commands that both agree on."""
    host(root, steps)
    events = spooled(root)
    live = {name: [one for each in events for one in each.get(name, ())] for name in ("files", "commands")}
    (turn,), damage = from_history(root, steps)
    assert not damage.lines and not damage.unknown
    assert masked_work(turn.tool_use.fields()) == {name: found for name, found in live.items() if found}
    return live["files"], [(one["command"], one["ok"]) for one in live["commands"]]


def work_of(root, events):
    return work_in(root, one_turn([message("Go."), *events, ANSWER]))


RESULTS = {
    "success": (bash("make", "built\n"), True),
    "an exit code": (bash("make", "[stderr]\nno rule\n[exit code: 2]"), False),
    "an exit code before a notice": (bash("make", "line\n" * 5000 + "[exit code: 2]" + SPILLED), False),
    "an exit code that is only printed": (bash("make", "[exit code: 2]\nretried\n"), True),
    "a timeout": (bash("make", "(no output)\n[timed out after 100ms]\n[killed by signal: SIGTERM]"), False),
    "stopped": (bash("make", "(no output)\n[stopped: by the user]\n[killed by signal: SIGTERM]"), None),
    "denied by the sandbox": (bash("make", f"Read-only file system\n{DENIED}\n[exit code: 1]"), None),
    "refused": (bash("make", "Error: the user rejected it", error=True), None),
    "no result": (bash("make")[:1], None),
    "in the background": (bash("make", "started background job bash-1", run_in_background=True), None),
    "moved to the background": (bash("make", MOVED), None),
    "a job that ended": ([*bash("make", MOVED), settled("exit code: 0")], True),
    "a job that was killed": ([*bash("make", MOVED), settled("signal: SIGTERM")], None),
    "a job that ended at once": (
        [(pair := bash("make", "started", run_in_background=True))[0], settled("exit code: 1"), pair[1]],
        False,
    ),
    "a job in the foreground": ([(pair := bash("make"))[0], settled("exit code: 0"), pair[1]], True),
    "a persistent shell": (persistent("make", "[Command finished with exit code 0]"), True),
    "a persistent shell's failure": (persistent("make", "no\n[Command finished with exit code 1]"), False),
    "a persistent shell's exit": (persistent("make", f"exit\n[shell exited: code 4]{RESET}"), False),
    "a persistent shell's timeout": (persistent("make", f"so far\n[Command timed out or OOM]{RESET}"), False),
    "a persistent shell that waits for input": (persistent("make", "Continue? "), None),
}


@pytest.mark.parametrize(("events", "ok"), RESULTS.values(), ids=RESULTS)
def test_a_command_counts_once_its_result_is_known(root, events, ok):
    assert work_of(root, events) == ([], [] if ok is None else [("make", ok)])


def test_a_command_in_another_folder_can_be_run_from_the_sessions(root):
    events = [
        *bash("make", cwd=f"{CWD}/web", workdir="web"),
        *bash("make", cwd=f"{CWD}/Bo's 文档"),
        *bash("make", cwd=f"{CWD}-old"),
        *tool("bash", {"description": "Run it", "command": "make", "workdir": "./api/"}),
        *bash("make", cwd=f"{CWD}/.", workdir="."),
    ]
    assert [command for command, _ in work_of(root, events)[1]] == [
        "cd web && make",
        """cd 'Bo'"'"'s 文档' && make""",
        f"cd {CWD}-old && make",
        "cd api && make",
        "make",
    ]


def test_an_edit_counts_if_it_took_effect(root):
    events = [
        *tool("write", {"file_path": "a.py"}, path=f"{CWD}/web/a.py"),
        *tool("edit", {"file_path": "b.py"}),
        *tool("edit", {"file_path": "b.py"}),
        *tool("edit", {"file_path": "missed.py"}, "Error: old_string was not found", error=True),
        *tool("read", {"file_path": "read.py"}, path=f"{CWD}/read.py"),
        *tool("str_replace_editor", {"command": "view", "path": f"{CWD}/viewed.py"}),
        *tool("str_replace_editor", {"command": "insert", "path": f"{CWD}/c.py"}),
    ]
    assert work_of(root, events) == ([f"{CWD}/web/a.py", f"{CWD}/b.py", f"{CWD}/c.py"], [])


def test_tools_that_a_program_called_count(root):
    calls = [
        ("write", {"file_path": "a.py"}, ""),
        ("bash", {"description": "Run", "command": "make"}, "[exit code: 5]"),
    ]
    events = [
        ("tool/ptc-dispatch", {"subCallId": name, "name": name, "arguments": given, "content": blocks(result)})
        for name, given, result in calls
    ]
    assert work_of(root, events) == ([f"{CWD}/a.py"], [("make", False)])


def test_odd_arguments_cost_no_other_call(root):
    odd = [one for name in ("bash", "write") for given in (None, [1], {"command": 3}) for one in tool(name, given)]
    assert work_of(root, [*odd, *bash("make")]) == ([], [("make", True)])


def test_no_secret_output_or_contents_leave_the_plugin(root):
    events = [
        *write("/a.py"),
        *bash("DB_PASSWORD=hunter2024 make", "The output."),
        *bash("cat >b <<E\nThe contents.\nE"),
    ]
    assert work_of(root, events) == (["/a.py"], [("DB_PASSWORD=[redacted] make", True)])
    assert "The " not in json.dumps(spooled(root))


def test_a_long_turn_gives_its_last_files_and_commands(root):
    numbers = range(max(limits.SENT_FILES, limits.SENT_COMMANDS) + 5)
    files, commands = work_of(root, [one for n in numbers for one in (*write(f"/{n}"), *bash(f"make {n}"))])
    assert files == [f"/{n}" for n in numbers[-limits.SENT_FILES :]]
    assert commands == [(f"make {n}", True) for n in numbers[-limits.SENT_COMMANDS :]]


def carriers(root):
    return [(each["turn"], each["id"], each["text"], each["files"]) for each in spooled(root) if "files" in each]


def test_work_goes_before_a_compaction_with_the_answer_or_before_the_end(root):
    events = [message("Go."), *write("/a"), ("compaction/start", {}), *write("/b"), ANSWER, *write("/c")]
    work_in(root, one_turn(events, {"kind": "error"}))
    assert carriers(root) == [(1, "work-4", "", ["/a"]), (1, "7", "Done.", ["/b"]), (1, "work-10", "", ["/c"])]
    assert [each["id"] for each in spooled(root)[-3:-1]] == ["work-10", "10"]


@pytest.mark.parametrize("dispose", [True, False])
def test_the_work_of_a_turn_that_never_ends_goes_at_exit(root, dispose):
    host(root, one_turn([message("Go."), *write("/a")])[:-1], dispose=dispose)
    assert carriers(root)[0] == (1, "work-end-1", "", ["/a"])


def test_a_subagents_answer_carries_its_own_work(root):
    parent = one_turn([message("Go."), *write("/parent"), ANSWER])
    child = one_turn([message("A task."), *write("/child"), ANSWER], header=CHILD | {"id": "child"})
    host(root, [*parent[:4], *child, *parent[4:]])
    found = {each["session"]: each["files"] for each in spooled(root) if "files" in each}
    assert found == {"s": ["/parent"], "child": ["/child"]}


def test_a_result_that_compaction_rewrote_is_not_read_again(root):
    call, result = bash("make")
    steps = one_turn([message("Go."), call, ANSWER])
    steps.insert(3, event(9, *result, surfaceOp={"op": "replace"}))
    assert work_in(root, steps) == ([], [])


@pytest.mark.parametrize(("file", "content"), [("paused", ""), ("ignore", "/home/user")])
def test_no_work_is_spooled_during_a_pause_or_from_an_ignored_folder(root, file, content):
    (root / file).write_text(content)
    host(root, one_turn([message("Go."), *write("/hidden.py"), ANSWER, *bash("make hidden")]))
    assert [each["text"] for each in spooled(root) if each["type"] == "message"] == ["", "", ""]
    assert "hidden" not in json.dumps(spooled(root))


def test_a_file_in_an_ignored_folder_is_not_spooled(root):
    (root / "ignore").write_text(f"{CWD}/private")
    host(root, one_turn([message("Go."), *write(f"{CWD}/private/a.py"), *write(f"{CWD}/b.py"), ANSWER]))
    assert carriers(root) == [(1, "6", "Done.", [f"{CWD}/b.py"])]


def test_a_command_that_ran_in_an_ignored_folder_is_left_out(root, monkeypatch):
    monkeypatch.setenv("RECALLD_HOME", str(root))
    (root / "ignore").write_text(f"{CWD}/private")
    assert work_of(root, [*bash("make hidden", cwd=f"{CWD}/private/web"), *bash("make")]) == ([], [("make", True)])
