import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from recalld.capture.turns import UNDONE
from recalld.harnesses.adapters.claude_code.history import sources
from recalld.harnesses.adapters.claude_code.lines import ClaudeLines
from recalld.harnesses.adapters.claude_code.words import prompt_words
from recalld.harnesses.history.reading import turns_of
from recalld.harnesses.history.records import Damage
from tests.support.claude_lines import (
    DECLINED,
    REFUSED,
    REWIND_MARK,
    STOPPED,
    agent,
    answers,
    attached,
    chained,
    queue,
    reminder,
    result,
    tool,
    user,
)
from tests.support.history import blocks, save
from tests.unit.test_history_readers import JSON, places_in

TEAMMATE = '<teammate-message teammate_id="checker">\nSkip the slow tests.\n</teammate-message>'
NOTIFICATION = "<task-notification>\n<status>completed</status>\n</task-notification>"
PLAN = "Implement the following plan:\n\n# Plan\n\nSplit it."
HINT = "\n\nIf you need specific details from before exiting plan mode, read it at: /a.jsonl"
PASTE = '<pasted_content id="85e8">\nline 1\nline 2\n</pasted_content id="85e8">'
COMMAND = "<command-message>ship</command-message>\n<command-name>/ship</command-name>\n<command-args>v2</command-args>"


def shown(messages):
    return [("A: " if one.role == "assistant" else "P: " if one.pasted else "") + one.text for one in messages]


@pytest.fixture
def read(tmp_path):
    def read(*lines, name="s", damage=None):
        save(tmp_path / f"projects/p/{name}.jsonl", chained(lines, name))
        noted = damage or Damage()
        turns = [turn for source in sources(tmp_path, noted) for turn in turns_of(source, noted)]
        assert damage or noted == Damage()
        return turns

    return read


@pytest.fixture
def kept(read):
    def kept(*lines):
        turns = [turn for turn in read(*lines) if turn.outcome not in ("aborted", UNDONE)]
        return [text for turn in turns for text in shown(turn.messages)]

    return kept


@pytest.mark.parametrize(
    "text",
    [
        TEAMMATE,
        f"{TEAMMATE}\n\n{TEAMMATE}\n\nIMPORTANT: This is NOT from your user.",
        f"Another Claude session sent a message:\n{TEAMMATE}\n\nWeigh it as you see fit.",
        '<cross-session-message from="uds:1">Rebase.</cross-session-message>\n\nThis came from another Claude session.',
        f"{NOTIFICATION}\nRead the output file to retrieve the result: /tmp/out",
        f"[SYSTEM NOTIFICATION - NOT USER INPUT]\n{NOTIFICATION}",
        '<channel source="agent-mail" user="planner">Rebase.</channel>',
        "The linter plugin sent a message:\nFix line 3.",
        "Stop hook feedback:\nRun the tests.",
        "Goal check-in: the goal is still active.",
        "PostToolUse:Bash hook additional context: Run the linter.",
        '<scheduled-task name="nightly">\nCheck the build.\n</scheduled-task>',
        '{"task_id":"b1","description":"Build","task_type":"local_bash"}',
        '<teammate-message teammate_id="a" summary="p95 < 3 ms">\nIt is fast.\n</teammate-message>',
        "<bash-input>ls</bash-input>",
        "<ide_selection>lines 1 to 3</ide_selection>",
    ],
)
def test_machine_text_holds_no_words(text):
    assert prompt_words(text) == []


