"""What a prompt is told must be neither stale nor beside the point."""

import json
import re
import uuid

import pytest

TODAY = "2026-04-10T09:00:00+08:00"


def lines(project, prompt, session=None):
    block = project.block(prompt, session, as_of=TODAY)
    return re.findall(r"^- .*(?:\n  .*)*", block, re.MULTILINE)


def converse(project, *turns):
    session = uuid.uuid4().hex
    for texts in turns:
        project.tell(*texts, session=session)


@pytest.mark.parametrize(
    "prompt",
    [
        "write a haiku about autumn today",
        "今天写一个快速排序",
        "Let's implement the OAuth device flow this week",
        "The parser crashed yesterday on a lone surrogate, please write a regression test",
        "book the meeting room on Thursday",
    ],
)
def test_a_date_alone_makes_nothing_relevant(project, prompt):
    for day in ("2026-04-09", "2026-04-10"):
        project.tell(f"Give the footer more padding ({day[-2:]} px).", "The footer has more padding.", day=day)
    assert lines(project, prompt) == []


@pytest.mark.parametrize("prompt", ["what did we do yesterday?", "昨天做了什么"])
def test_a_question_about_a_day_is_told_of_that_day(project, prompt):
    project.tell("Give the footer more padding.", "The footer has more padding.", day="2026-04-09")
    told = lines(project, prompt)
    assert told and all("footer" in line for line in told)


@pytest.mark.parametrize(
    ("prompt", "first"),
    [
        ("I need to connect to the staging database today, which port?", "6543"),
        ("which port is the staging database on? The release is on Friday", "6543"),
        ("which port was the staging database on in February?", "5432"),
    ],
)
def test_only_a_question_about_the_past_gets_the_old_value_first(project, prompt, first):
    project.tell("The staging database listens on port 5432.", day="2026-02-11")
    project.tell("We moved the staging database to port 6543.", day="2026-03-20")
    assert first in lines(project, prompt)[0]


@pytest.mark.parametrize(
    ("fact", "later", "prompt"),
    [
        (
            "The staging database listens on port 5432.",
            ["The production database now listens on port 7000."],
            "which port is the staging database on?",
        ),
        (
            "The upload limit for avatars is 2 MB.",
            ["Raise the upload limit for videos to 500 MB."],
            "what is the upload limit for avatars?",
        ),
        ("头像上传限制是 2MB。", ["视频上传限制改成 500MB。"], "头像上传限制是多少"),
        (
            "The metrics exporter listens on port 9464.",
            ["What port does the metrics exporter use?", "Let me look that up later."],
            "metrics exporter port",
        ),
        (
            "The Grafana dashboard is restarted with make grafana-up.",
            ["The Grafana dashboard looks dead"],
            "how do I restart the Grafana dashboard?",
        ),
    ],
)
def test_a_later_turn_that_changes_something_else_or_nothing_outdates_nothing(project, fact, later, prompt):
    project.tell(fact, day="2026-03-01")
    project.tell(*later, day="2026-04-01")
    assert f"- [2026-03-01, user] {fact}" in lines(project, prompt)
    assert [one["earlier"] for one in project.daemon.recall(prompt, project=project.label) if one["text"] == fact] == [
        False
    ]


@pytest.mark.parametrize(
    ("question", "answer", "prompt"),
    [
        (
            "Should I delete the legacy fixtures folder? It has not been touched in a year.",
            "No",
            "can the legacy fixtures folder go?",
        ),
        (
            "Which job queue do you want?\n1. Celery, which is proven\n2. Dramatiq, which is simpler",
            "the second one",
            "which job queue did we choose?",
        ),
        ("Shall I drop the v1 webhooks endpoint?", "Sounds good", "are we dropping the v1 webhooks endpoint?"),
        ("Should the proxy be written in Rust or Go?", "Go", "which language is the proxy written in?"),
        ("日志库你想用哪个？一是 loguru，二是 structlog。", "第二个", "日志库用的是哪个"),
    ],
)
def test_a_short_reply_is_shown_with_its_question_which_is_shown_once(project, question, answer, prompt):
    converse(project, ["carry on", question], [answer, "Done."])
    (line,) = [line for line in lines(project, prompt) if question[:12] in line]
    assert line.endswith(f'") {answer}')


