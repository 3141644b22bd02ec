"""Codex rollouts, as the history reader and the hook each read them."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from recalld.capture.events import events_of
from recalld.capture.turns import UNDONE
from recalld.harnesses.adapters.codex import follower as codex_follower
from recalld.harnesses.adapters.codex import history, live
from recalld.harnesses.history.reading import turns_of
from recalld.harnesses.history.records import Damage
from recalld.harnesses.live.transcript import Transcript
from tests.support.history import stable_uuid
from tests.support.rollout import (
    ABORT,
    CALL,
    COMPLETE,
    SESSION,
    append,
    dialogue,
    header,
    message,
    rollback,
    start,
    turn,
)

EDITOR = "# Context from my IDE setup:\n\n## My request for Codex:\nyes"
STEER = message("user", "steer")
GOAL = [start("goal"), message("user", "<goal_context>x</goal_context>"), message("assistant", "On it."), COMPLETE]
ROLLBACKS = [
    ([*turn("a"), *turn("b"), rollback(1), *turn("c")], ["b"]),
    ([*turn("a"), *turn("b"), rollback(1), *turn("c"), rollback(2), *turn("d")], ["a", "b", "c"]),
    ([*turn("a"), *turn("b", STEER), rollback(2)], ["b"]),
    ([*turn("a"), *turn("b", STEER), rollback(1)], []),
    ([*turn("a"), *turn("b", STEER), rollback(1), rollback(1)], ["b"]),
    ([*turn("a"), *turn("b"), *GOAL, rollback(1)], ["b", "goal"]),
    ([*GOAL, *turn("a"), rollback(99)], ["a"]),
    ([*turn("a"), start("b"), message("user", "b"), ABORT, rollback(1)], ["b"]),
    ([*turn("a"), rollback(0)], []),
]


def file_in(home, session=SESSION, time=1):
    return home / f"sessions/rollout-{time}-{session}.jsonl"


def read(home, damage=None):
    found = damage or Damage()
    turns = [one for source in history.sources(home, found) for one in turns_of(source, found)]
    assert damage or found == Damage()
    return turns


def undone(home):
    return {one.id for one in read(home) if one.outcome == UNDONE}


def ids(*names):
    return set(map(stable_uuid, names))


class Hook:
    def __init__(self, home):
        self.home, self.file = home, append(file_in(home), [header()])

    def __call__(self, event, name=None, **fields):
        place = {"session_id": SESSION, "cwd": "/atlas", "transcript_path": str(self.file)}
        transcript = Transcript(str(self.home / "recalld"), "codex", SESSION)
        heard = live.heard(
            place | {"hook_event_name": event, "turn_id": name and stable_uuid(name)} | fields, transcript
        )
        transcript.save()
        return heard.events


@pytest.fixture
def hook(tmp_path, monkeypatch):
    monkeypatch.setenv("CODEX_HOME", str(tmp_path))
    return Hook(tmp_path)


def texts(events):
    return [event["text"] for event in events if event.get("text")]


@pytest.mark.parametrize(("lines", "names"), ROLLBACKS)
def test_a_rollback_counts_prompts_as_codex_does(lines, names, hook, tmp_path):
    events = []
    for line in lines:
        append(hook.file, [line])
        events += hook("SessionStart")
    assert {event["turn"] for event in events if event.get("undone")} == undone(tmp_path) == ids(*names)


def test_a_fork_takes_back_only_its_own_turns_and_does_not_bring_back_its_parents(tmp_path):
    copied = [*turn("a"), *turn("b")]
    append(file_in(tmp_path), [header(), *copied, rollback(1)])
    append(file_in(tmp_path, "fork", 2), [header("fork"), header(), *copied, *turn("c"), rollback(3)])
    assert [one.outcome == UNDONE for one in read(tmp_path)] == [False, True, False, True, True]


@pytest.mark.parametrize(("base", "names"), [({"history_base": {"end_ordinal_exclusive": 5}}, "b"), ({}, "ab")])
def test_a_revert_undoes_the_turns_that_its_new_file_does_not_build_on(base, names, hook, tmp_path):
    first = append(hook.file, [*turn("a"), *turn("b")], ordinal=1)
    hook("SessionEnd")
    hook.file = second = append(file_in(tmp_path, f"{SESSION}_{stable_uuid(2)}", 0), [header(**base), *turn("c")], 5)
    assert {event["turn"] for event in hook("SessionStart")} == undone(tmp_path) == ids(*names)
    for hook.file in (first, second):  # A late call that names the earlier file undoes nothing more.
        assert not any(event.get("undone") for event in hook("SessionEnd"))


def test_messages_keep_the_ids_of_0_1_0_whatever_is_added_or_left_out(tmp_path):
    plugins = "<recommended_plugins>x</recommended_plugins>"
    prolonged = [message("assistant", "First."), message("user", "<hook_prompt>More.</hook_prompt>")]
    lines = [start("a"), message("user", plugins), message("user", EDITOR), *dialogue("Which?", "This"), STEER]
    append(file_in(tmp_path), [header(), *lines, *prolonged, message("assistant", "Last."), COMPLETE])
    (one,) = read(tmp_path)
    kept, misread = ([(m.id.removeprefix(one.id), m.text) for m in part] for part in (one.messages, one.misread))
    assert kept == [
        (".1", "yes"),
        (".c", "Which?"),
        (".c+1", "This"),
        (".2", "steer"),
        (".3~4", "First."),
        (".3", "Last."),
    ]
    assert misread == [(".0", plugins), (".1", EDITOR)]


def test_without_turn_marks_a_new_text_does_not_take_the_id_of_an_old_one(tmp_path):
    plain = [message("user", "yes"), message("assistant", "Done.")]
    append(file_in(tmp_path / "alone"), [header(), *plain])
    append(file_in(tmp_path), [header(), message("user", EDITOR), CALL, ABORT, *plain])
    first, second = read(tmp_path)
    assert (first.outcome, first.messages[0].text, first.misread[0].text) == ("interrupted", "yes", EDITOR)
    assert second.messages[0].id == read(tmp_path / "alone")[0].messages[0].id != first.messages[0].id


def test_a_forked_subagents_task_does_not_carry_the_id_of_its_parents_prompt(tmp_path):
    spawned = {"subagent": {"thread_spawn": {"parent_thread_id": "parent"}}}
    append(file_in(tmp_path), [header(source=spawned), *turn("a")])
    (one,) = read(tmp_path)
    assert [m.text for m in one.misread] == ["a"] and not one.misread[0].id.startswith(one.id)


def test_origins_decide_where_codex_gives_them_and_unknown_kinds_are_counted(tmp_path):
    marked = message("user", "Plugins", "<image name=[Image #1]>", "mine", origins=["plugins.list", *["user.text"] * 2])
    unknown = [("event_msg", {"type": "novel"}), ("novel", {}), message("user", "?", origins=["user.novel"])]
    append(file_in(tmp_path), [header(), start("a"), marked, *unknown, COMPLETE])
    (one,) = read(tmp_path, damage := Damage())
    assert [m.text for m in one.messages] == ["mine"]
    assert damage.unknown == {"codex: event_msg/novel": 1, "codex: novel": 1, "codex: message/user.novel": 1}


def test_a_custom_prompt_is_known_by_its_file_in_the_codex_home(hook, tmp_path):
    (tmp_path / "prompts").mkdir()
    (tmp_path / "prompts/fix.md").write_text("Find the cause of issue $1 and write a test.")
    append(hook.file, turn(expanded := "Find the cause of issue 12 and write a test."))
    assert texts(hook("UserPromptSubmit", "b", prompt=expanded)) == [read(tmp_path)[0].messages[0].text]
    assert read(tmp_path)[0].messages[0].text == "/prompts:fix 12"


def test_an_answer_that_is_written_late_comes_with_the_next_call_under_its_own_turn_and_folder(hook, tmp_path):
    asked, replied = dialogue("Which port?", "user_note: 8443")
    hook("UserPromptSubmit", "a", prompt="a", cwd="/private")
    append(hook.file, [start("a"), message("user", "a"), asked])
    assert texts(hook("Stop", "a", last_assistant_message="Done.", cwd="/private")) == ["Done."]
    assert not any(b"Which port" in file.read_bytes() for file in (tmp_path / "recalld").rglob("*.transcript"))
    append(hook.file, [replied, message("assistant", "Done."), COMPLETE, start("b")])
    events = hook("UserPromptSubmit", "b", prompt="b")
    assert texts(events) == ["Which port?", "8443", "b"]
    assert {(event["turn"], event["cwd"]) for event in events[:2]} == {(stable_uuid("a"), "/private")}


def test_words_of_a_turn_that_no_hook_saw_or_that_changed_folder_are_left_to_a_backfill(hook):
    hook("UserPromptSubmit", "a", prompt="a")
    moved = ("turn_context", {"cwd": "/private"})
    append(hook.file, [*turn("a", moved, *dialogue("One?", "1")), *turn("unseen", *dialogue("Two?", "2"))])
    assert texts(hook("SessionEnd")) == []


def test_an_answer_that_a_steering_prompt_follows_is_kept(hook):
    append(hook.file, [start("a"), message("user", "a"), message("assistant", "First.")])
    assert texts(hook("UserPromptSubmit", "a", prompt="steer")) == ["First.", "steer"]


def test_only_the_end_of_a_rollout_that_grew_too_much_is_read(hook, monkeypatch):
    monkeypatch.setattr(codex_follower, "_UNREAD_BYTES", 300_000)
    append(hook.file, [start("a")])
    hook("UserPromptSubmit", "a", prompt="a")
    append(hook.file, [*dialogue("Early?", "1"), message("developer", "x" * 400_000), *dialogue("Late?", "2")])
    events = hook("Interrupt", "a")
    assert (texts(events), events[-1]["reason"]) == (["Late?", "2"], "interrupted")


@settings(max_examples=100)
@given(data=st.data())
def test_no_value_in_a_rollout_costs_the_hook_its_prompt(data, tmp_path_factory):
    hook = Hook(tmp_path_factory.mktemp("codex"))
    lines = [*turn("a", *dialogue("Which?", "This")), *turn("b"), rollback(1)]
    lines = [{"type": kind, "payload": dict(payload), "timestamp": "2025-03-01T12:00:00Z"} for kind, payload in lines]
    places = [(holder, key) for line in lines for holder in (line, line["payload"]) for key in holder]
    odd = st.sampled_from([None, 7, " ", "\ud83d", "x" * 2000, "0001-01-01T00:00:00Z", [], [7], {}, {"type": []}])
    for holder, key in data.draw(st.lists(st.sampled_from(places), min_size=1, max_size=3)):
        holder[key] = data.draw(odd)
    hook("UserPromptSubmit", "a", prompt="a")
    with hook.file.open("a") as stream:
        stream.writelines(json.dumps(line) + "\n" for line in lines)
    events = hook("UserPromptSubmit", "c", prompt="mine")
    assert texts(events)[-1] == "mine"
    events_of([event | {"session": SESSION} for event in events], 0)


def test_a_steering_prompt_outlives_an_interruption_in_a_rollout_that_marks_no_turns(tmp_path):
    append(file_in(tmp_path), [header(), message("user", "a"), CALL, STEER, ABORT, message("user", "b"), ABORT])
    (source,) = history.sources(tmp_path, Damage())
    assert [one.outcome for one in turns_of(source, Damage())] == ["unended", "interrupted", "aborted"]
