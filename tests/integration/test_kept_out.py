"""RECALLD_ENABLED=false keeps one session out."""

import json
import os
import subprocess
import uuid
from datetime import UTC, datetime, timedelta

import pytest

from recalld.client import kept_out
from tests.support.daemon import PROGRAMS
from tests.support.unmanaged import hook, running_in, succeeds

OFF = {"RECALLD_ENABLED": "false"}
FACT, SECRET = "The staging server is called atlas.", "What is the staging server called? The merger is wombat."


@pytest.mark.parametrize(
    ("value", "is_out"),
    [
        ("false", True),
        ("0", True),
        (" OFF", True),
        ("flase", True),
        ("", False),
        ("True", False),
        ("1", False),
        ("${RECALLD_ENABLED:-}", False),
    ],
)
def test_only_a_plain_yes_leaves_memory_on(monkeypatch, value, is_out):
    monkeypatch.setenv("RECALLD_ENABLED", value)
    assert kept_out.is_asked() == is_out


def test_nothing_is_given_or_kept_even_when_the_session_is_resumed_without_it(daemon):
    daemon.tell(FACT, cwd=str(daemon.root))
    daemon.call("notes", action="write", key="money", content="Amounts are integer cents.", cwd=str(daemon.root))
    for env in (OFF, {}):
        assert not hook(daemon, "out", env=env, prompt=SECRET)
        assert not hook(daemon, "out", "SubagentStart", env=env, agent_id=str(uuid.uuid4()), agent_type="Explore")
        hook(daemon, "out", "Stop", env=env, last_assistant_message="So it is wombat.")
    assert FACT in hook(daemon, "other", prompt="What is the staging server called?")
    daemon.flush()
    assert not daemon.files_holding("wombat") and daemon.status()["skipped"] == {"sessions_kept_out": 3}


def test_it_neither_spools_nor_starts_the_daemon(make_daemon):
    succeeds(user := make_daemon(), "install", "on-demand")
    hook(user, "out", env=OFF, prompt=SECRET)
    assert not user.files_holding("wombat") and not running_in(user.home)


def test_the_mcp_server_has_no_tools_and_no_instructions(daemon):
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "0"}}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([PROGRAMS / "recalld", "mcp"], env=daemon.env | OFF, cwd=daemon.root, **pipes) as server:

        def ask(method, **params):
            print(
                json.dumps({"jsonrpc": "2.0", "id": method, "method": method, "params": params}),
                file=server.stdin,
                flush=True,
            )
            return json.loads(server.stdout.readline())["result"]

        assert not ask("initialize", **hello).get("instructions")
        print(json.dumps({"jsonrpc": "2.0", "method": "notifications/initialized"}), file=server.stdin, flush=True)
        assert ask("tools/list")["tools"] == []
        assert ask("tools/call", name="memory_retain", arguments={"content": SECRET})["isError"]
    assert not daemon.files_holding("wombat")


def test_a_backfill_passes_over_it_and_over_its_copies_in_a_fork(daemon):
    """The session is itself a fork of one that is kept, and its own fork is read before it."""
    now, (first, out, fork) = datetime.now(UTC), (str(uuid.uuid4()) for _ in range(3))
    said = [(FACT, now - timedelta(days=1)), (SECRET, now), ("Releases leave on Tuesdays.", now)]
    ids = [str(uuid.uuid4()) for _ in range(6)]
    (folder := daemon.root / "user/.claude/projects/p").mkdir(parents=True)
    for age, (session, turns) in enumerate([(first, 1), (fork, 3), (out, 2)]):
        with (file := folder / f"{session}.jsonl").open("w") as stream:
            for number in range(2 * turns):
                (text, time), role = said[number // 2], ("user", "assistant")[number % 2]
                message = {"role": role, "content": [{"type": "text", "text": f"{text} ({role})"}]}
                line = {"type": role, "uuid": ids[number], "parentUuid": ids[number - 1] if number else None}
                where = {"sessionId": session, "cwd": str(daemon.root), "timestamp": time.isoformat()}
                ending = {"stop_reason": "end_turn"} if number % 2 else {}
                print(json.dumps(line | where | {"message": message | ending}), file=stream)
        os.utime(file, (age, age))
    hook(daemon, out, env=OFF, prompt=SECRET)
    assert daemon.cli_json("backfill")["messages"]["new"] == 4
    assert daemon.texts("staging", cwd=str(daemon.root)) and daemon.texts("releases", cwd=str(daemon.root))
    assert all(folder in file.parents for file in daemon.files_holding("wombat"))
