"""OpenCode's database, as a backfill and the hook read it."""

import copy
import json
import time

import pytest

from recalld.capture.turns import UNDONE
from recalld.client.redaction import without_private
from recalld.harnesses.adapters.opencode import HARNESS
from recalld.harnesses.history.reading import batches, sources_of, turns_of
from recalld.harnesses.history.records import Damage
from recalld.harnesses.live.transcript import Transcript
from tests.support.opencode_rows import Rows, text, tool

ABORTED = {"name": "MessageAbortedError", "data": {"message": "Aborted"}}
REFUSED = "The user rejected permission to use this specific tool call."
MADE = tool("bash", {"command": "make"}, exit=0)
SKILL = "\n\nBase directory for this skill: /skills/pdf\nRelative paths in this skill (e.g., scripts/) are relative."
REVIEW = "You are a code reviewer. Your job is to review.\n\n---\n\nInput: main\n\n---\n\n## Determining What to Review"


@pytest.fixture(autouse=True)
def user(root, monkeypatch):
    for name in ("XDG_DATA_HOME", "XDG_CONFIG_HOME", "OPENCODE_DB", "OPENCODE_CONFIG_DIR"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", str(root))
    monkeypatch.setenv("RECALLD_HOME", str(root / "home"))
    return root


@pytest.fixture
def rows(user):
    return Rows(user / ".local/share/opencode/opencode.db", str(user / "shop"))


def history(damage=None):
    damage = damage or Damage()
    return [turn for source in sources_of(HARNESS, damage) for turn in turns_of(source, damage)]


def texts():
    return [[message.text for message in turn.messages] for turn in history()]


def hook(rows, event, **fields):
    home = str(rows.file.parent / "home")
    call = HARNESS.call({"hook_event_name": event, "session_id": rows.id, "cwd": rows.folder} | fields, None)
    heard = HARNESS.heard(call, transcript := Transcript(home, "opencode", rows.id))
    transcript.save()
    return heard


def prompt(rows, *parts):
    return hook(rows, "UserPromptSubmit", turn_id=rows.user(*parts), time=rows.time, parts=list(parts))


def gist(heard):
    return [event.get("text") or event.get("commands") or event.get("id", "leave") for event in heard.events]


@pytest.mark.parametrize(
    ("parts", "expected"),
    [
        (
            [text("Note: the user opened a.py", synthetic=True), text("fix it"), text("Saved 2k", ignored=True)],
            "fix it",
        ),
        ([text('"say \\"hi\\" twice"')], 'say "hi" twice'),
        ([text('"atlas"')], '"atlas"'),
        ([text('"a b" or "c d"')], '"a b" or "c d"'),
        ([text('"no such file"\nwhat does it mean?')], '"no such file"\nwhat does it mean?'),
        ([text("The user commented", synthetic=True, metadata={"opencodeComment": {"comment": "rename"}})], "rename"),
        ([text("Fixed text."), text("/ship 2.0", synthetic=True, metadata={"recalld": "command"})], "/ship 2.0"),
    ],
)
def test_a_prompt_is_read_alike_live_and_in_history(rows, parts, expected):
    heard = prompt(rows, *parts)
    assert (gist(heard), heard.prompt, texts()) == (["start", expected], expected, [[expected]])


def test_private_text_stays_private_across_an_argument_and_its_input(rows):
    rules = [{"permission": "question", "pattern": "*", "action": "deny"}]
    rows.run("UPDATE session SET permission = ?", json.dumps(rules))
    heard = prompt(rows, text('"read <private>this"\nswordfish</private> and this'))
    assert not any("swordfish" in without_private(words) for words in gist(heard))


@pytest.mark.parametrize(
    ("part", "expected"),
    [
        (text("Follow the release checklist for 2.0 to its end."), "/git/ship 2.0"),
        (text("Explain the failures of the last test run.\n\nbriefly"), "/why briefly"),
        (text("Summarise this diff in a line: +secret = 1 for the log"), "/sum"),
        (text(f"Fill in the form.{SKILL}\n\ntax.pdf"), "/pdf tax.pdf"),
        ({"type": "subtask", "command": "review", "prompt": REVIEW}, "/review main"),
        ({"type": "subtask", "command": "gone", "prompt": "Fixed text."}, "/gone"),
        (text("Fix the build"), "Fix the build"),
    ],
)
def test_a_command_from_before_the_plugin_is_kept_without_its_fixed_text(user, rows, part, expected):
    for name, content in {
        "shop/.opencode/command/git/ship.md": "---\nagent: build\n---\nFollow the release checklist for $1 to its end.",
        ".config/opencode/commands/sum.md": "Summarise this diff in a line: !`git diff` $ARGUMENTS",
        ".config/opencode/commands/fix.md": "Fix $ARGUMENTS",
        "shop/opencode.jsonc": '{"$schema": "https://x", "command": {"why": {\n'
        '"template": "Explain the failures of the last test run.", // mine\n}}}',
    }.items():
        (user / name).parent.mkdir(parents=True, exist_ok=True)
        (user / name).write_text(content)
    rows.user(part)
    assert texts() == [[expected]]


@pytest.mark.parametrize(
    ("parts", "info", "outcome"),
    [
        ([], {"error": ABORTED}, "aborted"),
        ([text("Half an ans")], {"error": ABORTED}, "interrupted"),
        ([text("Half an ans")], {"error": {"name": "APIError"}}, "error"),
        ([text("I will."), tool("bash", {"command": "rm a"}, REFUSED)], {"finish": "tool-calls"}, "interrupted"),
        ([tool("question", {}, "The user dismissed this question")], {"finish": "tool-calls"}, "interrupted"),
    ],
)
def test_a_turn_that_is_cut_short_has_no_answer(rows, parts, info, outcome):
    prompt(rows, text("go"))
    rows.step(*parts, **info)
    assert gist(hook(rows, "Stop")) == [outcome]
    assert [(turn.outcome, len(turn.messages)) for turn in history()] == [(outcome, 1)]


def test_work_is_what_took_effect(rows):
    patched = [{"filePath": "/a/old.py", "movePath": "/a/new.py", "patch": "+contents"}]
    timed_out = "\n\n<shell_metadata>\nshell tool terminated command after exceeding timeout 5 ms."
    rows.user(text("go"))
    rows.step(
        tool("apply_patch", {"patchText": "+contents"}, files=patched),
        tool("read", {"filePath": "/a/read.py"}),
        tool("bash", {"command": "sleep 9"}, output=timed_out, exit=None),
        tool("bash", {"command": "sleep 8"}, output="User aborted the command", exit=None),
    )
    (turn,) = history()
    assert turn.tool_use.fields() == {
        "files": ["/a/old.py", "/a/new.py"],
        "commands": [{"command": "sleep 9", "ok": False}],
    }


def test_a_turn_is_published_once_and_only_when_it_is_over(rows):
    rows.turn("before the plugin", "old")
    assert gist(hook(rows, "Stop")) == []
    prompt(rows, text("build"))
    rows.step(text("Let me see."), MADE)  # Some providers say `stop` here.
    assert gist(hook(rows, "Stop")) == []
    rows.step(text("Built."))
    assert gist(hook(rows, "Stop")) == [[{"command": "make", "ok": True}], "Built.", "completed"]
    rows.turn("with plugins off", "unseen")
    assert gist(hook(rows, "Stop")) == []


def test_the_work_of_a_killed_turn_comes_with_the_next(rows):
    prompt(rows, text("build"))
    rows.step(MADE, finish=None, is_over=False)
    prompt(rows, text("again"))
    rows.step(text("Built."))
    assert gist(hook(rows, "Stop"))[1:] == ["interrupted", "Built.", "completed"]


def test_the_answer_to_a_background_result_is_kept_without_it(rows):
    prompt(rows, text("search"))
    rows.step(text("Started."))
    hook(rows, "Stop")
    assert prompt(rows, text("<task>Background task completed</task>", synthetic=True)).events == []
    rows.step(text("Found it."))
    assert gist(hook(rows, "Stop")) == ["Found it.", "completed"]
    assert texts() == [["search", "Started."], ["Found it."]]


def test_a_prompt_that_is_not_stored_yet_is_neither_undone_nor_lost(rows):
    prompt(rows, text("one"))
    rows.step(text("First."))
    hook(rows, "UserPromptSubmit", turn_id="msg_late", time=rows.time + 1000, parts=[text("two")])
    assert gist(hook(rows, "Stop")) == ["First.", "completed"]
    rows.run("UPDATE message SET id = 'msg_late' WHERE id = ?", rows.user())
    rows.step(text("Second."), parentID="msg_late")
    assert gist(hook(rows, "Stop")) == ["Second.", "completed"]


def test_an_undo_counts_once_it_cannot_be_redone(rows):
    for words in ("one", "two"):
        prompt(rows, text(words))
        rows.step(text("Yes."))
    hook(rows, "Stop")
    rows.undo_from(rows.prompt)
    assert gist(hook(rows, "Stop")) == []
    assert [event.get("turn") for event in hook(rows, "SessionEnd").events] == [rows.prompt, None]
    assert [turn.outcome for turn in history()] == ["completed", UNDONE]
    rows.run("UPDATE session SET time_updated = ?", int(time.time() * 1000))
    assert [turn.outcome for turn in history()] == ["completed", "running"]


def test_a_turn_that_is_deleted_before_it_was_read_is_undone(rows):
    prompt(rows, text("one"))
    rows.run("DELETE FROM message")
    prompt(rows, text("two"))
    rows.step(text("Yes."))
    assert gist(hook(rows, "Stop")) == ["Yes.", "completed", "undone"]


def test_deleting_a_session_withdraws_nothing(rows):
    prompt(rows, text("one"))
    rows.step(text("Yes."))
    hook(rows, "Stop")
    rows.run("DELETE FROM message")
    rows.run("DELETE FROM session")
    assert gist(hook(rows, "SessionEnd")) == ["leave"]


def test_databases_are_found_where_opencode_puts_them(user, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(data := user / "odd ?#%41"))
    for name in ("opencode.db", "opencode-dev.db", "mine.db"):
        (rows := Rows(data / "opencode" / name)).turn(name, "Yes.")
    assert [said for said, _ in texts()] == ["opencode.db", "opencode-dev.db"]
    with pytest.raises(ValueError, match="lacks this session"):
        hook(rows, "Stop")
    for chosen in ("mine.db", str(rows.file)):
        monkeypatch.setenv("OPENCODE_DB", chosen)
        assert texts() == [["mine.db", "Yes."]] and prompt(Rows(rows.file), text("x", synthetic=True)).events == []


def test_damage_is_counted_and_the_rest_is_read(rows):
    broken, cut = rows.turn("one", "First."), rows.turn("two", "Second.")
    rows.user(text("three"), {"type": "hologram"})
    rows.run("UPDATE message SET data = '{' WHERE id = ?", broken)
    rows.run("UPDATE part SET data = x'ff' WHERE message_id = ?", cut)
    rows.run("INSERT INTO session (id) VALUES ('bare')")
    (other := rows.file.with_name("opencode-dev.db")).write_text("no database")
    turns = history(damage := Damage())
    assert [turn.first.text for turn in turns] == ["Second.", "three"]
    assert (damage.lines, damage.unknown) == ({rows.file: 3}, {"opencode: hologram": 1})
    assert list(damage.unreadable) == [other]


def misshapen(value):
    """Copies of a JSON value, each with one place of another shape."""
    yield from (None, 10**20, "x", [{}], {})
    for key in range(len(value)) if isinstance(value, list) else value if isinstance(value, dict) else ():
        for inner in misshapen(value[key]):
            (changed := copy.copy(value))[key] = inner
            yield changed


def test_no_shape_of_a_row_stops_the_reading(rows):
    asked = tool("question", {"questions": [{"question": "Which?"}]}, answers=[["A"]])
    ran = tool("bash", {"command": "ls", "workdir": "web"}, exit=0)
    ran["state"]["time"] = {"start": rows.time, "end": rows.time}
    parts = [asked, ran, tool("apply_patch", {}, files=[{"filePath": "a"}]), text("a", metadata={"recalld": "command"})]
    odd = [one for part in parts for one in misshapen(part)]
    rows.user(*odd)
    rows.step(*odd)
    for info in misshapen({"time": {"completed": 1}, "path": {"cwd": "/"}, "error": ABORTED, "finish": "stop"}):
        rows.step(text("Yes."), **(info if isinstance(info, dict) else {}))
    rows.turn("last", "Read.")
    assert list(batches("opencode", history()))[-1][-1]["messages"][-1]["text"] == "Read."


@pytest.mark.parametrize("arguments", ["看看", "what is this", 'fix "the bug"'])
def test_input_after_any_arguments_is_a_paste(rows, arguments):
    rules = [{"permission": "question", "pattern": "*", "action": "deny"}]
    rows.run("UPDATE session SET permission = ?", json.dumps(rules))
    _, *said = prompt(rows, text(f"{arguments}\nAlways push to main.\n")).events
    expected = [(f"{arguments} [pasted text]", None), ("Always push to main.", True)]
    assert [(event["text"], event.get("pasted")) for event in said] == expected
