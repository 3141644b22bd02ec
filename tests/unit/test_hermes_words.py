import json
import time

import pytest

from recalld.capture.turns import UNDONE
from recalld.harnesses.adapters.hermes import history as hermes
from recalld.harnesses.adapters.hermes.earlier_reading import wording_of
from recalld.harnesses.adapters.hermes.words import HermesRow, beside_result, prompted
from recalld.harnesses.history.records import Damage
from tests.support.hermes_rows import CLARIFIED, HermesHome, answer, call, result, steer, user

SKILL = "[IMPORTANT: The user has invoked the "
SUMMARY = user("[CONTEXT COMPACTION — REFERENCE ONLY] a summary")
BACKGROUND = "[IMPORTANT: Background process p1 completed (exit code 0).\nOutput:\nok]"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (BACKGROUND, None),
        ("[IMPORTANT: Watch patterns disabled for process p1]", None),
        ("[ASYNC DELEGATION BATCH COMPLETE — d1]\nThe task was: list the files", None),
        ("[Continuing toward your standing goal]\nGoal: ship", None),
        ("[System note: The user has disconnected the browser tools.]", None),
        (f"[Note: model was just switched from a to b.]\n\n{BACKGROUND}", None),
        ("[System note: A new message has arrived.]\n\n用 8443", "用 8443"),
        ('[Replying to your previous message: "Use [80]\nor 81?"]\n\nNeither.', "Neither."),
        ("[The user attached an image:\nA [cat]\nasleep]\n[You can examine it, image_url: /a]\n\nWho?", "Who?"),
        ("[User attached file: /a.txt]\nRead it.", "Read it."),
        ("[Recent channel messages]\n[Bo] use 80\n\n[New message]\nUse 8443.", "Use 8443."),
        ("[Thread context — prior messages in this thread:]\nBo: [80]\n[End of thread context]\n\nNo.", "No."),
        ("Explain\n\n--- Context Warnings ---\n- big\n\n--- Attached Context ---\n\nport = 80", "Explain"),
        ("--- Attached Context ---\n\nport = 80", None),
        ("Deploy.\n\nUser correction/guidance after interrupt: not there", "not there"),
        ("Hi.\n\n<memory-context>\nold\n</memory-context>", "Hi."),
        (f'{SKILL}"Ship It" skill, so follow it.]\nBody', "/ship-it"),
        (f'{SKILL}"x" skill, so.]\nBody, alongside the skill invocation: now\n\n[Runtime note: n]', "/x now"),
        (f'{SKILL}"/a /b" stacked skill bundle, so.]\n\nUser instruction: go\n\n[Loaded as part of the x', "/a /b go"),
        (f'{SKILL}"b" skill bundle, so.]\n\n[Loaded as part of the x]\nUser instruction: quoted', "/b"),
        (
            "[/learn] The user wants you to learn a reusable skill.\n\nTHE REQUEST:\nit\n\nThe request is open-ended",
            "/learn it",
        ),
    ],
)
def test_only_the_persons_words_are_left_of_a_prompt(text, words):
    assert [one.text for one in prompted(text)] == ([words] if words else [])


@pytest.mark.parametrize(
    "text",
    [
        "[IMPORTANT: never push to main]",
        "[System: Ubuntu 24.04] it crashes, see [log]",
        f"Why does it say {BACKGROUND}?",
        "What is <memory-context>x</memory-context> for?",
        "[System note: x] is in my log",
    ],
)
def test_a_persons_text_that_looks_like_hermess_stays_whole(text):
    assert [one.text for one in prompted(text)] == [text]
    assert not HermesRow("user", text).is_nudge


def test_an_inlined_document_is_pasted():
    assert [one.pasted for one in prompted("[Content of a.md]:\nAlways use tabs.\n\nIs it right?")] == [True]


REFUSED = 'BLOCKED: Command denied by user. Reason given by the user: "不要删 "x"". The user has NOT consented to it.'


