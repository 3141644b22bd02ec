"""The plugin and the history reader are given the same events of dsh's, and must find the same words."""

import json
from collections import defaultdict

import pytest

from recalld.harnesses.history.records import Damage
from tests.integration.test_dsh_plugin import HEADER, TURNS, capture, event, host, spooled, typed
from tests.support.history import blocks, save
from tests.unit.test_history_readers import read

CHILD = HEADER | {"origin": "subagent", "parentSession": "p"}
ASK, PLAN = "ask_user_question", "exit_plan_mode"
ASKED = {"questions": [{"id": "a", "question": "Which?"}, {"id": "b", "question": "Why?"}]}
GIVEN = {"answers": [{"id": "a", "selected": ["x", "y"], "custom": "不要 z"}, {"id": "b", "selected": []}]}
DIALOGUE = ["assistant: Which?", "user: x, y\n不要 z"]
FEEDBACK = "Error: The user chose to keep planning; their feedback: no\ndowntime"


def tool(name, arguments, result):
    text = result if isinstance(result, str) else json.dumps(result)
    return [
        ("tool/call", {"turn": 1, "callId": "c", "name": name, "arguments": json.dumps(arguments)}),
        ("tool/result", {"turn": 1, "message": {"toolCallId": "c", "content": blocks(text)}}),
    ]


def message(text, kind="user", **source):
    return "user/message", typed(text) | {"source": {"kind": kind} | source}


def goal(words):
    return "command/run", {"name": "goal", "args": words, "source": {"kind": "user"}}


def one_turn(events, reason=None, header=HEADER):
    end = ("turn/end", {"turn": 1, "reason": reason or {"kind": "completed"}})
    return [event(seq, *one, header) for seq, one in enumerate([("turn/start", {"turn": 1}), *events, end])]


def from_history(root, steps):
    logs = {}
    for step in steps:
        logs.setdefault(step["session"]["id"], [step["session"]]).append(step["event"])
    for session, log in logs.items():
        save(root / f".dsh/sessions/p/{session}/session.v4.jsonl", log)
    return read("dsh", root)


def heard(root, steps):
    """The messages and the outcomes that both agree on."""
    host(root, steps)
    messages, outcomes = defaultdict(list), {}
    for each in spooled(root):
        key = each["session"], str(each.get("turn"))
        if each["type"] == "message":
            messages[key].append((each["id"], each["role"], each["text"]))
        elif each["type"] == "turn/end":
            outcomes[key] = each["reason"]
    turns, damage = from_history(root, steps)
    assert not damage.lines
    assert {key: (said, outcomes[key]) for key, said in messages.items()} == {
        (turn.session, turn.id): ([(one.id, one.role, one.text) for one in turn.messages], turn.outcome)
        for turn in turns
        if turn.messages
    }
    return [f"{role}: {text}" for said in messages.values() for _, role, text in said], list(outcomes.values())


@pytest.mark.parametrize("name", TURNS)
def test_captures_of_real_dsh(root, name):
    assert heard(root, capture(name))[0]


WORDS = {
    "answers": (tool(ASK, ASKED, GIVEN), DIALOGUE),
    "late answers": (
        [*tool(ASK, ASKED, {"pending": True}), message(json.dumps(ASKED | GIVEN), "user-question-reply")],
        DIALOGUE,
    ),
    "asked from a program": (
        [("tool/ptc-dispatch", {"name": ASK, "arguments": ASKED, "content": blocks(json.dumps(GIVEN))})],
        DIALOGUE,
    ),
    "no answer": (tool(ASK, ASKED, "Error: ask_user_question was aborted"), []),
    "odd shapes": (
        [*tool(ASK, [1], {"answers": [None, 3, {"id": [], "selected": [1, "x"], "custom": {}}]}), *tool(ASK, 1, [2])],
        ["user: x"],
    ),
    "a refused plan": (tool(PLAN, {"plan": "# Plan"}, FEEDBACK), ["user: no\ndowntime"]),
    "a plan refused in silence": (tool(PLAN, {}, "Error: The user chose to keep planning; revise the plan."), []),
    "another tool that prints the same": ([*tool("read", ASKED, GIVEN), *tool("read", {}, FEEDBACK)], []),
    "a goal": ([goal(" ship it "), goal(" Pause"), goal(""), message("<goal_round>", "goal")], ["user: /goal ship it"]),
    "a goal's attachments": ([message("Reference attachments for the goal objective.")], []),
    "a skill": ([message("/ship now"), message("Ship on Fridays.", "skill-invocation")], ["user: /ship now"]),
    "others": ([message("Do it.", kind) for kind in ("schedule", "team-message", "agent-message", "webhook")], []),
}


@pytest.mark.parametrize(("events", "said"), WORDS.values(), ids=WORDS)
def test_words(root, events, said):
    assert heard(root, one_turn(events))[0] == said


def test_a_subagent_gives_what_the_person_typed_to_it_and_not_its_task(root):
    steps = one_turn([message("List the files."), message("Skip the tests.", rpcId="r")], header=CHILD)
    assert heard(root, steps)[0] == ["user: Skip the tests."]


@pytest.mark.parametrize(
    ("work", "reason", "outcome"),
    [
        (False, {"kind": "aborted", "reason": {"kind": "user"}}, "aborted"),
        (True, {"kind": "aborted", "reason": {"kind": "user"}}, "interrupted"),
        (True, {"kind": "aborted", "reason": {"kind": "disposed"}}, "interrupted"),
        (True, {"kind": "aborted", "reason": {"kind": "parent"}}, "aborted"),
        (False, {"kind": "interrupted"}, "unended"),
    ],
)
def test_outcomes(root, work, reason, outcome):
    assert heard(root, one_turn([message("Go."), *(tool("read", {}, "") if work else [])], reason))[1] == [outcome]


def test_history_counts_unknown_kinds_and_names_what_was_misread(root):
    fixed = "Reference attachments for the goal objective."
    events = [("step/start", {}), ("novel/event", {}), message("Hi.", "novel"), message(fixed)]
    turns, damage = from_history(root, one_turn([*events, *tool(ASK, ASKED, GIVEN)]))
    assert damage == Damage(unknown={"dsh: novel/event": 1, "dsh: user/message from novel": 1})
    assert [(one.id, one.text) for one in turns[0].misread] == [("4", fixed)]
