import itertools
import json
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from recalld.client import spool
from tests.support.daemon import PROGRAMS, eventually
from tests.support.shared import shared_daemon
from tests.support.spool import age_the_spool

FACT = "my staging server is called atlas"
QUESTION = "what is my staging server called?"
_numbers = itertools.count()


@pytest.fixture(scope="module")
def shared():
    with shared_daemon() as daemon:
        (daemon.home / "remote").touch()  # A loaded machine can miss the usual 2 s.
        yield daemon


@contextmanager
def without(file):
    aside = file.rename(file.with_name("aside"))
    try:
        yield
    finally:
        aside.rename(file)


class Chat:
    """One session, in a project of its own unless it is given one."""

    def __init__(self, daemon, harness="claude-code", cwd=None):
        self.daemon, self.harness = daemon, harness
        self.session = f"chat-{next(_numbers)}"
        self.cwd = cwd or str(daemon.root / self.session)
        self.turn = None
        self.env = daemon.env

    def hook(self, event, **fields):
        key = "turn_id" if self.harness == "codex" else "prompt_id"
        call = {"session_id": self.session, "cwd": self.cwd, "hook_event_name": event, key: self.turn} | fields
        done = run([self.harness], json.dumps(call).encode(), self.env)
        assert (done.returncode, done.stderr) == (0, b"")
        return json.loads(done.stdout or "{}")

    def prompt(self, text, **fields):
        self.turn = f"turn-{next(_numbers)}"
        return self.hook("UserPromptSubmit", prompt=text, **fields)

    def told(self, text, **fields):
        return self.prompt(text, **fields).get("hookSpecificOutput", {}).get("additionalContext", "")

    def answer(self, text, **fields):
        assert self.hook("Stop", last_assistant_message=text, **fields) == {}

    def kept(self):
        self.hook("SessionEnd")
        self.daemon.flush()
        query = "SELECT text FROM memories WHERE session = ? AND state = 'active' ORDER BY id"
        return [text for (text,) in self.daemon.sql(query, self.session)]


def run(arguments, stdin, env):
    return subprocess.run(
        [PROGRAMS / "recalld-hook", *arguments], input=stdin, env=env, capture_output=True, timeout=60
    )


@pytest.mark.parametrize("harness", ["claude-code", "codex"])
def test_a_turn_comes_back_in_the_next_session(shared, harness):
    first = Chat(shared, harness)
    assert first.prompt(FACT) == {}
    first.answer("I will deploy there.")
    assert first.kept() == [FACT, "I will deploy there."]
    output = Chat(shared, harness, first.cwd).prompt(QUESTION)["hookSpecificOutput"]
    assert output["hookEventName"] == "UserPromptSubmit" and FACT in output["additionalContext"]
    assert Chat(shared, harness).prompt(QUESTION) == {}
    assert harness in shared.status()["harnesses"]


def test_a_new_session_knows_what_was_just_said_in_one_that_is_still_open(shared):
    first = Chat(shared)
    first.prompt(FACT)
    first.answer("Noted.")
    second = Chat(shared, cwd=first.cwd)
    eventually(lambda: FACT in second.told(QUESTION), 20)  # Sooner than an idle batch, on a loaded machine too.


def test_with_the_default_settings_a_prompt_gets_what_only_meaning_matches_and_another_gets_nothing(make_daemon):
    """A loaded machine can miss the default deadline, so each prompt is tried in new sessions until one meets it."""
    daemon = make_daemon()
    harmless = ("RECALLD_HOME", "RECALLD_UPKEEP__NIGHTLY_AT")
    daemon.env = {name: value for name, value in daemon.env.items() if name in harmless or "RECALLD" not in name}
    fact, question = "Backups of the database are kept in the Frankfurt data centre.", "数据库备份存放在哪个机房"
    first = Chat(daemon.start())
    first.prompt(fact)
    first.answer("Noted.")

    eventually(lambda: fact in Chat(daemon, cwd=first.cwd).told(question), 120)
    assert fact not in daemon.texts(question, cwd=first.cwd, budget="low")

    def answered_in_time():
        chat = Chat(daemon, cwd=first.cwd)
        assert chat.told("write a haiku about autumn") == ""
        logged = daemon.call("why", session=chat.session)["injections"]
        return [entry["outcome"] for entry in logged if not entry["missing"]]

    assert eventually(answered_in_time, 120) in (["nothing_relevant"], ["nothing_found"])


