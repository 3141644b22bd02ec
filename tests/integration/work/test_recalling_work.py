"""Commands and files in blocks and searches, and reading on from a result."""

import json
import os
import subprocess
import time

import pytest

from tests.support import git
from tests.support.daemon import turn
from tests.support.work import ago, ran

HANG = "How do I get the integration tests running? They hang.", "All 38 integration tests pass with a separate port."
WORKING = "TEST_DB_PORT=5544 uv run pytest -m integration"
ROUNDING = (
    "Totals are off by a cent on some invoices.",
    "VAT is now rounded once an invoice, as the tax office expects.",
)
TEMPLATE = "Totals are missing from the PDF.", "The template now shows the totals in its footer."


def test_the_command_that_worked_comes_with_its_thread_and_the_failed_one_never(project):
    project.work(*HANG, commands=ran(WORKING, "git push --force", "cat conftest.py", failed=["tox -e integration"]))
    reply = project.later("run the integration tests")
    assert f"command that worked] {WORKING}\n" in reply["text"]
    assert [command for memory in reply["memories"] for command in memory.get("commands", ())] == [WORKING]
    assert not any(word in reply["text"] for word in ("tox", "--force", "conftest"))


@pytest.mark.parametrize("in_the_same_turn", [True, False])
def test_a_command_that_has_failed_since_is_not_offered(project, in_the_same_turn):
    again = ran(failed=[WORKING])
    project.work(*HANG, commands=[*ran(WORKING), *(again if in_the_same_turn else ())], time=ago(2))
    if not in_the_same_turn:
        project.work("Upgrade the database driver.", "The driver is at version 4.", commands=again, time=ago(1))
    text = project.later("run the integration tests")["text"]
    assert "separate port" in text and "TEST_DB_PORT" not in text


def test_the_command_of_an_answer_that_was_found_wrong_is_offered_nowhere(project):
    project.work(*HANG, commands=ran(WORKING), session="disputed", time=ago(1.01))
    objection = "no, that's wrong, it skipped nearly all of them", "You're right, I was wrong. The suite still hangs."
    project.work(*objection, session="disputed", time=ago(1))
    replies = project.later("how do I get the integration tests running?"), project.context("where were we?")
    assert all(reply["text"] and "TEST_DB_PORT" not in reply["text"] for reply in replies)
    assert "TEST_DB_PORT" not in str(project.call("recall", query="integration tests pass"))


@pytest.mark.parametrize(
    ("answer", "commands"),
    [
        (HANG[1], [*ran("./reset-db.sh"), *ran(failed=["make itest"])]),
        (HANG[1], ran("git reset --hard && pytest -m integration && git push -f")),
        ("The integration tests still hang, and I could not find the cause.", ran("pytest -m integration -k none")),
    ],
)
def test_nothing_is_offered_of_a_turn_that_failed_or_that_would_rewrite_history(project, answer, commands):
    project.work(HANG[0], answer, commands=commands)
    text = project.later("get the integration tests running")["text"]
    assert "integration" in text and "command" not in text


def test_a_prompt_that_asks_how_gets_the_command_though_it_shares_no_word(project):
    project.work(
        "集成测试一直卡住，帮我跑起来",
        "集成测试改用独立端口后全部通过。",
        files=["conftest.py"],
        commands=ran("DB=2 make check"),
    )
    assert "DB=2 make check" in project.later("集成测试怎么跑？")["text"]


def test_a_command_behind_a_pipe_is_not_said_to_have_worked(project):
    project.work(*HANG, commands=ran("pytest -m integration | tail -5"))
    text = project.later("run the integration tests")["text"]
    assert "command whose result is not known] pytest" in text and "worked" not in text


def test_a_routine_check_does_not_come_with_an_answer_about_something_else(project):
    project.work(*ROUNDING, files=["src/billing.py"], commands=ran("npm run lint", failed=["npm run build"]))
    text = project.later("why are invoice totals off by a cent?")["text"]
    assert "tax office" in text and "lint" not in text


def test_a_corrected_answer_loses_its_commands(project):
    project.work(*HANG, commands=ran(WORKING))
    new = "The integration tests pass once the database container is started."
    project.call("hygiene", action="correct", id=project.id_of(HANG[1]), content=new, reason="wrong", confirm=True)
    text = project.later("run the integration tests")["text"]
    assert new in text and "TEST_DB_PORT" not in text


@pytest.mark.parametrize(
    "prompt",
    [
        "what do we know about src/billing.py?",
        "Tidy @billing.py",
        "看看billing.py为什么这样写",
        "Fix `./src/billing.py:40`",
    ],
)
def test_a_prompt_that_names_a_file_is_given_what_was_done_to_it(project, prompt):
    project.work(*ROUNDING, files=["src/billing.py"])
    project.work(*TEMPLATE, files=["src/pdf.py"])
    text = project.later(prompt)["text"]
    assert "tax office" in text and 'edited "src/billing.py"' in text and "template" not in text


def test_a_name_that_fits_two_files_or_none_brings_nothing(project):
    project.work(*ROUNDING, files=["billing/index.ts"])
    project.work(*TEMPLATE, files=["pdf/index.ts"])
    assert project.later("look at index.ts")["text"] == project.later("look at mail/index.ts")["text"] == ""
    assert "template" in project.later("look at pdf/index.ts")["text"]


