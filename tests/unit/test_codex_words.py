"""Whose words a Codex prompt holds."""

import json

import pytest

from recalld.client import redact
from recalld.harnesses.adapters.codex import words as codex
from recalld.harnesses.adapters.codex.prompts import CustomPrompts

REQUEST = "\n\n## My request for Codex:\n"
TEMPLATES = {
    "fix": "---\ndescription: Fix an issue\n---\nFind the cause of issue $1 in $2, then write a test for it.\n",
    "ask": "Answer briefly, and cite the files that you read.\r\n\r\n$ARGUMENTS\r\n",
    "open": "Open $FILE, which costs $$5, and explain $WHAT as it is in $FILE",
    "ship": "请先运行全部测试，然后提交并推送。",
    "short": "Fix $1",
    "bare": "$ARGUMENTS",
}


@pytest.fixture
def read(tmp_path):
    (folder := tmp_path / "prompts").mkdir()
    for name, template in TEMPLATES.items():
        (folder / f"{name}.md").write_bytes(template.encode())
    (folder / "binary.md").write_bytes(b"\xff\xfe")
    (folder / "folder.md").mkdir()
    custom = CustomPrompts(str(tmp_path))
    return lambda text: [one.text for one in codex.prompt(text, custom)]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (f"# Context from my IDE setup:\n\n## Open tabs:\n- a.py{REQUEST}Rename it.\n", "Rename it."),
        (f"\n# Some later section:\n{REQUEST}quoted in a selection{REQUEST}改名", "改名"),
        ("# Files mentioned by the user:\n\n## a.png: /a.png\n\n## My request:\nCrop it.", "Crop it."),
        ('<in-app-browser-context source="x">\n# Tabs\n</in-app-browser-context>\n\n## My request:\nGo.', "Go."),
        (
            "# Diff comments:\n\n## User Comment 1\nFile: a.py\nComment:\nUse cents.\n\n# Selected text:\n\nx = 1\n\n"
            "## My request:\nApply it.\nThe next image shows the page at the time of Comment 1.",
            "Use cents.\n\nApply it.",
        ),
        ("<recommended_plugins>\nCalendar\n</recommended_plugins>\nBook it.", "Book it."),
        ("Generate a file named AGENTS.md that serves as a contributor guide for this repository.\nMore.", "/init"),
        ("Review the code changes against the base branch 'main'. The merge base commit is 1.", "/review"),
        ('Review the code changes introduced by commit 1a ("x"). Provide prioritized, actionable findings.', "/review"),
        ("Find the cause of issue 12 in the cart, then write a test for it.\n", '/prompts:fix 12 "the cart"'),
        ("Find the cause of issue 12 in , then write a test for it.", "/prompts:fix 12"),
        ("Answer briefly, and cite the files that you read.\r\n\r\nWhy cents?\r\n", "/prompts:ask Why cents?"),
        ("Answer briefly, and cite the files that you read.\n\n\n", "/prompts:ask"),
        (
            "Open a.py, which costs $$5, and explain the loop as it is in a.py",
            '/prompts:open FILE=a.py WHAT="the loop"',
        ),
        (f"# Context from my IDE setup:\n{REQUEST}请先运行全部测试，然后提交并推送。", "/prompts:ship"),
    ],
)
def test_only_the_persons_part_of_a_prompt_is_kept(read, text, words):
    assert read(text) == [words]


@pytest.mark.parametrize(
    "text",
    [
        '<codex_internal_context source="goal">\nContinue.\n</codex_internal_context>',
        "<heartbeat>\n  <automation_id>a</automation_id>\n</heartbeat>\n",
        "<codex_delegation>\n<input>Quote </codex_delegation>\nand go on.</input>\n</codex_delegation>",
        '<hook_prompt hook_run_id="1">Run the tests.</hook_prompt>',
        "# AGENTS.md instructions for /atlas\n\n<INSTRUCTIONS>\nBe brief.\n</INSTRUCTIONS>",
        "Automation: Nightly\nAutomation ID: nightly\n\nCheck the build.",
        "Implement the plan.",
        "PLEASE IMPLEMENT THIS PLAN:\n# Ledger",
        "Read the approved plan at /a b/approved-plan.md and implement it.",
        f"# Review findings:\n\n## Finding 1\nA leak.{REQUEST}",
    ],
)
def test_machine_text_is_nobodys_prompt(read, text):
    assert read(text) == []


@pytest.mark.parametrize(
    "text",
    [
        "Why is <environment_context>x</environment_context> in the log?",
        "<heartbeat>30</heartbeat> is the setting that I mean.",
        f"The extension sends this:\n```{REQUEST}hello\n```",
        "# Background:\nWe use cents.\n\n## My request:\nAdd refunds.",
        "# AGENTS.md instructions for tests are out of date",
        "Implement the plan. Skip step 2.",
        "Review the current code changes (staged, unstaged, and untracked files) and provide findings. Skip vendor/.",
        "Review the code changes introduced by commit 1a and tell me about locks.",
        "Automation: is it worth it here?",
        "Fix the login",
        "Find the cause of issue 12 in the cart, and stop there.",
    ],
)
def test_the_persons_own_text_stays_whole(read, text):
    assert read(text) == [text]


@pytest.mark.parametrize("piece", ["<skill>", "## My request:\n", "Find the cause of issue in ", "## Comment 1\n", " "])
def test_a_huge_repetitive_prompt_is_read(read, piece):
    """Reading it in quadratic time would take hours."""
    for opening in ("", "# Diff comments:\n"):
        assert read(f"{opening}{piece * 200_000}{REQUEST}end")[-1].endswith("end")


def test_a_later_reply_to_a_question_comes_with_the_question(read):
    replies = json.dumps([{"question": "Tabs?", "answer": "Spaces"}, {"question": "Skipped?", "answer": ""}, 7])
    reply = f"<send_user_message_question_reply>\n{replies}\n</send_user_message_question_reply>"
    assert read(reply) == read(f"# Context from my IDE setup:\n{REQUEST}{reply}") == ["Tabs?", "Spaces"]


@pytest.mark.parametrize(
    ("fields", "parts", "answer"),
    [
        ({}, ["Valkey (Recommended)", "user_note: version 8"], "Valkey\nversion 8"),
        ({}, ["None of the above", "user_note: SQLite"], "SQLite"),
        ({}, ["None of the above"], None),
        ({}, [], None),
        ({"isSecret": True}, ["user_note: hunter2"], None),
    ],
)
def test_a_dialogue_gives_the_question_and_the_persons_answer(fields, parts, answer):
    arguments = json.dumps({"questions": [{"id": "q", "question": "Which?"} | fields]})
    said = codex.dialogue(arguments, json.dumps({"answers": {"q": {"answers": parts}}}))
    assert [(one.role, one.text) for one in said] == ([("assistant", "Which?"), ("user", answer)] if answer else [])


def test_a_sentence_between_two_of_codexs_tags_is_no_context():
    assert not codex.is_context("<skill>a</skill> should become <skill>b</skill>")
    assert codex.is_context("<skill>a</skill>")


def test_a_request_between_private_marks_keeps_them(read):
    text = f"# Context from my IDE setup:\n<private>{REQUEST}900 a day</private>"
    assert [redact(one) for one in read(text)] == ["# Context from my IDE setup:\n[redacted]"]
