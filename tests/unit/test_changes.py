import pytest

from recalld.language.change import HINTED, STATED, Wording
from recalld.language.message_kinds import form_of
from recalld.ranking.rule_wording import rules_among


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("links expire after 48 hours", "let them live for 3 days", True),
        ("links expire after 48 hours", "cap them at 3 MB", False),
        ("links expire after 48 hours", "yes, 48h is right", False),
        ("links expire after 48 hours", "give people a week", True),
        ("links expire after 3 days", "yes, three days is right", False),
        ("日志保留 30 天", "留三个月吧", True),
        ("the fee is $12", "包年改成98元", True),
        ("the job starts at 02:30", "run it at 4am", True),
        ("单个文件限10MB", "放到50兆吧", True),
        ("每页50条", "一屏放25条", True),
        ("每页50条", "重试3次", False),
        ("we are on Node 18.19", "everything reports 22.1", True),
        ("the retry budget is 3 in total", "see ticket 7 in the tracker", False),
        ("use sha256 for it", "use sha512 for it", False),
    ],
)
def test_a_figure_goes_with_others_of_its_kind(old, new, expected):
    assert Wording(new).measures_anew(Wording(old)) is expected


@pytest.mark.parametrize(
    ("text", "grade"),
    [
        ("We Ported it to Rust", STATED),
        ("scratch that, take the second", STATED),
        ("now that it works, the queue is gone", STATED),
        ("这个需求取消了", STATED),
        ("The port is 6543 now", HINTED),
        ("以后都用 pnpm", HINTED),
        ("Never rename a column", 0),
        ("不要改表结构", 0),
        ("sort by updated_at, as the imported rows are", 0),
    ],
)
def test_a_change_is_graded(text, grade):
    assert Wording(text).change == grade


@pytest.mark.parametrize(
    ("text", "form"),
    [
        ("Looks fine. From now on, keep amounts as integer cents.", "rule"),
        ("金额一律用整数分存储", "rule"),
        ("Added the migration, and it must have been the cache.", "statement"),
        ("Must every handler be async? I added three of them.", "statement"),
        ("暂时不要合并这个分支", "statement"),
    ],
)
def test_a_rule_is_told_from_a_report(text, form):
    assert form_of(text, asked=False, rules=rules_among([text])) == form