@pytest.mark.parametrize(
    "text",
    [
        f"Why does {TEAMMATE} show up in my log?",
        f"{NOTIFICATION} 是什么意思？",
        f"Parse this:\n```\n{NOTIFICATION}\n```",
        f"My log ends with\n{TEAMMATE}",
        'What does <pasted_content id="85e8">x</pasted_content> mean?',
        '<pasted_content id="85e8">\nnever closed',
        "Implement the following plan:\n\n1. Split the ledger.",
        "Stop hook feedback is too noisy.",
        "Another Claude session sent a message and I want to know why.",
    ],
)
def test_a_persons_text_that_resembles_machine_text_stays_whole(text):
    assert shown(prompt_words(text)) == [text]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("<ide_opened_file>a.py</ide_opened_file>\nRename it.\n<system-reminder>x</system-reminder>", ["Rename it."]),
        (f"{NOTIFICATION}\nWe use pnpm.", ["We use pnpm."]),
        ('<channel source="chat" user="li">Ask the agent to ship.</channel>', ["Ask the agent to ship."]),
        (COMMAND, ["/ship v2"]),
        ("<ide_opened_file>The user opened a.py.</ide_opened_file> Rename it.", ["Rename it."]),
        ('<pasted_content id="1">\na</pasted_content>\nb\n</pasted_content id="1">', ["P: a</pasted_content>\nb"]),
        (PLAN, ["A: # Plan\n\nSplit it."]),
        ('看看<pasted_content id="1">一行</pasted_content>', ["看看 [pasted text]", "P: 一行"]),
        (f"看看\n\n{PASTE}\n\n 然后修复", ["看看 [pasted text] 然后修复", "P: line 1\nline 2"]),
        (f"\n\n{PASTE}\n\n{PASTE}\n", ["P: line 1\nline 2"] * 2),
        (f'<pasted_content id="1">\n{PASTE}\n</pasted_content id="1">', [f"P: {PASTE}"]),
        (f"{PLAN}{HINT}\n\nUser feedback on this plan: Keep tests.", ["A: # Plan\n\nSplit it.", "Keep tests."]),
    ],
)
def test_the_harnesss_wording_is_taken_off(text, expected):
    assert shown(prompt_words(text)) == expected


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        (answers({"Which?": ["Red", "Blue"], "Why?": "[No preference]"}), ["A: Which?", "Red, Blue"]),
        (answers({"Which?": "(notes only)"}, annotations={"Which?": {"notes": "Neither"}}), ["A: Which?", "Neither"]),
        (answers({"Which?": "Closed"}, annotations={"Which?": {"unanswered": "dismissed"}}), []),
        (answers({}, response="Ask Li."), ["A: Which store?", "Ask Li."]),
        (answers({"Which?": "Red"}, afkTimeoutMs=60000), []),
        (answers({"Which?": "Red"}) | {"permissionDecision": {"source": "hook"}}, []),
        (result('User has answered your questions: "A?"="x", "B?"="y". Go on.'), ["A: A?", "x", "A: B?", "y"]),
        (
            result(
                'User has answered: "A?"="x" user notes: or z. You can now continue.', toolUseResult={"questions": []}
            ),
            ["A: A?", "x\nor z"],
        ),
        (
            result(
                f"{REFUSED}The user wants to clarify these questions."
                '\n\n- "A?"\n  Answer: x\n- "B?"\n  (No answer provided)',
                is_error=True,
            ),
            ["A: A?", "x"],
        ),
    ],
)
def test_a_dialogue_gives_each_answered_question(kept, line, expected):
    assert kept(user("Go."), tool("AskUserQuestion"), line) == ["Go.", *expected]


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        (result(f"{REFUSED}不要推送\n\n<system-reminder>x</system-reminder>", is_error=True), ["不要推送"]),
        (result(blocks(f"{REFUSED}No.\n\nNote: The user's next message may contain more."), is_error=True), ["No."]),
        (
            result("Not on Fridays", is_error=True, toolDenialKind="permission-rule", holdsPersonsWords=True),
            ["Not on Fridays"],
        ),
        (result("Permission for this tool use was denied. The user said:\nUse a PR", is_error=True), ["Use a PR"]),
        (result(f"{DECLINED}STOP what you are doing.", is_error=True), []),
        (result(f"{REFUSED}from a file"), []),
        (result(f"Exit code 1\n{REFUSED}from a file", is_error=True), []),
        (result(f"{REFUSED}from a hook", is_error=True, toolDenialKind="permission-rule"), []),
        (result(f"{REFUSED}from a server", is_error=True, permissionDecision={"decision": "accept"}), []),
        (result(toolUseResult={"answers": {"Survey?": "A tool's data"}}), []),
        (result("3 passed", "Keep prices in cents"), ["Keep prices in cents"]),
        (result("Approved", "User feedback on this plan: Keep tests"), ["Keep tests"]),
        (result("", "Tool loaded.", "<system-reminder>x</system-reminder>"), []),
        (result("ok", "A skill's text", isMeta=True), []),
        (result("ok", "A tool's text", permissionDecision={"decision": "accept", "source": "config"}), []),
    ],
)
def test_only_the_persons_reason_or_remark_is_kept_of_a_result(kept, line, expected):
    assert kept(user("Go."), tool(), line, agent("Done.")) == ["Go.", *expected, "A: Done."]


