"""Copilot's hooks and history, on lines shaped as Copilot CLI 1.0.102 writes them."""

import json
import subprocess
import sys
import threading
import uuid
from datetime import UTC, datetime

import pytest

from recalld.harnesses.adapters import named
from recalld.harnesses.adapters.copilot import words
from recalld.harnesses.history.reading import sources_of, turns_of
from recalld.harnesses.history.records import Damage
from recalld.harnesses.install import steps
from recalld.harnesses.live.transcript import Transcript

COPILOT = named("copilot")
SHOP = "/srv/shop"
REVIEW = (
    'The user has requested a code review via the /review command. Use the task tool with agent_type: "code-review"'
)
SKILL = (
    'The user explicitly invoked the "/deploy" skill. Follow its instructions now.\n\n<skill-context name="deploy">\n'
    "Base directory for this skill: /skills/deploy\n\nPush the image.\n\nARGUMENTS: to prod\n</skill-context>"
)
SAVED_PASTE = '<pasted_content file="/files/paste-1.txt" size="43.9 KB" lines="2501" />'


def line(kind, agent=None, /, **data):
    time = datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
    whose = {"agentId": agent} if agent else {}
    return {"type": kind, "data": data, "id": str(uuid.uuid4()), "timestamp": time} | whose


def prompt(text, agent=None, /, **data):
    return line("user.message", agent, content=text, **{"delivery": "idle"} | data)


def answer(text, agent=None):
    return [line("assistant.message", agent, content=text, toolRequests=[]), line("assistant.turn_end", agent)]


def tool(name, arguments, *during, agent=None, **outcome):
    call = str(uuid.uuid4())
    return [
        line("assistant.message", agent, content="Let me look.", toolRequests=[{"toolCallId": call}]),
        line("tool.execution_start", agent, toolCallId=call, toolName=name, arguments=arguments),
        *during,
        line("tool.execution_complete", agent, toolCallId=call, **{"success": True} | outcome),
        line("assistant.turn_end", agent),
    ]


def bash(command, code=0, agent=None):
    return tool("bash", {"command": command}, agent=agent, shellExecution={"exitCode": code})


def responded(actor="human_response", **response):
    return line("human_response.recorded", actor=actor, response=response)


class Terminal:
    """One session's log, and what its hooks have published."""

    def __init__(self, root):
        self.home = root / "home"
        self.file = root / "copilot/session-state/one/events.jsonl"
        self.file.parent.mkdir(parents=True)
        self.events = {}
        self.writes(line("session.start", context={"cwd": SHOP, "branch": "main"}))

    def writes(self, *lines):
        with self.file.open("a") as log:
            log.writelines(json.dumps(one) + "\n" for one in lines)

    def hook(self, event, **payload):
        call = COPILOT.call({"sessionId": "one", "cwd": SHOP} | payload, event)
        transcript = Transcript(str(self.home), "copilot", call["agent_id"] or call["session_id"])
        heard = COPILOT.heard(call, transcript)
        transcript.save()
        for one in heard.events:  # The daemon takes each id once.
            self.events.setdefault((one.get("turn"), one.get("id")), one)
        return heard

    def types(self, text, **data):
        heard = self.hook("userPromptTransformed", prompt=text)
        self.writes(prompt(text, **data))
        return heard

    def ends(self, *lines):
        self.writes(*lines)
        return self.hook("agentStop")

    def rewinds(self, text):
        """Copilot writes the lines that stay anew, and not always with the same bytes."""
        before = self.file.read_text().partition(text)[0].splitlines()[:-1]
        self.file.write_text("".join(json.dumps(json.loads(one), separators=(",", ":")) + "\n" for one in before))
        self.writes(line("session.info", infoType="rewind", message="Rewound the conversation." * 100))

    def live(self):
        """Each turn as its session, texts, outcome and work."""
        turns = {}
        for (key, _), event in self.events.items():
            turn = turns.setdefault(key, [event.get("session", "one"), [], None, {}])
            turn[1] += [f"{event['role']}: {event['text']}"] if event.get("text") else []
            turn[2] = "undone" if event.get("undone") else event.get("reason", turn[2])
            turn[3] |= {name: event[name] for name in ("files", "commands") if name in event}
        return [tuple(turn) for turn in turns.values() if turn[1]]

    def turns(self):
        """Live capture and a backfill must agree on them."""
        damage = Damage()
        assert [
            (one.session, [f"{said.role}: {said.text}" for said in one.messages], one.outcome, one.tool_use.fields())
            for one in history(damage)
        ] == self.live()
        assert damage == Damage()
        return self.live()

    def said(self):
        return [text for _, texts, _, _ in self.turns() for text in texts]


