"""Gemini CLI's chat files, in the shapes that 0.72.0 writes, as its hooks and a backfill read them."""

import hashlib
import json
import uuid

import pytest

from recalld.capture.turns import UNDONE
from recalld.harnesses.adapters.gemini import HARNESS
from recalld.harnesses.history.reading import turns_of
from recalld.harnesses.history.records import Damage
from recalld.harnesses.live.transcript import Transcript
from tests.support.history import LONG_AGO, blocks, encoded

CONTEXT = "<hook_context>&lt;recalld-memory&gt;</hook_context>"
RELOADED = {"$set": {"sessionId": "s"}}
HEADER = {"sessionId": "s", "projectHash": "0", "kind": "main"}


def line(kind, content, **fields):
    return {"id": str(uuid.uuid4()), "timestamp": LONG_AGO.isoformat(), "type": kind, "content": content} | fields


def user(*texts, shown=None):
    return line("user", [{"text": text} for text in texts], **({"displayContent": [{"text": shown}]} if shown else {}))


def reply(text):
    return line("gemini", text, model="gemini-2.5-pro")


def cancelled():
    return line("info", "Request cancelled.")


def tool(name, arguments, output="", status="success"):
    """The reply is written without its call, then with it, then with its result."""
    first, call = reply("Let me look."), {"id": uuid.uuid4().hex, "name": name, "args": arguments}
    result = [{"functionResponse": {"id": call["id"], "name": name, "response": {"output": output}}}]
    states = ({"status": "scheduled"}, {"status": status, "result": result})
    return [first, *(first | {"toolCalls": [call | state]} for state in states), line("user", result)]


def shell(command, ending="", output="done"):
    text = f"<untrusted_context>\nOutput: {output}{ending}\nProcess Group PGID: 7\n</untrusted_context>"
    return tool("run_shell_command", {"command": command}, text)


class Chat:
    def __init__(self, root):
        self.home, self.folder = str(root / "recalld"), root / ".gemini"
        self.file = self.folder / "tmp/shop/chats/session-1.jsonl"
        self.file.parent.mkdir(parents=True)
        (self.folder / "tmp/shop/.project_root").write_text("/shop")
        self.events, self.damage = [], Damage()
        self.write(HEADER, user("<session_context>\nThis is the Gemini CLI.</session_context>"))

    def write(self, *lines):
        with self.file.open("ab") as stream:
            stream.writelines(map(encoded, lines))

    def hook(self, event, **fields):
        payload = {"session_id": "s", "transcript_path": str(self.file), "cwd": "/shop", "hook_event_name": event}
        heard = HARNESS.heard(HARNESS.call(payload | fields, None), transcript := Transcript(self.home, "gemini", "s"))
        transcript.save()
        self.events += heard.events
        return heard

    def turn(self, *lines, end="AfterAgent", **fields):
        self.hook("BeforeAgent", prompt="Anything.")
        self.write(*lines)
        return end and self.hook(end, **fields)

    def past(self):
        return [turn for source in HARNESS.history(self.folder, self.damage) for turn in turns_of(source, self.damage)]

    def kept(self):
        """Each turn's texts and outcome, on which both readings must agree."""
        self.hook("SessionEnd")
        texts, outcomes = {}, {}
        for event in self.events:
            if event.get("text"):
                texts.setdefault(event["turn"], {})[event["id"]] = event["text"]
            elif event["type"] == "turn/end":
                outcomes[event["turn"]] = UNDONE if event.get("undone") else event["reason"]
        live = {turn: (*said.values(), outcomes[turn]) for turn, said in texts.items()}
        assert live == {turn.id: (*(one.text for one in turn.messages), turn.outcome) for turn in self.past()}
        assert self.damage == Damage()
        return list(live.values())


@pytest.fixture
def chat(root, monkeypatch):
    monkeypatch.setenv("RECALLD_HOME", str(root / "recalld"))
    return Chat(root)


