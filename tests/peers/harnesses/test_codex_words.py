"""What the real Codex makes of a person's words, as live capture and a backfill each read it."""

import json
from contextlib import contextmanager

import pytest

from tests.peers.harnesses import model as mock
from tests.peers.harnesses.model import STALL, OwnTool
from tests.peers.harnesses.programs import Codex
from tests.support.daemon import eventually
from tests.support.history import assert_backfill_matches_live

ASKS, APPROVES = "item/tool/requestUserInput", "item/commandExecution/requestApproval"
PLANNING = {"mode": "plan", "settings": {"model": "mock"}}
ESCALATED = OwnTool(
    "exec_command", {"cmd": "touch x", "sandbox_permissions": "require_escalated", "justification": "?"}
)


def text(words):
    return [{"type": "text", "text": words}]


def question(key, words):
    options = [{"label": label, "description": "An option."} for label in ("Yes (Recommended)", "No")]
    return {"id": key, "header": key, "question": words, "options": options}


class Thread:
    def __init__(self, request, cwd):
        self._request = request
        self.id = request("thread/start", cwd=cwd, approvalPolicy="on-request", sandbox="read-only")["thread"]["id"]

    def request(self, method, until=None, **parameters):
        return self._request(method, until, threadId=self.id, **parameters)

    def say(self, words, until="turn/completed", **parameters):
        return self.request("turn/start", until, input=text(words), **parameters)["turn"]["id"]


@pytest.fixture
def talking(daemon, model):
    codex = Codex(daemon, model).trust()

    @contextmanager
    def talk(replies=None):
        with codex.app_server(replies) as request:
            yield Thread(request, str(codex.folder("shop")))

    return talk


def memories(daemon):
    daemon.flush()
    return [tuple(row) for row in daemon.sql("SELECT role, text FROM memories WHERE state = 'active' ORDER BY id")]


@pytest.fixture
def assert_both_keep(daemon, make_daemon):
    def check(*expected):
        assert memories(daemon) == list(expected)
        empty = make_daemon().start()
        report = assert_backfill_matches_live(daemon, empty)
        assert memories(empty) == list(expected)
        assert not any(value for key, value in report.items() if "unknown" in key)

    return check


def test_a_dialogue_a_steering_prompt_and_a_plan(talking, model, assert_both_keep):
    plan = "<proposed_plan>\nBuild it for Firefox.\n</proposed_plan>"
    questions = [question("a", "Is Chrome first?"), question("b", "Sign it?"), question("c", "Publish it?")]
    model.script = [OwnTool("request_user_input", {"questions": questions}), plan]

    def answer(asked):
        thread.request("turn/steer", input=text("Keep it under 50 kB."), expectedTurnId=asked["turnId"])
        chosen = {"a": ["None of the above", "user_note: 只用 Firefox"], "b": ["No"], "c": ["No"]}
        return {"answers": {key: {"answers": parts} for key, parts in chosen.items()}}

    with talking({ASKS: answer}) as thread:
        thread.say("Plan a browser add-on.", collaborationMode=PLANNING)
        thread.say("Implement the plan.")
    assert_both_keep(
        ("user", "Plan a browser add-on."),
        ("assistant", "Is Chrome first?"),
        ("user", "只用 Firefox"),
        ("assistant", "Sign it?"),
        ("user", "No"),
        ("assistant", "Publish it?"),
        ("user", "No"),
        ("user", "Keep it under 50 kB."),
        ("assistant", plan),
        ("assistant", "Understood."),
    )


def test_a_refused_tool_with_a_reason(talking, model, assert_both_keep):
    """ "No, and tell Codex what to do differently" cancels the turn, and the reason is the next prompt."""
    model.script = [ESCALATED]
    with talking({APPROVES: lambda _: {"decision": "cancel"}}) as thread:
        thread.say("Mark the build as done.")
        thread.say("Never touch files by hand; use make.")
    assert_both_keep(
        ("user", "Mark the build as done."),
        ("user", "Never touch files by hand; use make."),
        ("assistant", "Understood."),
    )


def test_an_interruption_keeps_the_prompt_only_once_work_has_begun(talking, model, assert_both_keep):
    with talking({APPROVES: lambda _: {"decision": "decline"}}) as thread:
        for prompt, script in (("Wrong window.", [STALL]), ("Refunds need two approvals.", [ESCALATED, STALL])):
            model.script = script
            turn = thread.say(prompt, until=None if script == [STALL] else "serverRequest/resolved")
            eventually(lambda: not model.script)
            thread.request("turn/interrupt", "turn/completed", turnId=turn)
        thread.say("Use the helper.")
    assert_both_keep(("user", "Refunds need two approvals."), ("user", "Use the helper."), ("assistant", "Understood."))


def test_reverted_turns_are_withdrawn(talking, model, assert_both_keep):
    model.script = ["Listed.", "Moved to MongoDB.", "Sharded.", "Moved to Redis.", "Indexed."]
    with talking() as thread:
        thread.say("List the tables.")
        first = thread.say("Move orders to MongoDB.")
        thread.request("thread/revert", beforeTurnId=thread.say("Shard them."))
        thread.say("Move them to Redis.")
        thread.request("thread/revert", beforeTurnId=first)
        thread.say("Index the order date.")
    assert_both_keep(
        ("user", "List the tables."),
        ("assistant", "Listed."),
        ("user", "Index the order date."),
        ("assistant", "Indexed."),
    )


def test_a_review_keeps_its_instructions_and_findings_and_a_compaction_keeps_nothing(talking, model, assert_both_keep):
    verdict = {"findings": [], "overall_correctness": "correct", "overall_confidence_score": 1}
    targets = {
        "All is well.": {"type": "uncommittedChanges"},
        "One leaks.": {"type": "custom", "instructions": "Locks"},
    }
    with talking() as thread:
        for findings, target in targets.items():
            model.answer = json.dumps(verdict | {"overall_explanation": findings})
            thread.request("review/start", "turn/completed", target=target)
        model.answer = "A summary."
        thread.request("thread/compact/start", "turn/completed")
        model.answer = "Fixed."
        thread.say("Fix that.")
    assert_both_keep(
        ("user", "/review"),
        ("assistant", "All is well."),
        ("user", "/review Locks"),
        ("assistant", "One leaks."),
        ("user", "Fix that."),
        ("assistant", "Fixed."),
    )


def test_a_subagents_task_and_an_automation_are_not_the_persons(daemon, make_daemon, talking, model, monkeypatch):
    def in_namespace(reply, uid):
        events = mock.responses(reply, uid)
        if isinstance(reply, OwnTool):
            events[1]["item"]["namespace"] = "multi_agent_v1"
        return events

    monkeypatch.setitem(mock.PROTOCOLS, "/v1/responses", in_namespace)
    with talking() as thread:
        thread.say("Check the nightly build.", turnTrigger="automation_cron_scheduled")
        model.script = [OwnTool("spawn_agent", {"message": "List the files.", "fork_context": True})]
        thread.say("Delegate the listing.")
        eventually(lambda: len(memories(daemon)) == 4)
        (rollout,) = (file for file in daemon.root.rglob("rollout-*") if thread.id not in file.name)
        eventually(lambda: "task_complete" in rollout.read_text().splitlines()[-1])
    assert [words for role, words in memories(daemon) if role == "user"] == ["Delegate the listing."]
    assert_backfill_matches_live(daemon, make_daemon().start())
