"""The real OpenCode. It is slow to start, so each test tries several things in one process."""

import json
import subprocess

import pytest

from tests.peers.dsh.test_dsh_work import work_in
from tests.peers.harnesses import model as mock
from tests.peers.harnesses.model import STALL, OwnTool
from tests.peers.harnesses.opencode import Chat, OpenCode
from tests.peers.harnesses.test_real_harnesses import FACT, QUESTION, checked, kept
from tests.peers.harnesses.test_work import NOTE, blocks_in
from tests.support.daemon import eventually
from tests.support.history import assert_backfill_matches_live
from tests.support.patience import patient

RETAIN = ("recalld_memory_retain", {"content": "Releases leave on Tuesdays."})
CHOICE = {"question": "Which database?", "header": "Database", "options": [{"label": "SQLite", "description": "Small"}]}
FILLS_THE_CONTEXT = OwnTool("bash", {"command": "ls web", "description": "List"})
TOO_LONG = json.dumps({"type": "error", "error": {"code": "context_length_exceeded"}})
REFUSED = "The key is not valid."


@pytest.fixture(autouse=True)
def troubled_model(monkeypatch):
    def completions(reply, uid):
        if reply in (TOO_LONG, REFUSED):
            return [{"error": {"message": reply}}]
        *chunks, last = mock.completions(reply, uid)
        tokens = 99_990 if reply == FILLS_THE_CONTEXT else 10
        return [*chunks, last | {"usage": {"prompt_tokens": tokens, "completion_tokens": 1}}]

    monkeypatch.setitem(mock.PROTOCOLS, "/v1/chat/completions", completions)


@pytest.fixture
def daemon(make_daemon):
    return patient(make_daemon())


@pytest.fixture
def opencode(daemon, model):
    return OpenCode(daemon, model)


def bash(command, **more):
    return OwnTool("bash", {"command": command, "description": "Run it"} | more)


def write_note(opencode):
    opencode.daemon.call("notes", action="write", key="money", content=NOTE, cwd=str(opencode.folder("shop")))


def said_by(role, daemon):
    return [text for speaker, text in kept(daemon) if speaker == role]


def leave(request):
    """As quitting does, this waits for the plugin's last calls."""
    request("/global/dispose", {})


def test_a_fact_reaches_the_next_session_and_no_other_project_and_a_tool_works(opencode, daemon, model):
    model.answer = "好的，I will deploy there."
    opencode.ask(f'{FACT}, or "the box"')
    assert kept(daemon) == [("user", f'{FACT}, or "the box"'), ("assistant", model.answer)]
    assert checked(opencode) == ["ok"]
    model.heard()
    with opencode.server() as request:
        model.call = RETAIN
        (chat := Chat(request)).ask(QUESTION)
        (title,) = eventually(lambda: [one for one in model.requests if not one.get("tools")])
        assert QUESTION in json.dumps(title) and not blocks_in(title)
        assert FACT in model.heard()
        daemon.flush()
        assert RETAIN[1]["content"] in daemon.texts("releases", cwd=str(opencode.folder("shop")))
        chat.ask("Thanks.")
        assert FACT in model.heard()  # It is still beside the first prompt.
        Chat(request, "blog").ask(QUESTION)
        heard = model.heard()
        assert QUESTION in heard and FACT not in heard


def test_a_run_completes_while_the_daemon_is_frozen_and_is_retained_later(opencode, daemon, model):
    (daemon.home / "remote").unlink()
    with daemon.frozen(), opencode.running(opencode.command("explain this log"), stderr=subprocess.DEVNULL) as process:
        assert model.answer in process.communicate("error 28: the disk is full", timeout=120)[0]
    assert said_by("assistant", daemon) == [model.answer]
    words = daemon.sql("SELECT text, pasted FROM memories WHERE role = 'user' ORDER BY id")
    assert words == [("explain this log [pasted text]", 0), ("error 28: the disk is full", 1)]


def test_a_run_that_is_kept_out_is_given_nothing_and_keeps_nothing(opencode, daemon, model):
    daemon.tell(FACT, cwd=str(opencode.folder("shop")))
    before = daemon.stored()
    opencode.env["RECALLD_ENABLED"] = "false"
    model.call = RETAIN
    opencode.ask(QUESTION)
    heard = model.heard()
    assert QUESTION in heard and FACT not in heard
    daemon.cli_json("backfill", "opencode")
    daemon.flush()
    assert daemon.stored() == before