def history(damage):
    return [turn for source in sources_of(COPILOT, damage) for turn in turns_of(source, damage)]


@pytest.fixture
def terminal(root, monkeypatch):
    monkeypatch.setenv("COPILOT_HOME", str(root / "copilot"))
    monkeypatch.setenv("RECALLD_HOME", str(root / "home"))
    return Terminal(root)


@pytest.mark.parametrize(
    ("content", "sent", "kept"),
    [
        ("Fix it.", "<current_datetime>now</current_datetime>\n\nFix it.\n\n<system_reminder>", ["Fix it."]),
        ("/deploy to prod", SKILL, ["/deploy to prod"]),
        ("Review: the locks", f"{REVIEW}\n\nAdditional instructions: the locks", ["/review the locks"]),
        ("Review: my code changes", REVIEW, ["/review"]),
        ("Review: my code changes", "Review: my code changes", ["Review: my code changes"]),
        ("Fleet deployed", "You are now in fleet mode. Dispatch", ["/fleet"]),
        (
            "GitHub search tools not available.\n\nResearching: queues",
            "<orchestrator_constraint>",
            ["/research queues"],
        ),
        (f"Why {SAVED_PASTE}", "", ["Why [pasted text]"]),
        (SAVED_PASTE, "", []),
    ],
)
def test_only_the_typed_part_of_a_prompt_is_kept(content, sent, kept):
    assert [one.text for one in words.prompt({"content": content, "transformedContent": sent})] == kept


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("Why is <system_notification> in my log?", "Why is <system_notification> in my log?"),
        (SKILL, "/deploy to prod"),
        (f"{REVIEW}\n\nAdditional instructions: the locks", "/review the locks"),
        (REVIEW, "/review"),
        ("[[PLAN]] I want to create an implementation plan. Please:\n1. Look\n\nMy request: refunds", "/plan refunds"),
        ('<system_notification>\nShell command "d" (shellId: 0) has exited.\n</system_notification>', ""),
        ("You have not yet marked the task as complete using the task_complete tool.", ""),
    ],
)
def test_memory_is_not_searched_for_a_template(terminal, text, query):
    assert terminal.hook("userPromptTransformed", prompt=text).prompt == query


def test_prompts_that_nobody_typed_are_left_out_and_their_answers_kept(terminal):
    terminal.types("Ship it.")
    terminal.ends(prompt("Push the image.", source="skill-deploy"), *answer("Shipped."))
    terminal.types("[Scheduled prompt #1]\ncheck it", source="schedule-1")
    terminal.ends(*answer("Checked."))
    terminal.writes(line("hook.end", hookType="agentStop", output={"decision": "block", "reason": "Lint first."}))
    terminal.types("Lint first.", delivery="queued")
    terminal.ends(*answer("Linted."))
    terminal.types("Lint first.", delivery="queued")
    terminal.ends(*tool("task_complete", {}, line("session.task_complete", summary="Done.", success=True)))
    assert terminal.said() == [
        *("user: Ship it.", "assistant: Shipped.", "assistant: Checked.", "assistant: Linted."),
        *("user: Lint first.", "assistant: Done."),
    ]


