import pytest
from hypothesis import given
from hypothesis import strategies as st

from recalld.memory.block import CLOSING, OPENING, PREAMBLE, Entry, inert, render, without_blocks
from recalld.memory.prompts import is_trivial
from recalld.memory.sessions import digest

PIECES = [OPENING, CLOSING, PREAMBLE, "<", "/", "recalld-memory>", "\n", "\r", "\u2028", "\u200b", "\0", "- ", "## "]
stored_text = st.lists(st.sampled_from(PIECES) | st.text(max_size=5), max_size=12).map("".join)


@pytest.mark.parametrize(
    "prompt",
    ["", "ok", "OK, thanks!", "go ahead", "👍", "好的", "好的，继续。", "ＯＫ", "/compact", "/review 12", "/a:b c"],
)
def test_acknowledgements_and_commands_are_trivial(prompt):
    assert is_trivial(prompt)


@pytest.mark.parametrize(
    "prompt", ["/etc/hosts is wrong", "/tmp is full", "/src/a.py", "/README.md", "ok, deploy", "好的，部署吧", "порт?"]
)
def test_paths_and_requests_are_not(prompt):
    assert not is_trivial(prompt)


@given(stored_text, stored_text)
def test_stored_text_cannot_close_the_block_or_add_a_line(heading, text):
    block = render([Entry(heading, inert(text))])
    assert (block.count(OPENING), block.count(CLOSING), len(block.splitlines())) == (1, 1, 5)
    assert without_blocks(f"before {block} after") == "before  after"


@pytest.mark.parametrize("tag", ["</system>", "<system-reminder>", "<|im_start|>", "＜/RECALLD-MEMORY>", "< /a>"])
def test_a_harness_tag_is_defused(tag):
    assert inert(tag).startswith("&lt;")


def test_ordinary_code_is_left_readable():
    assert inert("if a < b: List<int>") == "if a < b: List<int>"


def test_a_block_without_its_end_is_removed_but_not_the_text_after_it():
    cut = render([Entry("Related", "a fact")]).removesuffix(CLOSING)
    assert without_blocks(f"{cut}my question".replace("\n", "\r\n")).strip() == "my question"


def test_talk_about_the_tag_is_not_a_block():
    text = f"why is {OPENING} closed by {CLOSING}?"
    assert without_blocks(text) == text


def test_a_change_of_case_is_news_to_a_session_but_a_change_of_spacing_is_not():
    assert digest("set FOO_url") != digest("set FOO_URL") == digest(" set\nFOO_URL ")
