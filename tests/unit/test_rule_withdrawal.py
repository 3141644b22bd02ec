import json
import time
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from recalld.language import withdrawal
from recalld.language.withdrawal import changes_in, clear_cache, contradicts, ends, subject_terms

TUNING = Path(__file__).parents[2] / "benchmarks" / "data" / "rules" / "withdrawals-tuning.json"
PAIRS = [pair for pair in json.loads(TUNING.read_bytes())["pairs"] if not pair.get("check")]
NPM = "Always use npm."


@pytest.mark.parametrize(
    ("rule", "later"),
    [
        (NPM, "from now on use pnpm"),
        (NPM, "Forget what I said about npm."),
        (NPM, "we don't use npm any more"),
        (NPM, "npm hasn't been reliable, so from now on use pnpm"),
        (NPM, "we moved to pnpm, can you update the dockerfile?"),
        (NPM, "we use pnpm now, fix the script in this folder"),
        (NPM, "we dont use npm anymore its too slow"),
        (NPM, "以后改用 pnpm"),
        (NPM, "帮我装一下 lodash，我们现在用 pnpm 了"),
        ("Always send mail with Sendgrid.", "We moved from Sendgrid to Postmark."),
        ("Keep lines under 100 characters.", "The line limit is 120 characters now."),
        ("Never deploy on Fridays.", "It's fine to deploy on Fridays now."),
        ("Never commit without asking.", "From now on you can commit without asking."),
        ("Always run the linter before committing.", "No need to run the linter any more."),
        ("提交信息一律用英文写。", "以后提交信息都用中文"),
        ("不要直接推送到 main 分支。", "以后可以直接推 main 了"),
        ("周五禁止发版。", "取消周五不能发版的限制"),
    ],
)
def test_a_rule_ends_when_it_is_replaced_or_withdrawn(rule, later):
    assert ends(rule, later)


@pytest.mark.parametrize(
    ("rule", "later"),
    [
        pytest.param("Store sessions in Redis.", "We moved the cache from Redis to Memcached.", id="another subject"),
        pytest.param(NPM, "For the docs site, use yarn from now on.", id="a narrower scope"),
        pytest.param("Run lint before starting Postgres.", "We moved from Postgres to MySQL.", id="only mentioned"),
        pytest.param("Never push to main.", "You can push to main now. Just this once.", id="an exception"),
        pytest.param("Never commit.", "ok you can commit now", id="a go-ahead"),
        pytest.param(NPM, "do we use pnpm now", id="a question"),
        pytest.param(NPM, "we switched to pnpm, right?", id="a question at the end"),
        pytest.param(NPM, "in this folder, use pnpm from now on", id="one place"),
        pytest.param(NPM, "I wish we had switched to pnpm", id="a wish"),
        pytest.param("Always run the tests before committing.", "Never commit without running tests.", id="a repeat"),
        pytest.param("Always run the tests.", "you never run the tests", id="a complaint"),
        pytest.param("Always run the tests.", "the tests don't run any more", id="a bug report"),
        pytest.param("Coverage must stay above 80%.", "coverage is 72% now", id="a measurement"),
        pytest.param(NPM, "Summarise this post:\n\nIt was a long year. We switched to pnpm.", id="a paste"),
        pytest.param(NPM, 'Add the line "We love it. We switched to pnpm. It is fast." to the page', id="a quotation"),
        pytest.param(NPM, "```\nwe switched to pnpm\n```", id="code"),
        pytest.param(NPM, "replace npm with pnpm in the Dockerfile", id="an edit"),
        pytest.param("以后都用 npm。", "这次先改用 pnpm", id="an exception in Chinese"),
        pytest.param("提交信息一律用英文写。", "以后注释都用中文写", id="another subject in Chinese"),
    ],
)
def test_a_rule_stands_otherwise(rule, later):
    assert not ends(rule, later)


def test_a_later_rule_need_not_say_that_it_lasts():
    assert not ends(NPM, "Install packages with pnpm.")
    assert ends(NPM, "Install packages with pnpm.", later_is_a_rule=True)
    assert not ends(NPM, NPM, later_is_a_rule=True)


def test_a_plain_value_contradicts_a_note_and_ends_no_rule():
    note = "We have two databases.\nThe staging DB is on port 5433."
    assert contradicts(note, "the staging database is on port 6543")
    assert not ends("The staging DB is on port 5433.", "the staging database is on port 6543")
    assert not contradicts(note, "the production database is on port 6543")
    assert not contradicts(note, "the staging database is on port 5433")


def test_only_the_sentences_that_announce_a_change_are_kept():
    assert changes_in("Fix the header. We switched to pnpm. Then run the tests.") == ("We switched to pnpm.",)
    assert changes_in("now fix the failing test and commit") == ()
    assert len(changes_in(" ".join(f"Never use tool{n}." for n in range(40)))) <= 5


def test_a_paste_costs_little_and_the_words_around_it_are_read():
    text = "We switched to pnpm.\n\n" + "we moved from a to b\n" * 50_000 + "\nFrom now on use tabs."
    start = time.process_time()
    assert changes_in(text) == ("We switched to pnpm.", "From now on use tabs.")
    assert ends(NPM, text)
    assert time.process_time() - start < 0.5


def test_the_tuning_pairs_are_judged_precisely_from_the_stored_sentences():
    fallen = []
    for pair in PAIRS:
        judge = contradicts if pair["note"] else ends
        if any(judge(pair["rule"], sentence) for sentence in changes_in(pair["later"])):
            assert subject_terms(pair["rule"]) & subject_terms(pair["later"])
            fallen.append(pair["ends"])
    assert sum(fallen) >= 0.98 * len(fallen)
    assert sum(fallen) >= 0.72 * sum(pair["ends"] for pair in PAIRS)


def test_no_text_is_left_in_the_cache_once_it_is_cleared():
    ends(NPM, "We switched to pnpm.")
    clear_cache()
    assert withdrawal._cached.cache_info().currsize == 0


_WORDS = sorted({word for pair in PAIRS for word in pair["later"].split()})
_TEXTS = st.lists(st.sampled_from(_WORDS) | st.text(max_size=3), max_size=12).map(" ".join)


@settings(max_examples=200, deadline=None)
@given(_TEXTS, _TEXTS)
def test_any_text_is_judged_and_quoted_verbatim(rule, later):
    assert all(sentence in later and len(sentence.encode()) <= 400 for sentence in changes_in(later))
    if ends(rule, later, later_is_a_rule=True) or contradicts(rule, later):
        assert subject_terms(rule) & subject_terms(later)