@pytest.mark.parametrize(
    ("prompt", "typed"),
    [
        (user("Fix it.", CONTEXT), "Fix it."),
        (user("<hook_context>From a start hook</hook_context>\n\nFix it.", CONTEXT), "Fix it."),
        (user("Why is <hook_context>x</hook_context> here?"), "Why is <hook_context>x</hook_context> here?"),
        (user("See @a", "\n--- Content from referenced files ---", "\nContent from @a:\n", "secret"), "See @a"),
        (user("See @a", "\n--- Content from referenced context ---", "\nContent from @a:\nsecret"), "See @a"),
        (user("You are an auditor. Look at locks.", CONTEXT, shown="/audit locks"), "/audit locks"),
    ],
)
def test_a_prompt_is_kept_as_it_was_typed(chat, prompt, typed):
    chat.turn(prompt, *tool("read_file", {"file_path": "a"}, "secret"), reply("Done."))
    assert chat.kept() == [(typed, "Done.", "completed")]


def test_memory_is_searched_without_attached_files(chat):
    assert chat.hook("BeforeAgent", prompt="See @a\n--- Content from referenced files ---\nsecret").prompt == "See @a"


def test_piped_input_is_a_paste_but_blank_lines_in_the_terminal_are_not(chat):
    (chat.folder / "tmp/shop/logs.json").write_text(json.dumps([{"message": "One.\n\n\nTwo."}]))
    chat.turn(user("One.\n\n\nTwo."), reply("Yes."))
    chat.turn(user("Always use tabs.\n\n\nExplain."), reply("A rule."))
    typed, piped = chat.kept()
    assert typed[0] == "One.\n\n\nTwo." and piped[0] == "Always use tabs.\n\n\nExplain."
    assert [event.get("pasted") for event in chat.events if event.get("role") == "user"] == [None, True]
    assert [message.pasted for message in chat.past()[1].messages] == [True, False]


def test_a_summary_and_the_copies_after_it_are_not_kept_and_the_context_is_lost(chat):
    chat.turn(first := user("Fix it."), reply("Done."))
    assert not chat.hook("BeforeAgent", prompt="More.").has_lost_context
    copies = [user("A summary."), line("gemini", blocks("Got it.")), user("Fix it."), line("gemini", blocks("Done."))]
    chat.write(RELOADED, *copies, {"$patch": {"removeIds": [first["id"]]}})
    chat.write(user("I ran the following shell command:\n```sh\nls\n```"), line("error", "No such command."))
    assert chat.hook("BeforeAgent", prompt="More.").has_lost_context
    assert not chat.turn(user("More."), reply("Here.")).has_lost_context
    assert chat.kept() == [("Fix it.", "Done.", "completed"), ("More.", "Here.", "completed")]


def test_a_resumed_session_is_given_its_context_again(chat):
    chat.turn(user("Fix it."), reply("Done."))
    chat.hook("SessionEnd", transcript_path=str(chat.file.with_name("empty.jsonl")))
    assert not chat.hook("BeforeAgent", prompt="More.").has_lost_context
    chat.write(RELOADED)
    assert chat.hook("BeforeAgent", prompt="More.").has_lost_context


@pytest.mark.parametrize(
    "nudge",
    [
        user("Run the tests first.", shown="Fix it."),
        user("Run the tests first.") | {"displayContent": shell("ls")[-1]["content"]},
        user("Please continue."),
        user("[System: You successfully executed a tool but returned an empty response.]"),
    ],
)
def test_what_makes_the_model_go_on_is_not_the_persons(chat, nudge):
    chat.turn(user("Fix it."), reply("Done."))
    chat.turn(nudge, reply("They pass."))
    assert chat.kept() == [("Fix it.", "Done.", "They pass.", "completed")]


def test_live_capture_knows_an_unmarked_reason_of_another_hook(chat):
    chat.turn(user("Fix it."), reply("Done."))
    heard = chat.turn(user("Run the tests first."), reply("They pass."), stop_hook_active=True)
    assert [event["text"] for event in heard.events if "text" in event] == ["They pass."]