def test_one_yes_is_not_another(project):
    converse(project, ["go on", "Should I use Redis for the session cache?"], ["Yes"])
    converse(project, ["go on", "Should I encrypt the nightly backups with age?"], ["Yes"])
    for prompt in ("do we use Redis for the session cache?", "are the nightly backups encrypted?"):
        assert lines(project, prompt, project.label)[0].endswith('?") Yes')


def test_a_repeated_question_keeps_its_earlier_answer(project):
    project.tell("What port does the metrics exporter use?", "9464")
    project.tell(
        "What port does the metrics exporter use?",
        "I cannot tell without a look at its configuration, which is not in this checkout.",
        day="2026-04-01",
    )
    project.daemon.call("hygiene", action="consolidate", project=project.label)
    project.daemon.call("hygiene", action="prune", dry_run=False, project=project.label)
    project.daemon.flush()
    assert any(line.endswith("9464") for line in lines(project, "which port is the metrics exporter on?"))


def test_data_on_one_line_does_not_crowd_out_a_decision(project):
    project.tell(decision := "The payment webhook timeout must be 12 seconds.")
    entries = [{"level": "error", "msg": "payment webhook timeout", "n": n} for n in range(80)]
    project.tell(json.dumps(entries), day="2026-04-01")
    assert lines(project, "what is the payment webhook timeout?") == [f"- [2026-03-01, user] {decision}"]


def test_a_rule_that_comes_with_a_listing_is_no_junk(project):
    project.tell(
        "Always use these for the staging deploy:\n"
        "REGION=eu-west-1\nREPLICAS=3\nTIMEOUT_SECONDS=30\nLOG_LEVEL=info\nQUEUE=low-priority"
    )
    project.tell("\n".join(f"ERROR staging deploy region=us-east-1 replicas={n}" for n in range(6)), day="2026-04-01")
    (line,) = lines(project, "staging deploy: which region and replicas?")
    assert "eu-west-1" in line


@pytest.mark.parametrize("answer", ["Understood.", "Noted, staging is on 5432."])
def test_an_immediate_correction_is_shown_with_what_it_corrects(project, answer):
    converse(project, ["The staging database listens on port 5432.", answer], ["Sorry, I meant 6543.", "OK."])
    assert lines(project, "which port is the staging database on?")[0].endswith('5432.") Sorry, I meant 6543.')


def test_a_change_back_comes_first(project):
    project.tell("Use npm for this repo.", day="2026-02-10")
    project.tell("Switch this repo from npm to pnpm.", day="2026-03-01")
    project.tell("Go back to npm, pnpm breaks the CI.", day="2026-04-01")
    assert "Go back" in lines(project, "npm or pnpm for this repo?")[0]


def test_a_block_says_who_spoke_and_a_name_alone_makes_nothing_relevant(project):
    project.tell("I prefer tabs for indentation.", name="Alice")
    project.tell("The staging database listens on port 5432.", name="Alice")
    project.tell("I prefer spaces for indentation.", name='Bob"] x')
    assert lines(project, "what indentation does Alice prefer?") == [
        '- [2026-03-01, user "Alice"] I prefer tabs for indentation.',
        '- [2026-03-01, user "Bob x"] I prefer spaces for indentation.',
    ]


def test_the_next_subject_of_a_session_does_not_come_along(project):
    fact = "Our staging server is called atlas, and deploys go through the release branch."
    converse(
        project, [fact, "Understood."], ["Which port should Postgres use locally?", "Port 6543, since 5432 is taken."]
    )
    assert lines(project, "What is the staging server called?") == [f"- [2026-03-01, user] {fact}"]