def test_a_hook_that_runs_twice_stores_once_and_a_steered_turn_keeps_both_prompts(shared):
    chat = Chat(shared, "codex")
    chat.prompt(FACT)
    chat.hook("UserPromptSubmit", prompt=FACT)
    chat.hook("UserPromptSubmit", prompt="and it listens on 8443")
    chat.answer("First answer.")
    chat.answer("First answer.")
    chat.answer("Prolonged answer.", stop_hook_active=True)
    assert chat.kept() == [FACT, "and it listens on 8443", "First answer.", "Prolonged answer."]


def test_turns_without_an_id_are_told_apart_by_order(shared):
    chat = Chat(shared)
    for answer in ("One deploy.", "Another deploy."):
        chat.hook("UserPromptSubmit", prompt="deploy it")
        chat.answer(answer)
    chat.hook("UserPromptSubmit", prompt="wrong window")
    chat.hook("Interrupt")
    assert chat.kept() == ["deploy it", "One deploy.", "deploy it", "Another deploy."]


def test_only_an_interruption_discards_a_prompt(shared):
    chat = Chat(shared)
    for ending in ("Interrupt", "StopFailure", "Stop", "Notification"):
        chat.prompt(f"ended by {ending}")
        chat.hook(ending)
    assert chat.kept() == ["ended by StopFailure", "ended by Stop", "ended by Notification"]


def test_what_the_harness_wrote_is_neither_kept_nor_a_query(shared):
    chat = Chat(shared)
    shared.tell(FACT, cwd=chat.cwd)
    assert chat.told(QUESTION, source="loop_wakeup") == ""
    assert chat.told(f"<task-notification>{QUESTION}</task-notification>") == ""
    assert FACT in Chat(shared, cwd=chat.cwd).told(QUESTION)
    chat.prompt("<system-reminder>Be brief.</system-reminder>\nwe use pnpm")
    assert chat.kept() == ["we use pnpm"]


def test_a_subagent_reports_as_the_agent_and_leaves_the_parents_turn_open(shared):
    chat = Chat(shared)
    chat.prompt("find the parser")
    chat.hook("SubagentStop", agent_id="a1", agent_type="Explore", last_assistant_message="The parser is in lex.c.")
    chat.hook("SubagentStop", agent_id="a2", agent_type="", last_assistant_message="Suggest: fix the parser")
    chat.hook("Interrupt")
    assert chat.kept() == []
    assert [(m["text"], m["type"]) for m in shared.recall("parser", cwd=chat.cwd)] == [
        ("The parser is in lex.c.", "experience")
    ]


def test_a_change_of_folder_by_the_model_keeps_the_project(shared):
    chat = Chat(shared)
    launched_in, chat.cwd = chat.cwd, f"{chat.cwd}/vendor"
    chat.env = shared.env | {"CLAUDE_PROJECT_DIR": launched_in}
    chat.prompt(FACT)
    chat.kept()
    assert shared.texts(QUESTION, cwd=launched_in) == [FACT]


def test_odd_and_huge_text_is_kept(shared):
    chat = Chat(shared)
    chat.prompt("half an emoji \ud83d and a nul \0 in the name")
    chat.answer("the start. " + "x " * 3_000_000 + "the end.")
    kept = chat.kept()
    assert kept[0].startswith("half an emoji") and kept[1].startswith("the start.") and kept[-1].endswith("the end.")


def test_compaction_is_remembered_until_the_daemon_hears_of_it(shared):
    chat = Chat(shared)
    shared.tell(FACT, cwd=chat.cwd)
    assert FACT in chat.told(QUESTION)
    chat.hook("SessionStart", source="resume")
    assert FACT not in chat.told(QUESTION)
    with without(shared.home / "api.sock"):
        chat.hook("SessionStart", source="compact")
    assert FACT in chat.told(QUESTION)
    assert FACT not in chat.told(QUESTION)