def test_the_same_command_twice_is_two_turns(chat):
    for answer in ("Once.", "Twice."):
        chat.turn(user("You are an auditor.", shown="/audit"), reply(answer))
    assert chat.kept() == [("/audit", "Once.", "completed"), ("/audit", "Twice.", "completed")]


def test_answers_hints_and_a_reason_to_refuse_a_plan_are_the_persons(chat):
    questions = {"questions": [{"question": "Which?"}, {"question": "Unanswered?"}]}
    *work, results = shell("ls")
    results["content"].insert(0, {"text": "User steering update:\n<user_input>\nBe brief.\n</user_input>\nInternal"})
    refusal = "Plan rejected. User feedback: Too big.\n\nThe plan is stored at: /p\nRevise the plan."
    asked = tool("ask_user", questions, '{"answers":{"0":"SQLite"}}')
    chat.turn(user("Plan."), *asked, *work, results, *tool("exit_plan_mode", {}, refusal), reply("Done."))
    assert chat.kept() == [("Plan.", "Which?", "SQLite", "Be brief.", "Too big.", "Done.", "completed")]


def test_only_edits_that_took_effect_and_commands_that_ended_are_work(chat):
    heard = chat.turn(
        user("Fix it."),
        *tool("write_file", {"file_path": "a.py", "content": "secret"}),
        *tool("replace", {"file_path": "b.py"}, status="error"),
        *shell("false", "\nExit Code: 1"),
        *shell("sleep 9", "\nSignal: 9"),
        *shell("cat log", output="secret\nExit Code: 1\nand so on"),
        *shell("old", "\nExit Code: 0\nSignal: (none)\nBackground PIDs: (none)"),
        *tool("run_shell_command", {"command": "serve"}, "Command moved to background (PID: 7)."),
        *tool("run_shell_command", {"command": "rm a.py"}, status="cancelled"),
        reply("Done."),
    )
    runs = [("false", False), ("sleep 9", False), ("cat log", True), ("old", True)]
    work = {"files": ["/shop/a.py"], "commands": [{"command": command, "ok": ok} for command, ok in runs]}
    assert chat.past()[0].tool_use.fields() == work
    assert any(work.items() <= event.items() for event in heard.events) and "secret" not in str(heard.events)


def test_stopped_and_failed_turns_are_not_taken_for_rewinds(chat):
    early, late, failed = user("Early."), user("Late."), user("Failed.")
    chat.turn(early, cancelled(), {"$rewindTo": early["id"]}, end=None)
    chat.turn(late, *shell("ls"), cancelled(), {"$rewindTo": late["id"]}, end=None)
    assert chat.hook("BeforeAgent", prompt="Failed.").has_lost_context
    chat.turn(failed, {"$rewindTo": failed["id"]}, line("error", "[API Error: overloaded]"))
    assert chat.kept() == [("Early.", "aborted"), ("Late.", "interrupted"), ("Failed.", "error")]


def test_a_rewind_takes_back_its_turn_and_all_later_ones(chat):
    for prompt in (prompts := [user("One."), user("Two."), user("Three.")]):
        chat.turn(prompt, reply("Yes."))
    chat.write({"$rewindTo": prompts[1]["id"]})
    chat.turn(user("Four."), reply("Yes."))
    assert [turn[-1] for turn in chat.kept()] == ["completed", UNDONE, UNDONE, "completed"]


def test_the_prompt_is_published_before_the_model_saves_a_rule_and_the_turn_stays_open(chat):
    *before, result, results = tool("mcp_recalld_memory_retain", {"content": "Use tabs."})
    heard = chat.turn(user("Use tabs."), *before, end="BeforeTool")
    assert [event.get("text") or event["type"] for event in heard.events] == ["turn/start", "Use tabs."]
    chat.write(result, results, reply("Saved."))
    chat.hook("AfterAgent")
    assert chat.kept() == [("Use tabs.", "Saved.", "completed")]