def test_steering_answers_and_reasons_are_the_persons(terminal):
    database = {"title": "Database", "oneOf": [{"const": "pg", "title": "Postgres"}]}
    one, two = {"properties": {"db": database}}, {"properties": {"db": database, "tls": {"title": "Use TLS?"}}}
    refusal = {"kind": "denied-interactively-by-user", "feedback": "Use make."}
    terminal.types("Set it up.")
    terminal.ends(
        *tool("ask_user", {}, responded(message="Which?", content={"db": "pg"}, requestedSchema=one)),
        *tool("ask_user", {}, responded(message="And CI?", content={"db": "H2", "tls": False}, requestedSchema=two)),
        *tool("ask_user", {}, responded("host_automation", question="Sure?", answer="Yes")),
        *tool("bash", {"command": "cc a.c"}, line("permission.completed", result=refusal), success=False),
        prompt("Be quick.", delivery="steering"),
        *tool("exit_plan_mode", {}, responded(responseKind="exit_plan_mode", summary="A plan.", feedback="No cache.")),
        *answer("Set up."),
    )
    said = [
        *("user: Set it up.", "assistant: Which?", "user: Postgres", "assistant: And CI?\nDatabase", "user: H2"),
        *("assistant: Use TLS?", "user: no", "user: Use make.", "user: Be quick.", "assistant: A plan."),
        *("user: No cache.", "assistant: Set up."),
    ]
    assert terminal.turns() == [("one", said, "completed", {})]


def test_work_is_kept_once_its_result_is_known(terminal):
    def behind(command, shell):
        started = f"<command started in background with shellId: {shell}>"
        return tool("bash", {"command": command}, result={"content": started})

    terminal.types("Build it.")
    terminal.writes(
        *tool("apply_patch", {}, fileEdits=[{"path": f"{SHOP}/a.py", "kind": "edit"}]),
        *tool("create", {"path": f"{SHOP}/b.py"}),
        *tool("edit", {"path": f"{SHOP}/c.py"}, success=False),
        *tool("view", {"path": f"{SHOP}/d.py"}),
        *bash("make", 2),
        *tool(
            "bash", {"command": "cat log"}, result={"content": "<exited with exit code 1>\n<exited with exit code 0>"}
        ),
        *(*behind("make test", "s1"), *behind("make lint", "s2"), *behind("make serve", "s3")),
    )
    terminal.hook("userPromptTransformed", prompt="<system_notification>")
    terminal.ends(
        line("system.notification", kind={"type": "shell_completed", "shellId": "s1", "exitCode": 0}),
        *tool("read_bash", {"shellId": "s2"}, result={"content": "\n<shellId: s2 completed with exit code 3>"}),
        *answer("Built."),
    )
    ((_, _, _, work),) = terminal.turns()
    assert work["files"] == [f"{SHOP}/a.py", f"{SHOP}/b.py"]
    runs = [("make", False), ("cat log", True), ("make test", True), ("make lint", False)]
    assert [(run["command"], run["ok"]) for run in work["commands"]] == runs


def test_a_turn_that_ends_without_a_hook_is_sent_with_the_next_call(terminal):
    terminal.types("Stopped in mid-answer.")
    terminal.writes(line("assistant.turn_end"), line("abort"))
    terminal.types("Stopped.")
    terminal.writes(*bash("make"), line("abort"))
    terminal.types("Failed.")
    terminal.writes(line("assistant.turn_end"), line("session.error"))
    terminal.hook("sessionEnd")
    assert terminal.turns() == [
        ("one", ["user: Stopped in mid-answer."], "interrupted", {}),
        ("one", ["user: Stopped."], "interrupted", {"commands": [{"command": "make", "ok": True}]}),
        ("one", ["user: Failed."], "error", {}),
    ]


def test_the_hook_waits_until_the_log_is_written(terminal):
    terminal.types("Hello.")
    own = line("hook.start", hookType="agentStop", input={"timestamp": 1799092072416})
    (late := threading.Timer(0.05, terminal.writes, [*answer("Hi."), own])).start()
    terminal.hook("agentStop", timestamp=1799092072416)
    late.join()
    assert terminal.said() == ["user: Hello.", "assistant: Hi."]


def test_a_subagent_that_outlasts_its_parents_turn_has_a_session_of_its_own(terminal):
    terminal.types("Delegate.")
    task = terminal.hook("userPromptTransformed", prompt="Check it.", agentId="sub", parentAgentId="one")
    assert (task.prompt, task.events) == ("Check it.", [])
    terminal.ends(prompt("Check it.", "sub", source="agent-one"), *bash("make", agent="sub"), *answer("Asked."))
    last = terminal.ends(*answer("It builds.", "sub"), line("subagent.completed", "sub"), *answer("All well."))
    assert [event["text"] for event in last.events if event.get("text")] == ["It builds.", "All well."]
    assert {event["parent"] for event in last.events if event.get("session") == "sub"} == {"one"}
    assert terminal.turns() == [
        ("one", ["user: Delegate.", "assistant: Asked."], "completed", {}),
        ("sub", ["assistant: It builds."], "completed", {"commands": [{"command": "make", "ok": True}]}),
        ("one", ["assistant: All well."], "completed", {}),
    ]


