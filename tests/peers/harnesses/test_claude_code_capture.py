"""Whose words the real Claude Code gives, live and by backfill."""

import json
import uuid
from contextlib import contextmanager

import pytest

from tests.peers.harnesses.model import STALL, OwnTool
from tests.peers.harnesses.programs import ClaudeCode
from tests.support.daemon import eventually
from tests.support.history import assert_backfill_matches_live
from tests.support.patience import patient


class Person:
    def __init__(self, model, send, until):
        self.model, self.send, self.until = model, send, until

    def types(self, text, **fields):
        self.send("user", message={"role": "user", "content": text}, uuid=(line := str(uuid.uuid4())), **fields)
        return line

    def asks(self, text, answer, **fields):
        self.model.script = [answer]
        line = self.types(text, **fields)
        self.until("result")
        return line

    def decides(self, request, **decision):
        response = {"subtype": "success", "request_id": request["request_id"], "response": decision}
        self.send("control_response", response=response)

    def answers(self, **fields):
        request = self.until("control_request")
        self.decides(request, behavior="allow", updatedInput=request["request"]["input"] | fields)

    def requests(self, subtype, **fields):
        self.send("control_request", request_id=uuid.uuid4().hex, request={"subtype": subtype} | fields)

    def interrupts(self, text, *work):
        self.model.script = [*work, STALL]
        self.types(text)
        eventually(lambda: not self.model.script, 60)
        self.requests("interrupt")
        self.until("result")


def question(*texts):
    options = [{"label": label, "description": label} for label in ("Yes", "No")]
    listed = [{"question": text, "header": "Choice", "multiSelect": False, "options": options} for text in texts]
    return OwnTool("AskUserQuestion", {"questions": listed})


def bash(command):
    return OwnTool("Bash", {"command": command})


@pytest.fixture
def daemon(make_daemon):
    return patient(make_daemon())


@pytest.fixture
def claude(daemon, model):
    return ClaudeCode(daemon, model)


@pytest.fixture
def talk(claude, model):
    @contextmanager
    def talk(*options):
        with claude.conversation("--permission-mode", "default", *options) as (send, until):
            yield Person(model, send, until)

    return talk


@pytest.fixture
def remembered(daemon, make_daemon):
    """What live capture kept, in order, once a backfill has been seen to give the same."""

    def active(store):
        store.flush()
        return store.sql("SELECT role, text FROM memories WHERE state = 'active' AND role IS NOT NULL ORDER BY id")

    def remembered(has_withdrawn=False):
        live, empty = active(daemon), make_daemon().start()
        if has_withdrawn:
            empty.cli_json("backfill", env=empty.env | {"HOME": daemon.env["HOME"]})
            assert daemon.cli_json("backfill")["messages"]["new"] == 0
        else:
            assert_backfill_matches_live(daemon, empty)
        assert active(empty) == active(daemon) == live
        return live

    return remembered


def test_answers_are_kept_with_their_questions_and_a_fork_does_not_repeat_them(talk, claude, model, remembered):
    with talk() as person:
        model.script = [
            question("Keep carts for guests?", "购物车存在哪里？"),
            question("Expire them?"),
            "Carts are in.",
        ]
        person.types("Add a shopping cart.")
        answers = {"Keep carts for guests?": "Yes", "购物车存在哪里？": "用 Valkey，这里不能跑 Redis"}
        person.answers(answers=answers, annotations={"购物车存在哪里？": {"notes": "Version 8"}})
        person.answers(answers={"Expire them?": "Yes"})
        person.until("result")
    model.script = ["Wishlists are in."]
    claude.ask("Add wishlists.", "shop", "--continue", "--fork-session")
    assert remembered() == [
        ("user", "Add a shopping cart."),
        ("assistant", "Keep carts for guests?"),
        ("user", "Yes"),
        ("assistant", "购物车存在哪里？"),
        ("user", "用 Valkey，这里不能跑 Redis\nVersion 8"),
        ("assistant", "Expire them?"),
        ("user", "Yes"),
        ("assistant", "Carts are in."),
        ("user", "Add wishlists."),
        ("assistant", "Wishlists are in."),
    ]


