"""Sizes that follow the working week."""

import re
from datetime import datetime, timedelta
from functools import cache
from typing import Annotated
from zoneinfo import available_timezones

from pydantic import AfterValidator, BeforeValidator

from hostler_shared.config.values import Count, Duration, Section

_WEEK = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_DAY_MINUTES = 24 * 60


def _weekday(name: str) -> int:
    name = name.strip().lower()
    for number, day in enumerate(_WEEK):
        if len(name) >= len("mon") and day.startswith(name):
            return number
    raise ValueError("expected weekdays, such as mon-fri or sat,sun")


def _weekdays(text: str) -> frozenset[int]:
    days: set[int] = set()
    for part in text.split(","):
        first, _, last = part.partition("-")
        start, end = _weekday(first), _weekday(last or first)
        days.update((start + step) % 7 for step in range((end - start) % 7 + 1))
    return frozenset(days)


@cache
def _minutes(text: str) -> tuple[int, int]:
    """The start and the end, in minutes after midnight."""
    time = r"(\d\d?)(?::([0-5]\d))?"
    if match := re.fullmatch(rf"{time} *[-\N{{EN DASH}}] *{time}", text):
        start, end = (60 * int(match[n]) + int(match[n + 1] or 0) for n in (1, 3))
        if start < _DAY_MINUTES and end <= _DAY_MINUTES and start != end:
            return start, end
    raise ValueError("expected two times from 0 to 24, such as 8-18, 8:30-17:45 or 22-6")


@cache  # listing the zones reads the disk, and each pool may name one
def _time_zone(name: str) -> str:
    for known in available_timezones():
        if known.lower() == name.lower():
            return known
    raise ValueError("expected a time zone name, such as Europe/Berlin or UTC")


TimeZone = Annotated[str, AfterValidator(lambda name: name if name == "UTC" else _time_zone(name))]
Days = Annotated[
    str,
    BeforeValidator(lambda days: ",".join(map(str, days)) if isinstance(days, list) else days),
    AfterValidator(lambda days: _weekdays(days) and days),
]
Hours = Annotated[str, AfterValidator(lambda hours: _minutes(hours) and hours)]


class Period(Section):
    """Settings that replace the pool's own during part of the week."""

    days: Days = "mon-sun"
    """Such as `mon-fri` or `sat,sun`."""
    hours: Hours = "0-24"
    """From the first time up to the second, such as `8:30-18`. `22-6` runs into the next day."""
    max: Count | None = None
    """A lower one holds back new machines, and stops no job."""
    idle: Count | None = None
    stopped: Count | None = None
    volumes: Count | None = None
    min_running_time: Duration | None = None

    @property
    def minutes(self) -> tuple[int, int]:
        return _minutes(self.hours)

    def covers(self, local: datetime) -> bool:
        days, (start, end) = _weekdays(self.days), self.minutes
        minute = 60 * local.hour + local.minute
        if start < end:
            return local.weekday() in days and start <= minute < end
        if minute >= start:
            return local.weekday() in days
        return minute < end and (local - timedelta(days=1)).weekday() in days