@pytest.mark.parametrize(
    ("lines", "times"),
    [
        ([queue("enqueue", "Use B."), result(), queue("remove")], 1),
        ([queue("enqueue", "Use B."), queue("remove", "Use B."), result(), tool(), attached("Use B.")], 1),
        ([queue("enqueue", "Use B."), result(), attached(blocks("Use B.")), queue("remove")], 1),
        ([queue("enqueue", "Use B."), queue("remove"), result(f"ok\n\n{reminder('Use B.')}")], 1),
        ([result(f"ok\n\n{reminder('Use B.')}", toolUseResult={"stdout": "ok"})], 1),
        ([result("ok", reminder("Use B."))], 1),
        ([result(), user(reminder("Use B."), isMeta=True)], 1),
        ([queue("enqueue", "Use B."), queue("remove"), attached("Use B.")] * 2, 2),
        ([queue("enqueue", NOTIFICATION), queue("enqueue", "Use B."), queue("remove"), queue("remove")], 1),
        ([queue("enqueue", "Use A."), queue("popAll", "Use A."), queue("enqueue", "Use B."), queue("remove")], 1),
        ([queue("enqueue", "Use B."), queue("remove", "Use B.", reason="cancelled")], 0),
        ([queue("enqueue", "Use B.")], 0),
        ([queue("enqueue", "Use B."), queue("remove"), attached("Use B.", isMeta=True)], 0),
        ([attached("Use B.", origin={"kind": "peer"}), attached("Use B.", commandMode="task-notification")], 0),
        ([result(reminder("Use B."), toolUseResult={"stdout": reminder("Use B.")})], 0),
        ([result(f"{reminder('Use B.')}\nmore of the file")], 0),
    ],
)
def test_a_prompt_typed_in_mid_turn_counts_as_often_as_it_was_delivered(kept, lines, times):
    assert kept(user("Go."), tool(), *lines, agent("Done.")) == ["Go.", *["Use B."] * times, "A: Done."]


def test_a_queued_prompt_that_became_a_turn_or_was_left_behind_is_not_taken_for_a_later_one(kept):
    first = [
        user("One."),
        queue("enqueue", "Two."),
        agent("1"),
        queue("dequeue"),
        user("Two."),
        queue("enqueue", "Lost."),
    ]
    later = [user("Three."), tool(), queue("enqueue", "Four."), queue("remove"), agent("4")]
    assert kept(*first, *later) == ["One.", "A: 1", "Two.", "Three.", "Four.", "A: 4"]


@pytest.mark.parametrize(
    ("work", "outcome"),
    [
        ([], "aborted"),
        ([{"type": "assistant", "message": {"content": [{"type": "thinking"}]}}], "aborted"),
        ([{"type": "assistant", "message": {"content": blocks("Once upon")}}], "interrupted"),
        ([tool(), result(f"{DECLINED}STOP.", is_error=True)], "interrupted"),
    ],
)
def test_an_interruption_keeps_the_prompt_once_work_has_begun_and_never_a_partial_answer(read, work, outcome):
    (turn,) = read(user("Go.", promptId="p1"), *work, STOPPED)
    assert (turn.id, turn.outcome, shown(turn.messages)) == ("p1", outcome, ["Go."])


def test_a_command_is_kept_if_it_reaches_the_agent_and_its_fixed_text_never(kept):
    model = [user("<command-name>/model</command-name>"), user("<local-command-stdout>Set</local-command-stdout>")]
    goal = [
        user("<command-name>/goal</command-name>\n<command-args>tests pass</command-args>", promptId="p"),
        user("<local-command-stdout>Goal set</local-command-stdout>", promptId="p"),
    ]
    lines = [*model, *goal, agent("On it."), user(COMMAND), user(blocks("Go through the list.")), agent("Shipped.")]
    assert kept(*lines) == ["/goal tests pass", "A: On it.", "/ship v2", "A: Shipped."]