def test_a_frozen_daemon_costs_a_prompt_nothing_but_its_context(shared):
    chat = Chat(shared)
    with without(shared.home / "remote"), shared.frozen():
        assert chat.prompt(FACT) == {}
        chat.answer("Noted, atlas.")
    assert chat.kept() == [FACT, "Noted, atlas."]


def test_a_remote_back_end_is_waited_for_longer(shared):
    chat = Chat(shared)
    shared.tell(FACT, cwd=chat.cwd)
    with ThreadPoolExecutor(1) as pool, shared.frozen():
        told = pool.submit(chat.told, QUESTION)
        eventually(lambda: spool.waiting(str(shared.home)))
        time.sleep(2)
    assert FACT in told.result()


def test_a_slow_disk_does_not_end_the_longer_wait(shared):
    chat = Chat(shared)
    shared.tell(FACT, cwd=chat.cwd)
    code = (
        "import time; from recalld.harnesses import hook; "
        "hook.Session.publish = lambda *_, **__: time.sleep(2); hook.main()"
    )
    call = {"session_id": chat.session, "cwd": chat.cwd, "hook_event_name": "UserPromptSubmit", "prompt": QUESTION}
    command = [sys.executable, "-c", code, "codex"]
    assert FACT in subprocess.check_output(command, input=json.dumps(call), text=True, env=shared.env, timeout=30)


def test_an_outage_is_spooled_redacted_and_reported_once_a_session_after_an_hour(make_daemon):
    down = make_daemon()
    chat, secret = Chat(down), "ghp_" + "a1" * 18
    assert chat.prompt(f"the token is {secret}") == {}
    assert down.files_holding("the token is") and not down.files_holding(secret)
    age_the_spool(down.home)
    assert list(chat.prompt("hello")) == ["systemMessage"]
    assert chat.prompt("hello") == {}
    assert "recalld doctor" in Chat(down).prompt("hello")["systemMessage"]


@pytest.mark.parametrize(
    ("arguments", "stdin"),
    [
        ([], b"{}"),
        (["vim"], b"{}"),
        (["codex", "--home"], b"{}"),
        (["codex"], b""),
        (["codex"], b"[1]"),
        (["codex"], b"\xff{"),
        (["codex"], b'{"session_id": "s", "hook_event_name": "UserPromptSubmit", "prompt": 7}'),
        (["codex", "--home", "/dev/null/x"], b'{"session_id": "s", "hook_event_name": "Stop"}'),
    ],
)
def test_a_fault_is_named_and_never_blocks_the_prompt(make_daemon, arguments, stdin):
    done = run(arguments, stdin, make_daemon().env)
    assert (done.returncode, done.stdout) == (0, b"")
    assert done.stderr.startswith(b"recalld-hook: ") and b"Traceback" not in done.stderr


def test_a_turn_is_spooled_even_if_the_disk_outlasts_the_deadline(root):
    code = "import os, time; os.fsync = lambda _: time.sleep(60); from recalld.harnesses.hook import main; main()"
    call = json.dumps({"session_id": "s", "hook_event_name": "Stop", "last_assistant_message": "Noted."})
    subprocess.run([sys.executable, "-c", code, "codex", "--home", root], input=call, text=True, check=True, timeout=30)
    assert len(spool.waiting(str(root))) == 1


def test_it_leaves_even_if_its_input_never_ends(make_daemon):
    with subprocess.Popen([PROGRAMS / "recalld-hook", "codex"], stdin=subprocess.PIPE, env=make_daemon().env) as hook:
        assert hook.wait(60) == 0


def test_it_imports_nothing_heavy():
    code = "import sys; old = set(sys.modules); import recalld.harnesses.hook; print(*set(sys.modules) - old)"
    loaded = {
        name.partition(".")[0] for name in subprocess.check_output([sys.executable, "-c", code], text=True).split()
    }
    assert loaded - sys.stdlib_module_names == {"recalld"}
    assert not loaded & {"typing", "pathlib", "dataclasses", "asyncio", "http", "logging", "argparse", "hashlib"}
