from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from recalld.language.dates import periods_in

WEDNESDAY = date(2026, 3, 18)


@pytest.mark.parametrize(
    ("text", "first", "last"),
    [
        ("on 2025-10-27", "2025-10-27", "2025-10-27"),
        ("on 27 October 2025", "2025-10-27", "2025-10-27"),
        ("October 27th, 2025", "2025-10-27", "2025-10-27"),
        ("the 2nd of March", "2026-03-02", "2026-03-02"),
        ("on Oct 13", "2025-10-13", "2025-10-13"),
        ("Sept. 9", "2025-09-09", "2025-09-09"),
        ("in May 2023", "2023-05-01", "2023-05-31"),
        ("in February", "2026-02-01", "2026-02-28"),
        ("in 2024", "2024-01-01", "2024-12-31"),
        ("Yesterday's bug", "2026-03-17", "2026-03-17"),
        ("the day before yesterday", "2026-03-16", "2026-03-16"),
        ("last week", "2026-03-09", "2026-03-15"),
        ("last month", "2026-02-01", "2026-02-28"),
        ("three months ago", "2025-12-01", "2025-12-31"),
        ("in the past 5 days", "2026-03-13", "2026-03-18"),
        ("last Wednesday", "2026-03-11", "2026-03-11"),
        ("2025年10月27日的事故", "2025-10-27", "2025-10-27"),
        ("９月２２号", "2025-09-22", "2025-09-22"),
        ("十二月二十五日", "2025-12-25", "2025-12-25"),
        ("去年2月份", "2025-02-01", "2025-02-28"),
        ("昨天改了什么", "2026-03-17", "2026-03-17"),
        ("上周三", "2026-03-11", "2026-03-11"),
        ("上上周", "2026-03-02", "2026-03-08"),
        ("上个月", "2026-02-01", "2026-02-28"),
        ("两个月前", "2026-01-01", "2026-01-31"),
        ("最近三天", "2026-03-15", "2026-03-18"),
    ],
)
def test_a_date_is_read(text, first, last):
    (period,), _ = periods_in(text, WEDNESDAY)
    assert (period.first.isoformat(), period.last.isoformat()) == (first, last)


@pytest.mark.parametrize(
    "text", ["may I march on", "February 30", "INV-2026-000123", "port 2024", "保留3个月", "目前天气", "这周期很长"]
)
def test_other_words_and_numbers_are_no_dates(text):
    assert periods_in(text, WEDNESDAY) == ([], text)


def test_the_date_is_taken_out_of_the_text():
    assert periods_in("the outage last week", WEDNESDAY)[1].strip() == "the outage"


@given(
    st.lists(st.sampled_from(["0", "13", "999", "2026", "十", "两", "年", "月", "日", "前", " ", "May", " years ago"]))
)
def test_any_mixture_of_date_words_gives_ordered_periods(words):
    assert all(period.first <= period.last for period in periods_in("".join(words), WEDNESDAY)[0])
