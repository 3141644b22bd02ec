import pytest

from recalld.language.figures import figures_in, in_digits, number
from recalld.language.wording import figures


@pytest.mark.parametrize(
    ("word", "value"),
    [
        ("twelve", 12),
        ("十", 10),
        ("十五", 15),
        ("两百", 200),
        ("一百零五", 105),
        ("十二万三千", 123_000),
        ("两三", None),
    ],
)
def test_a_number_in_words_is_read(word, value):
    assert number(word) == value


def test_a_quantity_is_told_from_a_label_and_a_reference():
    text = "on friday, #12 gave sha256 keys $5 and two weeks, or one of 3 mb"
    assert [(figure.value, figure.kind, figure.measure) for figure in figures_in(text)] == [
        ("friday", "label", ""),
        ("12", "other", ""),
        ("256", "label", ""),
        ("5", "quantity", "money"),
        ("2", "quantity", "span"),
        ("1", "other", ""),
        ("3", "quantity", "size"),
    ]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Retry Twice on Friday", "Retry 2 on Friday"),
        ("a one-off for someone", "a one-off for someone"),
        ("周五重试三次", " Friday 重试 3 次"),
        ("统一等两三天", "统一等两三天"),
    ],
)
def test_numbers_are_put_in_digits(text, expected):
    assert in_digits(text) == expected


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("offset 5", "offset -5"),
        ("use sha256", "use sha512"),
        ("see #12", "see #13"),
        ("the first row", "the second row"),
        ("set it to true", "set it to false"),
        ("two hundred rows", "two thousand rows"),
        ("on Monday", "on Tuesday"),
        ("周日发布", "周六发布"),
        ("留一份", "留半份"),
        ("二零二四", "二零二五"),
    ],
)
def test_texts_that_differ_in_a_figure_are_told_apart(one, other):
    assert figures(one) != figures(other)
