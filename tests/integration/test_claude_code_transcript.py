"""The hook follows a transcript that is written as Claude Code's interactive interface writes it."""

from datetime import UTC, datetime

import pytest

from tests.integration.test_hook import FACT, QUESTION, Chat
from tests.support.claude_lines import (
    REFUSED,
    REWIND_MARK,
    agent,
    answers,
    attached,
    chained,
    queue,
    result,
    tool,
    user,
)
from tests.support.history import encoded
from tests.support.patience import patient
from tests.support.shared import shared_daemon


@pytest.fixture(scope="module")
def shared():
    with shared_daemon() as daemon:
        (daemon.home / "remote").touch()  # A loaded machine can miss the usual 2 s.
        yield daemon


class Terminal(Chat):
    def __init__(self, daemon):
        super().__init__(daemon)
        self.file, self.lines = daemon.root / f"{self.session}.jsonl", []

    def hook(self, event, **fields):
        return super().hook(event, transcript_path=str(self.file), **fields)

    def writes(self, *lines):
        written = len(self.lines)
        self.lines += [{"timestamp": datetime.now(UTC).isoformat()} | line for line in lines]
        with self.file.open("ab") as stream:
            stream.writelines(map(encoded, list(chained(self.lines, self.session, self.cwd))[written:]))

    def types(self, text, **marks):
        self.prompt(text)
        self.writes(user(text, promptId=self.turn, **marks))

    def queues(self, text):
        self.writes(queue("enqueue", text))
        return self.hook("UserPromptSubmit", prompt=text)

    def ends(self, text, **fields):
        self.writes(agent(text))
        self.answer(text, **fields)


@pytest.fixture
def terminal(shared):
    return Terminal(shared)


def test_a_queued_prompt_gets_memories_at_once_and_is_kept_where_it_is_delivered(shared, terminal):
    shared.tell(FACT, cwd=terminal.cwd)
    terminal.types("Fix the upload.")
    assert FACT in terminal.queues(QUESTION)["hookSpecificOutput"]["additionalContext"]
    terminal.writes(queue("popAll", QUESTION))
    terminal.queues("Use the build host.")
    terminal.writes(queue("remove", "Use the build host.", reason="absorbed_mid_turn"), attached("Use the build host."))
    terminal.queues("Then tag it.")
    terminal.ends("Fixed.")
    terminal.turn = "dequeued"
    terminal.writes(queue("dequeue"), user("Then tag it.", promptId="dequeued", promptSource="queued"))
    terminal.ends("Tagged.")
    assert terminal.kept() == ["Fix the upload.", "Use the build host.", "Fixed.", "Then tag it.", "Tagged."]


def test_a_queued_prompt_is_kept_once_when_the_transcript_lags_behind_its_hook(terminal):
    terminal.prompt("Fix the upload.")
    terminal.hook("UserPromptSubmit", prompt="Use the build host.")
    terminal.writes(
        user("Fix the upload.", promptId=terminal.turn, turnOrigin="human"), attached("Use the build host.")
    )
    terminal.ends("Fixed.")
    assert terminal.kept() == ["Fix the upload.", "Use the build host.", "Fixed."]


def test_words_that_are_written_late_join_their_own_turn(terminal):
    terminal.types("Ship it.")
    refusal = result(f"{REFUSED}Never on Fridays.", is_error=True, timestamp=datetime.now(UTC).isoformat())
    terminal.answer("I will wait.")
    terminal.writes(tool(), refusal)
    terminal.types("Wrong window.")
    terminal.hook("Interrupt", reason="stop")
    assert sorted(terminal.kept()) == ["I will wait.", "Never on Fridays.", "Ship it."]


def test_late_words_from_an_ignored_folder_stay_out(make_daemon):
    daemon = make_daemon()
    daemon.home.mkdir()
    (daemon.home / "ignore").write_text(inside := str(daemon.root / "acme"))
    terminal = Terminal(patient(daemon))
    terminal.types("Go in.")
    terminal.writes(tool(cwd=inside))
    terminal.hook("Interrupt", reason="stop")
    terminal.writes(answers({"Which merger?": "Globex"}))
    terminal.types("Stay out.")
    terminal.ends("I did.")
    assert terminal.kept() == ["Go in.", "Stay out.", "I did."]
    assert daemon.files_holding("Globex") == [terminal.file]


def test_a_rewind_withdraws_its_turns_between_turns_and_within_one(terminal):
    for number, prompt in enumerate(["List the services.", "Use SOAP."], 1):
        terminal.types(prompt, turnPosition={"turnIndex": number})
        terminal.ends(f"Answer {number}.")
    terminal.types("Add paging.", parentUuid="l1", turnPosition={"turnIndex": 2})
    terminal.writes(REWIND_MARK)
    terminal.ends("Paging added.")
    terminal.types("Drop the table.")
    terminal.writes(tool())
    terminal.hook("Interrupt", reason="rewind")
    assert terminal.kept() == ["List the services.", "Answer 1.", "Add paging.", "Paging added."]


