import pytest

from recalld.language.wording import plain_form


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Run the linter before you commit.", "  run the  linter, before you commit!! "),
        ("Use tabs. Spaces break the build.", "use tabs.\r\n\r\nSpaces break the build"),
        ("NEVER deploy on a Friday", "Never deploy on a friday."),
        ("Don’t skip it", "don't skip it."),
        ("The port is 6432!", "the port is 6432."),
        ("Edit `src/a.py`.", "edit `src/a.py`"),
        ("缓存用Redis，端口是6379。", "缓存用 redis, 端口是 6379"),
        ("发布前先备份，然后通知大家！", "发布前先备份然后通知大家。"),
        ("可以发布吗？", "可以发布吗?"),
    ],
)
def test_spacing_sentence_punctuation_and_ordinary_case_do_not_count(one, other):
    assert plain_form(one) == plain_form(other)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Migrate before the deploy", "Migrate after the deploy"),
        ("git branch -d", "git branch -D"),
        ("The cap is 10 MB", "The cap is 10 Mb"),
        ("The cap is 10 Mbit", "The cap is 10 mbit"),
        ("Count in Mb", "Count in mb"),
        ("上限是10M", "上限是10m"),
        ("Set DEBUG", "Set debug"),
        ("Call getUser", "Call getuser"),
        ("Push to branch Main", "Push to branch main"),
        ("Read the Users table", "Read the users table"),
        ("The table is Users.", "The table is users."),
        ("Rename the column to Total", "Rename the column to total"),
        ("Pass True for it", "Pass true for it"),
        ("Write to /srv/Data", "Write to /srv/data"),
        ("Run `make Test`", "Run `make test`"),
        ("Split on `a  b`", "Split on `a b`"),
        ('Print "Done."', 'Print "Done"'),
        ("Alert at < 10", "Alert at > 10"),
        ("Check a != b", "Check a = b"),
        ("Check ! ready", "Check ready"),
        ("Offset -5", "Offset 5"),
        ("Wait 1.5 s", "Wait 15 s"),
        ("Wait .5 s", "Wait 5 s"),
        ("Use 1,000", "Use 1.000"),
        ("Use 1 0", "Use 10"),
        ("重试三，四次", "重试三四次"),
        ("It is safe.", "It is safe?"),
        ("可以发布。", "可以发布？"),
        ("rm -rf /tmp", "rm -rf / tmp"),
        ("rm -rf /临时", "rm -rf / 临时"),
        ("git add .", "git add"),
        ("go test ./...", "go test ./"),
        ("Quit with :q!", "Quit with :q"),
        ("Use println! here", "Use println here"),
        ("cd build; make", "cd build make"),
        ("rm -rf build\ncmake", "rm -rf build cmake"),
        ("a:\n  b: 1\n  c: 2", "a:\n  b: 1\nc: 2"),
        ("No, deploy today", "No deploy today"),
        ("不，要重试", "不要重试"),
    ],
)
def test_anything_else_does(one, other):
    assert plain_form(one) != plain_form(other)
