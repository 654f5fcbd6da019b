"""EventBridge's schedule expressions: checked in a build, and matched in a local run."""

from __future__ import annotations

import calendar
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta

_MONTHS = ("JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC")
_WEEKDAYS = ("SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT")
_FIELDS = "minute, hour, day of month, month, day of week and year"


@dataclass(frozen=True)
class _Field:
    label: str
    low: int
    high: int
    names: Sequence[str] = ()

    def number(self, text: str) -> int:
        if text in self.names:
            return self.names.index(text) + 1
        if re.fullmatch(r"[0-9]{1,4}", text) and self.low <= int(text) <= self.high:
            return int(text)
        named = f" or {self.names[0]} to {self.names[-1]}" if self.names else ""
        raise ValueError(f"the {self.label} is {self.low} to {self.high}{named}, not {text!r}")

    def values(self, text: str) -> frozenset[int]:
        return frozenset(value for item in text.split(",") for value in self._range(item))

    def _range(self, item: str) -> list[int]:
        span, slash, step = item.partition("/")
        if slash and not (re.fullmatch(r"[0-9]{1,4}", step) and int(step) > 0):
            raise ValueError(f"the step in the {self.label} is a positive number, not {step!r}")
        start, dash, end = span.partition("-")
        first = self.low if span == "*" else self.number(start)
        last = self.number(end) if dash else self.high if slash or span == "*" else first
        if first <= last:
            values = list(range(first, last + 1))
        else:  # FRI-MON and 20-2 wrap around.
            values = [*range(first, self.high + 1), *range(self.low, last + 1)]
        return values[:: int(step or 1)]


_MINUTE = _Field("minute", 0, 59)
_HOUR = _Field("hour", 0, 23)
_DAY = _Field("day of month", 1, 31)
_MONTH = _Field("month", 1, 12, _MONTHS)
_WEEKDAY = _Field("day of week", 1, 7, _WEEKDAYS)
_YEAR = _Field("year", 1970, 2199)


class Cron:
    """Six fields in UTC. The constructor raises ValueError, saying which field is wrong."""

    def __init__(self, expression: str) -> None:
        fields = expression.upper().split()
        if len(fields) != 6:
            raise ValueError(f"cron takes six fields ({_FIELDS}), but got {len(fields)}")
        minute, hour, day, month, weekday, year = fields
        if (day == "?") == (weekday == "?"):
            raise ValueError("exactly one of day of month and day of week must be ?")
        self.expression = f"cron({' '.join(fields)})"
        self._minutes, self._hours = _MINUTE.values(minute), _HOUR.values(hour)
        self._months, self._years = _MONTH.values(month), _YEAR.values(year)
        self._is_its_day = _weekday_test(weekday) if day == "?" else _day_test(day)

    def matches(self, time: datetime) -> bool:
        return (
            time.minute in self._minutes
            and time.hour in self._hours
            and time.month in self._months
            and time.year in self._years
            and self._is_its_day(time.date())
        )

    def has_ended(self, now: datetime) -> bool:
        if max(self._years) != now.year:
            return max(self._years) < now.year
        last_today = now.replace(hour=max(self._hours), minute=max(self._minutes), second=0)
        last_of_each = (last_today + timedelta(days=n) for n in range(366))
        return not any(time > now and self.matches(time) for time in last_of_each)


def has_ended(expression: str, now: datetime) -> bool:
    """Whether a rule that is made now would never fire."""
    kind, _, inner = expression.removesuffix(")").partition("(")
    return kind == "cron" and Cron(inner).has_ended(now)


def rate_expression(value: int, unit: str) -> str:
    return f"rate({value} {unit.removesuffix('s')}{'' if value == 1 else 's'})"


def once_expression(time: datetime) -> str:
    """Rules have no one-off form and count in minutes, so this is the first minute from `time`."""
    if time.second or time.microsecond:
        time += timedelta(minutes=1)
    return Cron(f"{time.minute} {time.hour} {time.day} {time.month} ? {time.year}").expression


def is_due(expression: str, minute: datetime, created: datetime) -> bool:
    """Whether a rule that was made in the minute `created` fires in a later `minute`."""
    kind, _, inner = expression.removesuffix(")").partition("(")
    if kind == "cron":
        return Cron(inner).matches(minute)
    value, unit = inner.split()
    period = timedelta(**{unit.removesuffix("s") + "s": int(value)})
    return not (minute - created) % period


def _last_day(day: date) -> int:
    return calendar.monthrange(day.year, day.month)[1]


def _weekday(day: date) -> int:
    return day.isoweekday() % 7 + 1


def _day_test(text: str) -> Callable[[date], bool]:
    if found := re.fullmatch(r"L(?:-([0-9]+))?", text):
        before = _DAY.number(found[1]) if found[1] else 0
        return lambda day: day.day == _last_day(day) - before
    if text == "LW":
        return lambda day: day.day == _nearest_workday(day, _last_day(day))
    if text.endswith("W"):
        wanted = _DAY.number(text[:-1])
        return lambda day: wanted <= _last_day(day) and day.day == _nearest_workday(day, wanted)
    days = _DAY.values(text)
    return lambda day: day.day in days


def _nearest_workday(month: date, wanted: int) -> int:
    workdays = (n for n in range(1, _last_day(month) + 1) if month.replace(day=n).weekday() < 5)
    return min(workdays, key=lambda n: abs(n - wanted))


def _weekday_test(text: str) -> Callable[[date], bool]:
    name, hash_sign, week = text.partition("#")
    if hash_sign:
        wanted, nth = _WEEKDAY.number(name), _Field("week after #", 1, 5).number(week)
        return lambda day: _weekday(day) == wanted and (day.day + 6) // 7 == nth
    if text.endswith("L") and text != "L":
        wanted = _WEEKDAY.number(text[:-1])
        return lambda day: _weekday(day) == wanted and day.day + 7 > _last_day(day)
    weekdays = _WEEKDAY.values("SAT" if text == "L" else text)
    return lambda day: _weekday(day) in weekdays