def test_a_scheduled_prompt_is_not_kept_or_searched_for_but_the_same_words_typed_are_kept(shared, terminal):
    shared.tell(FACT, cwd=terminal.cwd)
    crons = [{"id": "1", "prompt": QUESTION}]
    terminal.types("Ask me hourly.")
    terminal.ends("Scheduled.", session_crons=crons)
    assert terminal.told(QUESTION) == ""
    terminal.writes(user(QUESTION, promptId=terminal.turn, isMeta=True, promptSource="system", turnOrigin="scheduled"))
    terminal.ends("It is atlas.", session_crons=crons)
    terminal.types(QUESTION, turnOrigin="human")
    terminal.ends("Still atlas.")
    assert terminal.kept() == ["Ask me hourly.", "Scheduled.", "It is atlas.", QUESTION, "Still atlas."]
    assert not any(QUESTION in file.read_text() for file in shared.home.rglob("*.transcript"))


def test_a_plan_in_a_new_context_is_the_agents_and_its_feedback_the_persons(terminal):
    """No hook is called for such a prompt, so the transcript is first heard of in mid-turn."""
    text = "Implement the following plan:\n\nSplit it.\n\nUser feedback on this plan: Keep the tests."
    terminal.writes(user(text, planContent="Split it.", origin={"kind": "auto-continuation"}, turnPosition={}))
    terminal.queues("Start with the ledger.")
    terminal.writes(attached("Start with the ledger."))
    terminal.ends("It is split.")
    assert terminal.kept() == ["Split it.", "Keep the tests.", "Start with the ledger.", "It is split."]


def test_what_was_written_before_the_first_prompt_is_left_to_a_backfill(terminal):
    terminal.writes(user("Long ago."), tool("AskUserQuestion"), answers({"Which?": "Red"}))
    terminal.types("Go on.")
    terminal.ends("Done.")
    assert terminal.kept() == ["Go on.", "Done."]


@pytest.mark.parametrize(("work", "kept"), [([tool()], ["Add refunds."]), ([], [])])
def test_work_counts_though_the_transcript_was_moved_in_mid_turn(terminal, work, kept):
    terminal.types("Add refunds.")
    terminal.file = terminal.file.rename(terminal.file.with_suffix(".moved"))
    terminal.writes(*work)
    terminal.hook("Interrupt", reason="stop")
    assert terminal.kept() == kept


@pytest.mark.parametrize("is_late", [False, True])
def test_a_prompt_that_its_line_shows_to_be_a_machines_is_withdrawn_and_the_answer_stays(terminal, is_late):
    terminal.prompt("Check the deploy.")
    if is_late:
        terminal.answer("It is up.")
        assert terminal.kept() == ["Check the deploy.", "It is up."]
    terminal.writes(user("Check the deploy.", promptSource="system"))
    terminal.ends("It is up.")
    assert terminal.kept() == ["It is up."]


@pytest.mark.parametrize("has_transcript", [False, True])
def test_a_dialogues_own_hook_gives_its_answers_only_where_no_transcript_does(terminal, has_transcript):
    (terminal.types if has_transcript else terminal.prompt)("Add a cart.")
    terminal.hook("PostToolUse", tool_name="AskUserQuestion", tool_input={"answers": {"Which store?": "Valkey"}})
    if has_transcript:
        terminal.writes(answers({"Which store?": "Valkey"}))
    terminal.answer("Added.")
    assert terminal.kept() == ["Add a cart.", "Which store?", "Valkey", "Added."]


def test_odd_lines_cost_nothing_else(terminal):
    terminal.types("Go.")
    with terminal.file.open("ab") as stream:
        stream.write(b'{"uuid": [1], "type": "user", "message": 7}\n["uuid"]\n{"uuid": \xff\n')
    terminal.writes(attached("Use B.") | {"timestamp": "never", "cwd": 7, "parentUuid": {}})
    terminal.ends("Done.")
    assert sorted(terminal.kept()) == ["Done.", "Go.", "Use B."]


def test_what_was_said_in_a_pause_stays_out_of_the_spool_when_it_is_read_later(make_daemon):
    terminal = Terminal(daemon := make_daemon())
    terminal.types("Go.")
    daemon.cli("pause", check=True)
    terminal.writes(answers({"Which merger?": "Globex"}))
    daemon.cli("resume", check=True)
    terminal.ends("Noted it.")
    assert len(daemon.files_holding("Noted it.")) == 2
    assert daemon.files_holding("Globex") == [terminal.file]