def test_a_search_is_narrowed_by_file_folder_and_time(project):
    project.work(*ROUNDING, files=["src/billing.py"], time="2026-03-01T12:00:00Z")
    project.work(*TEMPLATE, files=["pdf/render.py"], time="2026-03-05T12:00:00Z")
    project.call("notes", action="write", key="totals", content="Totals are in cents.")
    for narrowing in ({"file": "src/billing.py"}, {"file": "billing.py"}, {"file": "src/"}, {"until": "2026-03-03"}):
        assert set(project.found(query="totals", **narrowing)) == set(ROUNDING), narrowing
        assert project.found(**narrowing) == list(ROUNDING), narrowing
    assert set(project.found(query="totals", since="2026-03-03", until="2026-03-05T12:00:00Z")) == set(TEMPLATE)
    assert project.found(since="2026-01-01") == [*TEMPLATE, *ROUNDING]
    assert project.found(query="totals", file="src/billing.py", since="2026-03-03") == []
    assert project.found(query="totals", file="nowhere.py") == []


def test_a_narrowed_search_finds_what_many_better_matches_would_hide(project):
    events = [one for n in range(200) for one in turn("many", n, f"Totals of batch {n}: totals.", **project.where)]
    project.work(*ROUNDING, files=["src/billing.py"], time="2026-03-01T12:00:00Z")
    project.daemon.call("events", events)
    project.daemon.flush()
    assert ROUNDING[0] not in project.found(query="totals")
    assert ROUNDING[0] in project.found(query="totals", until="2026-04-01")
    assert ROUNDING[0] in project.found(query="totals", file="src/billing.py")


@pytest.mark.parametrize(
    "fields",
    [{"since": "last week"}, {"until": 5}, {"since": "2026-03-05", "until": "2026-03-01"}, {"id": "a", "file": "b"}],
)
def test_a_narrowing_that_makes_no_sense_is_refused(project, fields):
    assert project.daemon.refusal("recall", project.where | fields) == (422, "invalid")


def commit(folder, text, days_ago=0):
    (file := folder / "billing.py").write_text(text)
    when = time.time() - days_ago * 86400
    os.utime(file, (when, when))
    git.git(folder, "add", ".")
    git.commit(folder, "--date", f"@{when:.0f}")


def test_an_entry_says_when_its_file_has_changed_since_and_its_own_commit_is_no_change(project_at, root):
    shop = project_at(folder := git.repository(root / "shop"))
    (folder / "billing.py").write_text("round once")
    shop.work(*ROUNDING, files=[str(folder / "billing.py")])
    commit(folder, "round once")
    assert "changed" not in shop.later("what about billing.py?")["text"]
    commit(folder, "round each line")
    assert 'edited "billing.py", changed since' in shop.later("what about billing.py?")["text"]
    assert "its files have changed since" in shop.later("why are invoice totals off by a cent?")["text"]
    assert any(memory.get("files_changed") for memory in shop.call("recall", query="totals")["memories"])


def test_for_a_turn_from_the_past_the_history_tells_whether_its_file_has_changed(project_at, root):
    shop = project_at(folder := git.repository(root / "shop"))
    commit(folder, "round once", days_ago=5.9)
    shop.work(*ROUNDING, files=["billing.py"], time=ago(6))
    assert "changed" not in (text := shop.later("what about billing.py?")["text"]) and "tax office" in text
    commit(folder, "round each line", days_ago=1)
    assert "changed since" in shop.later("what about billing.py?")["text"]


def test_a_named_pipe_among_the_files_holds_nothing_up(project_at, root):
    shop = project_at(folder := git.repository(root / "shop"))
    subprocess.run(["mkfifo", folder / "billing.py"], check=True)
    shop.work(*ROUNDING, files=["billing.py"])
    assert "tax office" in shop.later("what about billing.py?")["text"]


def recall_tool(project, **arguments):
    return project.daemon.call("tools/call", name="memory_recall", arguments=arguments, **project.where)


def test_reading_on_from_an_id_gives_a_whole_conversation_in_order_and_within_a_budget(project_at, root):
    shop = project_at(git.folder(root / "shop"))
    texts = [f"Message {n} says that {'the migration goes on step by step, ' * 12}and stops." for n in range(60)]
    shop.daemon.tell(*texts, **shop.where)
    middle = recall_tool(shop, id=shop.id_of("Message 30 "))
    read = [memory["text"] for memory in middle["memories"]]
    assert read == texts[texts.index(read[0]) :][: len(read)] and texts[30] in read[3:-3]
    assert 5000 < sum(map(len, read)) <= 6000 and middle["more_before"] and middle["more_after"]
    reply = middle
    while reply.get("more_after"):
        reply = recall_tool(shop, id=reply["memories"][-1]["id"])
    assert reply["memories"][-1]["text"] == texts[-1]
    assert len(recall_tool(shop, id=middle["memories"][0]["id"], limit=3)["memories"]) == 3


def test_the_tools_results_are_mostly_text_and_say_what_a_turn_did(project_at, root):
    shop = project_at(git.folder(root / "shop"))
    shop.work(*HANG, files=["conftest.py"], commands=ran(WORKING, failed=["tox"]))
    answer = next(one for one in recall_tool(shop, query="integration tests")["memories"] if one["author"] == "agent")
    assert answer.pop("id") and len(answer.pop("time")) == len("2026-03-01")
    assert answer == {"author": "agent", "text": HANG[1], "files": ["conftest.py"], "commands": [WORKING]}
    shop.daemon.tell(
        *(f"Ledger {n} {'is reconciled against the bank statement, ' * 11}daily." for n in range(10)), **shop.where
    )
    reply = recall_tool(shop, query="ledger reconciled")
    assert sum(len(memory["text"]) for memory in reply["memories"]) > 0.8 * len(json.dumps(reply))
