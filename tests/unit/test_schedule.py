import time
from datetime import datetime

import pytest

from recalld.upkeep.schedule import daily, every

BERLIN = "CET-1CEST,M3.5.0,M10.5.0/3"


@pytest.fixture
def zone():
    with pytest.MonkeyPatch.context() as patch:
        yield lambda name: (patch.setenv("TZ", name), time.tzset())
    time.tzset()


def epoch(text):
    return datetime.fromisoformat(f"2026-{text}").timestamp() if text else 0


@pytest.mark.parametrize("name", ["UTC", "CST-8", BERLIN])
@pytest.mark.parametrize(
    ("last", "now", "due"),
    [
        ("06-01 03:30", "06-01 23:59", False),
        ("06-01 03:30", "06-02 03:29", False),
        ("06-01 03:30", "06-02 03:30", True),
        ("06-01 03:30", "06-05 01:00", True),  # Back from suspend.
        ("06-05 01:00", "06-05 03:30", False),
        ("06-05 01:00", "06-06 00:10", False),
        ("06-05 01:00", "06-06 03:31", True),
        ("06-20 03:30", "06-06 09:00", True),  # The clock was set back.
        ("06-06 09:00", "06-06 04:00", False),
        (None, "06-01 15:00", False),  # A home that was made at noon.
        (None, "06-02 03:30", True),
    ],
)
def test_the_nightly_run_is_due_once_for_each_local_date(zone, name, last, now, due):
    zone(name)
    assert daily("03:30", epoch("06-01 12:00"), epoch(last), epoch(now)) == due


@pytest.mark.parametrize(
    ("start", "expected"),
    [("03-28", ["28 02:30", "29 03:00", "30 02:30"]), ("10-24", ["24 02:30", "25 02:30", "26 02:30"])],
)
def test_a_time_that_daylight_saving_skips_or_repeats_has_one_run(zone, start, expected):
    zone(BERLIN)
    began, runs = int(epoch(start)), [0]
    for now in range(began, began + 3 * 86400, 600):
        if daily("02:30", began, runs[-1], now):
            runs.append(now)
    assert [f"{datetime.fromtimestamp(run):%d %H:%M}" for run in runs[1:]] == expected


def test_the_nightly_run_follows_a_change_of_time_zone(zone):
    zone("UTC")
    last, now = epoch("06-01 03:30"), epoch("06-01 20:00")
    assert not daily("03:30", 0, last, now)
    zone("CST-8")
    assert daily("03:30", 0, last, now)


@pytest.mark.parametrize(
    ("minutes", "passed", "due"),
    [(60, 3599, False), (60, 3600, True), (60, -600, False), (60, -7200, True), (0.01, 1, True), (1e30, 1e9, False)],
)
def test_an_interval_counts_from_the_last_run(minutes, passed, due):
    last = epoch("06-01 12:00")
    assert every(minutes, last, last + passed) == due
