"""The plugin under Node, with events that were captured from dsh. tests/peers/dsh runs it in dsh itself."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

from recalld.client import kept_out, layout, limits, spool
from tests.support.daemon import eventually
from tests.support.shared import shared_daemon
from tests.support.spool import age_the_spool

TESTS = Path(__file__).parents[1]
HEADER = {"id": "s", "cwd": "/home/user/atlas"}
CHILD, FORK = "46c05eef-ad5c-4ce8-88b9-af9279b87482", "99de900d-a3a9-463a-ad7b-888999e70322"
DONE = "The tool has answered: done."
TURNS = {
    "normal-and-tools": {
        ("session-basic", 1): ["user 8: 我的服务器叫 atlas。", "assistant 15: Noted.", "completed"],
        ("session-basic", 2): ["user 22: Which port does the app use?", f"assistant 29: {DONE}", "completed"],
        ("session-basic", 3): ["user 36: Use memory tools to look it up.", f"assistant 45: {DONE}", "completed"],
    },
    "aborted-maxtokens-error": {
        ("session-endings", 1): ["user 8: Write a long essay.", "interrupted"],
        ("session-endings", 2): ["user 22: Hit the limit.", "assistant 24: This answer is cut", "max-tokens"],
        ("session-endings", 3): ["user 31: Provoke a failure.", "error"],
    },
    "resumed": {
        ("session-resumed", 1): ["user 8: My server is called atlas.", "assistant 15: Noted.", "completed"],
        ("session-resumed", 2): [
            "user 23: What is my server called?",
            "assistant 26: Your server is called atlas.",
            "completed",
        ],
    },
    "subagent-and-fork": {
        ("session-parent", 1): ["user 8: Delegate the search.", f"assistant 21: {DONE}", "completed"],
        ("session-parent", 2): ["assistant 29: Noted.", "completed"],
        ("session-parent", 3): ["user 36: Fork off a helper.", f"assistant 44: {DONE}", "completed"],
        ("session-parent", 4): ["assistant 52: Noted.", "completed"],
        (CHILD, 1): ["assistant 15: There is one: app.toml.", "completed"],
        (FORK, 3): ["assistant 44: There is one: app.toml.", "completed"],
    },
}


@pytest.fixture(scope="module")
def shared():
    with shared_daemon(kb__enabled=False) as daemon:
        yield daemon


def host(home, steps=(), *, dispose=True, zone="UTC", enabled="", **config):
    script = json.dumps({"config": {"home": str(home)} | config, "steps": steps, "dispose": dispose})
    command, env = ["node", TESTS / "support" / "dsh_host.mjs"], {"PATH": os.environ["PATH"], "TZ": zone}
    env[kept_out.VARIABLE] = enabled
    done = subprocess.run(command, input=script, env=env, capture_output=True, text=True, timeout=100)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout) | {"stderr": done.stderr}


def capture(name):
    return [json.loads(line) for line in (TESTS / "data" / "dsh-events" / f"{name}.jsonl").read_bytes().splitlines()]


def spooled(home):
    return [event for file in spool.waiting(str(home)) for event in json.loads(Path(file).read_bytes())["events"]]


def typed(text, kind="user"):
    return {"role": "user", "content": [{"type": "text", "text": text}], "source": {"kind": kind}}


def event(seq, kind, data, header=HEADER, **fields):
    return {"session": header, "event": {"type": kind, "seq": seq, "time": 1798219178334, "data": data} | fields}


def prompt(text, header=HEADER, kind="user", **fields):
    return {"session": header, "messages": [typed(text, kind)]} | fields


def added(report):
    """For each step, the form of each message that the plugin added."""
    return [[each["source"]["form"] for each in decision["messages"][1:]] for decision in report["decisions"]]


@pytest.mark.parametrize("name", TURNS)
def test_captures_replay_to_the_right_turns(root, name):
    host(root, capture(name))
    turns = {}
    for each in spooled(root):
        assert (each["harness"], each["cwd"]) == ("dsh", "/home/user/atlas")
        assert each.get("parent") == ("session-parent" if each["session"] in (CHILD, FORK) else None)
        if each["type"] == "turn/start":
            turns[each["session"], each["turn"]] = []
        elif each["type"] != "session/end":
            turns[each["session"], each["turn"]].append(each.get("reason") or "{role} {id}: {text}".format(**each))
    assert turns == TURNS[name]


def test_replayed_captures_are_stored_once_without_the_partial_answer(shared):
    before = shared.stored()
    for _ in range(2):
        host(shared.home, [step for name in TURNS for step in capture(name)])
        shared.flush()
        assert shared.stored() == before + 22
    assert shared.texts("essay once upon", project="atlas") == ["Write a long essay."]
    assert shared.texts("Provoke", project="atlas") == ["Provoke a failure."]
    assert shared.status()["healthy"]


def test_a_finding_beside_a_tool_call_is_kept_and_a_rewrite_is_not(root):
    finding = "原因是连接池太小。" * 12
    content = [{"type": "text", "text": finding}, {"type": "tool-call", "name": "edit"}]
    steps = [
        event(1, "assistant/message", {"turn": 1, "message": {"content": content}}),
        event(2, "user/message", typed("Said before."), surfaceOp={"op": "replace"}),
    ]
    host(root, steps)
    assert [each["text"] for each in spooled(root) if "text" in each] == [finding]


def test_a_session_that_a_person_forked_is_no_subagent(root):
    host(root, [event(40, "user/message", typed("Try again."), HEADER | {"parentSession": "p", "isSeeded": True})])
    assert spooled(root)[0]["text"] == "Try again."
    assert "parent" not in spooled(root)[0]


@pytest.mark.parametrize(
    ("zone", "written"),
    [("Asia/Shanghai", "2026-12-26T01:19:38.334+08:00"), ("America/St_Johns", "2026-12-25T13:49:38.334-03:30")],
)
def test_times_keep_the_local_offset(root, zone, written):
    host(root, [event(1, "turn/start", {"turn": 1})], zone=zone)
    assert spooled(root)[0]["time"] == written


@pytest.mark.parametrize("dispose", [True, False])
def test_exit_leaves_a_private_redacted_spool(root, dispose):
    host(root / "new", [event(1, "user/message", typed("DB_PASSWORD=hunter2024 it is"))], dispose=dispose)
    assert [each.get("text", each["type"]) for each in spooled(root / "new")][:2] == [
        "DB_PASSWORD=[redacted] it is",
        "session/end",
    ]
    assert (root / "new").stat().st_mode & 0o777 == 0o700


def test_events_queue_behind_a_spool_even_one_from_the_future(root):
    (root / "spool").mkdir()
    (root / "spool" / f"{9 * 10**18:020d}-0.json").write_text('{"version": 1, "events": [{"id": "first"}]}')
    host(root, [event(1, "turn/start", {"turn": 1})])
    assert [each["id"] for each in spooled(root)] == ["first", "1", "end-1"]


def test_a_burst_past_the_limits_of_a_request_arrives_whole(shared):
    texts = [f"note {n}" for n in range(limits.REQUEST_EVENTS + 1)] + ["start " + "." * limits.EVENT_BYTES + " finish"]
    before, header = shared.stored(), {"id": "burst", "cwd": "/home/user/burst"}
    host(shared.home, [event(n, "user/message", typed(text), header) for n, text in enumerate(texts)])
    shared.flush()
    assert shared.stored() == before + len(texts)


def test_a_spool_that_cannot_be_written_is_reported(root):
    (root / "spool").touch()
    assert "were not saved" in host(root, [event(1, "turn/start", {"turn": 1})])["stderr"]


def test_it_recalls_once_a_turn_and_again_after_compaction(shared):
    shared.tell("My staging server is called atlas.", project="atlas")
    question = "What is my staging server called?"
    steps = [
        prompt(question, step=2),
        prompt(question, kind="subagent-settled"),
        prompt(question),
        prompt(question),
        event(9, "compaction/summary", {}),
        prompt(question),
        prompt(question),
    ]
    assert added(host(shared.home, steps)) == [[], [], ["snapshot"], [], ["snapshot"], []]


def test_a_compaction_in_mid_turn_gets_its_block_at_the_next_step(shared):
    header = {"id": "compacted", "cwd": "/home/user/compacted"}
    shared.call("rules", action="add", text="Always use pnpm in this repo.", cwd=header["cwd"])
    in_tool_loop = {"session": header, "messages": [], "step": 2}
    empty_turn = in_tool_loop | {"step": 1}
    steps = [prompt("Go.", header), in_tool_loop, event(9, "compaction/summary", {}, header), empty_turn]
    decisions = host(shared.home, [*steps, in_tool_loop, in_tool_loop])["decisions"]
    assert ["pnpm" in json.dumps(decision) for decision in decisions] == [True, False, False, True, False]


def test_a_fault_in_the_plugin_leaves_the_turn_as_it_was(root):
    messages = [typed("Hello.") | {"content": None}]
    report = host(root, [{"session": HEADER, "messages": messages}])
    assert report["decisions"] == [{"kind": "enter", "messages": messages}]
    assert "no memory" in report["stderr"]


def test_an_hour_of_downtime_is_told_once_a_session(root):
    steps = [prompt("One."), prompt("Two."), prompt("Three.", HEADER | {"id": "t"})]
    steps.append(prompt("A task.", HEADER | {"id": "u", "origin": "subagent", "parentSession": "s"}))
    host(root, [event(1, "turn/start", {"turn": 1})])
    assert added(host(root, steps)) == [[], [], [], []]
    age_the_spool(root, 3700)
    report = host(root, steps)
    assert added(report) == [["notice"], [], ["notice"], []]
    assert report["stderr"].count("down for over an hour") == 2


def test_a_refused_event_costs_no_other_and_the_daemons_notice_of_it_is_passed_on(daemon):
    bad = event(1, "user/message", typed("Lost."), {"id": "other", "cwd": "relative"})
    host(daemon.home, [bad, event(1, "user/message", typed("Kept."))])
    daemon.flush()
    assert (daemon.stored(), "refusals" in daemon.findings()) == (1, True)
    daemon.stop()
    daemon.sql("INSERT OR REPLACE INTO counters VALUES ('marks.unhealthy_since', ?)", int(time.time()) - 3700)
    report = host(daemon.start().home, [prompt("One."), prompt("Two.")])
    assert added(report) == [["notice"], []]
    assert "unhealthy for over an hour" in report["stderr"]


def test_the_tools_follow_the_daemons_settings(shared, root):
    offered = [tool["name"] for tool in shared.client.call("tools")["tools"]]
    assert set(offered) < set(host(root)["tools"])
    assert eventually(lambda: host(shared.home)["tools"] == offered)  # A loaded daemon may miss the short wait.


def test_the_section_has_an_order_and_a_switch(root):
    assert [section["order"] for section in host(root)["sections"]] == [950]
    assert [section["order"] for section in host(root, order=10)["sections"]] == [10]
    report = host(root, instructions=False)
    assert report["sections"] == []
    assert "memory_recall" in report["tools"]


def test_a_faulty_option_is_named_and_costs_nothing(root):
    report = host(root, tools="no", tool=False)
    assert "`tools` must be a boolean" in report["stderr"]
    assert "no option `tool`" in report["stderr"]
    assert "memory_recall" in report["tools"]


@pytest.mark.parametrize(("file", "content"), [("paused", ""), ("ignore", "\ufeff# Private\r\n/home/user/\r\n")])
def test_no_text_is_spooled_during_a_pause_or_from_an_ignored_folder(root, file, content):
    (root / file).write_text(content)
    host(root, [event(1, "user/message", typed("Between us."))])
    assert [each.get("text", each["type"]) for each in spooled(root)] == ["", "session/end"]


def records(home):
    return {file.name: file.read_bytes() for file in (home / layout.KEPT_OUT).glob("*")}


def test_the_plugin_keeps_out_and_records_as_the_python_client_does(root, monkeypatch):
    values = ["", " ", "1", "TRUE", " t ", "yes", "Y", "on", "false", "0", "Off", "flase"]
    sessions = ["s", "../会话 /", "长" * 40, "half \ud83d"]
    cases = [(value, f"{session}{number}") for number, value in enumerate(values) for session in sessions]
    script = """
        const [module, home, cases] = process.argv.slice(1);
        const keptOut = new (await import(module)).KeptOut(home, "dsh");
        const applies = ([value, session]) => ((process.env.RECALLD_ENABLED = value), keptOut.applies(session));
        console.log(JSON.stringify(JSON.parse(cases).map(applies)));
    """
    module = TESTS.parent / "daemon/recalld/harnesses/js/kept_out.mjs"
    answers = subprocess.check_output(
        ["node", "--input-type=module", "-e", script, module, root / "js", json.dumps(cases)]
    )
    for (value, session), answer in zip(cases, json.loads(answers), strict=True):
        monkeypatch.setenv(kept_out.VARIABLE, value)
        assert answer == kept_out.applies(str(root / "python"), "dsh", session), value
    assert records(root / "js") == records(root / "python") != {}
    assert (root / "js").stat().st_mode & 0o777 == 0o700


def test_a_kept_out_process_leaves_only_the_records_of_its_sessions(root):
    report = host(root, capture("subagent-and-fork"), enabled="false")
    assert (report["tools"], report["sections"]) == ([], [])
    assert [file.name for file in root.iterdir()] == [layout.KEPT_OUT]
    assert all(kept_out.holds(str(root), "dsh", session) for session in ("session-parent", CHILD, FORK))


def test_a_resumed_session_stays_out_with_its_subagents_and_forks(root):
    host(root, [event(1, "turn/start", {"turn": 1})], enabled="false")
    child = HEADER | {"id": "child", "origin": "subagent", "parentSession": "s"}
    others = [child, child | {"id": "grandchild", "parentSession": "child"}, HEADER | {"id": "f", "parentSession": "s"}]
    headers = [HEADER, *others, HEADER | {"id": "unrelated"}]
    host(root, [event(2, "user/message", typed("Hello."), header) for header in headers])
    assert {each["session"] for each in spooled(root)} == {"unrelated"}
    assert [kept_out.holds(str(root), "dsh", header["id"]) for header in headers] == [True] * 4 + [False]


def test_a_record_that_cannot_be_written_is_reported_once_and_nothing_is_kept(root):
    (root / layout.KEPT_OUT).touch()
    assert host(root, capture("resumed"), enabled="false")["stderr"].count("cannot be written") == 1
    assert not spooled(root)


@pytest.mark.parametrize("steps", [[], [prompt("One."), prompt("Two.")]])
def test_a_daemon_that_is_down_is_woken_once_by_a_process_apart(root, steps):
    note = "import os, sys; print(os.getsid(0) == os.getpid(), 'TZ' in os.environ, file=open(sys.argv[1], 'a'))"
    (woken := root / "woken; by $0").touch()
    (root / layout.ON_DEMAND).write_text(json.dumps({"wake": [sys.executable, "-c", note, str(woken)]}))
    host(root, enabled="false")
    host(root, steps, tools=False)
    assert eventually(woken.read_text) == "True False\n"


@pytest.mark.parametrize("plan", ["{", '{"wake": 1}', '{"wake": ["/no/such/program"]}'])
def test_a_wake_that_fails_costs_nothing(root, plan):
    (root / layout.ON_DEMAND).write_text(plan)
    report = host(root, [prompt("One.")])
    assert (added(report), report["stderr"]) == ([[]], "")