def test_a_rewind_withdraws_its_turns_and_no_others(terminal):
    for text in ("First.", "Second.", "Third."):
        terminal.types(text)
        terminal.ends(*answer("Yes."))
    terminal.rewinds("Second.")
    terminal.types("Fourth.")
    terminal.ends(*answer("No."))
    assert [outcome for _, _, outcome, _ in terminal.live()] == ["completed", "undone", "undone", "completed"]
    assert terminal.live()[-1][1] == ["user: Fourth.", "assistant: No."]


def test_a_deleted_log_withdraws_nothing(terminal):
    terminal.types("First.")
    terminal.ends(*answer("Yes."))
    terminal.file.unlink()
    assert terminal.hook("sessionEnd").events == [{"type": "session/end"}]


def test_memories_are_given_again_after_a_compaction_or_a_prompt_that_was_taken_back(terminal):
    assert not terminal.types("First.").has_lost_context
    terminal.ends(*answer("Yes."), line("session.compaction_complete", success=False))
    assert not terminal.types("Second.").has_lost_context
    terminal.rewinds("Second.")
    assert terminal.types("Second, reworded.").has_lost_context
    assert not terminal.ends(*answer("Yes.")).has_lost_context
    terminal.writes(line("session.compaction_complete", success=True, summaryContent="A summary."))
    assert terminal.types("Third.").has_lost_context
    terminal.ends(*answer("Yes."))
    assert terminal.said()[::2] == ["user: First.", "user: Second, reworded.", "user: Third."]


@pytest.mark.parametrize("has_prompt_hook", [True, False])
def test_what_came_before_the_first_hook_is_left_to_a_backfill(terminal, has_prompt_hook):
    terminal.writes(prompt("Old."), *answer("Then."))
    terminal.types("New.") if has_prompt_hook else terminal.writes(prompt("New."))
    terminal.ends(*answer("Now."))
    assert terminal.live() == [("one", ["user: New.", "assistant: Now."], "completed", {})]


def test_each_turn_keeps_its_folder_unless_it_has_been_in_an_ignored_one(terminal):
    terminal.home.mkdir()
    (terminal.home / "ignore").write_text("/srv/acme\n")
    terminal.types("Here.")
    terminal.writes(*bash("make"), line("abort"), line("session.context_changed", cwd="/srv/blog", branch="draft"))
    terminal.types("There.")
    terminal.ends(*answer("Yes."))
    terminal.types("Around.")
    terminal.ends(*(line("session.context_changed", cwd=cwd) for cwd in ("/srv/acme", SHOP)), *answer("Back."))
    folders = [event["cwd"] for event in terminal.events.values() if event.get("role") == "user"]
    assert folders == [SHOP, "/srv/blog", "/srv/acme"]
    here, there, around = history(Damage())
    assert (here.cwd, here.branch, there.cwd, there.branch) == (SHOP, "main", "/srv/blog", "draft")
    assert "/srv/acme" in around.visited


def test_a_backfill_passes_over_what_a_fork_has_copied(terminal):
    copied = [one | {"timestamp": "2025-03-01T12:00:00.000Z"} for one in (prompt("Old."), *answer("Then."))]
    terminal.file.unlink()
    terminal.writes(line("session.start", startTime="2025-03-02T12:00:00.000Z", context={"cwd": SHOP}), *copied)
    terminal.writes(line("session.info", infoType="fork"), prompt("New."), *answer("Now."))
    assert [one.text for turn in history(Damage()) for one in turn.messages] == ["New.", "Now."]


