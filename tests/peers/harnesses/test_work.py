"""Files and commands on their way from one session of the real Claude Code or Codex to the next."""

import json
from functools import partial

import pytest

from tests.peers.dsh.test_dsh_work import ANSWER, CHECK, FAILING, REQUEST, WORKING, work_in
from tests.peers.harnesses import model as mock
from tests.peers.harnesses.model import OwnTool
from tests.peers.harnesses.programs import ClaudeCode, Codex
from tests.support.daemon import eventually
from tests.support.history import assert_backfill_matches_live
from tests.support.patience import patient

NOTE = "Amounts are integer cents."
TASK = "Check the syntax."
SUBAGENTS = "sh -nu check.sh"
IN_WEB = "sh -n ../check.sh"
RUNS = [(FAILING, False), (WORKING, True), (f"cd web && {IN_WEB}", True)]


@pytest.fixture
def daemon(make_daemon):
    return patient(make_daemon())


def shop_of(harness):
    ((shop := harness.folder("shop")) / "web").mkdir()
    (shop / "check.sh").write_text(CHECK)
    harness.daemon.call("notes", action="write", key="money", content=NOTE, cwd=str(shop))
    return shop


def fill_the_context_at(call, monkeypatch):
    """The harness then compacts in mid-turn."""

    def filling(protocol):
        def events(reply, uid):
            text = json.dumps(protocol(reply, uid))
            return json.loads(text.replace('_tokens": 1', '_tokens": 99990') if reply == call else text)

        return events

    for path, protocol in list(mock.PROTOCOLS.items()):
        monkeypatch.setitem(mock.PROTOCOLS, path, filling(protocol))


def blocks_in(request):
    return [part.partition("</recalld-memory>")[0] for part in json.dumps(request).split("<recalld-memory>")[1:]]


def is_kept(daemon, text):
    daemon.flush()
    return daemon.sql("SELECT 1 FROM memories WHERE text = ?", text)


def assert_carries_on(request):
    block = blocks_in(request)[-1]
    assert all(part in block for part in (REQUEST, "refund.py", WORKING)) and FAILING not in block, block


def assert_both_keep(daemon, backfilled, files):
    assert_backfill_matches_live(daemon, backfilled)
    for text, paths, runs in ((REQUEST, files, RUNS), ("It parses.", [], [(SUBAGENTS, True)])):
        ((session,),) = daemon.sql("SELECT session FROM memories WHERE text = ?", text)
        work = (paths, [{"command": command, "ok": ok} for command, ok in runs])
        assert work_in(daemon, session) == work_in(backfilled, session)
        assert work in work_in(daemon, session)


def test_claude_code(daemon, model, make_daemon, monkeypatch):
    def bash(command):
        return OwnTool("Bash", {"command": command})

    shop = shop_of(claude := ClaudeCode(daemon, model))
    fill_the_context_at(bash(WORKING), monkeypatch)
    with claude.conversation("--allowedTools", "Bash,Edit,Write,Agent") as (send, until):

        def ask(prompt, *script):
            model.heard()
            model.script = list(script)
            send("user", message={"role": "user", "content": prompt})
            until("result")
            return model.requests

        delegate = {"description": "Check", "prompt": TASK, "run_in_background": False}
        _, first, *_ = ask("Have it checked.", OwnTool("Agent", delegate), bash(SUBAGENTS), "It parses.", "Checked.")
        assert TASK in json.dumps(first["messages"][0]) and json.dumps(first).count(NOTE) == 1
        *_, compacted = ask(
            REQUEST,
            OwnTool("Write", {"file_path": str(shop / "refund.py"), "content": "rate = 2\n"}),
            OwnTool("Edit", {"file_path": str(shop / "check.sh"), "old_string": "not there", "new_string": "x"}),
            *(bash(FAILING), bash(WORKING), "A summary.", "A summary.", bash("cd web"), bash(IN_WEB), ANSWER),
        )
        assert_carries_on(compacted)
        ask("/clear")
        (cleared,) = ask("Continue where we left off.")
        assert_carries_on(cleared)
        assert ANSWER in blocks_in(cleared)[-1]
        ask("/clear")
        (opened,) = ask("Write a haiku about autumn.")
        assert REQUEST[:30] in blocks_in(opened)[-1]
    assert_both_keep(daemon, make_daemon().start(), ["refund.py"])


def test_codex(daemon, model, make_daemon, monkeypatch):
    """With a model that calls its tools from scripts, as those that Codex offers first do."""

    def script(tool, argument):
        return OwnTool("exec", f"text(await tools.{tool}({json.dumps(argument)}))")

    def run(command, **options):
        return script("exec_command", {"cmd": command} | options)

    def patch(body):
        return script("apply_patch", f"*** Begin Patch\n{body}\n*** End Patch")

    shop = shop_of(codex := Codex(daemon, model).trust())
    (shop / "old.py").write_text("rate = 1\n")
    fill_the_context_at(run(WORKING), monkeypatch)
    with codex.app_server() as request:

        def start(**options):
            options |= {"cwd": str(shop), "model": "gpt-6-sol", "approvalPolicy": "never"}
            return request("thread/start", sandbox="danger-full-access", **options)["thread"]["id"]

        def ask(thread, prompt, *script):
            model.heard()
            model.script = list(script)
            request("turn/start", "turn/completed", threadId=thread, input=[{"type": "text", "text": prompt}])
            return model.requests

        for fork, work in (("none", [run(SUBAGENTS), "It parses."]), ("all", ["Nothing to add."])):
            spawn = OwnTool("spawn_agent", {"message": TASK, "task_name": "check", "fork_turns": fork}, "collaboration")
            subagent = Subagent(model, work, monkeypatch)
            ask(start(), "Have it checked.", spawn, "Asked.")
            eventually(partial(is_kept, daemon, subagent.answer))
            assert json.dumps(subagent.requests[0]).count(NOTE) == 1
        *_, compacted = ask(
            start(),
            REQUEST,
            patch("*** Update File: old.py\n*** Move to: refund.py\n@@\n-rate = 1\n+rate = 2"),
            patch("*** Update File: check.sh\n@@\n-not there\n+x"),
            *(run(FAILING), run(WORKING), "A summary.", run(IN_WEB, workdir="web"), ANSWER),
        )
        assert_carries_on(compacted)
        (cleared,) = ask(start(sessionStartSource="clear"), "Continue where we left off.")
        assert_carries_on(cleared)
        assert ANSWER in blocks_in(cleared)[-1]
        (opened,) = ask(start(sessionStartSource="clear"), "Write a haiku about autumn.")
        assert REQUEST[:30] in blocks_in(opened)[-1]
    assert_both_keep(daemon, make_daemon().start(), ["old.py", "refund.py"])


class Subagent:
    """A Codex subagent runs beside its parent, so its requests have a script of their own."""

    def __init__(self, model, script, monkeypatch):
        self.requests, self.answer = [], script[-1]

        def reply_to(request):
            if not any(item.get("recipient") == "/root/check" for item in request["input"]):
                return mock.Model.reply_to(model, request)
            self.requests.append(request)
            return script.pop(0)

        monkeypatch.setattr(model, "reply_to", reply_to)
