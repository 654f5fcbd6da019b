from datetime import datetime, timedelta

import pytest

from notation_core.cloud.providers.aws.timing import Cron, is_due


@pytest.mark.parametrize(
    ("days", "expected"),
    [
        # August 2026 starts on a Saturday and ends on a Monday.
        ("1,15 * ?", [1, 15]),
        ("2/10 * ?", [2, 12, 22]),
        ("10-16/3 AUG ?", [10, 13, 16]),
        ("* JUL ?", []),
        ("L * ?", [31]),
        ("L-2 * ?", [29]),
        ("LW * ?", [31]),
        ("1W * ?", [3]),
        ("15W * ?", [14]),
        ("16W * ?", [17]),
        ("? * 1", [2, 9, 16, 23, 30]),
        ("? * SAT-SUN", [1, 2, 8, 9, 15, 16, 22, 23, 29, 30]),
        ("? * FRI#2", [14]),
        ("? * 6L", [28]),
    ],
)
def test_the_days_that_a_cron_matches(days, expected):
    cron = Cron(f"30 9 {days} 2026")
    assert [day for day in range(1, 32) if cron.matches(datetime(2026, 8, day, 9, 30))] == expected


def test_a_cron_matches_only_its_minutes_hours_and_years():
    cron = Cron("*/20 22-1 * * ? 2026")
    day = [datetime(2026, 8, 1) + timedelta(minutes=n) for n in range(1440)]
    expected = [(hour, minute) for hour in (0, 1, 22, 23) for minute in (0, 20, 40)]
    assert [(time.hour, time.minute) for time in day if cron.matches(time)] == expected
    assert not cron.matches(datetime(2027, 8, 1))


@pytest.mark.parametrize(
    "expression", ["60 * * * ? *", "*/0 * * * ? *", "* * 0 * ? *", "* * ? * 8 *", "* * ? * 2#6 *"]
)
def test_a_value_out_of_range_is_refused(expression):
    with pytest.raises(ValueError, match=", not '"):
        Cron(expression)


def test_a_rate_counts_from_its_creation():
    made = datetime(2026, 8, 1, 9, 7)
    due = [n for n in range(1, 300) if is_due("rate(2 hours)", made + timedelta(minutes=n), made)]
    assert due == [120, 240]