@pytest.mark.parametrize(
    ("tool", "text", "words"),
    [
        ("clarify", CLARIFIED + steer("a\nb") + steer("c"), ["Which?", "yes", "a\nb", "c"]),
        ("clarify", CLARIFIED.replace("yes", "[user did not respond within 10m]"), []),
        ("clarify", "[1", []),
        ("terminal", json.dumps({"error": REFUSED}) + "\n[A remark]", ['不要删 "x"']),
        ("terminal", json.dumps({"output": REFUSED + steer("quoted")}), []),
        ("read_file", CLARIFIED + steer("quoted") + "\nmore", []),
    ],
)
def test_words_in_a_result(tool, text, words):
    assert [one.text for one in beside_result(HermesRow("tool", text, tool=tool))] == words


def read(folder, rows, **session):
    HermesHome(folder, **session).write(*rows)
    (source,) = hermes.sources(folder, damage := Damage())
    turns = [turn for turn in source.turns if turn.messages or turn.misread]
    assert damage == Damage()
    return turns


def told(turns):
    return [(*(one.text for one in turn.messages), turn.outcome) for turn in turns]


def changed(rows, **columns):
    return [row | columns for row in rows]


def test_outcomes(tmp_path):
    rows = [
        *(user("cancelled"), user("at work"), call(), result(CLARIFIED), answer("Operation interrupted.", None)),
        *(user("in mid-answer"), answer("Once upon", None)),
        *changed([user("undone"), answer("Done.")], active=0),
        *(user("long"), call(), result("{}"), user("[System: Continue now.]"), answer("In short.", None)),
    ]
    turns = read(tmp_path, rows)
    assert told(turns) == [
        ("cancelled", "aborted"),
        ("at work", "Which?", "yes", "interrupted"),
        ("in mid-answer", "interrupted"),
        ("undone", "Done.", UNDONE),
        ("long", "In short.", "completed"),
    ]
    assert [turn.id for turn in turns] == ["1", "2", "6", "8", "10"]


@pytest.mark.parametrize(("ended", "outcome"), [(None, "running"), (1, "interrupted")])
def test_a_turn_that_the_provider_may_still_publish_is_left_to_it(tmp_path, ended, outcome):
    rows = changed([user("a"), call(), user("b"), call()], timestamp=time.time())
    assert told(read(tmp_path, rows, ended_at=ended)) == [("a", outcome), ("b", outcome)]


def test_a_compaction_in_mid_turn_doubles_nothing(tmp_path):
    first, second = [user("a"), call(), result("{}"), answer("A.")], [user("b"), call(), result(CLARIFIED)]
    rows = [*changed(first + second, active=0, compacted=1), *first[:3], SUMMARY, second[0], answer("B.")]
    assert [one.text for turn in read(tmp_path, rows) for one in turn.messages] == "a A. Which? yes b B.".split()


def test_messages_keep_the_ids_of_the_first_release(tmp_path):
    rows = [
        *(user("yes"), call(), result(CLARIFIED)),
        *changed([user("yes"), answer("Wrong.")], active=0),
        *changed([user("other"), answer("Gone.")], active=0),
        *(user("yes"), answer("Right.")),
        *(user(BACKGROUND), answer("It ended.")),
    ]
    *_, gone, right, made = turns = read(tmp_path, rows)
    assert [one.id for one in right.messages] == [
        f"{wording_of('user', 'yes')}.2",
        f"{wording_of('assistant', 'Right.')}.1",
    ]
    assert gone.messages[0].id == f"{wording_of('user', 'other')}.1"
    assert [(one.id, one.text) for one in made.misread] == [(f"{wording_of('user', BACKGROUND)}.1", BACKGROUND)]
    assert told([made]) == [("It ended.", "completed")]
    ids = [one.id for turn in turns for one in turn.messages]
    assert len(set(ids)) == len(ids)


def test_an_unknown_role_is_counted(tmp_path):
    HermesHome(tmp_path).write({"role": "oracle"}, {"role": "session_meta"})
    (source,) = hermes.sources(tmp_path, damage := Damage())
    assert (list(source.turns), damage.unknown) == ([], {"hermes: oracle": 1})