def test_damage_is_counted_and_costs_no_other_turn(terminal):
    terminal.types("First.")
    terminal.writes([], {"type": "abort"}, prompt(7), prompt("x") | {"agentId": []}, line("user.spoken"))
    terminal.writes(prompt("When?", delivery="steering") | {"timestamp": "soon"})
    terminal.ends(*tool("bash", "make", fileEdits=[1], result=2), responded(content=3), *answer("Yes."))
    (turn,) = history(damage := Damage())
    assert [one.text for one in turn.messages] == ["First.", "Yes."]
    assert (damage.lines, damage.unknown) == ({terminal.file: 5}, {"copilot: user.spoken": 1})
    assert terminal.live() == [("one", ["user: First.", "assistant: Yes."], "completed", {})]
    terminal.file.write_text(terminal.file.read_text()[1:])
    assert history(damage := Damage()) == [] and "first line" in damage.unreadable[terminal.file]


def test_a_block_follows_the_prompt_and_a_notice_is_a_line_of_progress(capsys):
    call = {"transformedPrompt": "Fix it."}
    assert COPILOT.output(call, "", "It is down.") == {}
    assert json.loads(capsys.readouterr().out) == {"type": "progress", "message": "It is down."}
    given = COPILOT.output(call, "Known.", None)["modifiedTransformedPrompt"]
    assert given == "Fix it.\n\n<system_reminder>\nKnown.\n</system_reminder>"


def test_a_hook_imports_nothing_heavy():
    code = "import sys; old = set(sys.modules); import recalld.harnesses.adapters.copilot.live; "
    loaded = subprocess.check_output([sys.executable, "-c", code + "print(*set(sys.modules) - old)"], text=True).split()
    assert not {"typing", "pathlib", "dataclasses", "pydantic"} & set(loaded)


def files_in(folder):
    return {file: file.read_bytes() for file in folder.rglob("*.json")}


@pytest.mark.parametrize(
    "theirs",
    [
        None,
        b'\xef\xbb\xbf{\r\n\t"mcpServers": {"docs": {"command": "d"}}}',
        b'// mine\n{"mcpServers": {"docs": {"args": ["a,]",],}, /* too */ },}',
    ],
)
def test_install_is_idempotent_and_uninstall_gives_back_every_byte(terminal, root, theirs):
    if theirs:
        (root / "copilot/mcp-config.json").write_bytes(theirs)
    before = files_in(root)
    list(steps.install(COPILOT.installer()))
    installed = files_in(root)
    assert set(installed) == {root / "copilot/hooks/recalld.json", root / "copilot/mcp-config.json"}
    assert "already" in next(steps.install(COPILOT.installer())) and files_in(root) == installed
    list(steps.uninstall(COPILOT.installer()))
    assert files_in(root) == before and not steps.is_installed(COPILOT.installer())


def test_installing_for_another_home_keeps_a_longer_timeout(terminal, root, monkeypatch):
    list(steps.install(COPILOT.installer()))
    (file := root / "copilot/hooks/recalld.json").write_text(file.read_text().replace(": 12", ": 30"))
    monkeypatch.setenv("RECALLD_HOME", str(root / "moved"))
    list(steps.install(COPILOT.installer()))
    (hook,) = json.loads(file.read_text())["hooks"]["userPromptTransformed"]
    assert hook["timeoutSec"] == 30 and f"--home {root}/moved " in hook["bash"]


@pytest.mark.parametrize(
    ("name", "text", "found"),
    [
        ("hooks/recalld.json", '{"disableAllHooks": true}', [("hooks_off", True)]),
        ("settings.json", '// mine\n{"url": "http://a", "disableAllHooks": true}', [("hooks_off", False)]),
        ("settings.json", '{\n// "disableAllHooks": true\n"disabledMcpServers": ["docs"]}', []),
        ("settings.json", '{"disabledMcpServers": ["docs", "recalld"]}', [("tools_off", False)]),
        ("hooks/mine.json", '{"hooks": {"userPromptTransformed": [{"bash": "x"}]}}', [("hook_rival", False)]),
        ("hooks/mine.json", '{"hooks": {"userPromptSubmitted": [{"bash": "x"}]}}', []),
    ],
)
def test_settings_that_keep_recalld_from_working_are_named(terminal, root, name, text, found):
    list(steps.install(COPILOT.installer()))
    (root / "copilot" / name).write_text(text)
    assert [(one.code, one.problem) for one in COPILOT.installer().concerns()] == found