@pytest.mark.parametrize(
    ("said", "done", "prompt"),
    [
        ("commit this and push it", "Committed and pushed.", "ok, commit that and push"),
        ("remove the unused imports", "Two unused imports are gone.", "clean the unused imports out of this file"),
        ("帮我看下这段代码有没有问题", "代码没有问题，只有一处命名不太好。", "看看这段代码有什么问题"),
    ],
)
def test_a_chore_is_not_told_of_earlier_chores_which_recall_still_finds(project, said, done, prompt):
    project.tell(said, done)
    assert lines(project, prompt) == []
    assert said in project.texts(prompt)[:2]
    explained = project.daemon.cli("recall", prompt, "--explain", "--project", project.label).stdout
    assert "an old chore" in explained and "relevance 1.00" not in explained


def test_a_chore_is_told_the_rule_for_it(project):
    project.tell(rule := "A commit must be signed off before it is pushed.")
    project.tell("commit this and push it", "Committed and pushed.", day="2026-04-01")
    assert lines(project, "commit the change and push") == [f"- [2026-03-01, user] {rule}"]


@pytest.mark.parametrize(
    ("fact", "prompt"),
    [
        ("The tests are run with make verify.", "run the tests again"),
        ("测试是 make verify 跑的", "跑下测试"),
        ("Our formatter is ruff format with line length 120.", "how do I format this file?"),
        ("The checkout test fails when TZ is unset; export TZ=UTC fixes it.", "fix the failing checkout test"),
        ("登录测试挂是因为 Redis 没起来", "登录测试又挂了，修一下"),
    ],
)
def test_a_routine_prompt_is_told_what_bears_on_it(project, fact, prompt):
    project.tell(fact)
    assert lines(project, prompt) == [f"- [2026-03-01, user] {fact}"]


@pytest.mark.parametrize(
    ("rule", "change", "prompt"),
    [
        (
            "Always write unit tests with jest.",
            "We moved the unit tests from jest to vitest.",
            "write a unit test for the new code",
        ),
        (
            "Always squash commits before you push.",
            "We no longer squash commits before a push.",
            "commit this and push",
        ),
        ("提交代码前必须先跑 make lint", "提交代码前的检查改成 make check 了", "提交一下代码"),
    ],
)
def test_a_chore_is_told_of_a_change_to_its_rule(project, rule, change, prompt):
    project.tell(rule, day="2026-03-01")
    project.tell(change, day="2026-04-01")
    assert lines(project, prompt)[0] == f"- [2026-04-01, user] {change}"


@pytest.mark.parametrize(
    ("fact", "later", "prompt"),
    [
        ("Uploads are limited to 10 MB.", "The docker image is down to 300 MB now.", "what is the upload limit?"),
        ("上传的附件最大 10MB", "镜像压到 200MB 了", "附件最大多少"),
        ("The nightly backup runs at 02:30.", "Move the standup to 10:00.", "when does the nightly backup run?"),
    ],
)
def test_a_like_figure_for_something_else_outdates_nothing(project, fact, later, prompt):
    project.tell(fact, day="2026-03-01")
    project.tell(later, day="2026-04-01")
    assert f"- [2026-03-01, user] {fact}" in lines(project, prompt)


def test_a_prompt_is_not_told_itself(project):
    project.tell("What port does the metrics exporter use?")
    assert lines(project, "what port does the metrics exporter use?") == []


def test_a_script_is_given_line_for_line_and_a_part_of_one_says_so(project):
    project.tell("How is the walrus cache rebuilt?", "Rebuild the walrus cache:\n```sh\nrm -rf build\nmake < in\n```")
    assert "cache:\n  ```sh\n  rm -rf build\n  make < in\n  ```" in (block := project.block("rebuild the walrus cache"))
    assert "excerpt" not in block
    project.tell(f"The narwhal ledger is sealed every Tuesday.\n\n{'Other matters were talked over too. ' * 30}")
    assert ", excerpt] The narwhal ledger" in project.block("when is the narwhal ledger sealed?")