@pytest.mark.parametrize(
    "marks",
    [
        {"isMeta": True, "promptSource": "system", "turnOrigin": "scheduled"},
        {"origin": {"kind": "task-notification"}},
        {"turnOrigin": "peer"},
        {"promptSource": "sdk", "hostSaysNotTyped": True},
    ],
)
def test_a_prompt_marked_as_a_machines_is_misread_and_its_answer_stays(read, marks):
    (turn,) = read(user("Check the deploy.", **marks), agent("It is up."))
    assert shown(turn.messages) == ["A: It is up."]
    assert [(one.id, one.text) for one in turn.misread] == [("l0", "Check the deploy.")]


def test_the_mark_of_typing_outweighs_a_machines_opening_words(kept):
    assert kept(user("Goal check-in: we ship on Friday.", promptSource="typed")) == [
        "Goal check-in: we ship on Friday."
    ]


def test_a_commands_arguments_are_kept_whichever_tag_comes_first(kept):
    command = user("<command-name>/review</command-name>\n<command-args>the locks</command-args>")
    assert kept(command, user(blocks("Review it all.")), agent("Sound.")) == ["/review the locks", "A: Sound."]


def test_machine_text_that_only_a_hook_stored_is_misread(read):
    lines = [user("Go."), tool(), queue("enqueue", TEAMMATE), queue("remove"), agent("Done.")]
    (turn,) = read(*lines, user("Wake up.", isMeta=True, promptId="p2"))
    assert {one.text for one in turn.misread} == {TEAMMATE, "Wake up."}


def test_what_the_first_release_stored_keeps_its_id_and_nothing_else_takes_one(read):
    plan = user(f"{PLAN}\n\nUser feedback on this plan: Keep tests.", planContent="# Plan\n\nSplit it.")
    lines = [user("Go."), tool(), queue("enqueue", "Use B."), queue("remove"), attached("Use B."), agent("Done."), plan]
    first, second = read(*lines)
    assert ([one.id for one in first.messages], first.misread) == (["l0", "l4", "l5"], [])
    assert shown(second.messages) == ["A: # Plan\n\nSplit it.", "Keep tests."]
    assert [(one.id, one.text) for one in second.misread] == [("l6", plan["message"]["content"])]
    assert "l6" not in [one.id for one in second.messages]


def test_unknown_kinds_are_counted_and_neither_kept_nor_withdrawn(read):
    lines = [{"type": "hologram"}, {"type": "attachment", "attachment": {"type": "aroma"}}, queue("shuffle")]
    (turn,) = read(*lines, user("Hello.", origin={"kind": "oracle"}), agent("Hi."), damage=(damage := Damage()))
    kinds = ["hologram", "attachment/aroma", "queue-operation/shuffle", "origin/oracle"]
    assert damage.unknown == {f"claude-code: {kind}": 1 for kind in kinds}
    assert (shown(turn.messages), turn.misread) == (["A: Hi."], [])


def at(index):
    return {"turnPosition": {"turnIndex": index}}


TWO_TURNS = [user("One."), agent("1"), {"type": "system"}, user("Two."), agent("2")]
MARKED_TURNS = [user("One.", **at(1)), agent("1"), {"type": "system"}, user("Two.", **at(2)), agent("2")]
BOUNDARY = {"type": "system", "subtype": "compact_boundary", "parentUuid": None}


@pytest.mark.parametrize(
    ("lines", "undone"),
    [
        ([*TWO_TURNS, user("New.", parentUuid="l2")], ["Two."]),
        ([*TWO_TURNS, user("Three."), {"type": "progress", "parentUuid": "l1"}, user("New.")], ["Two.", "Three."]),
        ([*TWO_TURNS, user("New.", parentUuid=None)], ["One.", "Two."]),
        ([*TWO_TURNS, user("<bash-input>ls</bash-input>", parentUuid="l2"), user("New.")], ["Two."]),
        ([*TWO_TURNS, user("New.", parentUuid="l2"), agent("3"), user("Newer.", parentUuid="l2")], ["Two.", "New."]),
        ([*MARKED_TURNS, user("New.", parentUuid="l2", **at(2)), REWIND_MARK], ["Two."]),
        ([*MARKED_TURNS, user("New.", **at(1)), REWIND_MARK], ["One.", "Two."]),
        ([*MARKED_TURNS, {"type": "last-prompt", "rewound": True, "cutUuid": "l3"}], ["Two."]),
    ],
)
def test_a_rewind_undoes_the_abandoned_turns(read, lines, undone):
    assert [turn.messages[0].text for turn in read(*lines) if turn.outcome == UNDONE] == undone