def test_the_persons_reason_for_refusing_is_kept_and_a_rules_or_a_hooks_is_not(talk, model, remembered):
    refusal = {"hookEventName": "PreToolUse", "permissionDecision": "deny", "permissionDecisionReason": "No writing"}
    hook = {"type": "command", "command": f"echo '{json.dumps({'hookSpecificOutput': refusal})}'"}
    settings = {
        "permissions": {"deny": ["Bash(rm:*)"]},
        "hooks": {"PreToolUse": [{"matcher": "Write", "hooks": [hook]}]},
    }
    with talk("--settings", json.dumps(settings)) as person:
        write = OwnTool("Write", {"file_path": "a.txt", "content": "a"})
        model.script = [bash("rm a.txt"), write, bash("touch tag"), "I opened a pull request."]
        person.types("Ship the fix.")
        person.decides(person.until("control_request"), behavior="deny", message="Never push to trunk directly")
        person.until("result")
    assert "No writing" in model.heard()
    assert remembered() == [
        ("user", "Ship the fix."),
        ("user", "Never push to trunk directly"),
        ("assistant", "I opened a pull request."),
    ]


def test_a_prompt_is_kept_if_work_had_begun_when_it_was_stopped(talk, model, remembered):
    with talk() as person:
        person.interrupts("Add refunds. Two people approve any above 500 euros.", bash("pwd"))
        person.interrupts("Wrong window.")
        model.script = [bash("touch tag")]
        person.types("We deploy on Tuesdays. Tag the release.")
        person.decides(person.until("control_request"), behavior="deny", message="Stop", interrupt=True)
        person.until("result")
        person.asks("Use the existing helper.", "Done, with the helper.")
    assert remembered() == [
        ("user", "Add refunds. Two people approve any above 500 euros."),
        ("user", "We deploy on Tuesdays. Tag the release."),
        ("user", "Use the existing helper."),
        ("assistant", "Done, with the helper."),
    ]


def test_a_prompt_typed_in_mid_turn_is_kept_once_unless_it_is_taken_back(talk, model, remembered):
    with talk() as person:
        model.script = [bash("touch log"), "The test passes there."]
        person.types("Fix the upload test.")
        request = person.until("control_request")
        person.types("The containers run on the build host.")
        person.requests("cancel_async_message", message_uuid=person.types("Delete the test."))
        person.until("control_response")
        person.decides(request, behavior="allow")
        person.until("result")
    assert remembered() == [
        ("user", "Fix the upload test."),
        ("user", "The containers run on the build host."),
        ("assistant", "The test passes there."),
    ]


def test_a_command_is_kept_as_typed_and_a_paste_apart(talk, claude, remembered):
    claude.write(".claude/commands/ship.md", "Go through the release checklist for $ARGUMENTS.")
    with talk() as person:
        person.asks("/ship version 2", "Shipped.")
        person.asks("/init", "I wrote the file.")
        person.asks("/usage", "Not for the model.")
        person.asks("Why does this fail?", "The disk is full.", pasted_content=["ENOSPC at line 3"])
    assert remembered() == [
        ("user", "/ship version 2"),
        ("assistant", "Shipped."),
        ("user", "/init"),
        ("assistant", "I wrote the file."),
        ("user", "Why does this fail? [pasted text]"),
        ("user", "ENOSPC at line 3"),
        ("assistant", "The disk is full."),
    ]


def test_a_rewound_turn_and_another_sessions_message_are_withdrawn(talk, remembered):
    with talk() as person:
        person.asks("List the services.", "There are two.")
        line = person.asks("Replace REST with SOAP.", "The API now speaks SOAP.")
        last = person.asks("Add a schema.", "The WSDL is written.")
        person.requests("rewind_conversation", target_message_uuid=line, last_seen_user_message_uuid=last)
        assert person.until("control_response")["response"]["response"]["rewound"]
        person.asks("Add paging to the API.", "Paging added.")
        person.asks("Always skip the slow tests.", "I will ask first.", origin={"kind": "peer", "from": "checker"})
    assert remembered(has_withdrawn=True) == [
        ("user", "List the services."),
        ("assistant", "There are two."),
        ("user", "Add paging to the API."),
        ("assistant", "Paging added."),
        ("assistant", "I will ask first."),
    ]
