"""What the wording of a prompt, an answer or a command says about work."""

import pytest

from recalld.client.work import masked_commands
from recalld.language.carrying_on import carry_on_in, closing_question, left_open
from recalld.language.paths import paths_in
from recalld.language.shell import hides_failure, purpose_of
from tests.support.work import CARRYING_NO_TEXT, CARRYING_TEXT

NAMES_THE_PAST = [
    "Where did we leave off yesterday?",
    "What did we do last time?",
    "Resume the previous session",
    "finish yesterday's work",
    "继续上次的工作",
    "我们上次做到哪了？",
    "接着昨天的任务做",
    "繼續上次沒做完的",
    "从上次停下的地方继续",
    "上次的任务继续",
    "把上次没做完的做完",
]
GOES_ON = [
    "continue",
    "Please carry on.",
    "Continue where we left off, and keep it short.",
    "ok, where were we?",
    "pick up from where we stopped",
    "What were we working on?",
    "remind me what we were doing",
    "let's finish what we started",
    "You got cut off. Continue.",
    "go ahead and continue with the plan",
    "catch me up on this project",
    "what's left?",
    "my laptop crashed, please continue",
    "how far did we get?",
    "continue the refactor",
    "现在进展如何",
    "继续",
    "请继续开发吧",
    "接着做",
    "还有什么没做完？",
]
ORDINARY = [
    "Where were we storing the keys?",
    "The last session token expires too early.",
    "Why does the loop continue after an error?",
    "Forget what we were working on.",
    'Make the button say "Continue where you left off".',
    "这个循环为什么会继续执行？",
    "上次登录时间显示不对",
    "If a row is empty, continue with the next one",
    "What's the status code for a redirect?",
    "Make the downloader resume from where it left off",
    "Summarize yesterday's error logs",
    "what happened last time we upgraded React?",
    "从昨天开始接口一直报500",
    "这个配置应该写到哪里",
    "Continue the numbering of the list across pages. " + "It restarts on each page, which is wrong. " * 5,
]


@pytest.mark.parametrize("prompt", NAMES_THE_PAST + GOES_ON)
def test_a_prompt_to_carry_on_is_known_and_has_no_subject(prompt):
    wish = carry_on_in(prompt)
    assert wish and (wish.names_the_past, wish.subject) == (prompt in NAMES_THE_PAST, "")


@pytest.mark.parametrize("prompt", ORDINARY)
def test_an_ordinary_prompt_does_not_ask_to_carry_on(prompt):
    assert carry_on_in(prompt) is None


@pytest.mark.parametrize(
    ("prompt", "word"), [("continue with the billing refactor", "billing"), ("继续优化登录页面", "登录")]
)
def test_what_else_it_says_is_its_subject(prompt, word):
    assert word in carry_on_in(prompt).subject


@pytest.mark.parametrize(
    ("answer", "still_open"),
    [
        ("The scheduler is moved. Still to do: port the retry logic.", "Still to do: port the retry logic."),
        (
            "It is fixed.\n\n## Next steps\n- Port it.\n- Test it.\n\n## Notes\n- None.",
            "## Next steps\n- Port it.\n- Test it.",
        ),
        ("The parser is done. I haven't run the slow tests yet.", "I haven't run the slow tests yet."),
        ("调度器已迁移。还需要迁移重试逻辑。", "还需要迁移重试逻辑。"),
        ("The parser is done, and the remaining rows are skipped.", ""),
        ("已完成。如果还需要别的格式，告诉我。", ""),
        ("I moved the scheduler. Next I'll port the retry logic.", "Next I'll port the retry logic."),
        ("已迁移，没有遗留问题。", ""),
        ("It is merged. There are no open questions.", ""),
        ("It is done.\n\n## What's next?", ""),
    ],
)
def test_what_an_answer_leaves_open(answer, still_open):
    assert left_open(answer, 400).strip() == still_open


def test_a_closing_question_is_open_unless_it_only_offers_help():
    assert closing_question("Both work. Should the cache be per user?") == "Should the cache be per user?"
    assert closing_question("Both work. Is there anything else?") == ""


@pytest.mark.parametrize(
    ("purpose", "commands"),
    [
        (
            "looks",
            ["ls -la", "cd src && rg 'a|b' | head -5", "git -C x log --oneline", "sed -n 1,9p a", "uv --version"],
        ),
        ("looks", ["gh pr view 7 2>/dev/null", "for f in *.py; do wc -l $f; done", "grep 'a > b; make' c"]),
        ("looks", ["python -V", "uv pip list", "systemctl status x", "bash -lc 'ls -la'", "curl -s localhost/health"]),
        ("acts", ["./scripts/test --port 1", "npm run list", "make | tee log; echo $?", "curl -X POST localhost"]),
        ("housekeeping", ["git add -A && git commit -m 'run make'", "rm -rf build", "gh pr create --fill"]),
        ("acts", ["A=1 uv run pytest -x", "cd web && npm test 2>&1 | tail", "make > log", "timeout 60 ./run.sh"]),
        ("acts", ["find . -name '*.c' | xargs cc", "docker compose up -d", "pytest -c other.ini", "cargo test list"]),
    ],
)
def test_what_a_command_is_for(purpose, commands):
    assert {command: purpose_of(command) for command in commands} == dict.fromkeys(commands, purpose)


def test_which_commands_hide_a_failure():
    assert all(map(hides_failure, ["pytest | tail", "make || true", "make; echo done", "npm start &", "make\nls"]))
    plain = ["make", "cd a && make 2>&1 && echo ok", "cat a | make", "(cd a && make)", "set -o pipefail; make | tail"]
    assert not any(map(hides_failure, plain))


def test_the_paths_that_a_text_names():
    text = "See @src/a.py, `./b.ts:40`, the Dockerfile, app/[id]/page.tsx and .env. 看看docs/说明.md 和c.go吧。Done."
    assert {"src/a.py", "b.ts", "Dockerfile", "app/[id]/page.tsx", ".env", "c.go"} <= set(paths_in(text))
    assert "docs/说明.md" in paths_in("打开 docs/说明.md") and paths_in("It is done. Version 1.2 is out.") == []


@pytest.mark.parametrize("path", ["app/(shop)/[id]/page.tsx", "src/账单.py", "src/my file.py"])
def test_an_unusual_path_is_found(path):
    assert path in paths_in(f"请看 `{path}`") and (" " in path or path in paths_in(f"修改{path}里的函数"))


@pytest.mark.parametrize("command", CARRYING_TEXT + CARRYING_NO_TEXT)
def test_a_command_that_carries_contents_never_leaves_the_publisher(command):
    assert bool(masked_commands([{"command": command, "ok": True}])) == (command in CARRYING_NO_TEXT)
