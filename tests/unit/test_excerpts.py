from datetime import UTC, datetime

import pytest

from recalld.language.answers import pieces_of_an_answer, without_cut_code
from recalld.language.turn_cues import done_away_with
from recalld.memory.types import Match, Memory, Source
from recalld.ranking.excerpts import says_something, shortened
from recalld.ranking.scorer import SCORER
from recalld.ranking.unhelpful import is_routine_order


def shown(text, asked, kind="experience"):
    memory = Memory(id="m", text=text, type=kind, tier="project", time=datetime.now(UTC), score=0, source=Source())
    return shortened([Match(memory, 1, thread=0)], asked)[0].shown


def test_the_pieces_of_an_answer_are_all_of_it():
    answer = "Done.\n\n## Changes\nNever touch:\n- `a.py`\n  - nor its tests\n- `b.py`\n\n```sh\n- x\n# y\n```\nBye."
    pieces = pieces_of_an_answer(answer)
    assert "".join(piece.text for piece in pieces) == answer
    assert any("```sh\n- x\n# y\n```" in piece.text for piece in pieces)


def test_an_item_of_a_long_list_keeps_its_lead_in():
    items = [f"- the table `archive_{n}`, which the auditors of region {n} read every quarter" for n in range(7)]
    part = shown(
        "\n".join(["Never truncate these:", *items, "- the `walrus` ledger"]), "can I truncate the walrus ledger"
    )
    assert part.startswith("Never truncate these:\n")
    assert part.endswith("…\n- the `walrus` ledger")


def test_the_options_of_a_closing_offer_go_with_it():
    answer = "The cache keeps 50 entries.\n\nWould you like me to:\n1. Raise it to 100?\n2. Add metrics?"
    assert shown(answer, "cache size") == "The cache keeps 50 entries."


def test_a_short_answer_and_a_short_prompt_are_whole():
    assert shown("It is in `conf/prod.yaml`. The key is `retries`.", "where are retries set") is None
    assert shown("Only on staging. Drop the walrus table there.", "walrus table", "world") is None


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("Run `db reset --force`. If you want to keep your data, run `db dump` first.", "experience"),
        ("运行 `db reset --force` 即可。如果有未备份的数据，必须先运行 `db dump`。", "experience"),
        ("Pull the image with `git lfs pull`. Then start the emulator.", "world"),
        ("Commit only if I say so. The changelog lives in docs.", "world"),
        ("If the walrus tests pass, then commit and push.", "world"),
    ],
)
def test_a_condition_or_a_step_is_never_cut(text, kind):
    assert shown(text, "reset the emulator", kind) is None


def test_the_frames_of_a_stack_are_left_out():
    assert shown("TypeError: cart is undefined\n    at total (cart.js:4)\n    at App\n", "cart", "world") == (
        "TypeError: cart is undefined"
    )


@pytest.mark.parametrize(
    ("before", "passage", "told"),
    [
        (["Run:\n```sh\ncd build"], "rm -rf *\n```\nThat cleans it.", "That cleans it."),
        ([], "That cleans it:\n```sh\ncd build", "That cleans it:"),
        (["```\na"], "b\nc", ""),
        (["```\na\n```"], "Then:\n```\nb\n```", "Then:\n```\nb\n```"),
    ],
)
def test_half_a_code_block_is_not_quoted(before, passage, told):
    assert without_cut_code(passage, before) == told


@pytest.mark.parametrize(
    "answer", ["Great.", "Updated.", "Let me check the file first.", "好的。", "需要我再补测试吗？"]
)
def test_talk_says_nothing(answer):
    assert not says_something(answer)


@pytest.mark.parametrize("answer", ["9464", "I'll pin it to 3.11.", "It leaks sockets.", "换成了两倍图，现在清楚了。"])
def test_a_value_or_a_finding_says_something(answer):
    assert says_something(answer)


@pytest.mark.parametrize(
    ("prompt", "routine"),
    [
        ("ok, commit and push", True),
        ("rebase on main, then open a PR", True),
        ("先提交一下，再推送", True),
        ("A commit must be signed off.", False),
        ("commit messages are written in German", False),
        ("merge the two invoice tables into one ledger, keyed by tenant", False),
        ("merge the invoice tables", False),
        ("hm, push the limit to 80", False),
        ("提交前必须先跑 make lint", False),
    ],
)
def test_a_routine_order_has_no_subject_of_its_own(prompt, routine):
    assert is_routine_order(prompt, SCORER) == routine


@pytest.mark.parametrize(
    ("text", "gone"),
    [
        ("I removed the old `jobs/cron.py`.", {"jobs/cron.py"}),
        ("已删除 `jobs/cron.py`。", {"jobs/cron.py"}),
        ("I removed `retry` from `jobs/cron.py`.", set()),
        ("If we removed `jobs/cron.py`, CI would break.", set()),
        ("I have not removed `jobs/cron.py`.", set()),
    ],
)
def test_only_what_was_itself_removed_is_gone(text, gone):
    assert done_away_with(text) == gone