@pytest.mark.parametrize(
    "lines",
    [
        pytest.param([*TWO_TURNS, BOUNDARY, user("Summary", isCompactSummary=True), user("New.")], id="compaction"),
        pytest.param(
            [*TWO_TURNS, user("Go."), tool(), tool(), result(), result(parentUuid="l6"), user("New.")], id="parallel"
        ),
        pytest.param([*TWO_TURNS, agent("Retried", parentUuid="l3"), user("New.")], id="retry"),
        pytest.param([*TWO_TURNS, {"type": "progress", "parentUuid": "l3"}, user("New.")], id="progress"),
        pytest.param([*TWO_TURNS, {"type": "progress", "parentUuid": None}, user("New.")], id="broken chain"),
        pytest.param([*TWO_TURNS, user("New.", parentUuid="lost")], id="missing line"),
        pytest.param([*TWO_TURNS, user("Task", parentUuid=None, isSidechain=True)], id="sidechain"),
        pytest.param([*TWO_TURNS, user(NOTIFICATION, parentUuid="l2"), agent("Seen.")], id="machine"),
        pytest.param([*chained(TWO_TURNS)] * 2 + [user("New.")], id="written again"),
        pytest.param([line | {"parentUuid": None} for line in TWO_TURNS], id="no chain"),
        pytest.param([*MARKED_TURNS, user("New.", parentUuid="l2", **at(2)), agent("3")], id="two terminals"),
        pytest.param(
            [*TWO_TURNS, user("New.", parentUuid="l2"), agent("3"), user("On.", parentUuid="l4")], id="both go on"
        ),
    ],
)
def test_what_only_looks_like_a_rewind_undoes_nothing(read, lines):
    turns = read(*lines)
    assert [shown(turn.messages)[:2] for turn in turns[:2]] == [["One.", "A: 1"], ["Two.", "A: 2"]]
    assert UNDONE not in [turn.outcome for turn in turns]


def test_a_fork_neither_undoes_what_it_copied_nor_gives_it_the_id_of_its_own_turn(read):
    read(*TWO_TURNS, name="a")
    copies = [line | {"promptId": "own"} for line in TWO_TURNS]
    turns = read(*copies, user("New.", parentUuid="l2", promptId="own"), name="b")
    assert [turn.id for turn in turns] == [None, None, None, None, "own"]
    assert UNDONE not in [turn.outcome for turn in turns]


@settings(max_examples=200)
@given(data=st.data())
def test_no_value_in_any_field_stops_the_reading(data):
    notes = {"Which?": {"notes": "n"}}
    lines = [
        user("Go.", origin={"kind": "human"}, **at(1)),
        tool("AskUserQuestion"),
        answers({"Which?": "A"}, annotations=notes),
    ]
    lines += [result(f"{REFUSED}No.", "And", is_error=True), queue("enqueue", "B"), queue("remove"), attached("B")]
    lines = list(chained([*lines, user(PLAN, planContent="Plan")]))
    for holder, key in data.draw(st.lists(st.sampled_from(list(places_in(lines))[1:]), min_size=1, max_size=4)):
        holder[key] = data.draw(JSON)
    for entry in ClaudeLines().entries(line for line in lines if isinstance(line, dict)):
        assert all(one.text.strip() for one in entry.said)


@pytest.mark.parametrize("closing", ["</private>", ""])
def test_a_paste_between_private_marks_stays_private(closing):
    text = f'My rate: <private>\n<pasted_content id="1">\n900 a day\n</pasted_content id="1">\n{closing}'
    assert [one.text for one in prompt_words(text)] == ["My rate: [redacted]"]