def test_a_hook_leaves_earlier_turns_to_a_backfill_and_notes_no_words(chat, root):
    chat.write(user("Earlier."), reply("Yes."))
    chat.turn(user("Later."), reply("No."))
    assert [event["text"] for event in chat.events if "text" in event] == ["Later.", "No."]
    assert [b"Later" in file.read_bytes() for file in (root / "recalld").rglob("*.transcript")] == [False]


def test_damage_is_counted_and_the_rest_is_read(chat):
    odd = [reply("x") | {"toolCalls": [3]}, user("x") | {"timestamp": "soon"}, line("user", 5), [], {"$new": 1}]
    chat.hook("BeforeAgent", prompt="Fix it.")
    chat.write(*odd, user("Fix it."), *tool("run_shell_command", None), *tool("ask_user", {}, "["), reply("Done."))
    assert "Done." in [event.get("text") for event in chat.hook("AfterAgent").events]
    (headless := chat.file.with_name("session-2.jsonl")).write_bytes(b'{"sessionId\n' + encoded(user("Lost.")))
    (cut := chat.file.with_name("session-3.json")).write_text('{"sessionId": "old", "messages": [')
    assert [[one.text for one in turn.messages] for turn in chat.past()] == [["Fix it.", "Done."]]
    assert (chat.damage.lines[chat.file], chat.damage.unknown) == (4, {"gemini: $new": 1})
    assert set(chat.damage.unreadable) == {headless, cut}


def test_a_chat_of_an_older_version_is_read_once_and_finds_its_project(chat):
    (chat.folder / "projects.json").write_text(json.dumps({"projects": {"/blog": "blog"}}))
    (chats := chat.folder / "tmp" / hashlib.sha256(b"/blog").hexdigest() / "chats").mkdir(parents=True)
    messages = [line("user", "Fix it."), reply("Done.")]
    (chats / "session-0.json").write_text(json.dumps(HEADER | {"messages": messages}, indent=2))
    assert [(turn.cwd, len(turn.messages)) for turn in chat.past()] == [("/blog", 2)]
    (chats / "session-0.jsonl").write_bytes(b"".join(map(encoded, [HEADER, *messages, user("More."), reply("Here.")])))
    assert len(chat.past()) == 2


@pytest.mark.parametrize("name", ["", "session-1.json", "gone.jsonl"])
def test_without_a_chat_file_the_hooks_own_words_are_kept_but_not_as_typed(root, name):
    (root / "session-1.json").write_text("{}")
    call = {"hook_event_name": "AfterAgent", "session_id": "s", "transcript_path": name and str(root / name)}
    call |= {"prompt": "Staging is atlas.", "prompt_response": "Noted."}
    events = HARNESS.heard(HARNESS.call(call, None), Transcript(str(root), "gemini", "s")).events
    said = [(event["text"], event.get("pasted")) for event in events if "text" in event]
    assert said == [("Staging is atlas.", True), ("Noted.", None)] and events[-1]["reason"] == "completed"


def test_words_like_a_nudge_are_a_prompt_at_the_start_or_if_the_terminal_knows_them(chat):
    (chat.folder / "tmp/shop/logs.json").write_text(json.dumps([{"message": "Please continue."}]))
    chat.turn(user("[System: Ubuntu] We deploy with ansible."), reply("Noted."))
    chat.turn(user("Write it."), cancelled(), end=None)
    chat.turn(user("Please continue."), reply("Written."))
    first, _, last = chat.kept()
    assert first[0].endswith("ansible.") and last == ("Please continue.", "Written.", "completed")


def test_private_text_is_not_split_at_blank_lines(chat):
    chat.turn(user(text := "Notes: <private>pay\n\n\nAlice earns 91</private> so use the default."), reply("Yes."))
    assert chat.kept() == [(text, "Yes.", "completed")]
