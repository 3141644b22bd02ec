import pytest
from hypothesis import given
from hypothesis import strategies as st
from recalld.ranking.claim_choice import StoredClaim, choose

from recalld.language.change import Wording
from recalld.ranking.lasting import claim_of, subject_of


def distilled(*texts, author="user"):
    claims = [(number, text, claim_of(text, author)) for number, text in enumerate(texts)]
    candidates = [
        StoredClaim(n, (str(n), author), n, c.kind, c.weight, c.change, c.quote, subject_of(text))
        for n, text, c in claims
        if c
    ]
    return {candidate.quote for candidate in choose(candidates, 40, lambda: None)}


@pytest.mark.parametrize(
    ("author", "text"),
    [
        ("user", "Always run the linter before pushing."),
        ("user", "All timestamps are stored in UTC."),
        ("user", "Use pnpm for installs."),
        ("user", "We decided on gRPC between the services."),
        ("user", "I prefer small pull requests."),
        ("user", "Don't touch the vendored parser."),
        ("user", "The agent must stay under 50 MB of memory."),
        ("user", "Watch out: the cache silently drops large values."),
        ("user", "Don't edit this file by hand, schema.ts is generated."),
        ("user", "Don't use moment, just use date-fns."),
        ("user", "我们决定用消息队列做异步任务"),
        ("user", "不要在循环里查数据库"),
        ("user", "我喜欢简短的回答"),
        ("user", "注意，这个接口会悄悄截断长文本"),
        ("assistant", "New handlers must be registered in app/routes.py."),
        ("assistant", "以后新增字段都要带默认值。"),
        ("request", "The wiki is the place for runbooks."),
    ],
)
def test_what_lasts_is_kept(author, text):
    assert distilled(text, author=author) == {text}


@pytest.mark.parametrize(
    ("author", "text"),
    [
        ("user", "fix the failing test"),
        ("user", "don't push yet"),
        ("user", "no, don't do that"),
        ("user", "don't touch the tests, just fix the crash in cart.py"),
        ("user", "don't commit, I want to review it first"),
        ("user", "this function must return a list"),
        ("user", "你别动那个文件"),
        ("user", "别解释了，直接给我代码"),
        ("user", "never mind, it works"),
        ("user", "I don't know why it fails"),
        ("user", "Should we always use UTC?"),
        ("user", 'The button says "never show this again".'),
        ("user", "```\n# always close the file, never leak it\n```"),
        ("user", "~~~\nalways close the file, never leak it\n~~~"),
        ("user", "````\n```\nalways close the file, never leak it\n```\n````"),
        ("user", "ValueError: timeout must always be positive"),
        ("user", "先别提交，我看一下"),
        ("user", "帮我分别看下这两个文件"),
        ("assistant", "Renamed it everywhere. All tests pass."),
        ("assistant", "The loop never returned because the flag was unset."),
        ("assistant", "已经全部改好了，测试通过。"),
        ("request", "Finished step three today, tests pass."),
    ],
)
def test_what_passes_is_dropped(author, text):
    assert distilled(text, author=author) == set()


@pytest.mark.parametrize(
    "texts",
    [
        ("Never log emails.", "From now on never log passwords."),
        ("The staging database must use port 6432.", "The production database must use port 6433."),
        (
            "Invoice totals in the billing service must be whole cents, with the currency beside them.",
            "rename the service",
        ),
    ],
)
def test_a_later_claim_on_another_subject_replaces_nothing(texts):
    assert texts[0] in distilled(*texts)


@pytest.mark.parametrize(
    ("rule", "change"),
    [
        *(
            ("Always write unit tests with jest.", f"We {verb} the unit tests from jest to vitest.")
            for verb in ("moved", "ported", "converted", "swapped", "upgraded", "downgraded", "reverted")
        ),
        ("Always write unit tests with jest.", "Unit tests go back to mocha, jest was too slow."),
        ("Sessions must expire after 30 minutes.", "We extended sessions to 90 minutes."),
        ("Sessions must expire after 30 minutes.", "We shortened sessions to 10 minutes."),
        ("单元测试一律用 jest 写", "单元测试从 jest 切到 vitest 了"),
        ("会话有效期必须是 30 分钟", "会话有效期延长到 90 分钟"),
        ("上传文件必须小于 10MB", "上传文件放宽到 50MB"),
    ],
)
def test_whatever_recall_reads_as_a_change_ends_a_rule(rule, change):
    assert distilled(rule) == {rule}
    assert Wording(change).says_changed
    assert rule not in distilled(rule, change)


@pytest.mark.parametrize(
    "rules",
    [
        ("Never drop the audit tables.", "Never rename the audit tables."),
        ("Never delete a release tag.", "Don't move a release tag."),
        ("禁止删除审计表的字段", "禁止改审计表的索引"),
    ],
)
def test_a_ban_on_a_change_is_one_more_rule(rules):
    assert distilled(*rules) == set(rules)


def test_a_rule_said_twice_is_kept_once_and_a_new_value_wins():
    assert len(distilled("Always squash merges.", "always squash merges!")) == 1
    assert distilled("Retries must stop after 5 attempts.", "Retries must stop after 8 attempts.") == {
        "Retries must stop after 8 attempts."
    }


WORDS = ["never ", "必须", "use x", "e.g. ", ". ", "。", ":", "\n", "- ", "```", "`", '"', "“", "?", "İ", "\r\n", " 42"]


@given(st.lists(st.sampled_from(WORDS) | st.text(max_size=4), max_size=30).map("".join))
def test_a_quotation_is_verbatim(text):
    if claim := claim_of(text, "request"):
        assert claim.quote in text


def test_a_figure_alone_makes_nothing_last():
    assert distilled("keep the logs for 30 days") == set()
    assert distilled(rule := "always keep the logs for 30 days") == {rule}


@pytest.mark.parametrize(
    ("rule", "change"),
    [
        ("Always use yarn for installs.", "We no longer use yarn, use pnpm instead."),
        ("Always format with black.", "From now on use ruff instead of black."),
    ],
)
def test_a_change_that_gives_up_a_rules_one_word_ends_the_rule(rule, change):
    assert distilled(rule) == {rule}
    assert rule not in distilled(rule, change)