def test_only_the_persons_words_are_kept_and_a_backfill_agrees(opencode, daemon, model, make_daemon):
    (shop := opencode.folder("shop")).joinpath("web").mkdir()
    (shop / "plan.txt").write_text("The contents of a file.")
    opencode.write(".config/opencode/commands/ship.md", "Follow every step of the release checklist for $ARGUMENTS.")
    write_note(opencode)
    with opencode.server() as request:
        chat = Chat(request)
        work_with_dialogues(chat, model, shop)
        run_commands(chat, model)
        compact_in_mid_turn(chat, model)
        stop_and_queue(chat, model)
        chat.post("revert", messageID=chat.ask("Rename it to zeus."))
        chat.ask("Keep the name.")
        Chat(request, session=chat.post("fork")["id"]).ask("Try another way.")
        leave(request)
    assert sorted(said_by("user", daemon)) == sorted(
        [
            *("Add refunds.", "SQLite", "Archive it instead.", "Read @plan.txt", "/ship 2.0", "/review the locks"),
            *("Tidy the imports.", "Now sort them.", "Profile the build.", "Clean up.", "Use the cache too."),
            *("Shorten the file.", "Send the report.", "Keep the name.", "Try another way."),
        ]
    )
    answers = {"Which database?", "The locks are sound.", "The review found nothing.", "The imports are tidy."}
    answers |= {"Refunds are in refund.py.", "It is shorter now.", "It is clean, and cached."}
    assert set(said_by("assistant", daemon)) - {"Understood.", "Done."} == answers
    assert_backfill_matches_live(daemon, backfilled := make_daemon().start())
    runs = [{"command": "sh missing.sh", "ok": False}, {"command": "cd web && sh -n /dev/null", "ok": True}]
    assert (["refund.py", "plan.txt"], runs) in work_in(daemon, chat.id)
    assert work_in(backfilled, chat.id) == work_in(daemon, chat.id)


def work_with_dialogues(chat, model, shop):
    model.script = [
        OwnTool("question", {"questions": [CHOICE]}),
        OwnTool("write", {"filePath": "refund.py", "content": "pass"}),
        OwnTool("edit", {"filePath": "plan.txt", "oldString": "a file", "newString": "the plan"}),
        OwnTool("edit", {"filePath": "missing.txt", "oldString": "a", "newString": "b"}),
        bash("sh missing.sh"),
        bash("sh -n /dev/null", workdir="web"),
        bash("rm plan.txt"),
        "Refunds are in refund.py.",
    ]
    chat.send("Add refunds.")
    chat.reply("question", answers=[["SQLite"]])
    chat.reply("permission", reply="reject", message="Archive it instead.")
    chat.await_idle()
    chat.ask("Read @plan.txt", {"type": "file", "mime": "text/plain", "url": (shop / "plan.txt").as_uri()})


def run_commands(chat, model):
    chat.post("shell", agent="build", command="true")
    chat.post("command", command="ship", arguments="2.0")
    model.heard()
    model.script = ["The locks are sound.", "The review found nothing."]
    chat.post("command", command="review", arguments="the locks")
    task = model.requests[0]["messages"][-1]
    assert "Input: the locks" in json.dumps(task) and NOTE in blocks_in(task)[0]


def compact_in_mid_turn(chat, model):
    model.script, model.answer = [FILLS_THE_CONTEXT, "The imports are tidy."], "A summary."
    chat.ask("Tidy the imports.")
    after = model.requests[-1]["messages"]
    assert "A summary." in json.dumps(after) and NOTE in blocks_in(after[1])[0]
    model.answer = "Done."
    chat.ask("Now sort them.")
    assert NOTE in blocks_in(model.requests[-1]["messages"][-1])[0]
    model.script = [TOO_LONG, "It is shorter now."]
    chat.ask("Shorten the file.")
    model.script = [REFUSED]
    chat.ask("Send the report.")


def stop_and_queue(chat, model):
    for prompt, script in (("Write a long essay.", [STALL]), ("Profile the build.", [bash("ls -a"), STALL])):
        model.script = script
        chat.send(prompt)
        eventually(lambda: not model.script)
        chat.post("abort")
        chat.await_idle()
    model.script = [bash("rm -f stale.txt"), "It is clean, and cached."]
    chat.send("Clean up.")
    eventually(lambda: chat.request("/permission"))
    chat.post("message", noReply=True, parts=[{"type": "text", "text": "Use the cache too."}])
    chat.reply("permission", reply="once")
    chat.await_idle()
